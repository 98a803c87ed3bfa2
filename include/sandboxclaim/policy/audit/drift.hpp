#pragma once

#include <sandboxclaim/core/quantity_size.hpp>
#include <sandboxclaim/policy/audit/finding.hpp>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim {

/// Where a pod differs from its Sandbox's template, other than by what the API server and its admission fill in.
class drift_audit {
public:
    audit_findings findings;

    drift_audit(std::string object, std::string fix, const json_field& sandbox, const json_field& pod)
        : object_(std::move(object)), fix_(std::move(fix)) {
        const json::value wanted = spec_for_pod(sandbox);
        compare("spec", json_field(wanted), pod["spec"]);
    }

private:
    static bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
        return std::ranges::contains(names, name);
    }

    /// A pod that has one of these got it from an earlier template. Any other extra field may be a default.
    static bool is_never_filled_in(std::string_view name) {
        return is_among(name, {"args",
                               "command",
                               "dnsConfig",
                               "env",
                               "envFrom",
                               "hostAliases",
                               "initContainers",
                               "lifecycle",
                               "medium",
                               "livenessProbe",
                               "ports",
                               "readOnly",
                               "readinessProbe",
                               "sizeLimit",
                               "runtimeClassName",
                               "startupProbe",
                               "stdin",
                               "subPath",
                               "subPathExpr",
                               "volumeDevices",
                               "volumeMounts",
                               "volumes",
                               "workingDir",
                               "value",
                               "valueFrom",
                               "affinity",
                               "nodeAffinity",
                               "podAffinity",
                               "podAntiAffinity",
                               "resourceClaims",
                               "tty"});
    }

    /// Such as a GPU. Its request is left alone, since the API server copies that from the limit.
    static bool is_device_limit(std::string_view name, const json_field& at) {
        return (name.contains('/') || name.starts_with("hugepages-")) && at.path().contains(".resources.limits.");
    }

    /// What the controller asks for: each of `volumeClaimTemplates` becomes a volume, in place of one of its name.
    static json::value spec_for_pod(const json_field& sandbox) {
        const json_field written = sandbox["spec"]["podTemplate"]["spec"];
        json::object spec = written.value().is_object() ? written.value().get_object() : json::object();
        if (written["serviceAccountName"].is_empty() && written["serviceAccount"].is_empty())
            spec["serviceAccountName"] = "default";
        const std::vector<json_field> claims = sandbox["spec"]["volumeClaimTemplates"].items();
        const auto name_of_claim = [](const json_field& claim) { return claim["metadata"]["name"].text(); };
        json::array& volumes = spec["volumes"].emplace_array();
        for (const json_field& volume : written["volumes"].items()) {
            if (!std::ranges::contains(claims, volume["name"].text(), name_of_claim)) volumes.push_back(volume.value());
        }
        for (const json_field& claim : claims) {
            const std::string name = fmt::format("{}-{}", name_of_claim(claim), sandbox["metadata"]["name"].text());
            volumes.emplace_back(json::object{{"name", name_of_claim(claim)},
                                              {"persistentVolumeClaim", json::object{{"claimName", name}}}});
        }
        return spec;
    }

    void add(const json_field& at, std::string problem) {
        findings.push_back({audit_code::drift, object_, at.path(), std::move(problem), fix_});
    }

    /// With its value, unless that may hold a secret.
    static std::string described(std::string_view name, const json_field& one) {
        if (!one.is_set()) return one.shown();
        return one.value().is_structured() || is_among(name, {"args", "command", "value"}) ? "set" : one.shown();
    }

    void differ(std::string_view name, const json_field& wanted, const json_field& found) {
        const std::string is = described(name, found);
        const std::string was = described(name, wanted);
        add(found, is == was ? "is not what the template says" : fmt::format("is {}, but {} in the template", is, was));
    }

    void compare(std::string_view name, const json_field& wanted, const json_field& found) {
        const auto is_zero = [](const json_field& one) {
            return one.is_empty() || one.value() == false || one.value() == 0;
        };
        if (is_among(name, {"tolerations", "imagePullSecrets"})) {
            compare_extended(wanted, found);
        } else if (is_among(name, {"containers", "initContainers", "env", "volumes", "volumeMounts"}) ||
                   pair_up(wanted, found)) {
            compare_named(wanted, found);
        } else if (wanted.is_empty() && (name != "emptyDir" || !wanted.is_set())) {
            if ((is_never_filled_in(name) || is_device_limit(name, found)) && !is_zero(found))
                differ(name, wanted, found);
            if (is_among(name, {"resources", "limits"})) compare_fields(wanted, found);
        } else if (wanted.value().is_object() && found.value().is_object()) {
            compare_fields(wanted, found);
        } else if (wanted.value().is_object() || !((is_zero(wanted) && is_zero(found)) || same(wanted, found))) {
            differ(name, wanted, found);
        }
    }

    /// Two lists of objects, of one length.
    static bool pair_up(const json_field& wanted, const json_field& found) {
        const std::vector<json_field> entries = wanted.items();
        return !entries.empty() && entries.size() == found.items().size() && entries.front().value().is_object();
    }

    static bool same(const json_field& wanted, const json_field& found) {
        if (wanted.value() == found.value()) return true;
        const std::string& path = found.path();
        if (!path.contains(".resources.") && !path.ends_with(".sizeLimit")) return false;
        const auto size_of = [](const json_field& one) {
            const auto amount = quantity::parse(one.value().is_string() ? std::string(one.text()) : one.shown());
            return amount ? std::optional(thousandths_in(*amount)) : std::nullopt;
        };
        return size_of(wanted) && size_of(wanted) == size_of(found);
    }

    void compare_fields(const json_field& wanted, const json_field& found) {
        const json::object* const stated = wanted.value().if_object();
        for (const std::string& name : wanted.keys()) compare(name, wanted[name], found[name]);
        for (const std::string& name : found.keys()) {
            if (!stated || !stated->contains(name)) compare(name, wanted[name], found[name]);
        }
    }

    /// Entries pair up by name, and in order where they share one or have none.
    void compare_named(const json_field& wanted, const json_field& found) {
        const auto name_of_entry = [](const json_field& entry) { return entry["name"].text(); };
        std::vector<json_field> rest = found.items();
        for (const json_field& entry : wanted.items()) {
            const auto partner = std::ranges::find(rest, name_of_entry(entry), name_of_entry);
            if (partner == rest.end()) {
                add(found, fmt::format("lacks the template's \"{}\"", name_of_entry(entry)));
                continue;
            }
            compare({}, entry, *partner);
            rest.erase(partner);
        }
        for (const json_field& entry : rest) {
            // Admission adds the ServiceAccount's token, so a new pod would have it too.
            if (!name_of_entry(entry).starts_with("kube-api-access-"))
                add(entry, fmt::format("\"{}\" is not in the template", name_of_entry(entry)));
        }
    }

    /// For a list to which admission adds entries of its own.
    void compare_extended(const json_field& wanted, const json_field& found) {
        for (const json_field& entry : wanted.items()) {
            const auto covers = [&](const json_field& other) {
                return std::ranges::all_of(entry.keys(), [&](const std::string& name) {
                    return entry[name].is_empty() || entry[name].value() == other[name].value();
                });
            };
            if (std::ranges::none_of(found.items(), covers)) add(found, "lacks the template's " + entry.shown());
        }
    }

    std::string object_;
    std::string fix_;
};

}  // namespace sandboxclaim
