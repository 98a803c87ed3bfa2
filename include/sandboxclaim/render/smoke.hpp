#pragma once

#include <sandboxclaim/model/json_field.hpp>
#include <sandboxclaim/render/probe.hpp>
#include <sandboxclaim/render/standing.hpp>

#include <string>
#include <utility>
#include <vector>

/// What `smoke` runs in a workspace and beside it. The image is the user's, so these take whichever tool it has.
namespace sandboxclaim::smoke {

/// Takes a file to write and remove, and the token's path. Of the token, only its claims leave the pod.
inline constexpr const char* survey_script = R"sh(
while read -r name first second _; do
  case $name in Uid: | Gid:) echo "$name $second" ;; CapEff: | NoNewPrivs:) echo "$name $first" ;; esac
done </proc/self/status
while read -r _ place _ options _; do [ "$place" != / ] || echo "Root: ${options%%,*}"; done </proc/mounts
(echo yes >"$1" && read -r written <"$1" && rm "$1" && echo "Written: $written")
if [ -e /var/run/secrets/kubernetes.io/serviceaccount/token ]; then echo "Ambient: yes"; else echo "Ambient: no"; fi
if [ -r "$2" ]; then IFS=. read -r _ claims _ <"$2"; echo "Claims: $claims"; fi
)sh";

/// Takes an address and a port.
inline constexpr const char* dial_script = R"sh(
if has nc; then nc -w 2 "$1" "$2"
elif has python3; then python3 -c 'import socket, sys; socket.create_connection(sys.argv[1:], 2)' "$1" "$2"
elif has bash && has timeout; then timeout 2 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2"
else echo "it has no nc, python3 or bash" >&2; exit 127; fi </dev/null >/dev/null
)sh";

/// Takes a name. The nslookup of busybox adds no search domain to one with dots, and fails if it has no IPv6 address.
inline constexpr const char* resolve_script = R"sh(
export RES_OPTIONS="timeout:2 attempts:1"
if has getent; then getent hosts "$1" || exit 1
elif has python3; then python3 -c 'import socket, sys; socket.getaddrinfo(sys.argv[1], None)' "$1"
elif has nslookup; then
  while read -r key domains; do
    [ "$key" = search ] || continue
    for domain in $domains; do
      case $(nslookup "$1.$domain" </dev/null) in *Name:*) exit 0 ;; *"timed out"*) exit 1 ;; esac
    done
  done </etc/resolv.conf
  exit 1
else echo "it has no getent, python3 or nslookup" >&2; exit 127; fi >/dev/null
)sh";

/// Takes a port and an address. It serves no files.
inline constexpr const char* listen_script = R"sh(
if has httpd && has busybox; then busybox httpd -f -p "$1" -h /dev/shm
elif has python3; then python3 -c 'import socket, sys
family, _, _, _, address = socket.getaddrinfo(sys.argv[2], sys.argv[1])[0]
server = socket.create_server(address, family=family)
while True: server.accept()[0].close()' "$1" "$2"
elif has nc; then while :; do nc -l -p "$1" </dev/null; done
else exit 127; fi
)sh";

/// The arguments stay out of the script's text.
inline std::vector<std::string> shell(std::string_view script, const std::vector<std::string>& arguments = {}) {
    std::vector<std::string> command{"sh", "-c", fmt::format("has() {{ command -v \"$1\" >/dev/null; }}\n{}", script),
                                     "sh"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
}

/// A probe is the workspace over again, so that what works in one would work in the other.
inline class_spec program_like(const json_field& pod_spec) {
    auto program = pod_spec.as<class_spec>();
    program.resources = {};
    for (const json_field& container : pod_spec["containers"].items()) {
        if (!program.image.empty() && container["name"].text() != standing::container_name) continue;
        program.image = container["image"].text();
    }
    return program;
}

/// The listener admits the control and the workspace by one rule, so only its own egress can stop the workspace.
inline std::vector<json::object> openings(const probe_set& probes) {
    const label_selector listener = probes.with_role({probe_set::listener});
    const label_selector all_but_stranger{.match_expressions = {{label::component, "NotIn", {probe_set::stranger}}}};
    return {probes.policy("in", {.pod_selector = listener,
                                 .policy_types = {"Ingress"},
                                 .ingress = {{.from = {k8s::policy_peer{all_but_stranger}}}}}),
            probes.policy("out", {.pod_selector = probes.with_role({probe_set::control, probe_set::stranger}),
                                  .policy_types = {"Egress"},
                                  .egress = {{.to = {k8s::policy_peer{listener}}}}})};
}

/// On the workspace's node, if it has one, so that all connections take one route. `image` may be empty.
inline json::object probe_pod(const probe_set& probes, const std::string& role, const json_field& workspace,
                              const std::string& image = {}) {
    json::object pod = probes.pod(role, {});
    json::object& spec = pod["spec"].as_object();
    spec.erase("affinity");
    spec["terminationGracePeriodSeconds"] = 1;
    if (workspace["spec"]["nodeName"].is_set()) spec["nodeName"] = workspace["spec"]["nodeName"].value();
    json::object& container = spec["containers"].at(0).as_object();
    container.erase("args");
    if (role != probe_set::listener) container.erase("readinessProbe");
    if (!image.empty()) container["image"] = image;
    const bool has_ipv6 = workspace["status"]["podIP"].text().contains(':');
    standing::set_command(container, role == probe_set::listener ? shell(listen_script, {std::to_string(probe_port),
                                                                                         has_ipv6 ? "::" : "0.0.0.0"})
                                                                 : shell("sleep 600"));
    return pod;
}

inline constexpr const char* canary = "canary";

/// A Sandbox whose pod is never scheduled. That the pod appears shows a controller at work, wherever it runs.
inline json::object canary_sandbox(const probe_set& probes) {
    json::object pod = probes.pod(canary, {});
    pod["spec"].as_object()["schedulingGates"] = encode(std::vector<name_reference>{{"omnia.altairalabs.ai/never"}});
    json::object spec;
    spec["podTemplate"].emplace_object()["spec"] = std::move(pod["spec"]);
    return manifest(resource::sandbox, probes.metadata(canary), std::move(spec));
}

}  // namespace sandboxclaim::smoke
