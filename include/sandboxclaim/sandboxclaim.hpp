#pragma once

// The whole header-only library. These include the rest.

#include <sandboxclaim/engine/engine.hpp>
#include <sandboxclaim/engine/introspection.hpp>
#include <sandboxclaim/machine/checkup.hpp>
#include <sandboxclaim/machine/conversation.hpp>
#include <sandboxclaim/machine/smoke.hpp>
#include <sandboxclaim/machine/step.hpp>
#include <sandboxclaim/policy/proxy/client_hello.hpp>
#include <sandboxclaim/policy/proxy/gate.hpp>
#include <sandboxclaim/policy/proxy/look_ups.hpp>
#include <sandboxclaim/policy/proxy/response.hpp>
#include <sandboxclaim/policy/rights.hpp>
#include <sandboxclaim/policy/standing_checks.hpp>
#include <sandboxclaim/ports/exec.hpp>
#include <sandboxclaim/render/smoke.hpp>
#include <sandboxclaim/render/step_rbac.hpp>
#include <sandboxclaim/testing/offline/player.hpp>
#include <sandboxclaim/testing/offline/reach.hpp>
#include <sandboxclaim/testing/offline/review.hpp>
#include <sandboxclaim/testing/offline/scenario_reader.hpp>
#include <sandboxclaim/testing/simulation.hpp>
#include <sandboxclaim/testing/test_bed.hpp>
