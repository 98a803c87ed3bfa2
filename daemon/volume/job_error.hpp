#pragma once

#include <sandboxclaim/ports/volume.hpp>

#include <stdexcept>
#include <string>

namespace sandboxclaim::volume {

/// A failure that another try would not mend. Any other exception of a job means `unavailable`.
class job_error : public std::runtime_error {
public:
    job_error(volume_outcome result, const std::string& message) : std::runtime_error(message), result_(result) {}

    volume_outcome result() const { return result_; }

private:
    volume_outcome result_;
};

}  // namespace sandboxclaim::volume
