#pragma once

#include <sandboxclaim/model/step/record.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// What passes between a worker and the runner in the pod: a greeting, then the orders, then a report.
namespace sandboxclaim::step {

inline constexpr std::size_t max_input_bytes = std::size_t{1024} * 1024;
/// Escaping the input may double it.
inline constexpr std::size_t max_orders_bytes = 4 * max_input_bytes;
/// The end of the standard error that is kept.
inline constexpr std::size_t max_errors_bytes = 4096;
/// From the credential's issue until the orders leave.
inline constexpr std::chrono::seconds time_to_start(20);
inline constexpr std::chrono::seconds time_to_kill(5);

struct greeting {
    std::int32_t format_version = current_format;
    /// With any of either, the runner takes no orders.
    std::vector<std::string> strays{};
    /// The container's own processes to whose standard input a command could write.
    std::vector<std::string> open_inputs{};
};
BOOST_DESCRIBE_STRUCT(greeting, (), (format_version, strays, open_inputs))

struct orders {
    std::int32_t format_version = current_format;
    std::vector<std::string> command{};
    std::string working_directory{};
    string_map environment{};
    std::string input{};
    std::int32_t timeout_seconds{};
    std::int32_t max_output_bytes{};
};
BOOST_DESCRIBE_STRUCT(orders, (),
                      (format_version, command, working_directory, environment, input, timeout_seconds,
                       max_output_bytes))

/// One line of JSON. The output and the errors follow it as they are, since they need not be text.
struct report {
    std::int32_t format_version = current_format;
    ending outcome = ending::unknown;
    std::string message{};
    std::optional<std::int32_t> exit_code{};
    std::int64_t output_bytes{};
    std::int64_t errors_bytes{};
    std::string output{};
    std::string errors{};
};
BOOST_DESCRIBE_STRUCT(report, (), (format_version, outcome, message, exit_code, output_bytes, errors_bytes))

inline std::string write_report(report told) {
    told.output_bytes = std::ssize(told.output);
    told.errors_bytes = std::ssize(told.errors);
    return json::serialize(encode(told)) + "\n" + told.output + told.errors;
}

/// Nothing unless it is whole.
inline std::optional<report> read_report(std::string_view text) {
    auto told = read_versioned<report>(detail::take(text, text.find('\n')));
    if (!told || detail::take(text, 1).empty()) return std::nullopt;
    told->output = detail::take(text, static_cast<std::size_t>(told->output_bytes));
    told->errors = text;
    const bool whole = std::ssize(told->output) == told->output_bytes && std::ssize(text) == told->errors_bytes;
    return whole ? told : std::nullopt;
}

}  // namespace sandboxclaim::step
