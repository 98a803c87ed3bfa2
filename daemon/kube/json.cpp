#include "kube/json.hpp"

#include <boost/json/monotonic_resource.hpp>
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

std::optional<json::object> parse_into(const json::storage_ptr& storage, std::string_view text) {
    json::parse_options options;
    options.max_depth = max_json_depth;
    boost::system::error_code error;
    json::value parsed = json::parse(text, error, storage, options);
    if (error == json::error::too_deep) parsed = json::parse(without_deep_values(text), error, storage, options);
    if (!parsed.is_object()) return std::nullopt;
    return std::move(parsed.get_object());
}

}  // namespace

std::optional<json::object> parse_object(std::string_view text) {
    return parse_into({}, text);
}

std::optional<json::object> parse_passing_object(std::string_view text) {
    return parse_into(json::make_shared_resource<json::monotonic_resource>(2 * text.size()), text);
}

std::string text_field(const json::object& object, std::string_view key) {
    const json::value* const field = object.if_contains(key);
    return field && field->is_string() ? std::string(field->get_string()) : "";
}

}  // namespace sandboxclaim::kube
