#pragma once

#include <sandboxclaim/model/runtime.hpp>
#include <sandboxclaim/model/workspace.hpp>

#include <string>
#include <string_view>

namespace sandboxclaim {

/// Who made a call, as TokenReview reports it.
struct service_account {
    std::string namespace_{};
    std::string name{};

    bool operator==(const service_account&) const = default;
};

/// The ServiceAccount of the runtime's pod. `workspace` owns its namespace, and may be null.
inline std::string account_name_of(const agent_runtime& runtime, const team_workspace* workspace) {
    if (const auto& own = runtime.spec.pod_overrides.service_account_name; !own.empty()) return own;
    if (workspace && !workspace->spec.runtime.service_account_name.empty()) {
        return workspace->spec.runtime.service_account_name;
    }
    return runtime.metadata.name + "-facade";
}

/// `runtime` is what the caller's namespace holds under `runtime_name`, or null.
inline verdict check_caller(const service_account& caller, const std::string& runtime_name,
                            const agent_runtime* runtime, const team_workspace* workspace) {
    const std::string named = to_string({resource::runtime, caller.namespace_, runtime_name});
    if (!runtime) return refusal{reason::wrong_caller, named + " does not exist in the token's namespace"};
    const std::string expected = account_name_of(*runtime, workspace);
    if (caller.name == expected) return std::nullopt;
    return refusal{reason::wrong_caller,
                   fmt::format("{} runs as ServiceAccount {}, and the token is {}'s", named, expected, caller.name)};
}

namespace detail {

/// Empty when the settings are sound.
inline std::string_view settings_fault(const sandbox_settings& limits) {
    if (limits.max_concurrent < 1) return "spec.sandbox.maxConcurrent must be at least 1";
    if (limits.max_per_session < 1) return "spec.sandbox.maxPerSession must be at least 1";
    if (limits.idle_timeout <= duration::zero()) return "spec.sandbox.idleTimeout must be above zero";
    if (std::min(limits.release_grace, limits.mount_release_grace) < duration::zero()) {
        return "spec.sandbox.releaseGrace and mountReleaseGrace must not be negative";
    }
    if (limits.client_selector && limits.client_selector->selects_everything()) {
        return "spec.sandbox.clientSelector is empty, which would admit every pod";
    }
    return {};
}

}  // namespace detail

/// Whether the runtime at `key`, which may be null, can hold sandboxes.
inline verdict check_runtime(const object_key& key, const agent_runtime* runtime) {
    if (!runtime) return refusal{reason::runtime_not_found, to_string(key) + " does not exist"};
    if (runtime->deleting()) return refusal{reason::runtime_not_found, to_string(key) + " is being deleted"};
    const std::string_view fault =
        runtime->defect.empty() ? detail::settings_fault(runtime->spec.sandbox) : runtime->defect;
    if (!fault.empty()) return refusal{reason::invalid_runtime, fmt::format("{}: {}", to_string(key), fault)};
    if (runtime->spec.sandbox.enabled) return std::nullopt;
    return refusal{reason::sandboxes_disabled, to_string(key) + " does not set spec.sandbox.enabled"};
}

/// The runtime's settings, or the defaults where it has no sound ones: claims outlive their runtime for a while.
inline const sandbox_settings& settings_of(const agent_runtime* runtime) {
    static const sandbox_settings defaults;
    const bool sound = runtime && runtime->defect.empty() && detail::settings_fault(runtime->spec.sandbox).empty();
    return sound ? runtime->spec.sandbox : defaults;
}

}  // namespace sandboxclaim
