#pragma once

#include <sandboxclaim/core/ip_address.hpp>
#include <sandboxclaim/core/paths.hpp>
#include <sandboxclaim/core/quantity_size.hpp>
#include <sandboxclaim/model/standing.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace sandboxclaim::standing {

/// With a prefix, and not one of zero, which is every address.
inline bool is_bounded_cidr(std::string_view text) {
    const std::vector<std::string_view> halves = segments_of(text);
    const auto address = ip_address::parse(halves.front());
    return halves.size() == 2 && !halves.back().starts_with('0') && address && address->is_in(text);
}

/// What the types of the values leave open. Each fault is a line that starts with its value's name.
class value_check {
public:
    std::vector<std::string> faults;

    void names(const values& given) {
        dns_label("namespace.name", given.namespace_.name);
        dns_label("sandbox.id", given.sandbox.id);
        object_name("serviceAccount.name", given.service_account.name);
        object_name("workspace.pvc.name", given.workspace.pvc.name);
        if (!given.sandbox.runtime_class_name.empty())
            object_name("sandbox.runtimeClassName", given.sandbox.runtime_class_name);
        if (!given.workspace.pvc.storage_class_name.empty())
            object_name("workspace.pvc.storageClassName", given.workspace.pvc.storage_class_name);
        for (const name_reference& secret : given.workspace.container.image_pull_secrets)
            object_name("workspace.container.imagePullSecrets", secret.name);
        labels("sandbox", given.sandbox.labels());
    }

    void workspace(const workspace_values& given) {
        const std::string& image = given.container.image;
        expect(!image.empty() && image.find_first_of(" \t\r\n") == std::string::npos, "workspace.container.image",
               image, "is not the name of an image");
        expect(given.shutdown_time.empty() || parse_rfc3339(given.shutdown_time), "workspace.shutdownTime",
               given.shutdown_time, "is not an RFC 3339 time such as 2030-01-31T18:00:00Z");
        expect(given.pvc.size.is_positive(), "workspace.pvc.size", given.pvc.size.text(), "must be above zero");
        const std::vector<std::string>& modes = given.pvc.access_modes;
        const auto writes = [](const std::string& mode) {
            return mode == "ReadWriteOnce" || mode == "ReadWriteOncePod" || mode == "ReadWriteMany";
        };
        expect(!modes.empty() && std::ranges::all_of(modes, writes), "workspace.pvc.accessModes",
               fmt::to_string(fmt::join(modes, ",")), "must be ReadWriteOnce, ReadWriteOncePod or ReadWriteMany");
        if (modes.size() > 1 && std::ranges::contains(modes, "ReadWriteOncePod"))
            fail("workspace.pvc.accessModes", "ReadWriteOncePod goes with no other");
        mount_path("workspace.mountPath", given.mount_path);

        const token_values& token = given.credentials.projected_token;
        if (!token.enabled) return;
        const std::string at = "workspace.credentials.projectedToken.";
        mount_path(at + "mountPath", token.mount_path);
        expect(!is_within(token.mount_path, given.mount_path) && !is_within(given.mount_path, token.mount_path),
               at + "mountPath", token.mount_path, "overlaps workspace.mountPath");
        if (token.audience.empty()) fail(at + "audience", "is required, or the token would open the Kubernetes API");
        if (token.expiration_seconds < 600) fail(at + "expirationSeconds", "must be at least 600, as Kubernetes asks");
    }

    /// The API server would take the Sandbox, and then refuse its pod.
    void resources(const values& given) {
        const std::string at = "workspace.container.resources.";
        const class_resources& own = given.workspace.container.resources;
        for (const auto& [name, limit] : own.limits) {
            const std::string field = fmt::format("{}limits.{}", at, name);
            expect(limit.is_positive(), field, limit.text(), "must be above zero");
            expect(is_shared(name) || is_reserved(name), field, name, "is not a resource that a container can have");
            expect(!name.contains('/') || is_whole(limit), field, limit.text(), "must be a whole number");
        }
        for (const auto& [name, request] : own.requests) {
            const std::string field = fmt::format("{}requests.{}", at, name);
            not_negative(field, request);
            const bool is_its_limit =
                own.limits.contains(name) && thousandths_in(own.limits.at(name)) == thousandths_in(request);
            expect(is_shared(name) || is_its_limit, field, request.text(), "needs a limit of the same amount");
            if (own.limits.contains(name))
                at_most(field, request, fmt::format("{}limits.{}", at, name), own.limits.at(name));
        }
        const quota_values& quota = given.resource_quota;
        at_most(at + "requests.cpu", own.requests.at("cpu"), "resourceQuota.requestsCpu", quota.requests_cpu);
        at_most(at + "requests.memory", own.requests.at("memory"), "resourceQuota.requestsMemory",
                quota.requests_memory);
        at_most(at + "limits.cpu", own.limits.at("cpu"), "resourceQuota.limitsCpu", quota.limits_cpu);
        at_most(at + "limits.memory", own.limits.at("memory"), "resourceQuota.limitsMemory", quota.limits_memory);
        const limit_values& usual = given.limit_range;
        not_negative("limitRange.defaultRequestCpu", usual.default_request_cpu);
        not_negative("limitRange.defaultRequestMemory", usual.default_request_memory);
        at_most("limitRange.defaultRequestCpu", usual.default_request_cpu, "limitRange.defaultCpu", usual.default_cpu);
        at_most("limitRange.defaultRequestMemory", usual.default_request_memory, "limitRange.defaultMemory",
                usual.default_memory);
    }

    /// The quota must have room for what is rendered.
    void counts(const values& given) {
        const quota_values& quota = given.resource_quota;
        count("resourceQuota.pods", quota.pods, 1);
        count("resourceQuota.persistentVolumeClaims", quota.persistent_volume_claims,
              given.workspace.pvc.enabled ? 1 : 0);
        count("resourceQuota.secrets", quota.secrets, 0);
        // Kubernetes puts one of its own in each namespace.
        count("resourceQuota.configMaps", quota.config_maps, 2);
    }

    void network(const values& given, const std::vector<catalog_entry>& catalog, instant now) {
        const network_values& network = given.network_policy;
        peer("networkPolicy.gateway", network.gateway);
        if (network.rag.enabled) peer("networkPolicy.rag", network.rag);
        const std::string list = "networkPolicy.allowedEgressCidrs";
        if (!given.sandbox.external_egress_allowed && !network.allowed_egress_cidrs.empty())
            fail(list, "must be empty while sandbox.externalEgressAllowed is false");
        for (std::size_t index = 0; index < network.allowed_egress_cidrs.size(); ++index) {
            const external_egress& asked = network.allowed_egress_cidrs[index];
            const std::string at = fmt::format("{}[{}].", list, index);
            external(at, asked, now);
            if (const catalog_entry* entry = entry_for(at + "catalogRef", asked.catalog_ref, catalog))
                approval(at, asked, *entry, given.sandbox.environment, now);
        }
    }

private:
    void fail(std::string_view name, std::string_view problem) {
        faults.push_back(fmt::format("{}: {}", name, problem));
    }

    void expect(bool holds, std::string_view name, std::string_view text, std::string_view problem) {
        if (!holds) fail(name, fmt::format("\"{}\" {}", printable(abridge(text, 80)), problem));
    }

    static bool is_whole(const quantity& given) { return std::fmod(thousandths_in(given), 1000.0L) == 0; }
    static bool is_negative(const quantity& given) { return given.text().starts_with('-'); }

    /// Only of these may a container request less than its limit.
    static bool is_shared(std::string_view name) {
        return name == "cpu" || name == "memory" || name == "ephemeral-storage";
    }
    static bool is_reserved(std::string_view name) {
        return name.starts_with("hugepages-") || segments_of(name).size() == 2;
    }

    void not_negative(std::string_view name, const quantity& given) {
        expect(!is_negative(given), name, given.text(), "must not be below zero");
    }

    void count(std::string_view name, const quantity& given, int least) {
        expect(!is_negative(given) && is_whole(given) && thousandths_in(given) >= 1000.0L * least, name, given.text(),
               fmt::format("must be a whole number, {} or more", least));
    }

    void at_most(std::string_view name, const quantity& given, std::string_view bound_name, const quantity& bound) {
        expect(!is_negative(bound) && thousandths_in(given) <= thousandths_in(bound), name, given.text(),
               fmt::format("is above {}, which is {}", bound_name, bound.text()));
    }

    void dns_label(std::string_view name, std::string_view text) {
        expect(is_dns_label(text), name, text, "must be up to 63 lower-case letters, digits and inner '-'");
    }

    void object_name(std::string_view name, std::string_view text) {
        expect(is_object_name(text), name, text, "must be lower-case letters, digits and inner '-' or '.'");
    }

    void labels(std::string_view name, const string_map& given) {
        for (const auto& [key, value] : given) {
            const std::vector<std::string_view> parts = segments_of(key);
            expect(parts.size() <= 2 && is_label_value(parts.back()) && (parts.size() == 1 || is_object_name(parts[0])),
                   name, key, "cannot be the name of a label");
            expect(value.empty() || is_label_value(value), name, value, "cannot be the value of label " + key);
        }
    }

    void mount_path(std::string_view name, std::string_view path) {
        expect(path.starts_with('/') && is_clean_path(path.substr(1)) && path != "/tmp", name, path,
               "must be a plain absolute path other than / and /tmp");
        for (const char* taken : {"/proc", "/sys", "/dev", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"})
            expect(!is_within(path, taken), name, path,
                   fmt::format("clashes with {}, which the runtime mounts", taken));
    }

    void port(std::string_view name, std::int32_t number) {
        if (number < 1 || number > 65535) fail(name, fmt::format("{} is not from 1 to 65535", number));
    }

    void peer(const std::string& name, const peer_values& given) {
        dns_label(name + ".namespace", given.namespace_);
        port(name + ".port", given.port);
        labels(name + ".podLabels", given.pod_labels);
    }

    void external(const std::string& at, const external_egress& asked, instant now) {
        expect(is_bounded_cidr(asked.cidr), at + "cidr", asked.cidr, "is not a range such as 203.0.113.0/24");
        if (asked.ports.empty()) fail(at + "ports", "needs at least one port");
        for (const std::int32_t number : asked.ports) port(at + "ports", number);
        const auto end = end_of_day(asked.expires_on);
        expect(end.has_value(), at + "expiresOn", asked.expires_on, "is not a day such as 2030-01-31");
        expect(!end || now < *end, at + "expiresOn", asked.expires_on, "has passed");
    }

    const catalog_entry* entry_for(const std::string& name, const std::string& id,
                                   const std::vector<catalog_entry>& catalog) {
        if (id.empty()) {
            fail(name, "is required: an external range needs an entry in the egress catalog");
            return nullptr;
        }
        const auto count = std::ranges::count(catalog, id, &catalog_entry::id);
        expect(count > 0, name, id, catalog.empty() ? "needs a catalog; give --catalog" : "is not in the catalog");
        expect(count < 2, name, id, "is in the catalog more than once");
        return count == 1 ? &*std::ranges::find(catalog, id, &catalog_entry::id) : nullptr;
    }

    void approval(const std::string& at, const external_egress& asked, const catalog_entry& entry,
                  const std::string& environment, instant now) {
        const auto entry_must = [&](bool holds, const std::string& problem) {
            expect(holds, at + "catalogRef", entry.id, problem);
        };
        entry_must(entry.status == "approved", fmt::format("has status \"{}\", not approved", printable(entry.status)));
        entry_must(entry.environments.empty() || std::ranges::contains(entry.environments, environment),
                   "is not approved for sandbox.environment " + printable(environment));
        const auto end = end_of_day(entry.expires_on);
        entry_must(end.has_value(), "needs an expiresOn such as 2030-01-31 in the catalog");
        entry_must(!end || now < *end, "expired on " + entry.expires_on);
        expect(!end || end_of_day(asked.expires_on) <= end, at + "expiresOn", asked.expires_on,
               "is later than the catalog's " + entry.expires_on);
        for (const std::int32_t number : asked.ports) {
            const auto lists_it = [&](const destination& one) {
                return one.cidr == asked.cidr && std::ranges::contains(one.ports, number);
            };
            entry_must(std::ranges::any_of(entry.destinations, lists_it),
                       fmt::format("does not list {} with port {}", printable(asked.cidr), number));
        }
    }
};

/// Every reason not to render these values.
inline std::vector<std::string> check_values(const values& given, const std::vector<catalog_entry>& catalog,
                                             instant now) {
    value_check check;
    check.names(given);
    check.workspace(given.workspace);
    check.resources(given);
    check.counts(given);
    check.network(given, catalog, now);
    return std::move(check.faults);
}

}  // namespace sandboxclaim::standing
