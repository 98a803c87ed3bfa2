#include "kube/json.hpp"

#include <boost/json/parse.hpp>

#include <utility>

namespace sandboxclaim::kube {
namespace {

namespace json = boost::json;

std::string without_deep_values(std::string_view text) {
    std::string kept;
    std::size_t depth = 0;
    bool in_string = false;
    bool escaped = false;
    for (const char letter : text) {
        const bool opens = !in_string && (letter == '{' || letter == '[');
        const bool closes = !in_string && (letter == '}' || letter == ']');
        if (opens && ++depth == max_json_depth + 1) kept += "null";
        if (depth <= max_json_depth) kept += letter;
        if (closes && depth > 0) --depth;
        if (std::exchange(escaped, false)) continue;
        escaped = in_string && letter == '\\';
        if (letter == '"') in_string = !in_string;
    }
    return kept;
}

}  // namespace

std::optional<json::object> parse_object(std::string_view text) {
    json::parse_options options;
    options.max_depth = max_json_depth;
    boost::system::error_code error;
    json::value parsed = json::parse(text, error, {}, options);
    if (error == json::error::too_deep) parsed = json::parse(without_deep_values(text), error, {}, options);
    if (!parsed.is_object()) return std::nullopt;
    return std::move(parsed.get_object());
}

std::string text_field(const json::object& object, std::string_view key) {
    const json::value* const field = object.if_contains(key);
    return field && field->is_string() ? std::string(field->get_string()) : "";
}

}  // namespace sandboxclaim::kube
