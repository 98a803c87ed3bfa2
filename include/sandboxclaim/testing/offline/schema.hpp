#pragma once

#include <sandboxclaim/model/codec.hpp>
#include <sandboxclaim/testing/offline/cel.hpp>

#include <array>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

struct size_range {
    std::size_t least = 0;
    std::size_t most = std::numeric_limits<std::size_t>::max();
};

struct schema_rule {
    cel::rule test;
    std::string message;
};

/// An OpenAPI schema, as a CRD has it, made ready for use.
struct schema {
    /// Its field, in the object that holds it.
    std::string name{};
    /// Empty for any type.
    std::string type{};
    std::string format{};
    bool int_or_string{};
    bool keeps_unknown{};
    bool is_set{};
    std::optional<json::value> default_value{};
    json::array choices{};
    double minimum = -std::numeric_limits<double>::infinity();
    double maximum = std::numeric_limits<double>::infinity();
    /// Of a string, a list or an object.
    size_range size{};
    std::optional<boost::regex> pattern{};
    std::vector<schema> properties{};
    std::vector<std::string> required{};
    /// At most one: that of a list's items or a map's values.
    std::vector<schema> element{};
    std::vector<std::string> list_keys{};
    std::vector<schema_rule> rules{};
};

inline schema read_schema(const json::object& written, std::string name = {});

namespace schema_keyword {

inline std::vector<std::string> texts(const json::value& list) {
    std::vector<std::string> found;
    for (const json::value& item : list.as_array()) found.emplace_back(item.as_string());
    return found;
}

/// Rules that compare with `oldSelf` judge an update, and a file is not one.
inline void add_rules(schema& into, const json::value& rules) {
    for (const json::value& one : rules.as_array()) {
        const std::string_view text = text_in(one, "rule");
        if (text.contains("oldSelf") && !one.as_object().contains("optionalOldSelf")) continue;
        const std::string_view message = text_in(one, "message");
        into.rules.push_back(
            {cel::rule(text), message.empty() ? fmt::format("breaks the rule {}", text) : std::string(message)});
    }
}

inline void add_properties(schema& into, const json::value& properties) {
    for (const auto& one : properties.as_object())
        into.properties.push_back(read_schema(one.value().as_object(), one.key()));
}

using reader = void (*)(schema&, const json::value&);

inline const map_of<reader>& readers() {
    using given = const json::value&;
    constexpr reader ignore = [](schema&, given) {};
    constexpr reader least = [](schema& s, given v) { s.size.least = v.to_number<std::size_t>(); };
    constexpr reader most = [](schema& s, given v) { s.size.most = v.to_number<std::size_t>(); };
    constexpr reader element = [](schema& s, given v) { s.element.push_back(read_schema(v.as_object())); };
    static const map_of<reader> table{
        {"description", ignore},
        {"x-kubernetes-map-type", ignore},
        {"type", [](schema& s, given v) { s.type = v.as_string(); }},
        {"format", [](schema& s, given v) { s.format = v.as_string(); }},
        {"default", [](schema& s, given v) { s.default_value = v; }},
        {"enum", [](schema& s, given v) { s.choices = v.as_array(); }},
        {"minimum", [](schema& s, given v) { s.minimum = v.to_number<double>(); }},
        {"maximum", [](schema& s, given v) { s.maximum = v.to_number<double>(); }},
        {"minLength", least},
        {"minItems", least},
        {"minProperties", least},
        {"maxLength", most},
        {"maxItems", most},
        {"maxProperties", most},
        {"pattern", [](schema& s, given v) { s.pattern = cel::go_pattern(std::string(v.as_string())); }},
        {"properties", add_properties},
        {"required", [](schema& s, given v) { s.required = texts(v); }},
        {"items", element},
        {"additionalProperties", element},
        {"x-kubernetes-int-or-string", [](schema& s, given v) { s.int_or_string = v.as_bool(); }},
        {"x-kubernetes-preserve-unknown-fields", [](schema& s, given v) { s.keeps_unknown = v.as_bool(); }},
        {"x-kubernetes-list-type", [](schema& s, given v) { s.is_set = v.as_string() == "set"; }},
        {"x-kubernetes-list-map-keys", [](schema& s, given v) { s.list_keys = texts(v); }},
        {"x-kubernetes-validations", add_rules},
    };
    return table;
}

}  // namespace schema_keyword

/// Throws `std::invalid_argument` for a keyword or rule that is not applied offline, so that none is passed over.
inline schema read_schema(const json::object& written, std::string name) {
    static constexpr auto formats = std::to_array<std::string_view>({"", "int32", "int64", "date-time"});
    schema made{.name = std::move(name)};
    for (const auto& keyword : written) {
        // There it only spells the two types out.
        if (keyword.key() == "anyOf" && written.contains("x-kubernetes-int-or-string")) continue;
        const auto reader = schema_keyword::readers().find(std::string_view(keyword.key()));
        if (reader == schema_keyword::readers().end())
            throw std::invalid_argument(
                fmt::format("the schema keyword {} is not applied offline", keyword.key_c_str()));
        reader->second(made, keyword.value());
    }
    if (!std::ranges::contains(formats, made.format))
        throw std::invalid_argument(fmt::format("the schema format {} is not applied offline", made.format));
    return made;
}

}  // namespace sandboxclaim::offline
