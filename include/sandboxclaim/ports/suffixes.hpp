#pragma once

// The policy layer asks this port, so it is declared in a layer before that one.
#include <sandboxclaim/core/suffixes.hpp>
