#pragma once

#include <sandboxclaim/model/step/policy.hpp>

#include <string>

namespace sandboxclaim::step {

/// Its documents add up, but no two may approve the same agent. Throws `config_error`, which names each field.
policy read_policy(const std::string& path);

}  // namespace sandboxclaim::step
