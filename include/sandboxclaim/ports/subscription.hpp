#pragma once

#include <memory>

namespace sandboxclaim {

/// Keeps a timer, watch or call alive. Once it is dropped, its callbacks never run again.
/// It may be dropped from inside one of those callbacks.
using subscription = std::shared_ptr<void>;

}  // namespace sandboxclaim
