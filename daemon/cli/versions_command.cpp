#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/progress.hpp"
#include "cli/versions_client.hpp"
#include "kube/json.hpp"
#include "os/config_error.hpp"
#include "os/process.hpp"
#include "volume/parcel.hpp"

namespace sandboxclaim::cli {
namespace {

struct versions_flags : versions_options {
    std::string version;
    std::string folder;
    std::string output = "text";
};

json::object parse_reply(const std::string& body) {
    if (auto parsed = kube::parse_object(body)) return std::move(*parsed);
    throw std::runtime_error("the daemon's reply is not JSON");
}

void report_left_out(const volume::tree_summary& tree, std::ostream& err) {
    for (const std::string& path : tree.left_out) err << "left out: " << path << '\n';
    if (const auto more = tree.left_out_count - std::ssize(tree.left_out); more > 0)
        err << "left out: " << more << " more\n";
}

std::string origin_of(const version_record& version) {
    if (version.digest.empty()) return "-";
    if (version.claim.empty()) return "import";
    const std::string subject = version.requested_by.value_or(requester{}).subject;
    return printable(fmt::format("session {}{}{}", version.session, subject.empty() ? "" : " for ", subject));
}

void list_versions(const versions_flags& flags, const console& streams) {
    const std::string body = versions_client(flags).call("list");
    if (flags.output == "json") {
        streams.out << body << '\n';
        return;
    }
    const auto listing = decode<version_listing>(parse_reply(body));
    const auto row = [&](const auto&... cells) {
        streams.out << fmt::format("{:<12}  {:<8}  {:<20}  {:>7}  {:>10}  {:<12}  {}\n", cells...);
    };
    if (listing.versions.empty()) {
        streams.out << flags.target << " has no versions.\n";
    } else {
        row("VERSION", "STATE", "STORED", "ENTRIES", "SIZE", "BASE", "FROM");
    }
    for (const version_record& one : listing.versions) {
        const char* const state = one.conflict ? "conflict" : "-";
        const bool counted = !one.digest.empty();
        row(one.version, one.version == listing.head ? "HEAD" : state,
            format_rfc3339(one.created_at.value_or(instant())), counted ? std::to_string(one.entries) : "-",
            counted ? format_size(one.bytes) : "-", one.base.empty() ? "-" : printable(one.base), origin_of(one));
    }
    for (const work_record& work : listing.kept) {
        const char* const otherwise = work.unproven ? "its target is not proven" : "the daemon will try again";
        streams.out << fmt::format("\nKept work {}\n  in {}, from session {}\n  not promoted: {}\n", work.name(),
                                   printable(work.directory), printable(work.session),
                                   work.error.empty() ? otherwise : work.error);
    }
}

void restore_version(const versions_flags& flags, const console& streams) {
    const json::object reply = parse_reply(versions_client(flags).call("restore", {{"version", flags.version}}));
    streams.out << fmt::format("{} is now at version {}.\n", flags.target, kube::text_field(reply, "version"));
}

void delete_version(const versions_flags& flags, const console& streams) {
    versions_client(flags).call("delete", {{"version", flags.version}});
    streams.out << (is_work_name(flags.version)
                        ? fmt::format("Gave up {}; its directory is left to the sweeper.\n", flags.version)
                        : fmt::format("Deleted {} of {}.\n", flags.version, flags.target));
}

void import_folder(const versions_flags& flags, const console& streams) {
    os::raise_descriptor_limit();
    const auto source = volume::directory::open_root(flags.folder);
    versions_client client(flags);
    const auto before = decode<version_listing>(parse_reply(client.call("list")));
    const volume::walk_rules rules{.limits = {.bytes = before.max_bytes, .entries = before.max_entries}};
    const volume::tree_summary tree = volume::measure_tree(source, rules, {});
    report_left_out(tree, streams.err);
    if (tree.entries == 0) throw std::runtime_error(flags.folder + " has nothing to import");

    std::string sent;
    {
        progress meter(streams.err, streams.err_is_terminal, tree.bytes);
        std::string cursor;
        do {
            std::string bytes = volume::pack_parcel(source, cursor, rules);
            const volume::parcel_contents contents = volume::unpack_parcel(bytes, nullptr);
            client.write(std::move(bytes));
            meter.add(contents.tree.entries, contents.tree.bytes);
            cursor = contents.cursor;
        } while (!cursor.empty());
        sent = meter.text();
    }
    const json::object reply = parse_reply(client.call("import"));
    streams.out << fmt::format("{} is now at version {} ({}){}.\n", flags.target, kube::text_field(reply, "version"),
                               sent, before.head.empty() ? "" : ", in place of " + before.head);
}

void export_folder(const versions_flags& flags, const console& streams) {
    namespace fs = std::filesystem;
    os::raise_descriptor_limit();
    if (fs::exists(flags.folder) && !(fs::is_directory(flags.folder) && fs::is_empty(flags.folder))) {
        throw config_error(flags.folder + " exists and is not an empty folder");
    }
    versions_client client(flags);
    const auto listing = decode<version_listing>(parse_reply(client.call("list")));
    const std::string version = flags.version.empty() ? listing.head : flags.version;
    if (version.empty()) throw std::runtime_error(flags.target + " has no HEAD");
    const auto record = std::ranges::find(listing.versions, version, &version_record::version);

    std::optional<volume::directory> destination;
    std::string received;
    try {
        progress meter(streams.err, streams.err_is_terminal, record == listing.versions.end() ? 0 : record->bytes);
        std::string cursor;
        do {
            const std::string bytes = client.call("read", {{"version", version}, {"cursor", cursor}});
            if (!destination) {
                fs::create_directories(flags.folder);
                destination = volume::directory::open_root(flags.folder);
            }
            const volume::parcel_contents contents = volume::unpack_parcel(bytes, &*destination);
            report_left_out(contents.tree, streams.err);
            meter.add(contents.tree.entries, contents.tree.bytes);
            cursor = contents.cursor;
        } while (!cursor.empty());
        received = meter.text();
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(error.what() + (destination ? "; " + flags.folder + " is incomplete" : ""));
    }
    streams.out << fmt::format("Wrote {} of {} to {} ({}).\n", version, flags.target, flags.folder, received);
}

/// Lets a shell's completion leave a slash at the end.
std::string without_final_slash(std::string path) {
    return path.erase(path.find_last_not_of('/') + 1);
}

}  // namespace

void add_versions(CLI::App& program, const console& streams) {
    // Each has flags of its own, because variables are also read for the commands that do not run.
    std::shared_ptr<versions_flags> flags;
    CLI::App& parent = *program.add_subcommand("versions", "A target's versions, conflicts and kept work");
    parent.require_subcommand(1);
    parent.footer("Example:\n  sandboxclaim versions list -n my-agents projects/checkout");
    const auto add = [&](const std::string& name, const char* description, const char* example, auto run) -> CLI::App& {
        CLI::App& command = *parent.add_subcommand(name, description);
        flags = std::make_shared<versions_flags>();
        command.add_option("target", flags->target, "A targetPath")->required()->transform(without_final_slash);
        command.add_option("-n,--namespace", flags->namespace_, "Default: the context's")->type_name("NAME");
        add_kubeconfig(command, flags->kubeconfig);
        add_route_to_daemon(command, *flags);
        command.footer(
            fmt::format("Example:\n  sandboxclaim versions {} -n my-agents projects/checkout{}", name, example));
        command.callback([flags, streams, run] { run(*flags, streams); });
        return command;
    };
    constexpr const char* version_or_work = "A version, or the name of kept work";
    CLI::App& lister = add("list", "Show the versions, conflicts and kept work", "", list_versions);
    add_output_format(lister, flags->output);
    add("restore", "Make a version, or kept work, HEAD", " 3f2a9c1d7e4b", restore_version)
        .add_option("version", flags->version, version_or_work)
        ->required();
    add("delete", "Delete a version that is not HEAD, or give up kept work", " 3f2a9c1d7e4b", delete_version)
        .add_option("version", flags->version, version_or_work)
        ->required();
    add("import", "Store a folder as a version, and make it HEAD", " ./checkout", import_folder)
        .add_option("folder", flags->folder)
        ->required()
        ->check(CLI::Validator(CLI::ExistingDirectory).description(""));
    CLI::App& exporter = add("export", "Copy a version, or kept work, to a new folder", " ./checkout", export_folder);
    exporter.add_option("folder", flags->folder)->required();
    exporter.add_option("--version", flags->version, "A version, or the name of kept work. Default: HEAD");
}

}  // namespace sandboxclaim::cli
