#pragma once

#include "../support/yaml.hpp"

#include <sandboxclaim/testing/memory_browser.hpp>
#include <sandboxclaim/testing/names.hpp>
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
        bed_.volume.trace = [this](const auto& request, const auto& reply) { tell_job(request, reply); };
        bed_.install.mount_roles = {{"project", "work/{id}/{user}"}, {"drafts", "drafts/{id}", false, "viewer"}};
        choose("");
        start();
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

    /// The one with no name is alone, and holds no election.
    struct replica {
        explicit replica(testing::test_bed& bed) : link(bed.server, bed.clock) {}

        testing::memory_cluster link;
        std::unique_ptr<engine> daemon;
        int lives = 0;
    };

    void choose(const std::string& name) {
        const auto [found, added] = replicas_.try_emplace(name, bed_);
        chosen_ = &*found;
        if (!added) return;
        link().intercept = [this](const cluster_request& request) { return next_fault(request); };
        link().trace = [this, name](const auto& request, const auto& reply) { tell_request(name, request, reply); };
    }

    testing::memory_cluster& link() { return chosen_->second.link; }
    std::unique_ptr<engine>& running() { return chosen_->second.daemon; }

    void start() {
        settings install = bed_.install;
        if (!chosen_->first.empty()) install.election = {fmt::format("{}.{}", chosen_->first, ++chosen_->second.lives)};
        running() = std::make_unique<engine>(ports{link(),
                                                   bed_.clock,
                                                   bed_.with_volume ? &bed_.volume : nullptr,
                                                   &bed_.crypto,
                                                   bed_.with_sessions ? &bed_.sessions : nullptr,
                                                   {},
                                                   nullptr,
                                                   {},
                                                   &bed_.grants},
                                             install);
        running()->start();
    }

    void on() { choose(word()); }

    void replicas() {
        replicas_.at("").daemon.reset();
        for (std::string name = word(); !name.empty(); name = word()) {
            choose(name);
            start();
            bed_.clock.advance();
        }
    }

    void ready() { told_ += (running()->ready() ? "ready" : running()->holdup()) + "\n"; }

    void network() {
        link().reachable = word() != "down";
        link().request_latency = length();
        if (!link().reachable) link().drop_watches();
    }

    static const std::map<std::string, std::function<void(stage&)>>& commands() {
        static const std::map<std::string, std::function<void(stage&)>> table{
            {"set", &stage::set},
            {"delete", &stage::remove},
            {"show", &stage::show},
            {"list", &stage::list},
            {"as", &stage::become},
            {"acquire", &stage::acquire},
            {"touch", &stage::touch},
            {"release", &stage::release},
            {"hang-up", &stage::hang_up},
            {"wait", &stage::wait},
            {"daemon", &stage::daemon},
            {"fail", &stage::fail},
            {"watches", &stage::watches},
            {"node", &stage::node},
            {"volume", &stage::volume},
            {"trace", &stage::trace},
            {"sync", &stage::sync},
            {"policy", &stage::policy},
            {"user", &stage::user},
            {"write", &stage::write},
            {"link", &stage::make_link},
            {"on", &stage::on},
            {"replicas", &stage::replicas},
            {"ready", &stage::ready},
            {"network", &stage::network},
            {"files", &stage::files},
            {"versions", &stage::versions},
            {"forget", &stage::forget},
            {"person", &stage::become_person},
            {"call", &stage::call_as_person},
            {"store", &stage::call_store},
            {"exit", &stage::exit_container},
            {"run", &stage::run_pod},
        };
        return table;
    }

    std::string word(const std::string& otherwise = "") {
        std::string next;
        if (!(words_ >> next)) return otherwise;
        return next.starts_with('@') ? acquired_[next.substr(1, 1)] + next.substr(2) : next;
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
        send(label, {"POST", "/v1/sandboxes/" + route, "Bearer " + bed_.server.issue_token(caller_),
                     json::serialize(body), token_});
    }

    void send(const std::string& label, const api_request& request) {
        const auto on_reply = [this, label](const api_reply& reply) {
            tell(fmt::format("{} <- {}{}{}", label, reply.status, reply.body.empty() ? "" : " ", reply.body));
            if (reply.body.starts_with(R"({"name":)"))
                acquired_[label] = json::parse(reply.body).at("name").as_string();
        };
        calls_[label] = request.path == session_store_route ? running()->call_store(request, on_reply)
                                                            : running()->call(request, on_reply);
    }

    void acquire() {
        const std::string label = word();
        const std::string session = word();
        call(label, "acquire", {{"sessionId", session}, {"handle", word("code/default")}});
    }

    void touch() { call("touch", word() + "/touch", {}); }
    void sync() { call("sync", word() + "/sync", {}); }
    void policy() { bed_.install_policy(word("claims")); }
    void forget() { bed_.sessions.gone.insert(word()); }

    /// Later calls carry a delegation token for this user and session.
    void user() {
        const std::string subject = word();
        json::object payload = yaml(
            "{iss: sandboxclaim, aud: omnia/sandbox-api, exp: 2000000000, act: {sub: agent}, wid: ws, wrole: editor, "
            "origin: oidc}");
        payload.insert({{"sub", subject}, {"sid", word()}});
        testing::merge_patch(payload, body_);
        token_ = subject == "nobody" ? "" : bed_.crypto.sign(payload);
        if (subject == "forged") token_ = subject;
    }

    /// Later calls of a person carry an identity token for this user.
    void become_person() {
        const std::string name = word();
        json::object payload =
            yaml("{iss: sandboxclaim, aud: omnia-operator, exp: 2000000000, workspace: ws, wrole: editor}");
        payload.insert({{"sub", name}, {"vuid", name}});
        testing::merge_patch(payload, body_);
        identity_ = name == "forged" ? name : bed_.crypto.sign(payload);
    }

    void call_as_person() {
        const std::string label = word();
        const std::string method = word();
        std::string path = "/v1/" + word();
        if (const std::string name = word(); !name.empty()) path += "/" + name;
        send(label, {method, path, "Bearer " + identity_, json::serialize(body_)});
    }

    /// Presents the grant that a claim's pod was last given.
    void call_store() {
        const std::string method = word();
        const std::string token = grants_[word()];
        send(word("store"), {method, std::string(session_store_route), "Bearer " + token, json::serialize(body_)});
    }

    object_key pod_key() { return {resource::pod, "team", sandbox_name_of(word())}; }

    void run_pod() { testing::set_pod_status(bed_.server, pod_key(), testing::running_since(bed_.clock.now())); }

    void exit_container() {
        const object_key pod = pod_key();
        auto exit = decode<k8s::container_exit>(body_);
        exit.started_at = bridge_start(decode<k8s::pod>(bed_.server.objects().at(pod)), bed_.clock.now());
        exit.finished_at = bed_.clock.now();
        testing::set_pod_status(bed_.server, pod, testing::after_exit(word(), exit));
    }

    void versions() {
        const std::string operation = word();
        send("versions",
             {.method = "POST", .path = "/v1/versions/" + operation, .body = json::serialize(body_), .ticket = word()});
    }

    testing::memory_content& content() { return bed_.volume.contents[{"ws", "team"}]; }
    void make_link() { content().links.insert(word()); }

    void write() {
        const std::string path = word();
        content().directories[path.contains('/') ? path : "sandboxes/" + path].files = word();
    }

    void files() {
        for (const auto& [path, place] : content().directories)
            told_ += fmt::format("{}: {}\n", path, place.files.empty() ? "-" : place.files);
        for (const auto& [path, target] : content().targets) {
            if (target.versions.empty()) continue;
            told_ += fmt::format("{} has", path);
            for (const auto& [name, version] : target.versions)
                told_ += fmt::format(" {}{}{}", name, name == target.head ? " (HEAD)" : "",
                                     version.conflict ? " (conflict)" : "");
            told_ += "\n";
        }
        for (const auto& [name, work] : content().records)
            told_ += fmt::format("on record: {}{}\n", work.claim, work.unproven ? " (unproven)" : "");
    }

    void release() { call("release", "release", {{"sessionId", word()}}); }
    void hang_up() { calls_.erase(word()); }
    void wait() { bed_.clock.advance(length()); }
    void trace() { tracing_ = word() == "on"; }

    void daemon() {
        const std::string what = word();
        if (what == "shut-down") running()->shut_down();
        if (what == "crash") running().reset();
        if (what != "start") return;
        const auto names = [this](const char* field) {
            return body_.contains(field) ? std::vector{std::string(body_.at(field).as_string())}
                                         : std::vector<std::string>();
        };
        const auto length_of = [&](const char* field) {
            return names(field).empty() ? std::nullopt : parse_go_duration(names(field).front());
        };
        bed_.install = {.watch_namespaces = names("watchNamespace"),
                        .egress_namespaces = names("allowEgressNamespace"),
                        .content_scoped = body_.contains("scoped"),
                        .create_content_volumes = !body_.contains("noPVCs"),
                        .mount_roles = bed_.install.mount_roles,
                        .claim_policy = fmt::format("{}", fmt::join(names("claimPolicy"), "")),
                        .scratch_retention = length_of("scratchRetention").value_or(settings().scratch_retention),
                        .session_retention = length_of("sessionRetention")};
        if (body_.contains("connections")) connect();
        bed_.with_sessions = body_.contains("sessionAPI");
        bed_.with_volume = !body_.contains("noVolume");
        if (body_.contains("maxWaiters")) bed_.install.max_waiters = body_.at("maxWaiters").to_number<std::size_t>();
        start();
    }

    /// Pods with a grant then wait for `run` or `exit`.
    void connect() {
        settings& install = bed_.install = testing::with_connections(bed_.install);
        install.claim_policy_grace = {};
        if (body_.contains("noViewer")) install.enrolment_viewers.clear();
        if (auto& proxy = install.egress_proxy; proxy && body_.contains("testHost"))
            proxy->test_hosts = {"git.example.com=10.244.0.9"};
        if (auto& store = install.session_store) {
            store->embedded = !body_.contains("outsideStore");
            bed_.server.apply(testing::store_service(*store));
        }
        if (body_.contains("noStore")) install.session_store.reset();
        bed_.node.holds_back = testing::has_session_fetch;
        for (const json::object& object : yaml_file("test/scenarios/connections.yaml")) {
            if (!bed_.server.objects().contains(testing::key_of(object))) bed_.server.apply(object);
        }
        bed_.server.handle(
            {verb::patch, {resource::runtime, "team", "agent"}, yaml("{spec: {toolRegistryRef: {name: linked}}}")});
        bed_.install_policy();
    }

    void watches() {
        const std::string what = word();
        const std::string kind = what == "stall" ? word() : "";
        if (what == "stall")
            link().stall_watches(kind.empty() ? std::nullopt : std::optional(testing::resource_of_kind(kind)));
        if (what == "compact") bed_.server.compact();
        if (what == "lag") link().watch_latency = length();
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
        if (what == "huge") bed_.volume.failure = {volume_outcome::too_large, "the tree has too many files"};
        bed_.volume.promotion_time = what == "slow" ? length() : duration::zero();
        if (what == "erase") content().directories.erase(word());
        if (what == "linked") bed_.volume.failure = {volume_outcome::unsafe_path, "sandboxes is a symbolic link"};
    }

    static std::string kind_of(const cluster_request& request) {
        return fmt::format("{} {}", testing::verb_names.at(static_cast<std::size_t>(request.action)),
                           info_of(request.key.type).kind);
    }

    void fail() {
        const int times = std::stoi(word());
        std::string request = word();
        request += " " + word();
        const auto result =
            static_cast<outcome>(std::ranges::find(testing::outcome_names, word()) - testing::outcome_names.begin());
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

    void tell_request(const std::string& name, const cluster_request& request, const cluster_reply& reply) {
        if (!tracing_ || request.key.type == resource::lease) return;
        const auto result = testing::outcome_names.at(static_cast<std::size_t>(reply.result));
        tell(fmt::format("{}{}-> {}{}{}{}", name, name.empty() ? "" : " ", kind_of(request),
                         request.key.name.empty() ? "" : " ", request.key.name,
                         result == "ok" ? "" : fmt::format(" ({})", result)));
    }

    void tell_job(const volume_request& request, const volume_reply& reply) {
        const auto* promote = std::get_if<job::promote>(&request.job);
        if (!tracing_ || std::holds_alternative<job::inspect>(request.job)) return;
        tell(fmt::format("-> {}{}{}{}", testing::job_names.at(request.job.index()), promote ? " " : "",
                         promote ? testing::occasion_names.at(static_cast<std::size_t>(promote->when)) : "",
                         reply.ok() ? "" : " (failed)"));
    }

    void tell_change(const testing::change& made) {
        if (made.key.type == resource::event) {
            const std::string why(made.after.at("reason").as_string());
            const bool in_full = why.starts_with("Work") && why != "WorkspaceNotSupported";
            tell(fmt::format("event {} on {}{}{}", why, made.after.at("involvedObject").at("name").as_string().c_str(),
                             in_full ? ": " : "", in_full ? made.after.at("message").as_string().c_str() : ""));
        }
        if (const json::value token = testing::value_in(made.after, "/stringData/token"); token.is_string())
            grants_[testing::metadata_of(made.after).labels.at(label::claim)] = token.get_string();
        if (made.key.type == resource::ended_record)
            tell(made.after.empty() ? "ended record deleted"
                                    : "ended record " + json::serialize(made.after.at("data")));
        const json::value holder = testing::value_in(made.after, "/spec/holderIdentity");
        if (holder != testing::value_in(made.before, "/spec/holderIdentity"))
            tell("the Lease is held by " + json::serialize(holder));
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
    std::map<std::string, replica> replicas_;
    std::pair<const std::string, replica>* chosen_{};
    std::map<std::string, subscription> calls_;
    /// What `@LABEL` stands for.
    std::map<std::string, std::string> acquired_;
    std::list<planned_fault> faults_;
    std::istringstream words_;
    json::object body_;
    std::string token_;
    std::string identity_;
    /// By claim.
    std::map<std::string, std::string> grants_;
    std::string told_;
    bool tracing_ = false;
};

}  // namespace sandboxclaim::test
