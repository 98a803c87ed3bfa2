#pragma once

#include <sandboxclaim/model/connection.hpp>
#include <sandboxclaim/model/decode_object.hpp>

#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

/// The kinds whose CRDs are ours alone, and then those that may be the platform's.
inline constexpr auto own_kinds =
    std::to_array<resource>({resource::claim, resource::sandbox_class, resource::cluster_sandbox_class,
                             resource::version_request, resource::connection});
inline constexpr auto platform_kinds =
    std::to_array<resource>({resource::runtime, resource::registry, resource::workspace});

inline object_key definition_key(resource type) {
    return {resource::definition, "", fmt::format("{}.{}", info_of(type).plural, group_of(type))};
}

namespace detail {

/// Walks a model type beside its schema.
struct gap_finder {
    std::vector<std::string> gaps;

    template <class T>
    void walk(const T& subject, const json::value& schema, const std::string& path) {
        if constexpr (described_struct<T>) {
            for_each_field(subject, [&](const std::string& name, const auto& field) {
                if (name == "metadata" && path.empty()) return;
                if (const json::value* found = at(schema, "/properties/" + name)) {
                    walk(field, *found, path + name + ".");
                } else if (!at(schema, "/x-kubernetes-preserve-unknown-fields")) {
                    gaps.push_back(path + name);
                }
            });
        }
    }

    template <class T>
    void walk(const std::optional<T>& /*subject*/, const json::value& schema, const std::string& path) {
        walk(T{}, schema, path);
    }

    template <class T>
    void walk(const std::vector<T>& /*subject*/, const json::value& schema, const std::string& path) {
        if (const json::value* items = at(schema, "/items")) walk(T{}, *items, path);
    }

    static const json::value* at(const json::value& from, std::string_view pointer) {
        boost::system::error_code absent;
        return from.find_pointer(pointer, absent);
    }
};

struct defined_version {
    std::string name{};
    map_of<json::value> schema{};
};
BOOST_DESCRIBE_STRUCT(defined_version, (), (name, schema))

struct definition_spec {
    std::vector<defined_version> versions{};
};
BOOST_DESCRIBE_STRUCT(definition_spec, (), (versions))

struct definition {
    definition_spec spec{};
};
BOOST_DESCRIBE_STRUCT(definition, (), (spec))

}  // namespace detail

/// The fields that this release uses and that a kind's CRD would drop. A CRD that has any is outdated.
inline std::vector<std::string> schema_gaps(resource type, const json::object& crd) {
    const auto versions = decode<detail::definition>(crd).spec.versions;
    const std::string_view wanted = own_api_version.substr(own_api_version.find('/') + 1);
    const detail::defined_version* version = find_named(versions, wanted);
    if (!version || version->schema.empty()) return {fmt::format("version {}", wanted)};
    detail::gap_finder finder;
    const auto walk = [&](const auto& model) { finder.walk(model, version->schema.begin()->second, ""); };
    switch (type) {
        case resource::claim: walk(sandbox_claim{}); break;
        case resource::version_request: walk(version_request{}); break;
        case resource::connection: walk(sandbox_connection{}); break;
        case resource::runtime: walk(agent_runtime{}); break;
        case resource::registry: walk(tool_registry{}); break;
        case resource::workspace: walk(team_workspace{}); break;
        default: walk(sandbox_class{}); break;
    }
    return std::move(finder.gaps);
}

inline std::string outdated_message(resource type, const std::vector<std::string>& gaps) {
    return fmt::format("{} lacks {}; apply the chart's crds folder", to_string(definition_key(type)),
                       fmt::join(gaps, ", "));
}

}  // namespace sandboxclaim
