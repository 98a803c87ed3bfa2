#pragma once

#include "cli/commands.hpp"
#include "cli/foreground.hpp"
#include "web/site.hpp"

#include <sandboxclaim/machine/client_request.hpp>

#include <optional>
#include <string>

namespace sandboxclaim::cli {

struct caller_options {
    std::string url{};
    std::string authority_file{};
    std::string token_file{};
    std::string delegation_file{};
    bool insecure_http{};
};

/// Carries a runtime's calls to the Sandbox API, and shows a terminal how long it has been waiting.
class api_caller {
public:
    /// Throws `config_error`.
    api_caller(caller_options options, const console& streams, std::string activity);
    api_caller(const api_caller&) = delete;
    api_caller& operator=(const api_caller&) = delete;
    ~api_caller();

    foreground& waits() { return waits_; }
    /// One try.
    client_answer send(const client_call& call, instant deadline);
    void pause_until(instant time) { waits_.pause(time - waits_.now()); }

private:
    void show_progress();

    caller_options options_;
    console streams_;
    std::string activity_;
    foreground waits_;
    web::site daemon_;
    instant began_ = waits_.now();
    /// Why the last try failed.
    std::string trouble_;
    subscription ticker_;
};

}  // namespace sandboxclaim::cli
