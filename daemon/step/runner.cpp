#include "step/runner.hpp"

#include "os/config_error.hpp"
#include "os/process.hpp"
#include "step/processes.hpp"

#include <sandboxclaim/model/step/runner.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <ostream>
#include <system_error>

namespace sandboxclaim::step {
namespace {

/// The command has our uid. This keeps it from our memory and descriptors, with which it could forge a report.
void keep_others_out() {
    if (::prctl(PR_SET_DUMPABLE, 0) != 0) os::throw_errno("protect", "this process");
}

/// From now on, those that end a process or tell of a child arrive here.
os::descriptor divert_signals() {
    sigset_t diverted;
    sigemptyset(&diverted);
    for (const int one : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&diverted, one);
    ::pthread_sigmask(SIG_BLOCK, &diverted, nullptr);
    os::descriptor signals(::signalfd(-1, &diverted, SFD_CLOEXEC));
    if (!signals) os::throw_errno("wait for", "signals");
    return signals;
}

bool next_is_of_a_child(const os::descriptor& signals) {
    signalfd_siginfo received{};
    return ::read(signals.get(), &received, sizeof received) > 0 && received.ssi_signo == SIGCHLD;
}

/// A file, so that a command which never reads it holds nobody up.
os::descriptor file_with(const std::string& content) {
    os::descriptor file(::memfd_create("input", MFD_CLOEXEC));
    if (!file || ::pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content))
        os::throw_errno("store", "the input");
    return file;
}

std::vector<std::string> environment_of(const orders& given) {
    const char* const path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): there is one thread.
    std::vector<std::string> entries{"HOME=/tmp", fmt::format("PATH={}", path ? path : "/usr/bin:/bin")};
    for (const auto& [name, value] : given.environment) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

class supervised_command {
public:
    /// Throws `std::system_error` if it cannot be started.
    explicit supervised_command(const orders& given) : given_(given) {
        if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) os::throw_errno("become", "a subreaper");
        if (::chdir(given.working_directory.c_str()) != 0) os::throw_errno("enter", given.working_directory);
        for (const os::pipe_ends* pipe : {&output_, &errors_}) ::fcntl(pipe->reading.get(), F_SETFL, O_NONBLOCK);
        child_ = os::spawn(given.command, environment_of(given),
                           {file_with(given.input), std::move(output_.writing), std::move(errors_.writing)}, true);
    }

    report finish() && {
        watch();
        if (!kill_descendants(time_to_kill)) return {.message = "some of the command's processes would not die"};
        while (take_output()) {
        }
        if (has_flooded()) {
            return {.outcome = ending::too_much_output,
                    .message = fmt::format("the command wrote over {} bytes", given_.max_output_bytes)};
        }
        if (!told_.exit_code) told_.output.clear();
        return std::move(told_);
    }

private:
    bool has_flooded() const { return std::ssize(told_.output) > given_.max_output_bytes; }

    /// False if there was nothing to read. The pipe is closed at its end.
    static bool take_block(os::descriptor& pipe, std::string& into) {
        std::array<char, 65536> block{};
        const auto count = pipe ? ::read(pipe.get(), block.data(), block.size()) : 0;
        if (count == 0) pipe = os::descriptor();
        if (count > 0) into.append(block.data(), static_cast<std::size_t>(count));
        return count > 0;
    }

    bool take_output() {
        const bool had_errors = take_block(errors_.reading, told_.errors);
        told_.errors.erase(0, told_.errors.size() - std::min(told_.errors.size(), max_errors_bytes));
        return (take_block(output_.reading, told_.output) || had_errors) && !has_flooded();
    }

    void reap() {
        int status = 0;
        for (pid_t ended = 0; !told_.exit_code && (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended != child_) continue;
            told_.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            told_.outcome = status == 0 ? ending::succeeded : ending::command_failed;
            if (status == 0) return;
            told_.message = WIFEXITED(status) ? fmt::format("the command exited with {}", WEXITSTATUS(status))
                                              : fmt::format("the command was ended by signal {}", WTERMSIG(status));
        }
    }

    void watch() {
        using std::chrono::steady_clock;
        const auto deadline = steady_clock::now() + std::chrono::seconds(given_.timeout_seconds);
        while (!told_.exit_code && !has_flooded()) {
            const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now()).count();
            if (left <= 0) {
                told_.outcome = ending::timed_out;
                told_.message = fmt::format("the command did not finish within {}s", given_.timeout_seconds);
                return;
            }
            std::array<pollfd, 3> sources{
                {{signals_.get(), POLLIN, 0}, {output_.reading.get(), POLLIN, 0}, {errors_.reading.get(), POLLIN, 0}}};
            ::poll(sources.data(), sources.size(), static_cast<int>(left));
            take_output();
            if (sources.front().revents != 0 && !next_is_of_a_child(signals_)) {
                told_.message = "the runner was told to stop, and killed the command";
                return;
            }
            reap();
        }
    }

    const orders& given_;
    os::descriptor signals_ = divert_signals();
    os::pipe_ends output_ = os::make_pipe();
    os::pipe_ends errors_ = os::make_pipe();
    pid_t child_{};
    report told_;
};

report carry_out(const orders& given) {
    std::optional<supervised_command> command;
    try {
        command.emplace(given);
    } catch (const std::system_error& error) {
        return {.outcome = ending::not_started, .message = error.what()};
    }
    return std::move(*command).finish();
}

}  // namespace

void serve_orders(std::ostream& out) {
    keep_others_out();
    const greeting hello{.strays = find_strays(), .open_inputs = find_open_inputs()};
    out << encode(hello) << '\n' << std::flush;
    if (!hello.strays.empty()) throw std::runtime_error("other processes are running, so no command is");
    if (!hello.open_inputs.empty()) throw std::runtime_error("a command could write to another process, so none runs");
    // A runner whose worker is lost would be a stray itself.
    ::alarm(static_cast<unsigned>(time_to_start.count()));
    const std::string text = os::read_past(max_orders_bytes, "-");
    ::alarm(0);
    const std::optional<orders> given = text.size() > max_orders_bytes ? std::nullopt : read_versioned<orders>(text);
    if (!given || given->command.empty()) throw config_error("the standard input holds no whole orders from step run");
    out << write_report(carry_out(*given)) << std::flush;
}

void idle() {
    keep_others_out();
    const os::descriptor signals = divert_signals();
    while (next_is_of_a_child(signals)) {
        while (::waitpid(-1, nullptr, WNOHANG) > 0) {
        }
    }
}

}  // namespace sandboxclaim::step
