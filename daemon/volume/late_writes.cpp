#include "volume/late_writes.hpp"

#include "volume/layout.hpp"
#include "volume/records.hpp"
#include "volume/scratch.hpp"

namespace sandboxclaim::volume {
namespace {

constexpr const char* note_file = "promoted";

std::optional<directory> find_note_folder(const directory& content, const std::string& identity) {
    return layout::find(content, fmt::format("{}/{}", layout::baselines, layout::key_of(identity)));
}

bool has_changed_since(const directory& tree, std::int64_t time_ns, const walk_rules& rules) {
    // Either time alone misleads: a sandbox can set the first, and reading a private file moves the second.
    const auto is_newer = [&](const file_status& one) { return std::min(one.modified_ns, one.changed_ns) > time_ns; };
    if (is_newer(tree.status())) return true;
    tree_walker walker(tree, {.limits = rules.limits, .lenient = true, .stop = rules.stop});
    while (const tree_entry* entry = walker.next()) {
        if (is_newer(entry->status)) return true;
    }
    return false;
}

}  // namespace

void note_last_promotion(const directory& content, const work_record& work) {
    const directory baselines = layout::ensure_sandboxes(content).ensure_child(layout::baselines, layout::daemon_only);
    write_record(baselines.ensure_path(layout::key_of(identity_of(work))), note_file, work);
}

void forget_last_promotion(const directory& content, const std::string& identity) {
    if (const auto folder = find_note_folder(content, identity)) folder->remove_child(note_file);
}

std::optional<work_record> late_work(const directory& content, const std::string& path, const std::string& identity,
                                     const walk_rules& rules) {
    const auto folder = find_note_folder(content, identity);
    const auto noted = folder ? folder->status_of(note_file) : std::nullopt;
    const auto tree = content.find_path(path);
    if (!folder || !noted || !tree || !has_changed_since(*tree, noted->modified_ns, rules)) return std::nullopt;
    return read_record<work_record>(*folder, note_file);
}

}  // namespace sandboxclaim::volume
