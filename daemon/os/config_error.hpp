#pragma once

#include <stdexcept>

namespace sandboxclaim {

/// A flag, or a file that a flag names, is wrong. The message says which and why.
class config_error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace sandboxclaim
