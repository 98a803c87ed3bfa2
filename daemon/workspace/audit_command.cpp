#include "offline/files.hpp"
#include "workspace/commands.hpp"
#include "workspace/inspection.hpp"
#include "workspace/target.hpp"

#include <map>
#include <ostream>

namespace sandboxclaim::workspace {
namespace {

struct audit_flags : target_flags {
    std::vector<std::string> files;
    audit_options options;
};

using filed_objects = std::map<object_key, json::value>;

/// Of two with one name, the later stands, as after `kubectl apply`.
void file_object(filed_objects& into, const json_field& object, std::string_view kind, const std::string& usual) {
    const std::string_view version = object["apiVersion"].text();
    for (const resource type : {resource::sandbox, resource::pod, resource::network_policy}) {
        if (kind != info_of(type).kind || (!version.empty() && !version.starts_with(group_of(type)))) continue;
        const auto metadata = object["metadata"].as<object_meta>();
        const std::string name =
            metadata.name.empty() ? metadata.generate_name + std::to_string(into.size()) : metadata.name;
        into[{type, metadata.namespace_.empty() ? usual : metadata.namespace_, name}] = object.value();
    }
}

/// The API server leaves the kind out of the items of a `PodList`, so that gives the `implied` one.
void file_all(filed_objects& into, const offline::document& source, const json_field& object, std::string_view implied,
              const std::string& usual) {
    const std::string_view kind = object["kind"].is_empty() ? implied : object["kind"].text();
    if (kind.empty())
        throw config_error(finding_text(place(source, {}, {{}, "expected a Kubernetes object, with a kind"})));
    file_object(into, object, kind, usual);
    constexpr std::string_view list = "List";
    if (!kind.ends_with(list)) return;
    for (const json_field& item : object["items"].items())
        file_all(into, source, item, kind.substr(0, kind.size() - list.size()), usual);
}

object_key sandbox_among(const filed_objects& filed, const audit_flags& flags) {
    std::vector<object_key> fitting;
    for (const auto& [key, object] : filed) {
        if (key.type == resource::sandbox && (flags.name.empty() || flags.name == key.name) &&
            (flags.namespace_.empty() || flags.namespace_ == key.namespace_))
            fitting.push_back(key);
    }
    if (fitting.size() == 1) return fitting.front();
    if (fitting.empty() && !flags.name.empty()) return {resource::sandbox, flags.namespace_or({}), flags.name};
    throw config_error(fitting.empty()
                           ? "the files hold no Sandbox" + (flags.namespace_.empty() ? "" : " in " + flags.namespace_)
                           : "the files hold several Sandboxes; give the name and namespace of one");
}

workspace_objects workspace_in_files(const audit_flags& flags) {
    const std::vector<offline::document> sources = offline::read_all_documents(flags.files);
    const auto applied_in = [&](const std::string& usual) {
        filed_objects made;
        for (const offline::document& source : sources) file_all(made, source, json_field(source.content), {}, usual);
        return made;
    };
    const object_key sandbox = sandbox_among(applied_in(flags.namespace_or({})), flags);
    // What names no namespace may well be applied in the Sandbox's.
    filed_objects filed = applied_in(sandbox.namespace_);
    workspace_objects found{sandbox.namespace_, sandbox.name};
    for (auto& [key, object] : filed) {
        if (key == sandbox) {
            found.sandbox = std::move(object);
        } else if (key == found.key_as(resource::pod)) {
            found.pod = std::move(object);
        } else if (key.type == resource::network_policy && key.namespace_ == found.namespace_) {
            found.policies.push_back(std::move(object));
        }
    }
    return found;
}

workspace_objects workspace_in_cluster(const audit_flags& flags) {
    if (flags.name.empty()) throw config_error("give the name of a Sandbox, or files with --file");
    cli::live_cluster cluster(flags.kubeconfig);
    return inspect(cluster, flags.namespace_or(cluster.usual_namespace()), flags.name);
}

void print_audit(audit_flags flags, std::ostream& out) {
    flags.options.pod_may_be_absent = !flags.files.empty();
    const workspace_objects found = flags.files.empty() ? workspace_in_cluster(flags) : workspace_in_files(flags);
    const audit_findings findings = audit_workspace(found, flags.options);
    const std::string subject = cli::one_line(to_string(found.key_as(resource::sandbox)));
    if (flags.output == "json") {
        json::object report{{"namespace", found.namespace_}, {"sandbox", found.name}};
        if (!found.pod.is_null()) report["podUID"] = found.pod_uid();
        report["findings"] = encode(findings);
        out << report << '\n';
    } else if (findings.empty()) {
        out << fmt::format("no findings in {}, {} and {} NetworkPolicies\n", subject,
                           found.pod.is_null() ? "its template (the files hold no pod)" : "its pod",
                           found.policies.size());
    } else {
        for (const audit_finding& one : findings)
            out << fmt::format("{}: {}\n  fix: {}\n", name_of(one.code), cli::one_line(to_string(one)),
                               cli::one_line(one.fix));
    }
    if (!findings.empty()) throw std::runtime_error(cli::counted(findings.size(), "finding") + " in " + subject);
}

}  // namespace

void add_audit(CLI::App& program, const cli::console& streams) {
    const auto flags = std::make_shared<audit_flags>();
    CLI::App& command = *program.add_subcommand("audit", "List every reason not to run a step in a workspace");
    flags->add_to(command);
    command
        .add_option("-f,--file", flags->files, "Read these, not a cluster: YAML, JSON, a directory or -. Repeatable")
        ->type_name("FILE")
        ->allow_extra_args(false)
        ->excludes("--kubeconfig");
    command.add_option("--gateway-namespace", flags->options.gateway_namespace, "The one place that the pod may call")
        ->type_name("NAME")
        ->check(cli::namespace_problem)
        ->capture_default_str();
    command.add_option("--gateway-port", flags->options.gateway_port, "The port of the gateway's pods")
        ->type_name("PORT")
        ->check(CLI::Range(1, 65535).description(""))
        ->capture_default_str();
    command.footer(
        "Example:\n  sandboxclaim audit -n team-code coder\n"
        "  sandboxclaim workspace render --profile step | sandboxclaim audit -f -");
    command.callback([flags, streams] { print_audit(*flags, streams.out); });
}

}  // namespace sandboxclaim::workspace
