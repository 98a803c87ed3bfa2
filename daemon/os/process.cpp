#include "os/process.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <thread>

namespace sandboxclaim::os {
namespace {

using std::chrono::steady_clock;

constexpr std::size_t max_output_bytes = std::size_t{1024} * 1024;

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
    std::vector<std::string> entries;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
        const std::string text(*entry);
        if (!variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
    }
    for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers;
    pointers.reserve(texts.size() + 1);
    for (auto& text : texts) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

/// Reads until the pipe closes, the deadline passes or the output is over its bound.
std::string drain(const descriptor& pipe, steady_clock::time_point deadline) {
    std::string output;
    std::array<char, 4096> block{};
    while (output.size() <= max_output_bytes && steady_clock::now() < deadline) {
        pollfd readable{.fd = pipe.get(), .events = POLLIN, .revents = 0};
        if (::poll(&readable, 1, 100) <= 0) continue;
        const auto count = ::read(pipe.get(), block.data(), block.size());
        if (count <= 0) break;
        output.append(block.data(), static_cast<std::size_t>(count));
    }
    return output;
}

/// Kills the child if it is still running at the deadline. Returns its wait status.
int reap(pid_t child, steady_clock::time_point deadline) {
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
        if (steady_clock::now() >= deadline) ::kill(child, SIGKILL);
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return status;
}

}  // namespace

pipe_ends make_pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make", "a pipe");
    return {descriptor(ends[0]), descriptor(ends[1])};
}

int spawn(std::vector<std::string> command, std::vector<std::string> environment, child_streams streams,
          bool own_session) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, streams.input.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, streams.output.get(), STDOUT_FILENO);
    if (streams.errors) posix_spawn_file_actions_adddup2(&actions, streams.errors.get(), STDERR_FILENO);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | (own_session ? POSIX_SPAWN_SETSID : 0));
    pid_t child = 0;
    const int error = posix_spawnp(&child, command.front().c_str(), &actions, &attributes, pointers_to(command).data(),
                                   pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = error;
    if (error != 0) throw_errno("run", command.front());
    return child;
}

std::string output_of(std::vector<std::string> command, const std::map<std::string, std::string>& variables,
                      std::chrono::milliseconds timeout) {
    pipe_ends pipe = make_pipe();
    const auto deadline = steady_clock::now() + timeout;
    const pid_t child = spawn(command, environment_with(variables),
                              {descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC)), std::move(pipe.writing)}, false);

    std::string output = drain(pipe.reading, deadline);
    const bool flooded = output.size() > max_output_bytes;
    const int status = reap(child, flooded ? steady_clock::now() : deadline);

    const std::string& name = command.front();
    if (flooded) throw std::runtime_error(name + " wrote more than 1 MiB");
    if (status == 0) return output;
    if (WIFEXITED(status)) throw std::runtime_error(fmt::format("{} exited with {}", name, WEXITSTATUS(status)));
    if (steady_clock::now() >= deadline) throw std::runtime_error(name + " did not finish in time");
    throw std::runtime_error(fmt::format("{} was ended by signal {}", name, WTERMSIG(status)));
}

std::string host_name() {
    utsname system{};
    ::uname(&system);
    return std::data(system.nodename);
}

void raise_descriptor_limit() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) throw_errno("read", "the limit on open files");
    limit.rlim_cur = limit.rlim_max;
    if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) throw_errno("raise", "the limit on open files");
}

}  // namespace sandboxclaim::os
