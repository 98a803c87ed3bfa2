#include "faulty_fs.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

namespace sandboxclaim::test {
namespace {

faulty_fs*& active_fs() {
    static thread_local faulty_fs* active = nullptr;
    return active;
}

/// A call that is dropped without an error reports `pretended`. The hook's own calls go straight through.
template <class Call>
auto intercept(std::string_view call, std::string_view name, Call real, decltype(real()) pretended = 0) {
    faulty_fs* const active = std::exchange(active_fs(), nullptr);
    const faulty_fs::effect effect =
        active && active->before_call ? active->before_call(call, name) : faulty_fs::effect{};
    active_fs() = active;
    const auto result = effect.carried_out || call == "close" ? real() : pretended;
    if (effect.error == 0) return result;
    if (call == "open" && effect.carried_out && result >= 0) ::close(static_cast<int>(result));
    errno = effect.error;
    return decltype(result){-1};
}

}  // namespace

faulty_fs::faulty_fs(hook on_call, std::function<void(struct statx&)> on_status)
    : before_call(std::move(on_call)), after_status(std::move(on_status)) {
    active_fs() = this;
}

faulty_fs::~faulty_fs() {
    active_fs() = nullptr;
}

// The linker sends each call of SYMBOL to the function whose body follows, and `real_SYMBOL` to the C library.
#define WRAP(RESULT, SYMBOL, ...)                                        \
    extern "C" RESULT real_##SYMBOL(__VA_ARGS__) asm("__real_" #SYMBOL); \
    extern "C" RESULT wrap_##SYMBOL(__VA_ARGS__) asm("__wrap_" #SYMBOL); \
    RESULT wrap_##SYMBOL(__VA_ARGS__)

WRAP(int, openat64, int at, const char* name, int flags, mode_t mode) {
    return intercept("open", name, [&] { return real_openat64(at, name, flags, mode); });
}
WRAP(int, close, int file) {
    return intercept("close", "", [&] { return real_close(file); });
}
WRAP(ssize_t, pread64, int file, void* bytes, size_t count, off_t offset) {
    return intercept("read", "", [&] { return real_pread64(file, bytes, count, offset); });
}
WRAP(ssize_t, pwrite64, int file, const void* bytes, size_t count, off_t offset) {
    return intercept(
        "write", "", [&] { return real_pwrite64(file, bytes, count, offset); }, static_cast<ssize_t>(count));
}
WRAP(int, ftruncate64, int file, off_t size) {
    return intercept("truncate", "", [&] { return real_ftruncate64(file, size); });
}
WRAP(int, fchmod, int file, mode_t mode) {
    return intercept("chmod", "", [&] { return real_fchmod(file, mode); });
}
WRAP(int, fchown, int file, uid_t user, gid_t group) {
    return intercept("chown", "", [&] { return real_fchown(file, user, group); });
}
WRAP(int, futimens, int file, const timespec* times) {
    return intercept("times", "", [&] { return real_futimens(file, times); });
}
WRAP(int, flock, int file, int operation) {
    return intercept("lock", "", [&] { return real_flock(file, operation); });
}
WRAP(int, fsync, int file) {
    return intercept("fsync", "", [&] { return real_fsync(file); });
}
// A real one would wait for everything else on the machine's disk, thousands of times.
WRAP(int, syncfs, int file) {
    return intercept("syncfs", "", [&] { return active_fs() ? 0 : real_syncfs(file); });
}
WRAP(int, mkdirat, int at, const char* name, mode_t mode) {
    return intercept("mkdir", name, [&] { return real_mkdirat(at, name, mode); });
}
WRAP(int, symlinkat, const char* target, int at, const char* name) {
    return intercept("symlink", name, [&] { return real_symlinkat(target, at, name); });
}
WRAP(int, linkat, int from, const char* old_name, int at, const char* name, int flags) {
    return intercept("link", name, [&] { return real_linkat(from, old_name, at, name, flags); });
}
WRAP(int, renameat, int from, const char* old_name, int at, const char* name) {
    return intercept("rename", name, [&] { return real_renameat(from, old_name, at, name); });
}
WRAP(int, unlinkat, int at, const char* name, int flags) {
    return intercept("unlink", name, [&] { return real_unlinkat(at, name, flags); });
}
WRAP(int, statx, int at, const char* name, int flags, unsigned mask, struct statx* found) {
    const int result = intercept("stat", name, [&] { return real_statx(at, name, flags, mask, found); });
    if (result == 0 && active_fs() && active_fs()->after_status) active_fs()->after_status(*found);
    return result;
}

#undef WRAP

}  // namespace sandboxclaim::test
