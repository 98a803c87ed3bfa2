#pragma once

#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/testing/offline/document.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// A scenario as it is written. `docs/offline.md` describes each field.
namespace sandboxclaim::offline {

/// One session's sandbox. Once read, `runtime` is `NAMESPACE/NAME` and `handle` is whole.
struct sandbox_choice {
    std::string session{};
    std::string handle{};
    std::string runtime{};

    auto operator<=>(const sandbox_choice&) const = default;

    object_key runtime_key() const {
        const std::size_t slash = runtime.find('/');
        return {resource::runtime, runtime.substr(0, slash), runtime.substr(slash + 1)};
    }
};
BOOST_DESCRIBE_STRUCT(sandbox_choice, (), (session, handle, runtime))

struct call_step : sandbox_choice {
    /// The next step does not wait for the reply.
    bool background{};
    std::string service_account{};
};
BOOST_DESCRIBE_STRUCT(call_step, (sandbox_choice), (background, service_account))

struct scenario_user {
    std::string name{};
    std::string role = "editor";
};
BOOST_DESCRIBE_STRUCT(scenario_user, (), (name, role))

struct acquire_step : call_step {
    bool must_exist{};
    std::optional<declared_mount> mount{};
    std::optional<scenario_user> user{};
};
BOOST_DESCRIBE_STRUCT(acquire_step, (call_step), (must_exist, mount, user))

struct release_step : call_step {
    bool immediate{};
    bool cancel{};
    /// No handle was written.
    bool whole_session{};
};
BOOST_DESCRIBE_STRUCT(release_step, (call_step), (immediate, cancel))

struct write_step : sandbox_choice {
    std::string content{};
};
BOOST_DESCRIBE_STRUCT(write_step, (sandbox_choice), (content))

struct delete_step {
    std::string kind{};
    std::string name{};
    std::string namespace_{};
};
BOOST_DESCRIBE_STRUCT(delete_step, (), (kind, name, namespace_))

enum class request_error : std::uint8_t { unavailable, conflict, throttled, rejected, lost_reply };
BOOST_DESCRIBE_ENUM(request_error, unavailable, conflict, throttled, rejected, lost_reply)

struct failing_requests {
    std::int32_t times = 1;
    /// Empty for any.
    std::string verb{};
    std::string kind{};
    request_error error = request_error::unavailable;
};
BOOST_DESCRIBE_STRUCT(failing_requests, (), (times, verb, kind, error))

/// What a call has come to, when that is not the reason of a refusal.
namespace call_state {
inline constexpr std::string_view ok = "OK";
inline constexpr std::string_view waiting = "Waiting";
inline constexpr std::string_view no_connection = "NoConnection";
}  // namespace call_state

/// The phase of a sandbox that has no claim, or one that is being deleted.
inline constexpr std::string_view gone_phase = "Gone";

struct expectation : sandbox_choice {
    std::optional<std::string> reply{};
    std::optional<bool> created{};
    std::optional<duration> within{};
    std::optional<std::string> phase{};
    std::optional<std::string> reason{};
    std::optional<std::string> content{};
    /// By phase.
    map_of<std::int32_t> claims{};
    /// The content of each one's current version.
    string_map targets{};

    bool concerns_a_sandbox() const { return reply || created || within || phase || reason || content; }
};
BOOST_DESCRIBE_STRUCT(expectation, (sandbox_choice), (reply, created, within, phase, reason, content, claims, targets))

/// One action, an expectation, or both.
struct scenario_step {
    std::optional<acquire_step> acquire{};
    std::optional<call_step> touch{};
    std::optional<call_step> sync{};
    std::optional<release_step> release{};
    std::optional<sandbox_choice> hang_up{};
    std::optional<write_step> write{};
    std::optional<duration> wait{};
    std::optional<json::value> apply{};
    std::optional<delete_step> delete_{};
    std::optional<duration> crash{};
    std::optional<duration> outage{};
    std::optional<duration> volume_full{};
    std::optional<failing_requests> fail_requests{};
    std::optional<sandbox_choice> kill_pod{};
    std::optional<duration> pod_start_time{};
    std::optional<expectation> expect{};
};
BOOST_DESCRIBE_STRUCT(scenario_step, (),
                      (acquire, touch, sync, release, hang_up, write, wait, apply, delete_, crash, outage, volume_full,
                       fail_requests, kill_pod, pod_start_time, expect))

struct scenario {
    std::string kind{};
    std::string name{};
    /// For steps that name none.
    std::string runtime{};
    /// What is on that runtime's content volume at the start, by path.
    string_map files{};
    std::vector<scenario_step> steps{};
    document source{};
};
BOOST_DESCRIBE_STRUCT(scenario, (), (kind, name, runtime, files, steps))

inline bool is_scenario(const document& read) {
    const json::object* fields = read.content.if_object();
    return fields && !fields->contains("apiVersion") &&
           (text_in(read.content, "kind") == "Scenario" || fields->contains("steps"));
}

}  // namespace sandboxclaim::offline
