#pragma once

#include "cli/flags.hpp"
#include "cli/live_cluster.hpp"

#include <string>

namespace sandboxclaim::workspace {

/// The flags that say which workspace a command is about.
struct target_flags {
    std::string kubeconfig;
    std::string namespace_;
    std::string name;
    std::string output = "text";

    /// Returns the option that names the Sandbox.
    CLI::Option* add_to(CLI::App& command) {
        command.add_option("-n,--namespace", namespace_, "Default: that of the kubeconfig's context")
            ->type_name("NAME")
            ->check(cli::namespace_problem);
        cli::add_kubeconfig(command, kubeconfig);
        cli::add_output_format(command, output);
        return command.add_option("SANDBOX", name, "The workspace's Sandbox")
            ->type_name("")
            ->check([](const std::string& text) {
                return is_object_name(text) ? "" : "\"" + printable(text) + "\" is not the name of a Sandbox";
            });
    }

    std::string namespace_or(const std::string& usual) const {
        if (!namespace_.empty()) return namespace_;
        return usual.empty() ? "default" : usual;
    }
};

}  // namespace sandboxclaim::workspace
