#pragma once

#include <sandboxclaim/core/names.hpp>
#include <sandboxclaim/core/paths.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

namespace json = boost::json;

/// Keys and, as decimal text, the indexes of lists.
using field_path = std::vector<std::string>;

inline field_path operator/(field_path path, std::string step) {
    path.push_back(std::move(step));
    return path;
}

inline field_path operator/(field_path path, const field_path& rest) {
    path.insert(path.end(), rest.begin(), rest.end());
    return path;
}

/// Where a value was written. Its parts are in the order of its items or fields.
struct outline {
    int line{};
    /// Where the same key was written before, if it was.
    int earlier_line{};
    std::vector<outline> parts{};
};

/// One document of a file, or one item of a `List`.
struct document {
    std::string file{};
    json::value content{};
    outline lines{};
};

/// Who objects. A note is about something that the files alone cannot settle.
enum class objector : std::uint8_t { parser, api_server, daemon, spelling, scenario, note };

/// Something wrong with a value, before it is known where that was written.
struct field_fault {
    field_path path{};
    std::string cause{};
    objector by = objector::api_server;
};

struct finding {
    std::string file{};
    int line{};
    std::string object{};
    std::string field{};
    std::string cause{};
    objector by{};

    bool is_note() const { return by == objector::note; }
};

/// A value as a message quotes it.
inline std::string quoted_value(const json::value& value) {
    return abridge(json::serialize(value), 80);
}

inline std::string quoted_text(std::string_view text) {
    return quoted_value(json::string(text));
}

/// Empty unless `value` is an object with a string in that field.
inline std::string_view text_in(const json::value& value, std::string_view field) {
    const json::value* found = value.is_object() ? value.get_object().if_contains(field) : nullptr;
    return found && found->is_string() ? std::string_view(found->get_string()) : std::string_view();
}

/// The field or item that one step of a path leads to, and its position; null if there is none.
inline std::pair<const json::value*, std::size_t> part_of(const json::value& whole, const std::string& step) {
    if (const json::object* fields = whole.if_object()) {
        const auto* found = fields->find(step);
        return {found == fields->end() ? nullptr : &found->value(), static_cast<std::size_t>(found - fields->begin())};
    }
    std::size_t index = 0;
    std::from_chars(step.data(), step.data() + step.size(), index);
    return {whole.is_array() ? whole.get_array().if_contains(index) : nullptr, index};
}

/// A field that is missing is placed at the nearest one above it.
inline finding place(const document& source, std::string object, field_fault fault) {
    finding found{source.file, source.lines.line, std::move(object), {}, std::move(fault.cause), fault.by};
    const json::value* value = &source.content;
    const outline* lines = &source.lines;
    for (const std::string& step : fault.path) {
        const std::string shown = printable(abridge(step, max_name_length));
        if ((value && value->is_array()) || step.contains('.')) {
            found.field += "[" + shown + "]";
        } else {
            found.field += (found.field.empty() ? "" : ".") + shown;
        }
        if (!value) continue;
        const auto [part, position] = part_of(*value, step);
        value = part;
        if (!part || position >= lines->parts.size()) continue;
        lines = &lines->parts[position];
        found.line = lines->line;
    }
    return found;
}

/// Keys that were written twice. Only the last value counts, which is seldom what was meant.
inline void find_repeated_keys(const json::value& value, const outline& lines, field_path& path,
                               std::vector<field_fault>& faults) {
    if (lines.earlier_line != 0) {
        faults.push_back({path, fmt::format("is also set on line {}, and that value is lost", lines.earlier_line),
                          objector::spelling});
    }
    for (std::size_t at = 0; at < lines.parts.size(); ++at) {
        const json::key_value_pair* field = value.is_object() ? value.get_object().begin() + at : nullptr;
        path.push_back(field ? std::string(field->key()) : std::to_string(at));
        find_repeated_keys(field ? field->value() : value.at(at), lines.parts[at], path, faults);
        path.pop_back();
    }
}

inline std::vector<field_fault> repeated_keys(const document& source) {
    std::vector<field_fault> faults;
    field_path path;
    find_repeated_keys(source.content, source.lines, path, faults);
    return faults;
}

/// As compilers write it, so that editors can jump there.
inline std::string finding_text(const finding& found) {
    std::string text = found.line == 0 ? found.file : fmt::format("{}:{}", found.file, found.line);
    for (const std::string& part :
         {std::string(found.is_note() ? "note" : ""), found.object, found.field, found.cause}) {
        if (!part.empty()) text += (text.empty() ? "" : ": ") + part;
    }
    return text;
}

}  // namespace sandboxclaim::offline
