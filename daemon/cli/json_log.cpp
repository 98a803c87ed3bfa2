#include "cli/json_log.hpp"

#include <sandboxclaim/core/time.hpp>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/locale/encoding_utf.hpp>

#include <mutex>
#include <ostream>

namespace sandboxclaim::cli {
namespace {

const char* name_in_log(log_level level) {
    switch (level) {
        case log_level::debug: return "debug";
        case log_level::info: return "info";
        case log_level::warning: return "warning";
        default: return "error";
    }
}

std::string time_to_the_millisecond() {
    std::string text = format_rfc3339_micro(std::chrono::floor<duration>(std::chrono::system_clock::now()));
    return text.erase(text.size() - 4, 3);
}

std::string line_of(const log_record& record) {
    boost::json::object line{
        {"time", time_to_the_millisecond()}, {"level", name_in_log(record.level)}, {"message", record.message}};
    for (const auto& [name, value] : record.fields) {
        // Drops bytes that are not UTF-8, for which a collector would refuse the whole line.
        line.emplace(name, boost::locale::conv::utf_to_utf<char>(value));
    }
    return boost::json::serialize(line) + '\n';
}

}  // namespace

log_sink json_log(std::ostream& out, log_level threshold) {
    return [&out, threshold, writing = std::make_shared<std::mutex>()](const log_record& record) {
        if (record.level < threshold) return;
        const std::string line = line_of(record);
        const std::scoped_lock held(*writing);
        out << line << std::flush;
    };
}

}  // namespace sandboxclaim::cli
