#pragma once

#include <sandboxclaim/testing/memory_grants.hpp>
#include <sandboxclaim/testing/names.hpp>
#include <sandboxclaim/testing/simulation/chance.hpp>
#include <sandboxclaim/testing/simulation/options.hpp>
#include <sandboxclaim/testing/test_bed.hpp>

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::testing {

/// No replica's clock is further than this from the API server's.
inline constexpr duration largest_clock_offset = std::chrono::seconds(2);

/// Whose write the server is carrying out.
struct author {
    /// The replica's identity; empty for a user, the node or the garbage collector.
    std::string replica{};
    /// The write arrived within the term that it was decided in.
    bool in_term{};
};

/// The world that the replicas, the agents, the faults and the checks of one run share.
class scene {
public:
    explicit scene(simulation_options chosen) : options(std::move(chosen)), luck(options.seed) {
        server.on_change([this](const change& made) {
            if (made.key.type == resource::event) return;
            made.after.empty() ? truth.erase(made.key) : truth.put(made.key, decode_object(made.key.type, made.after));
            if (const std::string cause = options.check ? options.check(server, made) : ""; !cause.empty())
                violate(cause);
        });
    }

    const simulation_options options;
    chance luck;
    virtual_clock clock;
    memory_server server{clock};
    memory_collector collector{server, clock};
    memory_node node{server, clock};
    memory_volume volume{clock};
    memory_crypto crypto{clock};
    memory_grants grants;
    /// What the server holds, typed.
    store truth{[this](const object_key& key, const api_object* before, const api_object* after) {
        for (const auto& observer : observers) observer(key, before, after);
    }};
    std::vector<store::listener> observers;
    author writer;
    simulation_report report;

    template <class T>
    std::vector<const T*> all(resource type) const {
        std::vector<const T*> found;
        for (const object_key& key : truth.keys_in({type})) found.push_back(truth.find<T>(key));
        return found;
    }

    const team_workspace* workspace_of(const std::string& namespace_) const {
        const auto owners = truth.group<team_workspace>(topic::owners(namespace_));
        return owners.empty() ? nullptr : owners.front();
    }

    template <class... Parts>
    void tell(fmt::format_string<Parts...> format, Parts&&... parts) {
        if (!options.with_transcript || failed()) return;
        const std::chrono::duration<double> elapsed = clock.now() - virtual_clock::epoch;
        report.transcript +=
            fmt::format("{:9.4f}  {}\n", elapsed.count(), fmt::format(format, std::forward<Parts>(parts)...));
    }

    void count_fault(const std::string& kind, std::string_view detail) {
        ++report.faults[kind];
        tell("FAULT {}: {}", kind, detail);
    }

    void violate(const std::string& cause) {
        tell("VIOLATION {}", cause);
        if (!failed()) report.violation = cause;
    }

    bool failed() const { return !report.violation.empty(); }
};

}  // namespace sandboxclaim::testing
