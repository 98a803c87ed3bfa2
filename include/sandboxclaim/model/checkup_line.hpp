#pragma once

#include <sandboxclaim/model/codec.hpp>

#include <cstdint>
#include <string>

namespace sandboxclaim {

enum class checkup_level : std::uint8_t { ok, note, fault };
BOOST_DESCRIBE_ENUM(checkup_level, ok, note, fault)

/// One line of `doctor` or `smoke`.
struct checkup_line {
    checkup_level level{};
    std::string check{};
    std::string message{};
    /// A command or a change that would put it right.
    std::string fix{};
};
BOOST_DESCRIBE_STRUCT(checkup_line, (), (level, check, message, fix))

}  // namespace sandboxclaim
