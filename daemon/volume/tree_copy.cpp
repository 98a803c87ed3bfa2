#include "volume/tree_copy.hpp"

#include "volume/content.hpp"

#include <sys/stat.h>

#include <set>

namespace sandboxclaim::volume {
namespace {

using entry_kind = tree_entry::kind;

constexpr std::size_t most_reported = 100;
constexpr std::size_t most_link_conditions = 1000;

/// Where a file cannot be given to the sandbox's user, everyone gets its owner's rights instead.
mode_t widened(mode_t mode) {
    const mode_t owners = mode & S_IRWXU;
    return mode | (owners >> 3U) | (owners >> 6U);
}

/// What measuring and copying share: the walk, the comparison with the index, and the digest.
class tree_reader {
public:
    tree_reader(const directory& source, const walk_rules& rules, earlier_copy earlier)
        : walker_(source, rules), content_(rules), earlier_(std::move(earlier)) {}

    const tree_entry* next() {
        while ((entry_ = walker_.next())) {
            if (entry_->type == entry_kind::link) {
                link_conditions_.insert(entry_->link_conditions.begin(), entry_->link_conditions.end());
            }
            const bool too_many = entry_->type == entry_kind::link && link_conditions_.size() > most_link_conditions;
            if (too_many)
                throw job_error(volume_outcome::too_large, "the tree has too many links with '..' after a name");
            if (entry_->type != entry_kind::left_out) break;
            summary_.leave_out(entry_->path);
        }
        known_ = entry_ ? earlier_.index.find(entry_->path) : nullptr;
        if (known_ && (known_->mode & S_IFMT) != (entry_->status.mode & S_IFMT)) known_ = nullptr;
        return entry_;
    }

    /// The sandbox cannot change the mode of a file that is not its own, so one that we widened is as it was.
    mode_t mode() const {
        const mode_t before = known_ ? known_->mode & ACCESSPERMS : 0;
        const bool ours = known_ && entry_->status.owner != sandbox_user && entry_->kept_mode() == widened(before);
        return ours ? before : entry_->kept_mode();
    }

    /// The index's entry for the present file, if its content is the same.
    const index_entry* unchanged() {
        if (!known_ || known_->size != entry_->status.size) return nullptr;
        if (earlier_.trust_status && earlier_.index.vouches_for(*known_, entry_->status)) return known_;
        const auto opened = walker_.open_file();
        return opened && known_->size == entry_->status.size && read(*opened, nullptr) == known_->content ? known_
                                                                                                          : nullptr;
    }

    os::sha256::digest read(const file& source, const file* copy) {
        return content_.read(source, entry_->status.size, copy);
    }

    void add_to_digest(const os::sha256::digest& content) {
        using namespace std::string_view_literals;
        const bool is_link = entry_->type == entry_kind::link;
        const mode_t type = entry_->status.mode & S_IFMT;
        // Otherwise a small file could pass for a large one, by holding the hashes of its blocks.
        const bool in_blocks = entry_->type == entry_kind::file && entry_->status.size > content_block_bytes;
        tree_.add(fmt::format("{}{:o} {}", in_blocks ? "+" : "", type | (is_link ? 0 : mode()), entry_->path));
        tree_.add("\0"sv);
        if (is_link) tree_.add({entry_->link_target.c_str(), entry_->link_target.size() + 1});
        if (entry_->type == entry_kind::file) tree_.add({content.data(), content.size()});
        ++summary_.entries;
    }

    tree_summary finish() {
        const os::sha256::digest digest = tree_.finish();
        summary_.digest = os::to_hex({digest.data(), digest.size()});
        summary_.bytes = walker_.bytes();
        return std::move(summary_);
    }

    std::optional<file> open_file() { return walker_.open_file(); }
    std::optional<directory> take_earlier_files() { return std::move(earlier_.files); }
    const std::set<std::string>& link_conditions() const { return link_conditions_; }

private:
    tree_walker walker_;
    content_reader content_;
    earlier_copy earlier_;
    const tree_entry* entry_ = nullptr;
    const index_entry* known_ = nullptr;
    os::sha256 tree_;
    tree_summary summary_;
    std::set<std::string> link_conditions_;
};

class tree_copier {
public:
    tree_copier(tree_reader& reader, const directory& destination, copy_purpose purpose, index_writer& index)
        : reader_(reader), destination_(destination), seeding_(purpose == copy_purpose::seed), index_(index) {
        earlier_.push_back(reader.take_earlier_files());
    }

    void copy(const tree_entry& entry) {
        while (made_.size() > entry.depth) made_.pop_back();
        earlier_.resize(entry.depth + 1);
        const directory& parent = made_.empty() ? destination_ : made_.back();
        if (entry.type == entry_kind::folder) {
            copy_folder(entry, parent);
        } else if (entry.type == entry_kind::link) {
            parent.make_link(entry.name, entry.link_target);
            reader_.add_to_digest({});
        } else {
            copy_file(entry, parent);
        }
    }

private:
    void copy_folder(const tree_entry& entry, const directory& parent) {
        const directory& made = made_.emplace_back(parent.make_child(entry.name, reader_.mode()));
        if (seeding_) made.set_mode(hand_to_sandbox(made, reader_.mode()));
        const std::optional<directory>& before = earlier_.back();
        const auto status = before ? before->status_of(entry.name) : std::nullopt;
        earlier_.push_back(before && status && S_ISDIR(status->mode) ? before->find_child(entry.name) : std::nullopt);
        note(entry, entry.status, {});
    }

    void copy_file(const tree_entry& entry, const directory& parent) {
        const std::optional<directory>& before = earlier_.back();
        const index_entry* same = before ? reader_.unchanged() : nullptr;
        if (same && before && (same->mode & ACCESSPERMS) == reader_.mode() && parent.share_file(*before, entry.name)) {
            note(entry, entry.status, same->content);
            return;
        }
        const auto source = reader_.open_file();
        if (!source) return;
        file made = parent.open_for_writing(entry.name);
        const os::sha256::digest content = reader_.read(*source, &made);
        made.set_mode(seeding_ ? hand_to_sandbox(made, reader_.mode()) : reader_.mode());
        made.set_modified(entry.status.modified_ns);
        const file_status status = seeding_ ? made.status() : entry.status;
        made.close();
        note(entry, status, content);
    }

    void note(const tree_entry& entry, const file_status& status, const os::sha256::digest& content) {
        reader_.add_to_digest(content);
        index_.add(entry.path, {status.size, status.inode, status.modified_ns, status.changed_ns, content,
                                (status.mode & S_IFMT) | reader_.mode()});
    }

    tree_reader& reader_;
    const directory& destination_;
    bool seeding_;
    index_writer& index_;
    /// The directories on the way to the present entry, in this copy and in the earlier one.
    std::deque<directory> made_;
    std::deque<std::optional<directory>> earlier_;
};

}  // namespace

void tree_summary::leave_out(std::string_view path) {
    ++left_out_count;
    if (left_out.size() < most_reported) left_out.push_back(abridge(printable(path), 512));
}

tree_summary measure_tree(const directory& source, const walk_rules& rules, earlier_copy earlier) {
    tree_reader reader(source, rules, std::move(earlier));
    bool known = true;
    while (const tree_entry* entry = reader.next()) {
        const index_entry* same = known && entry->type == entry_kind::file ? reader.unchanged() : nullptr;
        known = known && (same || entry->type != entry_kind::file);
        reader.add_to_digest(same ? same->content : os::sha256::digest{});
    }
    tree_summary summary = reader.finish();
    if (!known) summary.digest.clear();
    return summary;
}

tree_summary hash_tree(const directory& source, const walk_rules& rules, earlier_copy earlier) {
    tree_reader reader(source, rules, std::move(earlier));
    while (const tree_entry* entry = reader.next()) {
        if (entry->type != entry_kind::file) {
            reader.add_to_digest({});
        } else if (const index_entry* same = reader.unchanged()) {
            reader.add_to_digest(same->content);
        } else if (const auto opened = reader.open_file()) {
            reader.add_to_digest(reader.read(*opened, nullptr));
        }
    }
    return reader.finish();
}

tree_summary copy_tree(const directory& source, const directory& destination, const walk_rules& rules,
                       earlier_copy earlier, copy_purpose purpose, index_writer& index) {
    tree_reader reader(source, rules, std::move(earlier));
    tree_copier copier(reader, destination, purpose, index);
    while (const tree_entry* entry = reader.next()) copier.copy(*entry);
    for (const std::string& path : reader.link_conditions()) {
        if (!is_real_directory(destination, path))
            throw std::runtime_error(printable(path) + " changed while it was being copied");
    }
    return reader.finish();
}

mode_t hand_to_sandbox(const file& made, mode_t mode) {
    return made.give_to(sandbox_user) ? mode : widened(mode);
}

}  // namespace sandboxclaim::volume
