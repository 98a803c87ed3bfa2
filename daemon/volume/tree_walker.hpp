#pragma once

#include "volume/directory.hpp"
#include "volume/right_of_way.hpp"

#include <sandboxclaim/policy/promotion.hpp>

#include <deque>
#include <stop_token>

namespace sandboxclaim::volume {

struct walk_rules {
    tree_limits limits{};
    /// Leaves out what is too deep or has too many names, and bounds no total. For getting files out of a tree that was
    /// refused.
    bool lenient{};
    std::stop_token stop{};
    /// Set for promotions and sweeps.
    std::shared_ptr<const right_of_way> callers{};

    /// Lets callers pass, and throws once the daemon is stopping. A job that is cut short is finished by the next.
    void check_running() const;
};

struct tree_entry {
    enum class kind : std::uint8_t { folder, file, link, left_out };

    kind type{};
    std::string path{};
    std::string name{};
    /// How many directories lie between it and the root.
    std::size_t depth{};
    file_status status{};
    std::string link_target{};
    /// For a link: it stays inside only while these are real directories.
    std::vector<std::string> link_conditions{};

    /// What a copy keeps: no setuid, setgid or sticky bit, and always usable by its owner.
    mode_t kept_mode() const;
};

/// The order of a walk: a directory, then what it holds, each in byte order.
bool comes_before(std::string_view path, std::string_view other);

bool is_real_directory(const directory& root, std::string_view path);

/// Walks a tree that someone hostile may be changing. It never reads outside it, and its memory is bounded.
class tree_walker {
public:
    /// With `from`, starts at that path, or at the first after it.
    tree_walker(const directory& root, walk_rules rules, std::string_view from = {});

    /// Null at the end. Throws `job_error` past a limit.
    const tree_entry* next();

    /// Opens the present entry, a file, and reads its status again. Nothing if it is no longer a file.
    std::optional<file> open_file();

    std::int64_t entries() const { return entries_; }
    std::int64_t bytes() const { return bytes_; }

private:
    struct level {
        std::optional<directory> folder;
        std::string prefix;
        std::vector<std::string> names;
        std::size_t next = 0;
        std::size_t name_bytes = 0;
    };

    const directory& folder_at(std::size_t depth) const;
    void push(std::optional<directory> folder, std::string prefix);
    bool examine();
    bool examine_link();
    void count_bytes(std::int64_t more);

    const directory& root_;
    walk_rules rules_;
    std::deque<level> levels_;
    tree_entry entry_;
    std::int64_t entries_ = 0;
    std::int64_t bytes_ = 0;
    std::size_t name_bytes_ = 0;
};

}  // namespace sandboxclaim::volume
