#include "cli/commands.hpp"
#include "cli/foreground.hpp"
#include "kube/json.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"
#include "os/sha256.hpp"
#include "web/site.hpp"

#include <sandboxclaim/model/authority_copy.hpp>
#include <sandboxclaim/model/stored_session.hpp>
#include <sandboxclaim/policy/bearer.hpp>
#include <sandboxclaim/policy/exit_message.hpp>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sandboxclaim::cli {

namespace {

/// The pod's policy may take a moment to open the way, and a replica may be stopping.
constexpr auto fetch_patience = std::chrono::minutes(1);

struct fetch_flags {
    std::filesystem::path grant;
    std::filesystem::path copy_to;
    std::string url;
    std::filesystem::path state_file;
    std::string termination_log = "/dev/termination-log";
};

struct no_session : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Whole or not at all, and for the pod's own user alone.
void put_private_file(const std::filesystem::path& path, std::string_view content) {
    if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path());
    const std::string draft = path.string() + "." + os::random_hex();
    os::write_new_file(draft, content, 0600);
    std::filesystem::rename(draft, path);
}

std::filesystem::path authority_beside(const std::filesystem::path& grant) {
    return grant.parent_path() / authority_file;
}

void copy_grant(const fetch_flags& flags) {
    put_private_file(flags.copy_to, os::read_config_file("the grant", flags.grant));
    if (const auto authority = authority_beside(flags.grant); std::filesystem::exists(authority))
        put_private_file(authority_beside(flags.copy_to), os::read_config_file("the store's authority", authority));
}

std::string reason_in(const kube::http_result& reply) {
    return kube::text_field(kube::parse_object(reply.body).value_or(json::object()), "reason");
}

/// An outside store's reply could hold anything, so only a reason of one word is passed on.
std::string describe_reply(const kube::http_result& reply) {
    if (!reply.failure.empty()) return reply.failure;
    const std::string why = reason_in(reply);
    return fmt::format("the session store answered {}{}", reply.status, is_label_value(why) ? " " + why : "");
}

void fetch_session(const fetch_flags& flags) {
    // The daemon has decided whether the store may be plain HTTP.
    kube::cluster_access access = web::access_to("--url", flags.url, true);
    access.token_file = flags.grant;
    if (const auto authority = authority_beside(flags.grant); std::filesystem::exists(authority))
        access.authority.file = authority;

    foreground waits;
    web::site store(waits.loop(), "session store", access,
                    {.connect_timeout = std::chrono::seconds(1), .max_reply_bytes = max_session_bytes});
    const instant deadline = waits.now() + fetch_patience;
    while (true) {
        const auto reply =
            waits.result_of<kube::http_result>([&](const auto& done) { store.send({.method = "GET"}, done); });
        if (reply.failure.empty() && reply.status == 200) {
            put_private_file(flags.state_file, reply.body);
            return;
        }
        if (reply.status == 404 || reason_in(reply) == name_of(reason::session_not_stored))
            throw no_session("no session is stored");
        const bool may_pass = !reply.failure.empty() || reply.status == 429 || reply.status >= 500;
        if (!may_pass || waits.now() >= deadline) throw std::runtime_error(describe_reply(reply));
        waits.pause(std::chrono::milliseconds(200));
    }
}

void run_session_fetch(const fetch_flags& flags, const console& streams) {
    if (flags.copy_to.empty() == flags.url.empty()) throw config_error("give --copy-to, or --url and --state-file");
    const auto leave_word = [&](const std::exception& error) {
        // Outside a pod there is no such file, and none is to be made.
        if (std::filesystem::exists(flags.termination_log))
            std::ofstream(flags.termination_log) << fetch_prefix << error.what();
    };
    try {
        flags.url.empty() ? copy_grant(flags) : fetch_session(flags);
    } catch (const no_session& error) {
        leave_word(error);
        streams.err << "sandboxclaim: " << error.what() << '\n';
        throw CLI::RuntimeError(no_session_exit_code);
    } catch (const std::exception& error) {
        leave_word(error);
        throw;
    }
}

}  // namespace

void add_session_fetch(CLI::App& program, const console& streams) {
    const auto flags = std::make_shared<fetch_flags>();
    CLI::App& command =
        *program.add_subcommand("session-fetch", "In a pod: fetch a stored browser session, or copy a grant");
    command.add_option("--grant", flags->grant, "The grant, with the store's ca.crt beside it if it has one")
        ->type_name("FILE")
        ->required();
    command.add_option("--copy-to", flags->copy_to, "Copy both there, and do no more")->type_name("FILE");
    auto* const url = command.add_option("--url", flags->url, "The session store's route")->type_name("URL");
    url->needs(
        command.add_option("--state-file", flags->state_file, "Where the session goes")->type_name("FILE")->needs(url));
    command.add_option("--termination-log", flags->termination_log, "Gets the cause of a failure, if it exists")
        ->type_name("FILE")
        ->capture_default_str();
    command.footer(
        "Example:\n  sandboxclaim session-fetch --grant /grant/token --url https://store.team.svc/v1/session "
        "--state-file /state/session.json");
    command.callback([flags, streams] { run_session_fetch(*flags, streams); });
}

}  // namespace sandboxclaim::cli
