#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace sandboxclaim {

/// What the operator of an install decides.
struct settings {
    /// Empty means every namespace.
    std::vector<std::string> watch_namespaces{};
    /// Other namespaces whose Services a namespaced class may open.
    std::vector<std::string> egress_namespaces{};
    /// Each content PVC is already rooted at `<workspace>/<namespace>`.
    bool content_scoped = false;
    bool create_content_volumes = true;

    bool watches(const std::string& namespace_) const {
        return watch_namespaces.empty() || std::ranges::count(watch_namespaces, namespace_) > 0;
    }
};

}  // namespace sandboxclaim
