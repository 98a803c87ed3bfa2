#pragma once

#include "kube/client.hpp"

#include <sandboxclaim/ports/exec.hpp>

namespace sandboxclaim::kube {

/// A command in a pod, over the exec WebSocket, with the client's credentials. It starts at the first call, and is
/// never started twice. Destroying this hangs up, which does not end the command.
class exec_session {
public:
    /// Runs the client's loop until its argument holds. It may throw.
    using awaiter = std::function<void(const std::function<bool()>&)>;

    exec_session(client& cluster, exec_request request, awaiter await);
    ~exec_session();

    /// Waits for the first line of output, and sends nothing.
    exec_result await_line(duration timeout);
    /// Sends all the input, closes it, and waits for the end.
    exec_result finish(std::string_view input, duration timeout);

private:
    class state;
    std::unique_ptr<state> state_;
};

}  // namespace sandboxclaim::kube
