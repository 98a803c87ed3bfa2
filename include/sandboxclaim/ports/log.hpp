#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

enum class log_level : std::uint8_t { debug, info, warning, error };

struct log_record {
    log_level level{};
    /// Constant text; whatever varies is a field.
    std::string_view message{};
    std::vector<std::pair<std::string_view, std::string>> fields{};
};

using log_sink = std::function<void(const log_record&)>;

}  // namespace sandboxclaim
