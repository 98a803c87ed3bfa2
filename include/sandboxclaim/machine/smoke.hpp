#pragma once

#include <sandboxclaim/model/checkup_line.hpp>
#include <sandboxclaim/policy/audit.hpp>
#include <sandboxclaim/policy/bearer.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

/// What `smoke` makes of what it sees.
namespace sandboxclaim::smoke {

inline checkup_line judged(bool holds, std::string check, std::string if_so, std::string if_not, std::string fix) {
    if (holds) return {checkup_level::ok, std::move(check), std::move(if_so)};
    return {checkup_level::fault, std::move(check), std::move(if_not), std::move(fix)};
}

inline checkup_line fault_of(std::string check, const audit_finding& found) {
    return {checkup_level::fault, std::move(check), to_string(found), found.fix};
}

/// Where the workspace's container has its files and its token.
struct layout {
    std::string folder = standing::workspace_values().mount_path;
    /// Empty if the files would go with the pod.
    std::string volume_claim{};
    /// Every PersistentVolumeClaim that is mounted, by its path.
    string_map claims{};
    /// Where a token would be, if the pod is not to have one.
    std::string token_path = standing::token_values().mount_path + "/token";
    bool has_token{};
    std::string audience{};
    std::int32_t token_seconds{};

    explicit layout(const json_field& pod) {
        const std::vector<json_field> volumes = pod["spec"]["volumes"].items();
        const auto name_of_entry = [](const json_field& entry) { return entry["name"].text(); };
        for (const json_field& container : pod["spec"]["containers"].items()) {
            if (name_of_entry(container) != standing::container_name) continue;
            for (const json_field& mount : container["volumeMounts"].items()) {
                const auto volume = std::ranges::find(volumes, name_of_entry(mount), name_of_entry);
                if (volume != volumes.end()) add(*volume, std::string(mount["mountPath"].text()));
            }
        }
        if (!claims.empty() && !claims.contains(folder) && !has_scratch_) folder = claims.begin()->first;
        volume_claim = value_at(claims, folder);
    }

private:
    void add(const json_field& volume, const std::string& path) {
        if (volume["persistentVolumeClaim"].is_set())
            claims[path] = volume["persistentVolumeClaim"]["claimName"].text();
        if (volume["emptyDir"].is_set() && (volume["name"].text() == "workspace" || path == folder)) {
            has_scratch_ = true;
            folder = path;
        }
        for (const json_field& source : volume["projected"]["sources"].items()) {
            const json_field token = source["serviceAccountToken"];
            if (!token.is_set() || has_token) continue;
            has_token = true;
            token_path = fmt::format("{}/{}", path, token["path"].text());
            audience = token["audience"].text();
            token_seconds = token.as<standing::token_values>().expiration_seconds;
        }
    }

    bool has_scratch_ = false;
};

/// A fault for each of the pod's PersistentVolumeClaims that would not outlive it. `existing` has those that exist.
inline std::vector<checkup_line> judge_volumes(const workspace_objects& found,
                                               const std::vector<api_object>& existing) {
    std::vector<checkup_line> faults;
    const layout places((json_field(found.pod)));
    for (const auto& [path, name] : places.claims) {
        const auto claim = std::ranges::find(existing, name, [](const api_object& one) { return one.metadata.name; });
        std::string_view state;
        if (claim == existing.end()) {
            state = "does not exist";
        } else if (claim->deleting()) {
            state = "is being deleted";
        } else if (std::ranges::contains(claim->metadata.owner_references, found.pod_uid(), &owner_reference::uid)) {
            state = "belongs to the pod";
        } else {
            continue;
        }
        faults.push_back({checkup_level::fault, "volume",
                          fmt::format("{} {}, so the files in {} may go with the pod",
                                      to_string({resource::volume_claim, found.namespace_, name}), state, path),
                          "copy the files out, delete the pod, and apply the workspace again"});
    }
    return faults;
}

/// What to do about a pod that differs from its template.
struct drift_verdict {
    std::vector<checkup_line> lines{};
    bool replaces_pod{};
};

/// A pod is replaced only if it is the Sandbox's own, and its files would outlive it.
inline drift_verdict judge_drift(const workspace_objects& found, bool may_replace, bool volumes_last) {
    const json_field pod(found.pod);
    if (!pod.is_set() || pod["metadata"]["deletionTimestamp"].is_set() || !audit_ownership(found).empty()) return {};
    audit_findings drift = audit_drift(found);
    if (drift.empty()) return {{{checkup_level::ok, "drift", "the pod is what its template says"}}};
    const std::string volume_claim = layout(pod).volume_claim;
    const bool files_stay = volumes_last && !volume_claim.empty();
    drift_verdict made{.replaces_pod = may_replace && files_stay};
    for (audit_finding& one : drift) {
        if (!files_stay) one.fix = "save its files, which are on no lasting PersistentVolumeClaim, and delete the pod";
        made.lines.push_back(made.replaces_pod ? checkup_line{checkup_level::note, "drift", to_string(one)}
                                               : fault_of("drift", one));
    }
    if (made.replaces_pod)
        made.lines.push_back({checkup_level::note, "drift",
                              "replacing the pod; its files stay on PersistentVolumeClaim " + volume_claim});
    return made;
}

/// The `Name: value` lines that the survey script printed. The pod wrote them, so they are made safe to show.
inline string_map facts_in(std::string_view output) {
    string_map facts;
    while (!output.empty()) {
        const std::string_view line = detail::take(output, output.find('\n'));
        detail::take(output, 1);
        const std::size_t colon = line.find(": ");
        if (colon != std::string::npos) facts[std::string(line.substr(0, colon))] = printable(line.substr(colon + 2));
    }
    return facts;
}

inline checkup_line judge_token(const layout& pod, const string_map& facts) {
    const std::string fix = "render the workspace again, and let smoke replace its pod";
    if (!pod.has_token) {
        return judged(!facts.contains("Claims"), "token", "none is projected, and none is at " + pod.token_path,
                      "none is projected, yet there is one at " + pod.token_path, "remove it from the image");
    }
    if (pod.audience.empty()) return {checkup_level::fault, "token", "has no audience, so Kubernetes takes it", fix};
    const json::value stated = stated_claims(fmt::format(".{}", value_at(facts, "Claims")));
    const json_field claims(stated);
    const auto time_of = [&](std::string_view name) {
        return claims[name].value().is_int64() ? static_cast<double>(claims[name].value().get_int64()) : 0.0;
    };
    const double lifetime = time_of("exp") - time_of("iat");
    const bool is_bound = claims["aud"].value() == encode(std::vector{pod.audience});
    return judged(is_bound && lifetime > 0 && lifetime <= pod.token_seconds, "token",
                  fmt::format("{} is for {} alone, and lasts {} s", pod.token_path, pod.audience, lifetime),
                  fmt::format("{} should be for {} and last {} s, but its audience is {} and it lasts {} s",
                              pod.token_path, pod.audience, pod.token_seconds, claims["aud"].shown(), lifetime),
                  fix);
}

/// A fact that is missing is a fault.
inline std::vector<checkup_line> judge_survey(const layout& pod, std::string_view output) {
    const string_map facts = facts_in(output);
    const auto fact = [&](std::string_view name) { return facts.contains(name) ? value_at(facts, name) : "unknown"; };
    const std::string user = std::to_string(standing::user);
    const std::string fix = "sandboxclaim audit names the field";
    const std::string identity = fmt::format("runs as {}:{}", fact("Uid"), fact("Gid"));
    // gVisor does not show NoNewPrivs.
    const bool is_powerless = fact("CapEff") == "0000000000000000" && fact("NoNewPrivs") != "0";
    return {
        judged(fact("Uid") == user && fact("Gid") == user && is_powerless, "user", identity + ", with no capabilities",
               fmt::format("{} with CapEff {} and NoNewPrivs {}, not as {} with no privileges", identity,
                           fact("CapEff"), fact("NoNewPrivs"), user),
               fix),
        judged(fact("Root") == "ro", "root", "/ is mounted read-only", "/ is not mounted read-only", fix),
        judged(fact("Written") == "yes", "files", "wrote, read and removed a file in " + pod.folder,
               "cannot write to " + pod.folder, "use a volume that honours fsGroup, or that " + user + " may write to"),
        judged(fact("Ambient") == "no", "account", "has no token for the Kubernetes API",
               "has a token for the Kubernetes API", "set automountServiceAccountToken to false"),
        judge_token(pod, facts)};
}

/// One connection cannot show every way out, so the policies are read too.
inline std::vector<checkup_line> judge_policies(const network_audit& network, instant now) {
    std::vector<checkup_line> lines;
    for (const audit_finding& found : network.inward) lines.push_back(fault_of("policies", found));
    for (const egress_opening& opening : network.outward) {
        checkup_line line = fault_of("policies", opening.finding);
        const auto end = standing::end_of_day(opening.last_approved_day);
        if (end) line.message += fmt::format(", approved until {}", opening.last_approved_day);
        if (end && now >= *end) line.fix = "renew its catalog entry or remove the range, and render again";
        if (opening.is_to_named_namespaces || (end && now < *end))
            line = {checkup_level::note, line.check, line.message};
        lines.push_back(std::move(line));
    }
    if (!std::ranges::contains(lines, checkup_level::fault, &checkup_line::level))
        lines.push_back(
            {checkup_level::ok, "policies", "let nothing in, and out only to named namespaces and catalog ranges"});
    return lines;
}

/// `blocked` is of a connection to a listener that a control pod reached before and after.
inline checkup_line judge_block(const std::string& direction, bool blocked) {
    const std::string_view who = direction == "egress" ? "the workspace" : "a pod that no rule admits";
    return judged(blocked, direction, fmt::format("{} cannot reach a listener that a control pod reaches", who),
                  fmt::format("{} reached a listener that the policies should keep it from", who),
                  "use a network plugin that enforces NetworkPolicy, and mend any policy named above");
}

/// Every cluster's DNS knows it.
inline constexpr const char* known_name = "kubernetes.default.svc";

inline bool serves_dns(const k8s::service& service) {
    return std::ranges::contains(service.spec.ports, dns_port, &k8s::service_port::port);
}

enum class lookup : std::uint8_t { closed_by_policy, no_service, failed, answered };

inline checkup_line judge_dns(lookup result) {
    const std::string place = fmt::format("port {} in {}", dns_port, dns_namespace);
    if (result == lookup::closed_by_policy)
        return {checkup_level::note, "dns", fmt::format("the policies close {}; no resolver was asked", place)};
    if (result == lookup::no_service)
        return {checkup_level::note, "dns", fmt::format("no Service has {}; no resolver was asked", place)};
    return judged(result == lookup::answered, "dns", fmt::format("resolved {}", known_name),
                  fmt::format("cannot resolve {}, though the policies open {}", known_name, place),
                  "see that the cluster's DNS works, and that the pod's resolver is a pod in that namespace");
}

}  // namespace sandboxclaim::smoke
