#pragma once

#include <sandboxclaim/core/go_template.hpp>
#include <sandboxclaim/model/connection.hpp>
#include <sandboxclaim/model/sandbox_class.hpp>
#include <sandboxclaim/policy/class_checks.hpp>
#include <sandboxclaim/policy/hosts.hpp>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// The templates of a class: what they are given, and what they make.

inline template_fields session_fields(const sandbox_connection& bound, const std::string& state_file) {
    const auto prefixes = bound.spec.browser_session.value_or(browser_session{}).signed_out_URLs;
    return {{"Connection", bound.metadata.name},
            {"SignedOutPrefixes", fmt::format("{}", fmt::join(prefixes, ","))},
            {"StateFile", state_file}};
}

/// Where an enrolment's pod finds its grant, with the store's `ca.crt` beside it.
inline constexpr const char* grant_copy_folder = "/run/sandboxclaim";
inline constexpr const char* grant_file = "token";

inline template_fields enrolment_fields(const sandbox_connection& bound, const std::set<std::string>& domains,
                                        duration length, const std::string& endpoint) {
    return {{"Connection", bound.metadata.name},
            {"StartURL", bound.spec.browser_session.value_or(browser_session{}).start_url()},
            {"StateDomains", fmt::format("{}", fmt::join(domains, ","))},
            {"MaxDuration", format_go_duration(length)},
            {"StateEndpoint", endpoint},
            {"TokenFile", fmt::format("{}/{}", grant_copy_folder, grant_file)}};
}

/// Leaves out those that come to nothing. `field` is where the class has them.
inline result<std::vector<std::string>> render_args(const sandbox_class& owner, std::string_view field,
                                                    const std::vector<std::string>& templates,
                                                    const template_fields& fields) {
    std::vector<std::string> args;
    for (std::size_t at = 0; at < templates.size(); ++at) {
        auto made = render_template(templates[at], fields);
        if (!made) {
            return invalid_class(owner, fmt::format("{}.{}, \"{}\", does not render: {}", field, at,
                                                    abridge(templates[at], 120), made.error().message));
        }
        if (!made->empty()) args.push_back(std::move(*made));
    }
    return args;
}

inline std::string session_args_field(const class_spec& offered, const class_connection& role) {
    return fmt::format("spec.connections.{}.session.args", &role - offered.connections.data());
}

/// A template that is wrong fails only the claims that use it. This finds it before any does.
inline verdict check_templates(const sandbox_class& checked) {
    for (const class_connection& role : checked.spec.connections) {
        if (!role.session) continue;
        const auto args =
            render_args(checked, session_args_field(checked.spec, role), role.session->args, session_fields({}, {}));
        if (!args) return args.error();
    }
    if (!checked.spec.enrolment) return std::nullopt;
    const auto args =
        render_args(checked, "spec.enrolment.args", checked.spec.enrolment->args, enrolment_fields({}, {}, {}, {}));
    return args ? verdict() : args.error();
}

}  // namespace sandboxclaim
