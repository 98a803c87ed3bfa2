#pragma once

#include "../support/yaml.hpp"

#include <sandboxclaim/testing/test_bed.hpp>

#include <list>
#include <map>
#include <sstream>
#include <string>

namespace sandboxclaim::test {

/// Runs the commands of one scenario and tells what came of them. `docs/development.md` lists the commands.
class stage {
public:
    stage() {
        for (const json::object& object : yaml_file("test/scenarios/world.yaml")) bed_.server.apply(object);
        bed_.server.on_change([this](const testing::change& made) { tell_change(made); });
        bed_.cluster.intercept = [this](const cluster_request& request) { return next_fault(request); };
        bed_.cluster.trace = [this](const auto& request, const auto& reply) { tell_request(request, reply); };
        bed_.volume.trace = [this](const std::string& line) {
            if (tracing_) tell("-> " + line);
        };
        bed_.start();
        bed_.clock.advance();
    }

    /// With `settle`, everything that the command sets off at once has happened on return.
    std::string run(const std::string& command, bool settle) {
        const std::size_t brace = std::min(command.find('{'), command.size());
        words_ = std::istringstream(command.substr(0, brace));
        body_ = brace < command.size() ? yaml(command.substr(brace)) : json::object();
        commands().at(word())(*this);
        if (settle) bed_.clock.advance();
        return std::exchange(told_, "");
    }

private:
    struct planned_fault {
        std::string request;
        testing::fault trouble;
        int times;
    };

    static const std::map<std::string, std::function<void(stage&)>>& commands() {
        static const std::map<std::string, std::function<void(stage&)>> table{
            {"set", &stage::set},         {"delete", &stage::remove},   {"show", &stage::show},
            {"list", &stage::list},       {"as", &stage::become},       {"acquire", &stage::acquire},
            {"touch", &stage::touch},     {"release", &stage::release}, {"hang-up", &stage::hang_up},
            {"wait", &stage::wait},       {"daemon", &stage::daemon},   {"fail", &stage::fail},
            {"watches", &stage::watches}, {"node", &stage::node},       {"volume", &stage::volume},
            {"trace", &stage::trace},
        };
        return table;
    }

    std::string word(const std::string& otherwise = "") {
        std::string next;
        return words_ >> next ? next : otherwise;
    }

    static std::pair<std::string, std::string> split_name(const std::string& text) {
        const std::size_t slash = text.find('/');
        if (slash == std::string::npos) return {"team", text};
        return {text.substr(0, slash), text.substr(slash + 1)};
    }

    object_key key() {
        const resource type = testing::resource_of_kind(word());
        const auto [namespace_, name] = split_name(word());
        return {type, info_of(type).namespaced ? namespace_ : "", name};
    }

    duration length() { return parse_go_duration(word()).value_or(duration::zero()); }

    void set() {
        const object_key target = key();
        json::object object = body_;
        testing::merge_patch(
            object, manifest(target.type, {.name = target.name, .namespace_ = target.namespace_}, json::object()));
        bed_.server.apply(object);
    }

    void remove() {
        if (bed_.server.handle({verb::remove, key()}).result != outcome::ok) tell("not found");
    }

    void show() {
        const json::object object = bed_.server.handle({verb::get, key()}).body;
        for (std::string pointer = word(); !pointer.empty(); pointer = word()) {
            told_ += json::serialize(testing::value_in(object, pointer)) + "\n";
        }
    }

    void list() {
        for (std::string kind = word(); !kind.empty(); kind = word()) {
            std::string names;
            for (const auto& one : bed_.server.all<api_object>(testing::resource_of_kind(kind)))
                names += " " + one.metadata.name;
            told_ += kind + ":" + (names.empty() ? " none" : names) + "\n";
        }
    }

    void become() { std::tie(caller_.namespace_, caller_.name) = split_name(word()); }

    void call(const std::string& label, const std::string& route, json::object body) {
        body["agentRuntime"] = "agent";
        testing::merge_patch(body, body_);
        calls_[label] = bed_.call(caller_, route, body);
        calls_[label]->on_reply = [this, label](const api_reply& reply) {
            tell(fmt::format("{} <- {}{}{}", label, reply.status, reply.body.empty() ? "" : " ", reply.body));
        };
    }

    void acquire() {
        const std::string label = word();
        const std::string session = word();
        call(label, "acquire", {{"sessionId", session}, {"handle", word("code/default")}});
    }

    void touch() { call("touch", word() + "/touch", {}); }
    void release() { call("release", "release", {{"sessionId", word()}}); }
    void hang_up() { calls_.erase(word()); }
    void wait() { bed_.clock.advance(length()); }
    void trace() { tracing_ = word() == "on"; }

    void daemon() {
        const std::string what = word();
        if (what == "shut-down") bed_.daemon->shut_down();
        if (what == "crash") bed_.daemon.reset();
        if (what != "start") return;
        const auto names = [this](const char* field) {
            return body_.contains(field) ? std::vector{std::string(body_.at(field).as_string())}
                                         : std::vector<std::string>();
        };
        bed_.install = {names("watchNamespace"), names("allowEgressNamespace"), body_.contains("scoped"),
                        !body_.contains("noPVCs")};
        bed_.with_volume = !body_.contains("noVolume");
        bed_.start();
    }

    void watches() {
        const std::string what = word();
        if (what == "stall") bed_.cluster.stall_watches();
        if (what == "compact") bed_.cluster.compact();
        if (what == "lag") bed_.cluster.watch_latency = length();
    }

    void node() {
        const std::string what = word();
        bed_.node.makes_pods = what != "refuses";
        bed_.node.start_time = parse_go_duration(what);
    }

    void volume() {
        const std::string what = word();
        bed_.volume.failure.reset();
        if (what == "full") bed_.volume.failure = {volume_outcome::unavailable, "no space left"};
        if (what == "linked") bed_.volume.failure = {volume_outcome::unsafe_path, "sandboxes is a symbolic link"};
    }

    static constexpr auto verb_names = std::to_array({"get", "list", "create", "update", "status", "delete"});
    static constexpr auto outcome_names = std::to_array<std::string_view>(
        {"ok", "not-found", "exists", "conflict", "expired", "throttled", "rejected", "unavailable", "unknown"});

    static std::string kind_of(const cluster_request& request) {
        return fmt::format("{} {}", verb_names.at(static_cast<std::size_t>(request.action)),
                           info_of(request.key.type).kind);
    }

    void fail() {
        const int times = std::stoi(word());
        std::string request = word();
        request += " " + word();
        const auto result = static_cast<outcome>(std::ranges::find(outcome_names, word()) - outcome_names.begin());
        const std::string message(body_.contains("message") ? body_.at("message").as_string() : "injected");
        faults_.push_back(
            {request, {{result, {}, message, std::chrono::seconds(2)}, body_.contains("applied")}, times});
    }

    std::optional<testing::fault> next_fault(const cluster_request& request) {
        for (planned_fault& planned : faults_) {
            if (planned.request == kind_of(request) && planned.times-- > 0) return planned.trouble;
        }
        return std::nullopt;
    }

    void tell(const std::string& line) {
        told_ += fmt::format("[{}] {}\n", format_go_duration(bed_.clock.now() - testing::virtual_clock::epoch), line);
    }

    void tell_request(const cluster_request& request, const cluster_reply& reply) {
        if (!tracing_) return;
        const auto result = outcome_names.at(static_cast<std::size_t>(reply.result));
        tell(fmt::format("-> {}{}{}{}", kind_of(request), request.key.name.empty() ? "" : " ", request.key.name,
                         result == "ok" ? "" : fmt::format(" ({})", result)));
    }

    void tell_change(const testing::change& made) {
        if (made.key.type == resource::event) {
            tell(fmt::format("event {} on {}", made.after.at("reason").as_string().c_str(),
                             made.after.at("involvedObject").at("name").as_string().c_str()));
        }
        if (made.key.type != resource::claim) return;
        if (made.after.empty()) tell(made.key.name + " deleted");
        const auto before = decode<sandbox_claim>(made.before);
        const auto after = decode<sandbox_claim>(made.after);
        if (!after.status.phase || (after.status.phase == before.status.phase && after.ready() == before.ready()))
            return;
        const condition ready = after.ready();
        const bool routine =
            ready.message == "waiting for the sandbox's pod to be ready" || after.is(claim_phase::bound);
        tell(fmt::format("{} {}{}", made.key.name, name_of(*after.status.phase),
                         routine ? "" : fmt::format(" {}: {}", ready.reason, ready.message)));
    }

    testing::test_bed bed_;
    service_account caller_{"team", "agent-facade"};
    std::map<std::string, std::shared_ptr<testing::open_call>> calls_;
    std::list<planned_fault> faults_;
    std::istringstream words_;
    json::object body_;
    std::string told_;
    bool tracing_ = false;
};

}  // namespace sandboxclaim::test
