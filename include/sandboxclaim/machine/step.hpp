#pragma once

#include <sandboxclaim/policy/audit.hpp>
#include <sandboxclaim/policy/step/approval.hpp>
#include <sandboxclaim/policy/step/lease.hpp>
#include <sandboxclaim/policy/step/secrets.hpp>
#include <sandboxclaim/ports/cluster.hpp>
#include <sandboxclaim/ports/exec.hpp>
#include <sandboxclaim/render/metadata.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sandboxclaim::step {

/// One try of one step. Only `input`, `run` and `step` come from the workflow.
struct assignment {
    binding bound{};
    agent_policy agent{};
    gateway_limits limits{};
    std::string gateway_url{};
    std::optional<std::int32_t> gateway_port{};
    /// As it was given, and as it parses.
    std::string input{};
    json::value parsed_input{};
    /// Random hex digits, for the credential.
    std::string secret{};
};

struct conclusion {
    ending outcome = ending::unknown;
    std::string message{};
    std::optional<std::int32_t> exit_code{};
    std::string output{};
    std::string errors{};
    audit_findings findings{};
    /// What could not be done once the outcome was known.
    std::vector<std::string> loose_ends{};
};
BOOST_DESCRIBE_STRUCT(conclusion, (), (outcome, message, exit_code, output, errors, findings, loose_ends))

/// Read what an audit needs.
struct inspection {
    object_key sandbox{};
};

/// Start the runner, and wait for its first line.
struct runner_start {
    exec_request request{};
    duration patience{};
};

/// Send that runner its orders, and wait for its end.
struct hand_over {
    std::string orders{};
    duration patience{};
};

/// A receipt is to be written. A conclusion is the last.
using action = std::variant<inspection, cluster_request, receipt, runner_start, hand_over, conclusion>;

/// Whatever the action, `result` is `ok` unless it failed.
struct reply : cluster_reply {
    workspace_objects found{};
    exec_result runner{};
};

/// The order of a step. It asks for one action at a time, and hands the command over at most once.
class machine {
public:
    using hasher = std::function<std::string(std::string_view)>;

    machine(assignment given, hasher sha256)
        : given_(std::move(given)),
          sha256_(std::move(sha256)),
          credential_(make_credential(given_.secret, given_.agent)),
          lease_key_(lease_key(given_.agent.namespace_, given_.agent.sandbox)),
          gateway_(gateway_address::parse(given_.gateway_url).value_or(gateway_address())) {}

    action start() {
        found_secret found = secret_in_json(given_.parsed_input);
        // Of two fields with one name, parsing keeps the last.
        if (found.what.empty()) found.what = secret_in_text(given_.input);
        if (!found.what.empty()) {
            return conclude(ending::secret_in_input, fmt::format("the input holds {}{}{}; remove it", found.what,
                                                                 found.where.empty() ? "" : " at ", found.where));
        }
        if (has_gateway()) return then(&machine::on_gateway, cluster_request{verb::get, gateway_.service});
        options_.gateway_port = given_.gateway_port.value_or(options_.gateway_port);
        return inspect();
    }

    action next(const reply& answer, instant now) {
        now_ = now;
        return (this->*expected_)(answer);
    }

    /// In place of the last action's reply, when the worker is told to stop. It still revokes the credential.
    action interrupt(instant now) {
        now_ = now;
        if (closing_) return next({{outcome::unknown, {}, "the worker was interrupted"}}, now);
        if (handed_over_) return conclude(ending::unknown, "the worker was interrupted, and the command may still run");
        return conclude(ending::not_started, "the worker was interrupted");
    }

private:
    using handler = action (machine::*)(const reply&);

    static constexpr int most_lease_tries = 4;

    action then(handler on_reply, action wanted) {
        expected_ = on_reply;
        return wanted;
    }

    action unavailable(std::string_view doing, const object_key& key, const reply& answer) {
        return conclude(ending::unavailable, fmt::format("cannot {} {}: {}", doing, to_string(key), answer.message));
    }

    std::chrono::seconds timeout() const { return std::chrono::seconds(given_.agent.timeout_seconds); }
    bool has_gateway() const { return !gateway_.service.name.empty(); }
    object_key pod_key() const { return given_.agent.key_as(resource::pod); }

    // The audit.

    action on_gateway(const reply& answer) {
        if (answer.result != outcome::ok) return unavailable("get the gateway's", gateway_.service, answer);
        const auto service = decode<k8s::service>(answer.body);
        const auto unusable = [&](const std::string& why) {
            return conclude(ending::unavailable, fmt::format("the gateway's {} {}", to_string(gateway_.service), why));
        };
        const auto port = std::ranges::find_if(service.spec.ports, [&](const k8s::service_port& one) {
            return one.protocol == "TCP" && one.port == gateway_.port;
        });
        gateway_ip_ = service.spec.cluster_ip;
        if (port == service.spec.ports.end() || gateway_ip_.empty() || service.headless())
            return unusable(fmt::format("has no cluster IP with TCP port {}", gateway_.port));
        // A policy sees a connection after the Service has rewritten it.
        const number_or_name target = port->target_port.value_or(port->port);
        const std::int32_t* stated = std::get_if<std::int32_t>(&target);
        const std::optional<std::int32_t> number = stated ? *stated : given_.gateway_port;
        if (!number) {
            return unusable(fmt::format("has the named targetPort \"{}\"; give its number as the policy's gatewayPort",
                                        std::get<std::string>(target)));
        }
        if (given_.gateway_port && given_.gateway_port != number)
            return unusable(fmt::format("has targetPort {}; correct or remove the policy's gatewayPort", *number));
        options_ = {gateway_.service.namespace_, *number, service.spec.selector};
        return inspect();
    }

    action inspect() { return then(&machine::on_workspace, inspection{given_.agent.key_as(resource::sandbox)}); }

    action on_workspace(const reply& answer) {
        if (answer.result != outcome::ok) return conclude(ending::unavailable, answer.message);
        end_.findings = audit_workspace(answer.found, options_);
        if (!end_.findings.empty()) return refuse_findings();
        pod_uid_ = answer.found.pod_uid();
        if (has_gateway() && !audit_network(answer.found, options_).reaches_dns)
            given_.gateway_url = gateway_.url_at(gateway_ip_);
        return read_lease();
    }

    action refuse_findings() {
        const auto has = [&](audit_code code) { return std::ranges::count(end_.findings, code, &audit_finding::code); };
        const std::string subject = to_string(given_.agent.key_as(resource::sandbox));
        if (has(audit_code::drift) > 0) return conclude(ending::pod_drifted, "the pod has drifted from " + subject);
        if (has(audit_code::open_policy) > 0)
            return conclude(ending::open_policy, "the NetworkPolicies leave " + subject + " open");
        return conclude(ending::audit_failed, subject + " fails its audit");
    }

    // The Lease. A write whose reply is lost, or that meets another, is settled by reading again.

    action read_lease() { return then(&machine::on_lease, cluster_request{verb::get, lease_key_}); }

    bool holds_lease() const { return lease_.holder() == given_.bound.attempt; }

    /// It applies only to the Lease as it was last seen.
    cluster_request lease_write(const lease_record& record, json::value spec) const {
        const object_meta metadata{.name = lease_key_.name,
                                   .resource_version = lease_.metadata.resource_version,
                                   .annotations = {{annotation::steps, json::serialize(encode(record))}}};
        return {metadata.resource_version.empty() ? verb::create : verb::patch, lease_key_,
                manifest(resource::lease, metadata, std::move(spec))};
    }

    action on_lease(const reply& answer) {
        if (answer.result != outcome::ok && answer.result != outcome::not_found)
            return unavailable("get", lease_key_, answer);
        lease_ = decode<k8s::lease>(answer.body);
        if (holds_lease()) return write_start();
        may_hold_ = false;
        const std::optional<lease_record> record = record_on(lease_);
        if (!record) {
            return conclude(ending::unavailable, fmt::format("annotation {} of {} is damaged, or from a later release",
                                                             annotation::steps, to_string(lease_key_)));
        }
        if (const past_attempt* earlier = earlier_attempt(*record, given_.bound)) {
            return conclude(ending::already_attempted,
                            fmt::format("step {} of run {} was started as attempt {}, whose outcome is {}; to run the "
                                        "command again, give another --step",
                                        earlier->step, earlier->run, earlier->attempt, name_of(earlier->outcome)));
        }
        if (const instant until = held_until(lease_); now_ < until) {
            return conclude(ending::workspace_busy,
                            fmt::format("attempt {} holds {}{}", lease_.holder(), to_string(lease_key_),
                                        until == never ? "" : " until " + format_rfc3339(until)));
        }
        return take_lease(*record);
    }

    action take_lease(const lease_record& record) {
        issued_at_ = next_whole_second(now_);
        may_hold_ = true;
        const std::string since = format_rfc3339_micro(issued_at_);
        const k8s::lease_spec spec{given_.bound.attempt, static_cast<std::int32_t>((timeout() + lease_margin).count()),
                                   since, since};
        const grant granted{given_.bound, sha256_(credential_), issued_at_ + timeout(), given_.limits};
        return then(&machine::on_taken, lease_write(with_start(record, granted), encode(spec)));
    }

    action on_taken(const reply& answer) {
        if (answer.result == outcome::ok) {
            lease_ = decode<k8s::lease>(answer.body);
            return write_start();
        }
        may_hold_ = answer.result == outcome::unknown;
        if (answer.result != outcome::rejected && ++lease_tries_ < most_lease_tries) return read_lease();
        return unavailable("take", lease_key_, answer);
    }

    // The command.

    receipt receipt_of(std::string event) const {
        return {given_.bound,         current_format, std::move(event), now_, given_.agent.namespace_,
                given_.agent.sandbox, pod_uid_};
    }

    action write_start() {
        receipt started = receipt_of("agent_start");
        started.command = given_.agent.command;
        started.input_sha256 = sha256_(given_.input);
        started.credential_sha256 = sha256_(credential_);
        started.expires_at = issued_at_ + timeout();
        return then(&machine::on_start_written, std::move(started));
    }

    action on_start_written(const reply& answer) {
        if (answer.result != outcome::ok) return conclude(ending::unavailable, answer.message);
        owes_receipt_ = true;
        constexpr std::size_t room_for_lines = std::size_t{64} * 1024;
        exec_request request{pod_key(), standing::container_name, given_.agent.runner,
                             static_cast<std::size_t>(given_.agent.max_output_bytes) + room_for_lines};
        request.command.insert(request.command.end(), {"step", "runner"});
        return then(&machine::on_greeting, runner_start{std::move(request), time_to_start});
    }

    static std::string cause_of(const exec_result& runner) {
        if (runner.result == exec_outcome::running) return "it does not greet as this release's runner does";
        if (runner.result != exec_outcome::exited) return runner.message;
        return fmt::format("it exited with {}{}{}", runner.exit_code, runner.errors.empty() ? "" : ": ",
                           abridge(runner.errors.substr(0, runner.errors.find('\n')), 400));
    }

    action on_greeting(const reply& answer) {
        const auto hello = read_versioned<greeting>(answer.runner.output);
        if (hello && !hello->strays.empty()) {
            return conclude(ending::strays_remain,
                            fmt::format("{} has processes that could read the credential: {}; delete the pod, which "
                                        "keeps its volume",
                                        to_string(pod_key()), fmt::join(hello->strays, ", ")));
        }
        if (hello && !hello->open_inputs.empty()) {
            return conclude(ending::not_started,
                            fmt::format("a command could write to the standard input of {} in {}, and so leave a "
                                        "process behind; render with --profile step, and make step idle the entrypoint",
                                        fmt::join(hello->open_inputs, ", "), to_string(pod_key())));
        }
        if (!hello || answer.runner.result != exec_outcome::running) {
            return conclude(ending::not_started,
                            fmt::format("cannot start the runner, {}, in {}: {}", given_.agent.runner.back(),
                                        to_string(pod_key()), cause_of(answer.runner)));
        }
        // An exec names a pod and not its UID. The runner is up, so if the pod is still the audited one, it is there.
        return then(&machine::on_pod_before, cluster_request{verb::get, pod_key()});
    }

    bool is_replaced(const reply& answer) const {
        const auto pod = decode<api_object>(answer.body);
        return answer.result == outcome::not_found ||
               (answer.result == outcome::ok && (pod.metadata.uid != pod_uid_ || pod.deleting()));
    }

    action on_pod_before(const reply& answer) {
        if (is_replaced(answer)) {
            return conclude(ending::pod_replaced,
                            to_string(pod_key()) + " was deleted after its audit, so the command was not started");
        }
        if (answer.result != outcome::ok) return unavailable("get", pod_key(), answer);
        if (now_ > issued_at_ + time_to_start) {
            return conclude(ending::not_started, fmt::format("starting took over {}s, so the command could have "
                                                             "outlasted the Lease",
                                                             time_to_start.count()));
        }
        orders sent{.command = given_.agent.command,
                    .working_directory = given_.agent.working_directory,
                    .environment = {{"AGENTWORKFLOWS_API_KEY", credential_}},
                    .input = given_.input,
                    .timeout_seconds = given_.agent.timeout_seconds,
                    .max_output_bytes = given_.agent.max_output_bytes};
        if (has_gateway()) sent.environment["GATEWAY_URL"] = given_.gateway_url;
        handed_over_ = true;
        return then(&machine::on_report, hand_over{json::serialize(encode(sent)), timeout() + lease_margin});
    }

    action on_report(const reply& answer) {
        std::string_view text = answer.runner.output;
        detail::take(text, text.find('\n') + 1);
        const report lost{.message =
                              "the runner gave no report, so the command may have run: " + cause_of(answer.runner)};
        report told = read_report(text).value_or(lost);
        handed_over_ = told.outcome != ending::not_started;
        end_ = {told.outcome, std::move(told.message), told.exit_code, std::move(told.output), std::move(told.errors)};
        screen_output();
        return then(&machine::on_pod_after, cluster_request{verb::get, pod_key()});
    }

    void screen_output() {
        for (const std::string* text : {&end_.output, &end_.errors, &end_.message}) {
            const bool has_own = text->contains(given_.secret);
            const std::string_view what = has_own ? "a step's credential" : secret_in_text(*text);
            if (what.empty()) continue;
            end_ = {end_.outcome == ending::unknown ? ending::unknown : ending::output_blocked,
                    fmt::format("the command's output holds {}, so none of it is shown", what), end_.exit_code};
            return;
        }
    }

    /// The report came from the audited pod, so it stands if the pod cannot be read.
    action on_pod_after(const reply& answer) {
        if (!is_replaced(answer)) return close();
        return conclude(ending::pod_replaced, to_string(pod_key()) +
                                                  " was deleted during the step, so the command's work may be "
                                                  "incomplete");
    }

    // The end.

    action conclude(ending how, std::string message) {
        end_.outcome = how;
        end_.message = std::move(message);
        return close();
    }

    action close() {
        closing_ = true;
        lease_tries_ = 0;
        if (!may_hold_) return end_;
        return holds_lease() ? revoke() : reread_lease();
    }

    action reread_lease() { return then(&machine::on_lease_again, cluster_request{verb::get, lease_key_}); }

    action revoke() {
        const std::optional<lease_record> record = record_on(lease_);
        // No credential is good under a record that cannot be read.
        if (!record) return write_completion(true);
        json::object spec;
        if (end_.outcome == ending::succeeded && holds_lease()) spec["holderIdentity"] = nullptr;
        const auto ended = handed_over_ ? std::optional(end_.outcome) : std::nullopt;
        return then(&machine::on_revoked, lease_write(with_end(*record, given_.bound.attempt, ended), std::move(spec)));
    }

    action on_revoked(const reply& answer) {
        if (answer.result == outcome::ok || answer.result == outcome::not_found) return write_completion(true);
        if (answer.result != outcome::rejected && ++lease_tries_ < most_lease_tries) return reread_lease();
        end_.loose_ends.push_back(fmt::format("cannot revoke the credential, which is good until {}: {}",
                                              format_rfc3339(issued_at_ + timeout()), answer.message));
        return write_completion(false);
    }

    action on_lease_again(const reply& answer) {
        if (answer.result != outcome::ok) return on_revoked(answer);
        lease_ = decode<k8s::lease>(answer.body);
        return revoke();
    }

    action write_completion(bool revoked) {
        if (!owes_receipt_) return end_;
        receipt completed = receipt_of("agent_exec");
        completed.outcome = end_.outcome;
        completed.exit_code = end_.exit_code;
        if (!end_.output.empty()) completed.output_sha256 = sha256_(end_.output);
        completed.revoked = revoked;
        return then(&machine::on_completion_written, std::move(completed));
    }

    action on_completion_written(const reply& answer) {
        if (answer.result != outcome::ok) end_.loose_ends.push_back("no completion receipt: " + answer.message);
        return end_;
    }

    assignment given_;
    hasher sha256_;
    std::string credential_;
    object_key lease_key_;
    /// Its Service has no name if the policy gives no gateway.
    gateway_address gateway_;
    std::string gateway_ip_;
    audit_options options_;
    std::string pod_uid_;
    k8s::lease lease_;
    int lease_tries_ = 0;
    instant issued_at_;
    instant now_;
    bool may_hold_ = false;
    bool owes_receipt_ = false;
    bool handed_over_ = false;
    bool closing_ = false;
    conclusion end_;
    handler expected_ = nullptr;
};

}  // namespace sandboxclaim::step
