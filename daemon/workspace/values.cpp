#include "workspace/values.hpp"

#include "offline/files.hpp"
#include "offline/yaml.hpp"
#include "os/config_error.hpp"

#include <sandboxclaim/model/json_field.hpp>
#include <sandboxclaim/testing/json_tools.hpp>
#include <sandboxclaim/testing/offline/schema_of.hpp>
#include <sandboxclaim/testing/offline/validation.hpp>

namespace sandboxclaim::workspace {
namespace {

using offline::schema;

constexpr std::size_t highest_list_index = 1000;

void hold_to(const schema& wanted, const offline::document& source) {
    json::value pruned = source.content;
    std::vector<offline::field_fault> faults = offline::faults_in(wanted, pruned);
    std::ranges::move(offline::repeated_keys(source), std::back_inserter(faults));
    std::vector<std::string> lines;
    lines.reserve(faults.size());
    for (offline::field_fault& fault : faults) lines.push_back(finding_text(place(source, {}, std::move(fault))));
    if (!lines.empty()) throw config_error(fmt::to_string(fmt::join(lines, "\n")));
}

/// Splits where `separator` is neither after a backslash nor inside brackets. The backslashes stay.
std::vector<std::string> split_unescaped(std::string_view text, char separator) {
    std::vector<std::string> parts(1);
    int depth = 0;
    bool escaped = false;
    for (const char c : text) {
        if (c == separator && !escaped && depth == 0) {
            parts.emplace_back();
            continue;
        }
        if (!escaped && (c == '[' || c == '{')) ++depth;
        if (!escaped && (c == ']' || c == '}')) --depth;
        escaped = !escaped && c == '\\';
        parts.back() += c;
    }
    return parts;
}

std::string without_escapes(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at)
        plain += text[at] == '\\' && at + 1 < text.size() ? text[++at] : text[at];
    return plain;
}

/// A place in the values, with the schema of what belongs there. Below an unknown name, that is null.
struct value_slot {
    json::value* value;
    const schema* wanted;

    const schema* element() const { return wanted && !wanted->element.empty() ? wanted->element.data() : nullptr; }

    value_slot field(const std::string& name) const {
        json::object& fields = value->is_object() ? value->get_object() : value->emplace_object();
        return {&fields[name], !wanted || element() ? element() : find_named(wanted->properties, name)};
    }

    value_slot item(std::size_t index) const {
        json::array& items = value->is_array() ? value->get_array() : value->emplace_array();
        if (index >= items.size()) items.resize(index + 1);
        return {&items[index], element()};
    }

    /// `name` or `name[index]`.
    value_slot step(std::string_view text) const {
        const std::size_t bracket = text.find('[');
        const value_slot named = field(without_escapes(text.substr(0, bracket)));
        if (bracket == std::string::npos) return named;
        std::size_t index = 0;
        std::from_chars(text.data() + bracket + 1, text.data() + text.size(), index);
        if (text.substr(bracket) != fmt::format("[{}]", index) || index > highest_list_index)
            throw config_error(fmt::format("--set: \"{}\" has no index such as [0]", printable(text)));
        return named.item(index);
    }

    /// The schema settles the type, so that `sandbox.id=123` is text.
    void assign(const std::string& text) const {
        const std::string_view type = wanted ? std::string_view(wanted->type) : "string";
        if (text == "null") {
            *value = nullptr;
        } else if (type == "array" && text.starts_with('{') && text.ends_with('}')) {
            value->emplace_array();
            if (text == "{}") return;
            for (const std::string& one : split_unescaped(text.substr(1, text.size() - 2), ','))
                item(value->get_array().size()).assign(one);
        } else if (type == "array" || type == "object") {
            const std::vector<offline::document> read = offline::read_yaml(text, "--set");
            *value = read.empty() ? json::value() : read.front().content;
        } else if (type == "boolean" || type == "integer") {
            *value = offline::plain_scalar(text);
        } else {
            *value = without_escapes(text);
        }
    }
};

void assign(const value_slot& whole, const std::string& assignment) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos || equals == 0)
        throw config_error(
            fmt::format(R"(--set: "{}" is not NAME=VALUE; write a comma in a value as \,)", printable(assignment)));
    const std::string name = assignment.substr(0, equals);
    const std::vector<std::string> steps = split_unescaped(name, '.');
    if (steps.size() > offline::max_yaml_depth) throw config_error("--set: no value is nested so deeply");
    value_slot slot = whole;
    for (const std::string& step : steps) slot = slot.step(step);
    try {
        slot.assign(assignment.substr(equals + 1));
    } catch (const offline::yaml_error& error) {
        throw config_error(fmt::format("--set: {}: {}", printable(name), error.what()));
    }
}

/// A catalog also has fields for its reviewers.
schema catalog_schema() {
    schema entry = offline::schema_of::like(standing::catalog_entry());
    entry.keeps_unknown = true;
    entry.required = {"id"};
    entry.properties.back().element.front().keeps_unknown = true;
    const auto holding = [](std::string name, schema inner) {
        inner.name = name;
        return schema{.type = "object", .keeps_unknown = true, .properties = {inner}, .required = {std::move(name)}};
    };
    return holding("spec", holding("entries", {.type = "array", .element = {std::move(entry)}}));
}

}  // namespace

standing::values read_values(standing::profile profile, const std::vector<std::string>& files,
                             const std::vector<std::string>& assignments) {
    const schema wanted = offline::schema_of::like(standing::values());
    offline::document merged{"--set", json::object()};
    for (const offline::document& source : offline::read_all_documents(files)) {
        hold_to(wanted, source);
        testing::merge_patch(merged.content.get_object(), source.content.get_object());
    }
    for (const std::string& flag : assignments) {
        for (const std::string& one : split_unescaped(flag, ',')) assign({&merged.content, &wanted}, one);
    }
    hold_to(wanted, merged);
    offline::validation().prune(wanted, merged.content);
    decoder reader;
    standing::values read = values_of(profile, merged.content.get_object(), reader);
    if (!reader.fault().empty()) throw config_error(reader.fault());
    return read;
}

std::vector<standing::catalog_entry> read_catalog(const std::vector<std::string>& files) {
    std::vector<standing::catalog_entry> entries;
    for (const offline::document& source : offline::read_all_documents(files)) {
        hold_to(catalog_schema(), source);
        for (const json_field& entry : json_field(source.content)["spec"]["entries"].items())
            entries.push_back(entry.as<standing::catalog_entry>());
    }
    return entries;
}

}  // namespace sandboxclaim::workspace
