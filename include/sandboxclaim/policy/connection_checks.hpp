#pragma once

#include <sandboxclaim/model/connection.hpp>
#include <sandboxclaim/policy/class_checks.hpp>
#include <sandboxclaim/policy/hosts.hpp>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

inline refusal invalid_connection(const sandbox_connection& checked, std::string_view problem) {
    return {reason::invalid_connection, fmt::format("{}: {}", to_string(checked.key()), problem)};
}

namespace detail {

/// Empty for a sound one.
inline std::string secret_fault(const connection_secret& secret) {
    if (!is_object_name(secret.name) || secret.key.empty()) return "spec.secret needs a name and a key";
    if (secret.name.starts_with("sandboxclaim-") || secret.name.ends_with("-sandbox-enrolment") ||
        secret.name.ends_with("-sandbox-session"))
        return "spec.secret.name is that of one of the daemon's own Secrets";
    if (secret.variable.empty() == secret.file.empty()) return "spec.secret needs exactly one of variable and file";
    if (is_proxy_variable(secret.variable)) return "spec.secret.variable may not be " + secret.variable;
    const std::string_view file = secret.file;
    const std::size_t root = file.starts_with("~/") ? 2 : static_cast<std::size_t>(file.starts_with('/'));
    if (file.empty() || (root > 0 && is_clean_path(file.substr(root)) && !file.contains(':'))) return {};
    return "spec.secret.file must start with / or ~/, and have no ':' and no empty, '.' or '..' segment";
}

/// Whether the proxy would let a browser load this URL.
inline bool is_opened(std::string_view url, const std::vector<host_rule>& rules, const suffix_port& suffixes) {
    const std::string_view scheme = take(url, url.find("://"));
    take(url, 3);
    const host_and_port place(url.substr(0, url.find_first_of("/?#")));
    const int usual_port = scheme == "https" ? https_port : http_port;
    const int port = place.port ? parse_tcp_port(*place.port).value_or(0) : usual_port;
    return (scheme == "https" || scheme == "http") &&
           std::ranges::any_of(rules, [&](const host_rule& rule) { return rule.opens(place.host, port, suffixes); });
}

inline std::string session_fault(const browser_session& session, const std::vector<host_rule>& rules,
                                 const suffix_port& suffixes) {
    if (session.start_url().empty()) return "spec.browserSession needs signInURL or signedOutURLs";
    // The image is given them with commas between.
    if (std::ranges::any_of(session.signed_out_URLs, [](const std::string& url) { return url.contains(','); }))
        return "spec.browserSession.signedOutURLs: write a comma as %2C";
    if (is_opened(session.start_url(), rules, suffixes)) return {};
    return fmt::format("spec.browserSession starts at {}, which spec.hosts does not open",
                       abridge(session.start_url(), max_name_length));
}

}  // namespace detail

/// What can be said of a Connection alone. A sound one gives its hosts.
inline result<std::vector<host_rule>> hosts_of(const sandbox_connection& checked, const suffix_port& suffixes) {
    const connection_spec& spec = checked.spec;
    if (!checked.defect.empty()) return invalid_connection(checked, checked.defect);
    if (spec.hosts.empty()) return invalid_connection(checked, "spec.hosts needs at least one host");
    if (spec.secret && spec.browser_session)
        return invalid_connection(checked, "spec takes a secret or a browserSession, not both");
    std::vector<host_rule> rules;
    for (const std::string& host : spec.hosts) {
        auto rule = host_rule::parse(host, suffixes);
        if (!rule)
            return invalid_connection(checked, fmt::format("spec.hosts.{}: {}", rules.size(), rule.error().message));
        rules.push_back(std::move(*rule));
    }
    std::string fault;
    if (spec.secret) fault = detail::secret_fault(*spec.secret);
    if (spec.browser_session) fault = detail::session_fault(*spec.browser_session, rules, suffixes);
    if (!fault.empty()) return invalid_connection(checked, fault);
    return rules;
}

}  // namespace sandboxclaim
