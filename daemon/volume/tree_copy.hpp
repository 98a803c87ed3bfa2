#pragma once

#include "volume/index.hpp"
#include "volume/tree_walker.hpp"

namespace sandboxclaim::volume {

struct tree_summary {
    /// Our hash of names, modes, contents and link targets. Empty if it is not known.
    std::string digest{};
    std::int64_t entries{};
    std::int64_t bytes{};
    std::vector<std::string> left_out{};
    std::int64_t left_out_count{};

    void leave_out(std::string_view path);
};

/// What is known of a tree from the last time that it was copied.
struct earlier_copy {
    index_reader index{std::nullopt};
    /// The copy itself, whose files an unchanged file may share.
    std::optional<directory> files{};
    /// Whether to believe a file's status, or to read it whatever that says.
    bool trust_status{};
};

/// Checks the limits without copying anything. The digest is known if no file has changed since the earlier copy.
tree_summary measure_tree(const directory& source, const walk_rules& rules, earlier_copy earlier);

/// As that, but it reads the files that have changed, so the digest is always known.
tree_summary hash_tree(const directory& source, const walk_rules& rules, earlier_copy earlier);

enum class copy_purpose : std::uint8_t {
    /// The index describes the source.
    version,
    /// The copy is for a sandbox to edit, and the index describes it.
    seed,
};

/// Copies into an empty directory. The digest is that of the copy, whatever happened to the source meanwhile.
tree_summary copy_tree(const directory& source, const directory& destination, const walk_rules& rules,
                       earlier_copy earlier, copy_purpose purpose, index_writer& index);

/// Lets the sandbox's user use a file as its owner would, and returns the mode that this takes.
mode_t hand_to_sandbox(const file& made, mode_t mode);

}  // namespace sandboxclaim::volume
