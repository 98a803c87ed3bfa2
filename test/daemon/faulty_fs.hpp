#pragma once

#include <sys/stat.h>

#include <functional>
#include <string_view>

namespace sandboxclaim::test {

/// For as long as it lives, it stands between this thread's daemon code and the file system.
class faulty_fs {
public:
    struct effect {
        /// What the call reports; zero for success.
        int error{};
        bool carried_out = true;
    };

    /// `name` is the entry that the call makes or opens, where it has one.
    using hook = std::function<effect(std::string_view call, std::string_view name)>;

    explicit faulty_fs(hook on_call, std::function<void(struct statx&)> on_status = {});
    faulty_fs(const faulty_fs&) = delete;
    faulty_fs& operator=(const faulty_fs&) = delete;
    ~faulty_fs();

    hook before_call;
    std::function<void(struct statx&)> after_status;
};

}  // namespace sandboxclaim::test
