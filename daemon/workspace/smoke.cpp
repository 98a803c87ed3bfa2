#include "workspace/smoke.hpp"

#include "os/sha256.hpp"
#include "workspace/inspection.hpp"

#include <sandboxclaim/machine/smoke.hpp>
#include <sandboxclaim/render/smoke.hpp>

namespace sandboxclaim::workspace {
namespace {

constexpr auto smoke_pause = std::chrono::milliseconds(250);
constexpr auto longest_script = std::chrono::seconds(60);
/// One failed connection may be chance.
constexpr int misses_for_a_block = 3;

class smoke_run {
public:
    smoke_run(cli::live_cluster& cluster, const object_key& sandbox, const smoke_options& options,
              cli::checkup_report& report)
        : cluster_(cluster),
          options_(options),
          report_(report),
          found_(inspect(cluster, sandbox.namespace_, sandbox.name)) {}

    void run() {
        if (found_.sandbox.is_null()) {
            report_.tell(smoke::fault_of("sandbox", audit_workspace(found_).front()));
            return;
        }
        // First, since without a controller a pod that is deleted would not come back.
        const bool has_controller = report_.attempt("controller", [this] { prove_controller(); });
        const bool volumes_last = report_.attempt("volume", [this] { check_volumes(); });
        report_.attempt("drift", [&] { mend_drift(has_controller, volumes_last); });
        if (!report_.attempt("sandbox", [&] { await_workspace(has_controller); })) return;
        report_.attempt("survey", [this] { survey(); });
        const network_audit network = audit_network(found_, {});
        const instant today = std::chrono::floor<duration>(std::chrono::system_clock::now());
        for (const checkup_line& line : smoke::judge_policies(network, today)) report_.tell(line);
        report_.attempt("dns", [&] { report_.tell(smoke::judge_dns(try_dns(network))); });
        report_.attempt("network", [this] { prove_network(); });
    }

private:
    k8s::pod pod() const { return json_field(found_.pod).as<k8s::pod>(); }

    probe_set probes_like(const json_field& pod) const {
        return {found_.namespace_, "smoke-" + os::random_hex().substr(0, 8), smoke::program_like(pod["spec"])};
    }

    bool eventually(duration patience, const std::function<bool()>& holds) {
        const instant deadline = cluster_.waits().now() + patience;
        while (!holds()) {
            if (cluster_.waits().now() >= deadline) return false;
            cluster_.waits().pause(smoke_pause);
        }
        return true;
    }

    static condition readiness_of(const json::value& sandbox) {
        const auto conditions = json_field(sandbox)["status"].as<k8s::pod_status>().conditions;
        const condition* ready = find_condition(conditions, "Ready");
        return ready ? *ready : condition{.reason = "no status"};
    }

    void prove_controller() {
        doctor::trial tried(cluster_, probes_like(found_.pod_template()));
        const object_key sandbox = tried.probes().key(resource::sandbox, smoke::canary);
        const object_key its_pod = tried.probes().key(resource::pod, smoke::canary);
        tried.create(resource::sandbox, smoke::canary_sandbox(tried.probes()));
        const bool acted = eventually(options_.patience, [&] { return cluster_.find(its_pod).has_value(); });
        const condition ready = readiness_of(cluster_.send({verb::get, sandbox}));
        // The garbage collector is slow to learn of a new kind.
        for (const object_key& key : {sandbox, its_pod}) cluster_.send({verb::remove, key});
        report_.tell(
            smoke::judged(acted, "controller", "made a pod for a new Sandbox",
                          fmt::format("made no pod for a new Sandbox in {} ({})", format_go_duration(options_.patience),
                                      ready.message.empty() ? ready.reason : ready.message),
                          "see that agent-sandbox's controller runs, and that the namespace's quota has room"));
    }

    void check_volumes() {
        const smoke::layout places((json_field(found_.pod)));
        std::vector<api_object> existing;
        for (const auto& [path, name] : places.claims) {
            if (const auto claim = cluster_.find({resource::volume_claim, found_.namespace_, name}))
                existing.push_back(*claim);
        }
        for (const checkup_line& line : smoke::judge_volumes(found_, existing)) report_.tell(line);
    }

    void mend_drift(bool has_controller, bool volumes_last) {
        const smoke::drift_verdict drift =
            smoke::judge_drift(found_, has_controller && !options_.no_refresh, volumes_last);
        for (const checkup_line& line : drift.lines) report_.tell(line);
        if (drift.replaces_pod) cluster_.send(remove_request(resource::pod, pod(), remove_if::same_object));
        expects_new_pod_ = drift.replaces_pod || drift.lines.empty();
    }

    void await_workspace(bool has_controller) {
        const auto trouble = [this] {
            const k8s::pod current = pod();
            return current.deleting() ? verdict() : workload_trouble({&current}, nullptr);
        };
        const auto is_ready = [this] { return pod().ready() && readiness_of(found_.sandbox).status == "True"; };
        const auto is_settled = [&] {
            found_ = inspect(cluster_, found_.namespace_, found_.name);
            const std::string why = readiness_of(found_.sandbox).reason;
            return is_ready() || why == "SandboxExpired" || why == "SandboxSuspended" ||
                   trouble().value_or(refusal{}).why == reason::image_pull_failed;
        };
        eventually(has_controller ? options_.patience : duration::zero(), is_settled);
        if (!is_ready()) {
            const condition ready = readiness_of(found_.sandbox);
            throw std::runtime_error(fmt::format("{} is not ready ({}): {}",
                                                 to_string(found_.key_as(resource::sandbox)), ready.reason,
                                                 trouble().value_or(refusal{{}, ready.message}).message));
        }
        const audit_findings foreign = audit_ownership(found_);
        report_.tell(foreign.empty() ? checkup_line{checkup_level::ok, "sandbox", "is ready, and owns its running pod"}
                                     : smoke::fault_of("sandbox", foreign.front()));
        if (!expects_new_pod_ || !foreign.empty()) return;
        const audit_findings drift = audit_drift(found_);
        report_.tell(
            smoke::judged(drift.empty(), "drift", "the new pod is what its template says",
                          "even a new pod differs: " + (drift.empty() ? "" : to_string(drift.front())),
                          "something changes pods as they are admitted; write the template as it leaves them"));
    }

    /// Throws unless the script gave an answer. A tool that is missing or crashes must not pass for a block.
    exec_result run_in(const object_key& pod, std::string_view script, const std::vector<std::string>& arguments) {
        const char* container = pod.name == found_.name ? standing::container_name : "sandbox";
        exec_result done = cluster_.exec({pod, container, smoke::shell(script, arguments)}).finish({}, longest_script);
        constexpr int timed_out = 124;
        constexpr std::array answers{0, 1, timed_out};
        if (done.result == exec_outcome::exited && std::ranges::contains(answers, done.exit_code)) return done;
        throw std::runtime_error(fmt::format(
            "cannot run a check with sh in {}: {}", to_string(pod),
            done.message.empty() ? fmt::format("exit code {}: {}", done.exit_code, abridge(done.errors, 200))
                                 : done.message));
    }

    void survey() {
        const smoke::layout places((json_field(found_.pod)));
        const std::string file = fmt::format("{}/.sandboxclaim-smoke-{}", places.folder, os::random_hex().substr(0, 8));
        const exec_result done = run_in(found_.key_as(resource::pod), smoke::survey_script, {file, places.token_path});
        for (const checkup_line& line : smoke::judge_survey(places, done.output)) report_.tell(line);
    }

    /// Not known, and so false, for someone who may not list them.
    bool has_no_dns_service() {
        const cluster_reply listed = cluster_.attempt({verb::list, {resource::service, dns_namespace}});
        const auto serves = [](const json::value& one) {
            return smoke::serves_dns(json_field(one).as<k8s::service>());
        };
        return listed.result == outcome::ok && std::ranges::none_of(decode<cli::any_page>(listed.body).items, serves);
    }

    smoke::lookup try_dns(const network_audit& network) {
        if (!network.reaches_dns) return smoke::lookup::closed_by_policy;
        if (has_no_dns_service()) return smoke::lookup::no_service;
        const auto resolves = [this] {
            return run_in(found_.key_as(resource::pod), smoke::resolve_script, {smoke::known_name}).exit_code == 0;
        };
        return eventually(options_.settle, resolves) ? smoke::lookup::answered : smoke::lookup::failed;
    }

    void prove_network() {
        const json_field workspace(found_.pod);
        doctor::trial tried(cluster_, probes_like(workspace), options_.patience);
        const probe_set& probes = tried.probes();
        for (json::object& policy : smoke::openings(probes)) tried.create(resource::network_policy, std::move(policy));
        tried.create(resource::pod, smoke::probe_pod(probes, probe_set::listener, workspace, options_.listener_image));
        for (const char* role : {probe_set::control, probe_set::stranger})
            tried.create(resource::pod, smoke::probe_pod(probes, role, workspace));
        for (const char* role : {probe_set::control, probe_set::stranger}) tried.await_ready(role);
        const std::vector<std::string> listener{address_of_listener(tried), std::to_string(probe_port)};

        const object_key control = probes.key(resource::pod, probe_set::control);
        const auto reaches = [&](const object_key& from) {
            return run_in(from, smoke::dial_script, listener).exit_code == 0;
        };
        const auto need_control = [&] {
            if (eventually(options_.patience, [&] { return reaches(control); })) return;
            throw std::runtime_error("the control pod could not reach the listener, so a block would prove nothing");
        };
        const auto is_blocked = [&](const object_key& from) {
            const auto always_misses = [&] {
                for (int miss = 0; miss < misses_for_a_block; ++miss) {
                    if (reaches(from) || !reaches(control)) return false;
                }
                return true;
            };
            need_control();
            return eventually(options_.settle, always_misses);
        };
        report_.tell(smoke::judge_block("egress", is_blocked(found_.key_as(resource::pod))));
        report_.tell(smoke::judge_block("ingress", is_blocked(probes.key(resource::pod, probe_set::stranger))));
    }

    static std::string address_of_listener(doctor::trial& tried) {
        try {
            return tried.await_ready(probe_set::listener).status.pod_ip;
        } catch (const std::runtime_error& error) {
            throw std::runtime_error(fmt::format(
                "{}; the listener needs busybox, python3 or nc, which --listener-image can bring", error.what()));
        }
    }

    cli::live_cluster& cluster_;
    const smoke_options& options_;
    cli::checkup_report& report_;
    workspace_objects found_;
    bool expects_new_pod_ = false;
};

}  // namespace

void run_smoke(cli::live_cluster& cluster, const object_key& sandbox, const smoke_options& options,
               cli::checkup_report& report) {
    smoke_run(cluster, sandbox, options, report).run();
}

}  // namespace sandboxclaim::workspace
