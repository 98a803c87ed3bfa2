#pragma once

#include <sandboxclaim/policy/bearer.hpp>
#include <sandboxclaim/policy/connection_checks.hpp>
#include <sandboxclaim/policy/session_args.hpp>
#include <sandboxclaim/policy/settings.hpp>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// What a claim's Connections add to its sandbox.
struct outfit {
    /// For its proxy.
    std::set<std::string> hosts{};
    /// Their registrable domains.
    std::set<std::string> domains{};
    /// Each file is absolute.
    std::vector<connection_secret> secrets{};
    std::vector<std::string> args{};
    /// The Connection that has a `browserSession`, or null.
    const sandbox_connection* session{};
    /// Empty unless that session is fetched.
    std::string state_file{};

    bool fetches() const { return !state_file.empty(); }
    bool is_personal() const {
        return fetches() && session->spec.browser_session.value_or(browser_session{}).is_personal();
    }
};

namespace detail {

inline bool overlap(std::string_view a, std::string_view b) {
    return is_within(a, b) || is_within(b, a);
}

/// The directory just below `home` that `path` is or lies in. Empty if there is none.
inline std::string_view first_below(std::string_view path, std::string_view home) {
    return is_within(path, home) && path.size() > home.size() + 1 ? path.substr(0, path.find('/', home.size() + 1))
                                                                  : "";
}

class outfitter {
public:
    outfitter(const claim_spec& claim, const sandbox_class& offered, const installation& install,
              const suffix_port& suffixes)
        : claim_(claim), offered_(offered), install_(install), suffixes_(suffixes) {}

    /// A sound Connection's hosts are opened even if its credential does not fit, so that an edit of the class cuts no
    /// running sandbox off.
    verdict add(const std::string& role_name, const sandbox_connection& bound) {
        const auto rules = hosts_of(bound, suffixes_);
        if (!rules) return rules.error();
        for (const host_rule& rule : *rules) {
            made.hosts.insert(rule.text());
            made.domains.insert(suffixes_.registrable_domain(rule.host()).value_or(rule.host()));
        }
        const class_connection* role = offered_.spec.connection_role(role_name);
        if (!role) {
            return refusal{reason::connection_role_unknown,
                           fmt::format("{} has no role {} in spec.connections", to_string(offered_.key()), role_name)};
        }
        if (bound.spec.secret) return add_secret(bound, *bound.spec.secret);
        return bound.spec.browser_session ? add_session(bound, *role) : std::nullopt;
    }

    outfit made;

private:
    refusal conflict(const sandbox_connection& bound, std::string_view problem) const {
        return {reason::connection_conflict,
                fmt::format("{} does not fit {}: {}", to_string(bound.key()), to_string(offered_.key()), problem)};
    }

    std::string_view home() const {
        const class_variable* found = find_named(offered_.spec.env, "HOME");
        return found ? trimmed_path(found->value) : "";
    }

    verdict add_secret(const sandbox_connection& bound, connection_secret secret) {
        if (bound.metadata.namespace_ == home_of(install_.user, ""))
            return invalid_connection(bound,
                                      "spec.secret is refused in the daemon's own namespace, which has its keys");
        if (secret.file.starts_with('~')) {
            if (!home().starts_with('/')) return conflict(bound, "its file is below ~, and the class sets no HOME");
            secret.file.replace(0, 1, home());
        }
        const std::string fault = secret.file.empty() ? variable_fault(secret.variable) : file_fault(secret.file);
        if (!fault.empty()) return conflict(bound, fault);
        made.secrets.push_back(std::move(secret));
        return std::nullopt;
    }

    std::string variable_fault(const std::string& name) const {
        if (find_named(offered_.spec.env, name)) return "the class sets " + name;
        return std::ranges::contains(made.secrets, name, &connection_secret::variable)
                   ? "another Connection sets " + name
                   : "";
    }

    std::string file_fault(const std::string& file) const {
        const class_filesystem& files = offered_.spec.filesystem;
        if (files.workspace && overlap(file, trimmed_path(files.workspace->mount_path)))
            return file + " is in the workspace, whose files are kept";
        for (const scratch_volume& volume : files.scratch) {
            if (is_within(trimmed_path(volume.mount_path), file))
                return fmt::format("{} is where scratch volume {} is", file, volume.name);
        }
        for (const class_connection& role : offered_.spec.connections) {
            if (role.session && !role.session->state_file.empty() && overlap(file, role.session->state_file))
                return file + " is where the class has a session's stateFile";
        }
        for (const connection_secret& other : made.secrets) {
            if (!other.file.empty() && overlap(file, other.file)) return "another Connection has " + other.file;
        }
        return reserved_directory_fault(file);
    }

    /// The kubelet makes the directories above a file as root, so the image could not write there.
    std::string reserved_directory_fault(const std::string& file) const {
        const std::string_view directory = home().empty() ? "" : first_below(file, home());
        for (const class_variable& variable : offered_.spec.env) {
            for (std::string_view rest = variable.value; !rest.empty() && !directory.empty(); take(rest, 1)) {
                if (first_below(take(rest, rest.find(':')), home()) == directory)
                    return fmt::format("the class's {} points into {}", variable.name, directory);
            }
        }
        return {};
    }

    verdict add_session(const sandbox_connection& bound, const class_connection& role) {
        if (!role.session) {
            return refusal{reason::connection_kind_not_accepted,
                           fmt::format("{} has a browserSession, and role {} of {} has no session",
                                       to_string(bound.key()), role.role, to_string(offered_.key()))};
        }
        if (made.session)
            return conflict(bound, "a sandbox takes one browserSession, and has " + made.session->metadata.name);
        if (!claim_.enrolment) {
            const std::string& file = role.session->state_file;
            if (!file.empty() && !install_.session_store()) {
                return refusal{reason::connections_not_configured,
                               to_string(bound.key()) + " has a browserSession, and the daemon has no --session-store"};
            }
            auto args = render_args(offered_, session_args_field(offered_.spec, role), role.session->args,
                                    session_fields(bound, file));
            if (!args) return args.error();
            made.args = std::move(*args);
            made.state_file = file;
        }
        made.session = &bound;
        return std::nullopt;
    }

    const claim_spec& claim_;
    const sandbox_class& offered_;
    const installation& install_;
    const suffix_port& suffixes_;
};

}  // namespace detail

/// Every check of a claim's bindings. A claim that has been bound is not refused: it only loses what no longer checks.
inline result<outfit> outfit_of(const sandbox_claim& claim, const sandbox_class& offered, const connection_map& found,
                                const installation& install) {
    const auto& proxy = install.chosen.egress_proxy;
    if (claim.spec.connections.empty()) return outfit{};
    if (!proxy)
        return refusal{reason::connections_not_configured, "a Connection needs the daemon to have --egress-proxy"};

    detail::outfitter fitter(claim.spec, offered, install, *proxy->suffixes);
    for (const connection_binding& binding : claim.spec.connections) {
        const auto bound = found.find(binding.name);
        const verdict refused = bound == found.end() || bound->second->deleting()
                                    ? refusal{reason::connection_not_found,
                                              to_string(claim.connection_key(binding.name)) + " does not exist"}
                                    : fitter.add(binding.role, *bound->second);
        if (refused && !claim.ever_bound()) return *refused;
    }
    return std::move(fitter.made);
}

/// What `outfit_of` reads.
inline std::vector<object_key> outfit_basis(const sandbox_claim& claim) {
    std::vector<object_key> basis{claim.class_key()};
    for (const connection_binding& binding : claim.spec.connections) {
        if (is_object_name(binding.name)) basis.push_back(claim.connection_key(binding.name));
    }
    return basis;
}

}  // namespace sandboxclaim
