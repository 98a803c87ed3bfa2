#pragma once

#include <sandboxclaim/testing/offline/schema.hpp>

#include <limits>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim::offline {

/// A wait costs time to play, since the engine goes on watching.
inline constexpr const char* longest_scenario_duration = "720h";

/// The schema of what `decode` reads into a value like the one given, so that each field is spelt once.
struct schema_of {
    static schema like(const std::string& /*sample*/) { return {.type = "string"}; }
    static schema like(bool /*sample*/) { return {.type = "boolean"}; }
    /// A number or a string, which `decode` judges.
    static schema like(const quantity& /*sample*/) { return {}; }
    static schema like(const json::value& /*sample*/) { return {.type = "object", .keeps_unknown = true}; }

    static schema like(std::int32_t /*sample*/) {
        return {.type = "integer", .minimum = 0, .maximum = std::numeric_limits<std::int32_t>::max()};
    }

    static schema like(duration /*sample*/) {
        const cel::rule in_range(
            fmt::format("type(self) == string && duration(self) >= duration('0s') && "
                        "duration(self) <= duration('{}')",
                        longest_scenario_duration));
        return {.rules = {{in_range, fmt::format("must be from 0s to {}, with its unit", longest_scenario_duration)}}};
    }

    template <described_enum E>
    static schema like(E /*sample*/) {
        schema made{.type = "string"};
        for (const auto& [value, name] : enumerators<E>()) made.choices.emplace_back(name);
        return made;
    }

    template <class T>
    static schema like(const std::optional<T>& /*sample*/) {
        return like(T{});
    }

    template <class T>
    static schema like(const std::vector<T>& /*sample*/) {
        return {.type = "array", .element = {like(T{})}};
    }

    template <class T>
    static schema like(const map_of<T>& /*sample*/) {
        return {.type = "object", .element = {like(T{})}};
    }

    template <described_struct T>
    static schema like(const T& sample) {
        schema made{.type = "object"};
        for_each_field(sample, [&](const std::string& name, const auto& field) {
            made.properties.push_back(like(field));
            made.properties.back().name = name;
        });
        return made;
    }
};

}  // namespace sandboxclaim::offline
