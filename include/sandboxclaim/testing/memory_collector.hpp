#pragma once

#include <sandboxclaim/testing/memory_server.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string>

namespace sandboxclaim::testing {

/// The garbage collector: it deletes an object once all of its owners have gone.
class memory_collector {
public:
    memory_collector(memory_server& server, virtual_clock& clock) : server_(server), clock_(clock) {
        server.on_change([this](const change& made) { note(made); });
    }

    duration latency{};

private:
    void note(const change& made) {
        const object_meta meta = metadata_of(made.after.empty() ? made.before : made.after);
        if (made.after.empty()) {
            live_.erase(meta.uid);
            if (const auto orphans = dependents_.extract(meta.uid)) {
                for (const object_key& key : orphans.mapped()) check_later(key);
            }
            return;
        }
        live_.insert(meta.uid);
        for (const owner_reference& owner : meta.owner_references) dependents_[owner.uid].insert(made.key);
        if (is_orphan(meta)) check_later(made.key);
    }

    bool is_orphan(const object_meta& meta) const {
        return !meta.owner_references.empty() && std::ranges::none_of(meta.owner_references, [this](const auto& owner) {
            return live_.contains(owner.uid);
        });
    }

    void check_later(const object_key& key) {
        clock_.post(latency, [this, key] {
            const auto found = server_.objects().find(key);
            if (found != server_.objects().end() && is_orphan(metadata_of(found->second)))
                server_.handle({verb::remove, key});
        });
    }

    memory_server& server_;
    virtual_clock& clock_;
    std::set<std::string> live_;
    std::map<std::string, std::set<object_key>> dependents_;
};

}  // namespace sandboxclaim::testing
