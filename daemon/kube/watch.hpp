#pragma once

#include "kube/exchange.hpp"

#include <sandboxclaim/ports/cluster.hpp>

namespace sandboxclaim::kube {

/// Follows a watch, as `cluster_port::watch` describes. An event that is oversize or is not
/// JSON ends it as `expired`: watching on from the same version would meet that event again, and a list does not.
subscription start_watch(channel& api, http_request request, cluster_port::event_handler on_event,
                         cluster_port::reply_handler on_end);

}  // namespace sandboxclaim::kube
