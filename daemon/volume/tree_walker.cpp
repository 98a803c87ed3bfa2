#include "volume/tree_walker.hpp"

#include <sys/stat.h>

namespace sandboxclaim::volume {
namespace {

/// The names of the directories on the way to an entry are held in memory.
constexpr std::size_t max_held_name_bytes = std::size_t{32} * 1024 * 1024;

[[noreturn]] void too_large(std::string_view what) {
    throw job_error(volume_outcome::too_large, fmt::format("the tree has {}", what));
}

/// What an NFS client calls a file that was deleted while open.
bool is_nfs_leftover(std::string_view name) {
    return name.size() == 28 && name.starts_with(".nfs") &&
           name.find_first_not_of("0123456789abcdef", 4) == std::string::npos;
}

/// An entry can be swapped for a link between our look at it and our opening it. It then counts as gone.
template <class Open>
auto unless_swapped(Open open) -> decltype(open()) {
    try {
        return open();
    } catch (const job_error&) {
        return std::nullopt;
    }
}

}  // namespace

void walk_rules::check_running() const {
    if (callers) callers->yield();
    if (stop.stop_requested()) throw std::runtime_error("the daemon is stopping");
}

mode_t tree_entry::kept_mode() const {
    return (status.mode & ACCESSPERMS) | (type == kind::folder ? S_IRWXU : S_IRUSR);
}

bool comes_before(std::string_view path, std::string_view other) {
    const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
    return std::ranges::lexicographical_compare(path, other, {}, rank, rank);
}

bool is_real_directory(const directory& root, std::string_view path) {
    return !is_within(path, store_folder) && unless_swapped([&] { return root.find_path(path); }).has_value();
}

tree_walker::tree_walker(const directory& root, walk_rules rules, std::string_view from)
    : root_(root), rules_(std::move(rules)) {
    push(std::nullopt, "");
    if (from.empty()) return;
    if (!is_clean_path(from) || is_within(from, store_folder) || segments_of(from).size() > rules_.limits.depth + 1) {
        throw job_error(volume_outcome::refused, "the cursor is not a place in the tree");
    }
    for (const std::string_view name : segments_of(from)) {
        level& here = levels_.back();
        here.next = static_cast<std::size_t>(std::ranges::lower_bound(here.names, name) - here.names.begin());
        const std::string path = here.prefix + std::string(name);
        if (path == from) break;
        ++here.next;
        push(folder_at(levels_.size() - 1).require_path(name), path + "/");
    }
}

const tree_entry* tree_walker::next() {
    while (!levels_.empty()) {
        rules_.check_running();
        level& here = levels_.back();
        if (here.next >= here.names.size()) {
            name_bytes_ -= here.name_bytes;
            levels_.pop_back();
            continue;
        }
        entry_.name = std::move(here.names[here.next++]);
        entry_.path.assign(here.prefix).append(entry_.name);
        entry_.depth = levels_.size() - 1;
        if (examine()) return &entry_;
    }
    return nullptr;
}

bool tree_walker::examine() {
    if (entry_.path == store_folder || is_nfs_leftover(entry_.name)) return false;
    const directory& parent = folder_at(entry_.depth);
    const auto status = parent.status_of(entry_.name);
    if (!status) return false;
    entry_.status = *status;
    entry_.type = tree_entry::kind::left_out;

    const tree_limits& limits = rules_.limits;
    if (entry_.depth >= limits.depth || entry_.path.size() > limits.path_bytes) {
        if (rules_.lenient) return true;
        too_large(fmt::format("a path of over {} levels or {} bytes: {}", limits.depth, limits.path_bytes,
                              abridge(printable(entry_.path), 200)));
    }
    if (S_ISLNK(status->mode)) return examine_link();
    if (S_ISREG(status->mode)) {
        entry_.type = tree_entry::kind::file;
        count_bytes(status->size);
    } else if (S_ISDIR(status->mode)) {
        auto child = unless_swapped([&] { return parent.find_child(entry_.name); });
        if (!child) return false;
        try {
            push(std::move(child), entry_.path + "/");
            entry_.type = tree_entry::kind::folder;
        } catch (const job_error&) {
            if (!rules_.lenient) throw;
        }
    }
    return true;
}

bool tree_walker::examine_link() {
    auto target = folder_at(entry_.depth).read_link(entry_.name);
    if (!target) return false;
    entry_.link_target = std::move(*target);
    auto conditions = conditions_to_stay_inside(entry_.path, entry_.link_target);
    // Each takes a walk from the root, and no ordinary link has more.
    constexpr std::size_t most_conditions = 8;
    if (conditions && conditions->size() <= most_conditions &&
        std::ranges::all_of(*conditions, [this](const std::string& path) { return is_real_directory(root_, path); })) {
        entry_.type = tree_entry::kind::link;
        entry_.link_conditions = std::move(*conditions);
    }
    return true;
}

std::optional<file> tree_walker::open_file() {
    auto opened = unless_swapped([this] { return folder_at(entry_.depth).open_file(entry_.name); });
    if (!opened) return std::nullopt;
    const file_status status = opened->status();
    if (!S_ISREG(status.mode)) return std::nullopt;
    count_bytes(status.size - std::exchange(entry_.status, status).size);
    return opened;
}

const directory& tree_walker::folder_at(std::size_t depth) const {
    const std::optional<directory>& folder = levels_[depth].folder;
    return folder ? *folder : root_;
}

void tree_walker::push(std::optional<directory> folder, std::string prefix) {
    std::size_t held = 0;
    auto names = (folder ? *folder : root_).list([&](std::string_view name) {
        held += name.size() + sizeof(std::string);
        if (name_bytes_ + held > max_held_name_bytes)
            too_large("too many names in directory /" + abridge(printable(prefix), 200));
        if (++entries_ > rules_.limits.entries && !rules_.lenient)
            too_large(fmt::format("over {} files, directories and links", rules_.limits.entries));
    });
    name_bytes_ += held;
    levels_.push_back({std::move(folder), std::move(prefix), std::move(names), 0, held});
}

void tree_walker::count_bytes(std::int64_t more) {
    const std::int64_t most = rules_.lenient ? std::numeric_limits<std::int64_t>::max() : rules_.limits.bytes;
    if (more > most - bytes_) too_large(fmt::format("over {} bytes", most));
    bytes_ += more;
}

}  // namespace sandboxclaim::volume
