#pragma once

#include <sandboxclaim/core/go_duration.hpp>

#include <CLI/CLI.hpp>

namespace sandboxclaim::cli {

/// A flag that takes a Go duration, such as `90s` or `168h`. `Target` is a duration, or an optional one.
template <class Target>
CLI::Option* add_duration(CLI::App& command, const std::string& name, Target& target, const std::string& description) {
    const auto store = [&target, name](const std::string& text) {
        const auto parsed = parse_go_duration(text);
        if (!parsed || *parsed < duration::zero())
            throw CLI::ValidationError(name, "\"" + text + "\" is not a duration such as 90s or 168h");
        target = *parsed;
    };
    CLI::Option* option = command.add_option_function<std::string>(name, store, description)->type_name("DURATION");
    if constexpr (std::same_as<Target, duration>) option->default_str(format_go_duration(target));
    return option;
}

}  // namespace sandboxclaim::cli
