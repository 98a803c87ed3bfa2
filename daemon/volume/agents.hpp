#pragma once

#include "net/event_loop.hpp"
#include "net/tls.hpp"

#include <sandboxclaim/ports/volume.hpp>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>

namespace sandboxclaim::volume {

/// Content volumes that the daemon cannot mount. Each job goes, over mutual TLS, to the agent that its request names.
class agents final : public volume_port {
public:
    /// `authority` is asked for each new link.
    agents(net::event_loop& loop, std::function<net::key_pair()> authority)
        : loop_(loop), authority_(std::move(authority)) {}

    void perform(volume_request request, reply_handler on_reply) override;

private:
    struct link;
    struct lane;
    /// The namespace, the agent's address and our authority.
    using link_key = std::tuple<std::string, std::string, std::string>;

    void send_next(const link_key& key, lane& through);

    net::event_loop& loop_;
    std::function<net::key_pair()> authority_;
    std::map<link_key, std::shared_ptr<link>> links_;
};

}  // namespace sandboxclaim::volume
