#pragma once

#include <boost/json/value.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::kube {

inline constexpr std::size_t max_json_depth = 100;

/// Whatever is nested deeper than `max_json_depth` becomes null. A custom resource may hold such a value in
/// a field that we do not read, and refusing it would block the list and watch of its whole kind.
std::optional<boost::json::object> parse_object(std::string_view text);

/// The same, and faster, for what the API server sends and nobody keeps: it and its copies share one block, which goes
/// with the last. `managedFields`, which is half of most objects, is left out.
std::optional<boost::json::object> parse_passing_object(std::string_view text);

/// Empty if the field is missing or is not a string.
std::string text_field(const boost::json::object& object, std::string_view key);

}  // namespace sandboxclaim::kube
