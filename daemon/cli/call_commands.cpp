#include "cli/api_caller.hpp"
#include "cli/commands.hpp"
#include "cli/durations.hpp"
#include "cli/flags.hpp"

#include <sandboxclaim/machine/conversation.hpp>

namespace sandboxclaim::cli {
namespace {

struct call_flags : caller_options {
    std::string runtime;
    std::string session;
    std::string handle;
    std::string claim;
    std::string port;
    std::string mount;
    std::string replaces_session;
    std::string output = "text";
    duration retry_for = std::chrono::seconds(10);
    bool must_exist = false;
    bool cancel = false;
    bool immediate = false;
};

/// Prints the reply if JSON was asked for, and throws a refusal. Returns whether words are wanted.
bool report_answer(const client_answer& answer, const call_flags& flags, std::ostream& out) {
    if (flags.output == "json") out << json::serialize(answer.body) << '\n';
    if (!answer.ok()) throw std::runtime_error(one_line(answer.text("reason") + ": " + answer.text("message")));
    return flags.output != "json";
}

/// The daemon would refuse the same, and a name must not be able to change the path.
void check_call(const client_call& call) {
    const auto parsed = parse_call({"POST", call.path, "", json::serialize(call.body)});
    if (!parsed)
        throw config_error(parsed.error().why == reason::invalid_request ? parsed.error().message
                                                                         : "that is not the name of a claim");
}

client_answer carry_out(const client_call& call, const call_flags& flags, const console& streams,
                        std::string activity) {
    check_call(call);
    api_caller caller(flags, streams, std::move(activity));
    client_request request(call, caller.waits().now(), flags.retry_for);
    while (true) {
        while (!request.take_turn(caller.waits().now())) caller.pause_until(request.due());
        client_answer answer = caller.send(call, request.deadline());
        if (request.ends_with(answer, caller.waits().now())) return answer;
    }
}

/// Runs a conversation as far as its first tool call.
client_answer first_sandbox(const call_flags& flags, const console& streams) {
    conversation_sandbox wanted{.handle = flags.handle, .must_exist = flags.must_exist};
    if (const std::size_t split = std::min(flags.mount.find('='), flags.mount.size()); split > 0) {
        wanted.declaration = {
            {{flags.mount.substr(0, split), flags.mount.substr(std::min(split + 1, flags.mount.size()))}},
            flags.replaces_session};
    }
    conversation talk(
        {flags.runtime, flags.session, std::nullopt, {wanted}, flags.retry_for, !flags.delegation_file.empty()});
    talk.begin_call(0, {flags.handle, flags.port});
    api_caller caller(flags, streams, "waiting for " + flags.handle);
    foreground& waits = caller.waits();
    while (true) {
        const std::vector<conversation_action> actions = talk.step(waits.now());
        if (actions.empty()) caller.pause_until(talk.wake_at());
        for (const conversation_action& next : actions) {
            if (const auto* ready = std::get_if<client_action::proceed>(&next))
                return {200, encode(ready->sandbox).as_object()};
            if (const auto* refused = std::get_if<client_action::answer>(&next)) return refused->result;
            if (const auto* probe = std::get_if<client_action::probe>(&next)) {
                const bool accepted = waits.connects_to(net::parse_endpoint(probe->address).value_or(net::endpoint{}));
                talk.on_probe(*probe, accepted, waits.now());
                continue;
            }
            const auto& asked = std::get<client_action::send>(next);
            check_call(asked.call);
            const client_answer answer = caller.send(asked.call, asked.deadline);
            talk.on_answer(asked, answer, waits.now());
        }
    }
}

void acquire_sandbox(const call_flags& flags, const console& streams) {
    const client_answer answer = first_sandbox(flags, streams);
    if (!report_answer(answer, flags, streams.out)) return;
    const auto sandbox = decode<acquired>(answer.body);
    streams.out << one_line(sandbox.name) << (sandbox.created == true ? " created\n" : " found\n");
    for (const auto& [port, address] : sandbox.addresses)
        streams.out << one_line(fmt::format("{} {}", port, address)) << '\n';
}

void touch_sandbox(const call_flags& flags, const console& streams) {
    const client_call call = to_client_call(touch_call{flags.runtime, flags.claim});
    if (report_answer(carry_out(call, flags, streams, "touching " + flags.claim), flags, streams.out))
        streams.out << flags.claim << " renewed\n";
}

void sync_sandbox(const call_flags& flags, const console& streams) {
    const client_call call = to_client_call(sync_call{{flags.runtime, flags.claim}});
    client_answer answer = carry_out(call, flags, streams, "syncing " + flags.claim);
    if (!report_answer(answer, flags, streams.out)) return;
    if (const json::array* paths = answer.body["leftOut"].if_array()) {
        for (const json::value& path : *paths) streams.err << "left out: " << json::serialize(path) << '\n';
    }
    const std::string version = one_line(answer.text("version"));
    streams.out << flags.claim << (version.empty() ? " has no files to promote" : " is version " + version) << '\n';
}

void release_session(const call_flags& flags, const console& streams) {
    release_call call{flags.runtime, flags.session, std::nullopt, flags.cancel, flags.immediate};
    if (!flags.handle.empty()) call.handle = full_handle(flags.handle);
    if (report_answer(carry_out(to_client_call(call), flags, streams, "releasing " + flags.session), flags,
                      streams.out))
        streams.out << flags.session << (flags.cancel ? " is no longer released\n" : " released\n");
}

void add_caller_flags(CLI::App& command, call_flags& flags) {
    command.add_option("--runtime", flags.runtime, "The caller's AgentRuntime")
        ->type_name("NAME")
        ->envname("SANDBOXCLAIM_RUNTIME")
        ->required();
    add_daemon_url(command, flags, "The Sandbox API");
    command.add_option("--token-file", flags.token_file, "The runtime's ServiceAccount token")
        ->type_name("FILE")
        ->envname("SANDBOXCLAIM_TOKEN_FILE");
    add_duration(command, "--retry-for", flags.retry_for, "How long to try again while the daemon is away or busy");
    add_output_format(command, flags.output);
}

}  // namespace

void add_calls(CLI::App& program, const console& streams) {
    // Each has flags of its own, because variables are also read for the commands that do not run.
    std::shared_ptr<call_flags> flags;
    const auto add = [&](const char* name, const char* description, const char* example, auto run) -> CLI::App& {
        CLI::App& command = *program.add_subcommand(name, description);
        flags = std::make_shared<call_flags>();
        add_caller_flags(command, *flags);
        command.footer(fmt::format("Example:\n  sandboxclaim {} --runtime my-agent {}", name, example));
        command.callback([flags, streams, run] { run(*flags, streams); });
        return command;
    };
    const auto add_session = [&](CLI::App& command) {
        command.add_option("--session", flags->session, "The conversation")->type_name("ID")->required();
    };
    constexpr const char* handle = "SANDBOX/INSTANCE, or SANDBOX for its instance default";
    constexpr const char* claim = "The name that acquire gave";

    CLI::App& acquire = add("acquire", "Find or start a session's sandbox", "--session chat-1 files", acquire_sandbox);
    acquire.add_option("handle", flags->handle, handle)->required();
    add_session(acquire);
    acquire.add_option("--port", flags->port, "Then wait up to 30s for this port to accept a connection")
        ->type_name("NAME");
    acquire.add_flag("--must-exist", flags->must_exist, "Refuse to start one");
    auto* const mount =
        acquire.add_option("--mount", flags->mount, "Declare what a new one mounts")->type_name("ROLE[=ID]");
    acquire
        .add_option("--delegation-file", flags->delegation_file,
                    "The token of the user whose mount or browser session it is")
        ->type_name("FILE")
        ->needs(mount);
    acquire.add_option("--replaces-session", flags->replaces_session, "End that session's sandbox with the same mount")
        ->type_name("ID")
        ->needs(mount);

    add("touch", "Keep a sandbox from being reaped", "my-agent-sbx-x7k2p", touch_sandbox)
        .add_option("claim", flags->claim, claim)
        ->required();
    add("sync", "Promote a sandbox's work to its target", "my-agent-sbx-x7k2p", sync_sandbox)
        .add_option("claim", flags->claim, claim)
        ->required();

    CLI::App& release =
        add("release", "End a session's sandboxes after their grace", "--session chat-1", release_session);
    // An empty one, as from an unset variable, must not come to mean all.
    release.add_option("handle", flags->handle, "Only this one")->check([](const std::string& given) {
        return given.empty() ? "is empty" : "";
    });
    add_session(release);
    auto* const immediate = release.add_flag("--immediate", flags->immediate, "With no grace");
    release.add_flag("--cancel", flags->cancel, "Withdraw an earlier release")->excludes(immediate);
}

}  // namespace sandboxclaim::cli
