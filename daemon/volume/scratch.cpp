#include "volume/scratch.hpp"

#include "volume/layout.hpp"
#include "volume/records.hpp"
#include "volume/tree_copy.hpp"

namespace sandboxclaim::volume {
namespace {

struct owner_record {
    std::int32_t format_version = stored_format_version;
    std::string sandbox_id{};

    static constexpr bool plain_camel_case = true;
};
BOOST_DESCRIBE_STRUCT(owner_record, (), (format_version, sandbox_id))

/// NFS exports refuse chown, so the sandbox's user may have to write as "other".
constexpr permissions sandbox_writable{.granted = 0777, .withheld = 0};

void set_aside(const directory& sandboxes, const std::string& claim, const std::string& owner) {
    const directory shelf = sandboxes.ensure_child(layout::set_aside, layout::daemon_only);
    const std::string stem = claim + "." + (is_plain_name(owner) && owner.size() <= 64 ? owner : "unknown");
    std::string renamed = stem;
    for (int copy = 2; shelf.status_of(renamed); ++copy) renamed = stem + "." + std::to_string(copy);
    sandboxes.move_child(claim, shelf, renamed);
}

directory make_scratch(const directory& content, const directory& sandboxes, const work_record& work) {
    if (work.claim.starts_with('.')) {
        throw job_error(volume_outcome::unsafe_path, "\"" + work.claim + "\" starts with a dot, which is reserved");
    }
    const directory owners = sandboxes.ensure_child(layout::owners, layout::own_parent);
    // In this order, a record never names a sandbox while the directory holds another's files.
    const std::string owner = scratch_owner(content, work.claim);
    if (owner.empty() || owner != work.sandbox_id) {
        if (sandboxes.find_child(work.claim)) set_aside(sandboxes, work.claim, owner);
        write_record(owners, work.claim, owner_record{.sandbox_id = work.sandbox_id});
    }
    directory made = sandboxes.ensure_child(work.claim, sandbox_writable);
    hand_to_sandbox(made, sandbox_writable.granted);
    return made;
}

directory make_shared_directory(const directory& content, const job::prepare& asked) {
    const std::string& path = asked.work.directory;
    if (asked.must_exist) return content.require_path(path);
    if (auto found = content.find_path(path)) return std::move(*found);
    // What was known of an earlier directory here is not true of this one.
    if (const auto baselines = layout::find(content, layout::baselines))
        layout::discard(content, *baselines, layout::key_of(path));

    // It appears with its permissions, so one that exists is never changed.
    const directory sandboxes = layout::ensure_sandboxes(content);
    const std::string draft = ".new-directory";
    const directory made = sandboxes.ensure_child(draft, sandbox_writable);
    hand_to_sandbox(made, sandbox_writable.granted);
    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos) {
        sandboxes.move_child(draft, content, path);
    } else {
        sandboxes.move_child(draft, content.ensure_path(path.substr(0, slash)), path.substr(slash + 1));
    }
    return content.require_path(path);
}

}  // namespace

directory make_workspace(const directory& content, const job::prepare& asked) {
    const directory sandboxes = layout::ensure_sandboxes(content);
    const file lock = sandboxes.lock(layout::lock);
    if (const auto marks = sandboxes.find_child(layout::marks))
        marks->remove_child(layout::key_of(asked.work.directory));
    return asked.work.is_scratch() ? make_scratch(content, sandboxes, asked.work)
                                   : make_shared_directory(content, asked);
}

void set_aside_shared(const directory& content, const work_record& work) {
    const directory sandboxes = layout::ensure_sandboxes(content);
    const file lock = sandboxes.lock(layout::lock);
    const std::size_t slash = work.directory.rfind('/');
    content.require_path(work.directory.substr(0, slash))
        .move_child(work.directory.substr(slash + 1), sandboxes.ensure_child(layout::set_aside, layout::daemon_only),
                    fmt::format("{}.before-{}", work.claim, work.sandbox_id));
}

std::string scratch_owner(const directory& content, const std::string& claim) {
    const auto owners = layout::find(content, layout::owners);
    return (owners ? read_record<owner_record>(*owners, claim) : std::nullopt).value_or(owner_record{}).sandbox_id;
}

directory open_work(const directory& content, const work_record& work) {
    if (!work.is_scratch()) return content.require_path(work.directory);
    if (auto moved = content.find_path(work.set_aside_path())) return std::move(*moved);
    // Opened before its owner is read, so it cannot be a later claim's.
    directory found = content.require_path(work.directory);
    const std::string owner = scratch_owner(content, work.claim);
    if (owner.empty() || owner == work.sandbox_id) return found;
    return content.require_path(work.set_aside_path());
}

std::string identity_of(const work_record& work) {
    return work.is_scratch() ? work.name() : work.directory;
}

}  // namespace sandboxclaim::volume
