#include "step/processes.hpp"

#include "os/file.hpp"

#include <sandboxclaim/core/paths.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <system_error>
#include <thread>

namespace sandboxclaim::step {
namespace {

constexpr std::size_t most_named = 5;
constexpr int most_looks = 20;

struct process {
    pid_t id{};
    std::string name{};
    pid_t parent{};
    pid_t group{};
    pid_t session{};
    bool is_live{};

    std::string shown() const { return fmt::format("{} (pid {})", printable(name), id); }
};

/// From a line such as `7 (sleep) S 1 7 7 ...`, in which the name may hold anything.
process process_in(const std::string& status) {
    const std::size_t name_start = status.find('(') + 1;
    const std::size_t name_end = status.rfind(')');
    std::istringstream rest(status.substr(name_end + 1));
    const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
    const auto number = [&](std::size_t at) { return std::stoi(fields.at(at)); };
    // The first thread can be a zombie while others run.
    const bool is_live = fields.at(0) != "Z" || number(17) > 1;
    return {
        std::stoi(status), status.substr(name_start, name_end - name_start), number(1), number(2), number(3), is_live};
}

struct process_table {
    std::vector<process> rows;
    /// Not if one went while it was read: that may have left a child which the listing missed.
    bool is_settled = true;

    process_table() {
        for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
            if (entry.path().filename().native().find_first_not_of("0123456789") != std::string::npos) continue;
            try {
                rows.push_back(process_in(os::read_past(4096, entry.path() / "stat")));
            } catch (const std::system_error&) {
                is_settled = false;
            }
        }
    }
};

/// Nothing is written. `/dev/null` opens too, but passes nothing on.
bool has_open_input(const process& one) {
    const std::string path = fmt::format("/proc/{}/fd/0", one.id);
    const os::descriptor input(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    struct stat status{};
    return input && ::fstat(input.get(), &status) == 0 && (!S_ISCHR(status.st_mode) || ::isatty(input.get()) == 1);
}

}  // namespace

std::vector<std::string> find_strays() {
    const pid_t allowed = ::getsid(1);
    for (int look = 0; look < most_looks; ++look) {
        const process_table table;
        std::vector<std::string> strays;
        for (const process& one : table.rows) {
            if (one.is_live && one.session != allowed && one.id != ::getpid() && strays.size() < most_named)
                strays.push_back(one.shown());
        }
        if (!strays.empty() || table.is_settled) return strays;
    }
    return {"some that come and go too fast to name"};
}

std::vector<std::string> find_open_inputs() {
    const pid_t containers_own = ::getsid(1);
    const process_table table;
    std::vector<std::string> found;
    for (const process& one : table.rows) {
        if (one.session == containers_own && found.size() < most_named && has_open_input(one))
            found.push_back(one.shown());
    }
    return found;
}

bool kill_descendants(std::chrono::seconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        if (siginfo_t any{}; ::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return true;
        if (std::chrono::steady_clock::now() >= deadline) return false;
        const process_table table;
        for (const process& one : table.rows) {
            if (one.parent != ::getpid()) continue;
            // Until it is reaped, a child's ids are nobody else's. In a session that a descendant began, its group
            // holds only descendants, and killing them all at once outruns their forks.
            if (one.session != ::getsid(0) && one.group > 1) ::kill(-one.group, SIGKILL);
            ::kill(one.id, SIGKILL);
            ::waitpid(one.id, nullptr, WNOHANG);
        }
    }
}

}  // namespace sandboxclaim::step
