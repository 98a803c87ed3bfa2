#pragma once

#include <sandboxclaim/model/json_field.hpp>

#include <boost/json/parse.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace sandboxclaim::step {

/// Of the Lease's record, the receipts and the runner's messages.
inline constexpr std::int32_t current_format = 1;

/// Nothing unless the text is whole, sound and of this version.
template <described_struct T>
std::optional<T> read_versioned(std::string_view text) {
    boost::system::error_code error;
    const json::value parsed = json::parse(text, error);
    if (json_field(parsed)["formatVersion"].value() != current_format) return std::nullopt;
    T read{};
    decoder reader;
    reader.read_fields(parsed.get_object(), read);
    return reader.fault().empty() ? std::optional(std::move(read)) : std::nullopt;
}

}  // namespace sandboxclaim::step
