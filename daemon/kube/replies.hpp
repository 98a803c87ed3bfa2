#pragma once

#include "kube/exchange.hpp"

#include <sandboxclaim/ports/cluster.hpp>

namespace sandboxclaim::kube {

/// Sorts a response, or the lack of one, into an `outcome`. Only a write can be `unknown`.
cluster_reply classify(const http_result& result, bool is_write);

}  // namespace sandboxclaim::kube
