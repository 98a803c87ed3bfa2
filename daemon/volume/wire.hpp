#pragma once

#include <sandboxclaim/ports/volume.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace sandboxclaim::volume {

/// Jobs and their replies between the daemon and a volume agent: a line of JSON, then the bytes of any parcel. Fields
/// that one side does not know are passed over, so the two may be of different releases.

inline constexpr std::string_view jobs_route = "/v1/jobs";
inline constexpr std::size_t max_job_bytes = std::size_t{8} * 1024 * 1024;
/// A survey of more has a random sample of them.
inline constexpr std::size_t most_surveyed_records = 10'000;
inline constexpr std::size_t most_surveyed_directories = 50'000;

std::string write_job(volume_request request);
std::optional<volume_request> read_job(std::string_view message);

std::string write_job_reply(volume_reply reply);
/// Whoever can edit the namespace can answer in its agent's place, so this bounds what a reply unpacks to.
volume_reply read_job_reply(std::string_view message);

}  // namespace sandboxclaim::volume
