#pragma once

#include <sandboxclaim/ports/volume.hpp>
#include <sandboxclaim/testing/virtual_clock.hpp>

#include <fmt/format.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace sandboxclaim::testing {

class memory_volume : public volume_port {
public:
    explicit memory_volume(virtual_clock& clock) : clock_(clock) {}

    /// While set, every operation is answered with this and does nothing.
    std::optional<volume_reply> failure;
    std::function<void(const std::string&)> trace;
    /// The sandbox id that each directory was made for, by path.
    std::map<std::string, std::string> owners;

    void prepare(prepare_scratch request, reply_handler on_reply) override {
        clock_.post({}, [this, request = std::move(request), on_reply = std::move(on_reply)] {
            const std::string path =
                fmt::format("{}/{}/sandboxes/{}", request.volume.workspace, request.volume.namespace_, request.claim);
            if (!failure) owners[path] = request.sandbox_id;
            if (trace) trace("prepare " + path + (failure ? " (failed)" : ""));
            on_reply(failure.value_or(volume_reply{}));
        });
    }

private:
    virtual_clock& clock_;
};

}  // namespace sandboxclaim::testing
