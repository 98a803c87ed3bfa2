#pragma once

#include <sandboxclaim/model/labels.hpp>
#include <sandboxclaim/model/lease.hpp>
#include <sandboxclaim/model/step/policy.hpp>
#include <sandboxclaim/model/step/versioned.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// What a step leaves behind: the record on its workspace's Lease, and its receipts. `docs/formats.md` has both.
namespace sandboxclaim::step {

enum class ending : std::uint8_t {
    succeeded,
    // Refused before the Lease is taken.
    secret_in_input,
    pod_drifted,
    open_policy,
    audit_failed,
    workspace_busy,
    already_attempted,
    // The command did not start.
    unavailable,
    strays_remain,
    not_started,
    // It may have.
    command_failed,
    timed_out,
    too_much_output,
    output_blocked,
    pod_replaced,
    unknown,
};
BOOST_DESCRIBE_ENUM(ending, succeeded, secret_in_input, pod_drifted, open_policy, audit_failed, workspace_busy,
                    already_attempted, unavailable, strays_remain, not_started, command_failed, timed_out,
                    too_much_output, output_blocked, pod_replaced, unknown)

/// What a credential is bound to, besides its workspace.
struct binding {
    /// Names this one try, and is the Lease's holder.
    std::string attempt{};
    std::string workflow{};
    std::string agent{};
    std::string run{};
    std::string step{};
    std::string classification{};
    std::optional<json::value> cost_usd{};
};
BOOST_DESCRIBE_STRUCT(binding, (), (attempt, workflow, agent, run, step, classification, cost_usd))

struct grant : binding {
    std::string credential_sha256{};
    instant expires_at{};
    gateway_limits limits{};
};
BOOST_DESCRIBE_STRUCT(grant, (binding), (credential_sha256, expires_at, limits))

struct past_attempt {
    std::string attempt{};
    std::string run{};
    std::string step{};
    /// Until a completion says otherwise.
    ending outcome = ending::unknown;
};
BOOST_DESCRIBE_STRUCT(past_attempt, (), (attempt, run, step, outcome))

struct lease_record {
    std::int32_t format_version = current_format;
    /// Revoking the credential removes it.
    std::optional<grant> granted{};
    /// The oldest first.
    std::vector<past_attempt> attempts{};
};
BOOST_DESCRIBE_STRUCT(lease_record, (), (format_version, granted, attempts))

inline object_key lease_key(const std::string& namespace_, std::string_view sandbox) {
    return {resource::lease, namespace_, fmt::format("step-{}", sandbox)};
}

/// Nothing if it is damaged, or of another version.
inline std::optional<lease_record> record_on(const k8s::lease& lease) {
    const std::string_view text = value_at(lease.metadata.annotations, annotation::steps);
    return text.empty() ? lease_record() : read_versioned<lease_record>(text);
}

struct receipt : binding {
    std::int32_t format_version = current_format;
    /// `agent_start` or `agent_exec`.
    std::string event{};
    instant time{};
    std::string namespace_{};
    std::string sandbox{};
    std::string pod_uid{};
    // Of a start.
    std::vector<std::string> command{};
    std::string input_sha256{};
    std::string credential_sha256{};
    std::optional<instant> expires_at{};
    // Of a completion.
    std::optional<ending> outcome{};
    std::optional<std::int32_t> exit_code{};
    std::string output_sha256{};
    bool revoked{};
};
BOOST_DESCRIBE_STRUCT(receipt, (binding),
                      (format_version, event, time, namespace_, sandbox, pod_uid, command, input_sha256,
                       credential_sha256, expires_at, outcome, exit_code, output_sha256, revoked))

}  // namespace sandboxclaim::step
