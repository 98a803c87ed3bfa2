#pragma once

#include <sandboxclaim/policy/exit_message.hpp>
#include <sandboxclaim/policy/outfit.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim {

inline constexpr const char* enrolment_session = "enrolment";
inline constexpr int enrolment_grace_seconds = 70;
/// How long a finished enrolment stays, for its person to read the outcome.
inline constexpr duration enrolment_afterlife = std::chrono::minutes(2);

/// An enrolment's deadlines, which all count from its creation.
struct enrolment_times {
    explicit enrolment_times(const sandbox_claim& claim)
        : created(claim.metadata.creation_timestamp.value_or(instant())),
          length(claim.spec.enrolment.value_or(claim_enrolment{}).length()) {}

    instant created;
    duration length;

    static constexpr duration time_to_start = std::chrono::minutes(5);

    /// With two minutes for an upload that is under way.
    duration window() const { return time_to_start + length + std::chrono::minutes(2); }
    instant start_by() const { return created + time_to_start; }
    instant deadline() const { return created + window(); }
    instant removal() const { return deadline() + std::chrono::minutes(10); }
};

/// Takes the SHA-256 of the Connection's name, a slash and the subject.
inline std::string enrolment_name(const std::string& hash) {
    return "enrol-" + fingerprint(hash);
}

inline verdict check_enrolment_configured(const installation& install) {
    const auto lacks = [](std::string_view flag) {
        return refusal{reason::enrolment_not_configured, fmt::format("an enrolment needs the daemon to have {}", flag)};
    };
    if (!install.chosen.egress_proxy) return lacks("--egress-proxy, which names its own image");
    if (!install.session_store()) return lacks("--session-store, and a key to sign grants");
    if (install.chosen.enrolment_viewers.empty()) return lacks("--enrolment-viewer");
    return std::nullopt;
}

/// The role that an enrolment binds, or null.
inline const class_connection* session_role_of(const class_spec& offered) {
    const auto found = std::ranges::find_if(offered.connections,
                                            [](const class_connection& role) { return role.session.has_value(); });
    return found == offered.connections.end() ? nullptr : &*found;
}

/// Null for a class with no view.
inline const class_port* view_port_of(const class_spec& offered) {
    return offered.view ? find_named(offered.ports, offered.view->port) : nullptr;
}

inline verdict check_interactive(const sandbox_class& offered) {
    const std::string named = to_string(offered.key());
    if (!offered.spec.enrolment || !view_port_of(offered.spec) || !session_role_of(offered.spec)) {
        return refusal{reason::class_not_interactive,
                       named + " needs enrolment, view and a role in connections that has a session"};
    }
    if (!offered.spec.filesystem.workspace) return std::nullopt;
    return refusal{reason::workspace_not_supported, named + " has a filesystem.workspace, which an enrolment may not"};
}

/// When the bridge began, if it has.
inline std::optional<instant> bridge_start(const k8s::pod& pod, instant otherwise) {
    const k8s::container_status* bridge = find_named(pod.status.container_statuses, sandbox_container_name);
    if (bridge && bridge->state.running) return bridge->state.running->started_at.value_or(otherwise);
    if (bridge && bridge->state.terminated) return bridge->state.terminated->started_at.value_or(otherwise);
    return pod.status.phase == "Running" ? std::optional(otherwise) : std::nullopt;
}

/// How the pod has ended the enrolment: `SessionStored` for success. Nothing while it has not.
inline verdict outcome_of_enrolment(const k8s::pod& pod, duration length, instant now) {
    refusal expired{reason::enrolment_expired, "nobody finished signing in within " + format_go_duration(length)};
    if (const k8s::container_exit* copy = failed_fetch(pod))
        return refusal{reason::enrolment_failed, exit_message(fetch_container_name, *copy)};

    const k8s::container_status* bridge = find_named(pod.status.container_statuses, sandbox_container_name);
    const auto exit = bridge ? bridge->state.terminated : std::nullopt;
    if (exit ? exit->exit_code == 0 : pod.status.phase == "Succeeded")
        return refusal{reason::session_stored, "the session is stored"};
    if (pod.status.reason == "DeadlineExceeded") return expired;
    if (exit) {
        // A container that never started has the first moment of 1970 for its start.
        const bool ran_out =
            exit->started_at > instant() && exit->finished_at.value_or(now) >= exit->started_at.value_or(now) + length;
        return ran_out ? expired : refusal{reason::enrolment_failed, exit_message(sandbox_container_name, *exit)};
    }
    if (!pod.stopped()) return std::nullopt;
    return refusal{reason::enrolment_failed,
                   fmt::format("the pod stopped ({}): {}", pod.status.reason, pod.status.message)};
}

}  // namespace sandboxclaim
