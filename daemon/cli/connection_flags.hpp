#pragma once

#include "cli/serve.hpp"

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

namespace sandboxclaim::cli {

/// The flags of `serve` for Connections and enrolment, as they were typed.
struct connection_flags {
    std::string egress_proxy;
    std::vector<std::string> test_hosts;
    std::string store;
    std::string store_listen;
    std::vector<std::string> viewers;
};

void add_connection_flags(CLI::App& command, connection_flags& flags, serve_options& options);

/// Comes after the listener's flags have been read into `options`. Throws `config_error`.
void read_connection_flags(const connection_flags& flags, bool insecure_http, serve_options& options);

}  // namespace sandboxclaim::cli
