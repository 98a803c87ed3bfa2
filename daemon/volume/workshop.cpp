#include "volume/workshop.hpp"

#include "volume/layout.hpp"
#include "volume/records.hpp"

namespace sandboxclaim::volume {
namespace {

constexpr const char* baseline_file = "baseline";
constexpr const char* index_file = "index";
constexpr const char* next_index_file = "index.new";
constexpr const char* seed_folder = "seed";
constexpr const char* staging_folder = "staging";

directory open_folder(const directory& content, const std::string& identity, const std::string& target) {
    return layout::ensure_sandboxes(content)
        .ensure_child(layout::baselines, layout::daemon_only)
        .ensure_path(layout::key_of(identity) + "/" + layout::key_of(target));
}

/// Leaves no half-made copy behind to fill the volume, if the volume lets us remove it.
template <class Work>
auto removing_on_failure(const directory& folder, const char* name, Work work) {
    try {
        return work();
    } catch (const std::runtime_error&) {
        folder.remove_child(name);
        throw;
    }
}

}  // namespace

workshop::workshop(const directory& content, const std::string& identity, const std::string& target, walk_rules rules)
    : content_(content),
      store_(content, target),
      rules_(std::move(rules)),
      folder_(open_folder(content, identity, target)),
      lock_(folder_.lock("lock")) {}

void workshop::seed(const directory& workspace, bool over_files) const {
    finish_seed(workspace, over_files);
    const bool is_first = over_files && !folder_.status_of(baseline_file);
    if (!is_first && !workspace.list().empty()) return;
    const std::string head = store_.head();
    if (head.empty()) {
        // So that no later call takes the agent's files for the pod's own.
        if (is_first) write_record(folder_, baseline_file, baseline{});
        return;
    }
    // It may be a new directory in an old one's place, whose first file must not pass for the whole project.
    folder_.remove_child(baseline_file);
    folder_.remove_child(index_file);
    const auto version = store_.find_version(head);
    if (!version)
        throw std::runtime_error("the target's HEAD names version " + printable(head) + ", which does not exist");

    const std::string digest = removing_on_failure(folder_, seed_folder, [&] {
        index_writer index(folder_.open_for_writing(index_file));
        const walk_rules unbounded{.lenient = true, .stop = rules_.stop};
        const tree_summary tree =
            copy_tree(*version, folder_.make_child(seed_folder, 0755), unbounded, {}, copy_purpose::seed, index);
        store_.confirm_whole(head, *version);
        // Nobody else can reach the copy yet, so whatever is older than this moment is settled.
        index.finish(store_.is_ours(head) ? head : "", index.time_ns());
        // Files that a power cut emptied would be promoted as the agent's edits.
        folder_.flush_volume();
        return tree.digest;
    });
    write_record(folder_, baseline_file, baseline{.base = head, .base_digest = digest}, true);
    finish_seed(workspace, over_files);
}

bool workshop::is_behind(const directory& workspace) const {
    const std::string head = store_.head();
    const baseline known = baseline_at(head);
    const bool last_exists = store_.find_version(known.last).has_value();
    // The walk is only for a directory whose content could make it so.
    if (!is_outdated(known, known.base_digest, head, last_exists) &&
        !is_outdated(known, known.last_digest, head, last_exists))
        return false;
    try {
        return is_outdated(known, measure_tree(workspace, rules_, earlier(false)).digest, head, last_exists);
    } catch (const job_error&) {
        return false;
    }
}

bool workshop::has_unstored(const directory& workspace) const {
    const baseline known = baseline_at(store_.head());
    const tree_summary tree = hash_tree(workspace, rules_, earlier(false));
    return tree.entries > 0 && tree.digest != known.base_digest && tree.digest != known.last_digest;
}

baseline workshop::baseline_at(const std::string& head) const {
    return caught_up(read_record<baseline>(folder_, baseline_file).value_or(baseline{}), head);
}

/// A seed is whole once the baseline is written. It is then moved in.
void workshop::finish_seed(const directory& workspace, bool over_files) const {
    const auto seeded = folder_.find_child(seed_folder);
    if (!seeded) return;
    if (folder_.status_of(baseline_file)) {
        for (const std::string& name : seeded->list()) {
            if (over_files) layout::discard(content_, workspace, name);
            // A running pod can make the name again. The move then wins, or fails and is tried again.
            if (over_files || !workspace.status_of(name)) seeded->move_child(name, workspace, name);
        }
    } else {
        folder_.remove_child(index_file);
    }
    folder_.remove_child(seed_folder);
}

earlier_copy workshop::earlier(bool trust_status) const {
    earlier_copy known{index_reader(folder_.open_file(index_file)), std::nullopt, trust_status};
    known.files = store_.find_version(known.index.version());
    return known;
}

promotion workshop::promote(const directory& workspace, const promotion_terms& terms) const {
    finish_seed(workspace, false);
    layout::discard(content_, folder_, staging_folder);
    const std::string head = store_.head();
    const baseline known = baseline_at(head);
    const auto is_unchanged = [&](const tree_summary& tree) {
        if (terms.overrule) return false;
        if (tree.entries == 0 && (terms.unasked || known.base.empty())) return true;
        if (terms.unasked && is_stored_conflict(known, tree.digest)) return true;
        return !head.empty() && !tree.digest.empty() && tree.digest == known.base_digest;
    };

    tree_summary tree = measure_tree(workspace, rules_, earlier(terms.trust_status));
    const bool stored_already = !tree.digest.empty() && store_.find_version(store_.name_for(tree.digest));
    promotion made = removing_on_failure(folder_, staging_folder, [&] {
        if (!is_unchanged(tree) && !stored_already) tree = stage(workspace, terms.trust_status);
        if (!is_unchanged(tree)) return store(tree, known, terms);
        if (is_stored_conflict(known, tree.digest) && store_.find_version(known.last))
            return promotion{known.last, printable(head)};
        return promotion{.version = tree.digest == known.base_digest ? known.base : ""};
    });
    layout::discard(content_, folder_, staging_folder);
    made.left_out = std::move(tree.left_out);
    made.left_out_count = tree.left_out_count;
    return made;
}

tree_summary workshop::stage(const directory& workspace, bool trust_status) const {
    index_writer index(folder_.open_for_writing(next_index_file));
    const std::int64_t started_ns = index.time_ns();
    tree_summary tree = copy_tree(workspace, folder_.make_child(staging_folder, 0755), rules_, earlier(trust_status),
                                  copy_purpose::version, index);
    index.finish(store_.name_for(tree.digest), started_ns);
    folder_.flush_volume();
    return tree;
}

promotion workshop::store(const tree_summary& tree, baseline known, const promotion_terms& terms) const {
    version_record record = terms.origin;
    record.digest = known.last_digest = tree.digest;
    record.version = known.last = store_.name_for(tree.digest);
    record.base = known.base;
    known.conflict = false;
    record.entries = tree.entries;
    record.bytes = tree.bytes;
    const bool staged = folder_.status_of(staging_folder).has_value();

    // First, so that after a crash a HEAD of this name is known for our own doing.
    write_record(folder_, baseline_file, known);
    promotion made = store_.commit(folder_, staging_folder, record, [&](const std::string& head) {
        return terms.overrule || may_become_head(known, record.version, head);
    });
    if (staged) folder_.move_child(next_index_file, folder_, index_file);
    known.conflict = !made.head.empty();
    write_record(folder_, baseline_file, known.conflict ? known : caught_up(known, record.version));
    return made;
}

}  // namespace sandboxclaim::volume
