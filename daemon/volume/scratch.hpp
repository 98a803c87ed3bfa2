#pragma once

#include "volume/directory.hpp"

#include <sandboxclaim/ports/volume.hpp>

namespace sandboxclaim::volume {

/// `<workspace>/<namespace>` under `root`, made if it is missing.
directory open_content(const directory& root, const content_volume& volume);

/// Does what `prepare_scratch` describes. Calls for one claim must not overlap.
void make_scratch(const directory& content, const std::string& claim, const std::string& sandbox_id);

/// Runs file work and turns what it throws into a reply.
volume_reply reply_after(const std::function<void()>& work);

}  // namespace sandboxclaim::volume
