#include "cli/json_log.hpp"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

namespace sandboxclaim::cli {
namespace {

spdlog::level::level_enum to_spdlog(log_level level) {
    switch (level) {
        case log_level::debug: return spdlog::level::debug;
        case log_level::info: return spdlog::level::info;
        case log_level::warning: return spdlog::level::warn;
        default: return spdlog::level::err;
    }
}

/// The members of a JSON object, without its braces.
std::string members_of(const log_record& record) {
    boost::json::object line{{"message", record.message}};
    for (const auto& [name, value] : record.fields) {
        // Drops bytes that are not UTF-8, for which a collector would refuse the whole line.
        line.emplace(name, boost::locale::conv::utf_to_utf<char>(value));
    }
    const std::string text = boost::json::serialize(line);
    return text.substr(1, text.size() - 2);
}

}  // namespace

log_sink json_log(std::ostream& out, log_level threshold) {
    const auto logger =
        std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::ostream_sink_mt>(out, true));
    logger->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
    logger->set_level(to_spdlog(threshold));
    return [logger](const log_record& record) {
        const auto level = to_spdlog(record.level);
        if (logger->should_log(level)) logger->log(level, spdlog::string_view_t(members_of(record)));
    };
}

}  // namespace sandboxclaim::cli
