#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/model/schema_gaps.hpp>

#include <chrono>

namespace sandboxclaim {

/// Logs a CRD that would drop fields which this release uses, and looks again until it has been applied.
inline void check_definition(environment& world, resource type) {
    // A refusal is not tried again: a daemon that may not read CRDs works all the same.
    world.send(
        {verb::get, definition_key(type)},
        [&world, type](const cluster_reply& reply) {
            if (reply.result != outcome::ok) return;
            const std::vector<std::string> gaps = schema_gaps(type, reply.body);
            if (world.meter())
                world.meter()({metric::outdated_definition, gaps.empty() ? 0.0 : 1.0, {{"kind", info_of(type).kind}}});
            if (gaps.empty()) return;
            world.log({log_level::error, "outdated CRD", {{"cause", outdated_message(type, gaps)}}});
            world.after(std::chrono::minutes(1), [&world, type] { check_definition(world, type); });
        },
        0);
}

}  // namespace sandboxclaim
