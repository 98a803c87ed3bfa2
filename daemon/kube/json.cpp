#include "kube/json.hpp"

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>

#include <utility>

namespace sandboxclaim::kube {
namespace {

namespace json = boost::json;

/// Follows the nesting of JSON text, a letter at a time.
class nesting {
public:
    /// How many lists and objects the letter is part of. A bracket is part of its own.
    [[gnu::always_inline]] std::size_t depth_at(char letter) {
        if (std::exchange(escaped_, false)) return depth_;
        escaped_ = in_string_ && letter == '\\';
        if (letter == '"') in_string_ = !in_string_;
        if (in_string_) return depth_;
        if (letter == '{' || letter == '[') return ++depth_;
        return (letter == '}' || letter == ']') && depth_ > 0 ? depth_-- : depth_;
    }

    std::size_t still_open() const { return depth_; }

private:
    std::size_t depth_ = 0;
    bool in_string_ = false;
    bool escaped_ = false;
};

std::string without_deep_values(std::string_view text) {
    std::string kept;
    nesting place;
    for (const char letter : text) {
        const bool was_shallow = place.still_open() <= max_json_depth;
        if (place.depth_at(letter) <= max_json_depth) {
            kept += letter;
        } else if (was_shallow) {
            kept += "null";
        }
    }
    return kept;
}

/// The quote after a comma cannot be inside a string, so only a key is found.
std::string without_managed_fields(std::string_view text) {
    constexpr std::string_view key = R"(,"managedFields":[)";
    std::string kept;
    kept.reserve(text.size());
    for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key)) {
        kept += text.substr(0, at);
        nesting place;
        place.depth_at('[');
        for (at += key.size(); at < text.size() && place.still_open() > 0; ++at) place.depth_at(text[at]);
        text.remove_prefix(at);
    }
    return kept += text;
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
    const std::string wanted = without_managed_fields(text);
    return parse_into(json::make_shared_resource<json::monotonic_resource>(3 * wanted.size()), wanted);
}

std::string text_field(const json::object& object, std::string_view key) {
    const json::value* const field = object.if_contains(key);
    return field && field->is_string() ? std::string(field->get_string()) : "";
}

}  // namespace sandboxclaim::kube
