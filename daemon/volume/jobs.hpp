#pragma once

#include "volume/tree_walker.hpp"

namespace sandboxclaim::volume {

/// Runs file work and turns what it throws into a reply.
volume_reply reply_of(const std::function<volume_reply()>& work);

/// Carries out a job on one volume's content, whichever adapter opened it.
volume_reply run_job(const directory& content, const volume_request& request, const walk_rules& rules);

}  // namespace sandboxclaim::volume
