#pragma once

#include <sandboxclaim/ports/volume.hpp>

#include <cstddef>

namespace sandboxclaim::volume {

/// Apart, so that an acquire never waits behind a promotion, nor a plain one behind a seed.
enum class job_pool : std::uint8_t { quick, seeds, promotions, chores };

inline constexpr std::size_t pool_count = 4;

inline job_pool pool_for(const volume_request& request) {
    if (const auto* prepare = std::get_if<job::prepare>(&request.job); prepare && !prepare->work.target.empty())
        return job_pool::seeds;
    if (std::holds_alternative<job::promote>(request.job) || std::holds_alternative<job::versions>(request.job))
        return job_pool::promotions;
    if (std::holds_alternative<job::survey>(request.job) || std::holds_alternative<job::tidy>(request.job))
        return job_pool::chores;
    return job_pool::quick;
}

}  // namespace sandboxclaim::volume
