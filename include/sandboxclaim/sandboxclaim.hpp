#pragma once

// The whole header-only library. These include the rest.

#include <sandboxclaim/engine/engine.hpp>
#include <sandboxclaim/testing/simulation.hpp>
#include <sandboxclaim/testing/test_bed.hpp>
