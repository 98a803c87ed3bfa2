#pragma once

// The whole header-only library. These include the rest.

#include <sandboxclaim/engine/engine.hpp>
#include <sandboxclaim/testing/simulation.hpp>
#include <sandboxclaim/testing/test_bed.hpp>
#include <sandboxclaim/machine/checkup.hpp>
#include <sandboxclaim/machine/conversation.hpp>
#include <sandboxclaim/policy/rights.hpp>
#include <sandboxclaim/render/probe.hpp>
