#pragma once

#include "cli/commands.hpp"

#include <sandboxclaim/model/checkup_line.hpp>

#include <array>
#include <functional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace sandboxclaim::cli {

/// The output of a command that runs checks: text as they end, or JSON after the last.
class checkup_report {
public:
    /// `width` is that of the longest name of a check.
    checkup_report(const std::string& format, std::ostream& out, std::size_t width = 9)
        : as_json_(format == "json"), out_(out), width_(width) {}

    void tell(const checkup_line& line) {
        constexpr auto marks = std::to_array<std::string_view>({"ok", "note", "FAULT"});
        lines_.push_back(line);
        if (as_json_) return;
        out_ << fmt::format("{:<6}{:<{}} {}\n", marks.at(static_cast<std::size_t>(line.level)), line.check, width_,
                            one_line(line.message));
        if (!line.fix.empty()) out_ << fmt::format("{:<6}{:<{}} fix: {}\n", "", "", width_, one_line(line.fix));
        out_.flush();
    }

    /// A check that cannot find out is a fault. Returns whether this one told none.
    bool attempt(const char* name, const std::function<void()>& check) {
        const std::size_t before = faults();
        try {
            check();
        } catch (const std::runtime_error& error) {
            tell({checkup_level::fault, name, error.what()});
        }
        return faults() == before;
    }

    /// Throws if there was a fault.
    void finish() const {
        if (as_json_) out_ << json::serialize(encode(lines_)) << '\n';
        if (faults() > 0) throw std::runtime_error(counted(faults(), "fault"));
    }

private:
    std::size_t faults() const {
        return static_cast<std::size_t>(std::ranges::count(lines_, checkup_level::fault, &checkup_line::level));
    }

    bool as_json_;
    std::ostream& out_;
    std::size_t width_;
    std::vector<checkup_line> lines_;
};

}  // namespace sandboxclaim::cli
