#pragma once

#include "volume/tree_copy.hpp"
#include "volume/version_store.hpp"

namespace sandboxclaim::volume {

struct promotion_terms {
    /// Who the version is recorded as coming from, and when.
    version_record origin{};
    bool unasked{};
    bool trust_status{};
    /// A person has said that it is to be HEAD.
    bool overrule{};
};

/// Where one directory is copied from and to one target. It holds their baseline, the index, and a copy being made.
/// Only one job at a time, on any replica, has it open.
class workshop {
public:
    workshop(const directory& content, const std::string& identity, const std::string& target, walk_rules rules);

    /// Gives a directory that is empty the files of HEAD. With `over_files`, so it does one that was never seeded.
    void seed(const directory& workspace, bool over_files) const;
    /// Whether it would lose nothing by starting again from HEAD, and has cause to.
    bool is_behind(const directory& workspace) const;
    /// Whether it holds anything but what it was seeded from or last stored as.
    bool has_unstored(const directory& workspace) const;
    promotion promote(const directory& workspace, const promotion_terms& terms) const;

private:
    baseline baseline_at(const std::string& head) const;
    void finish_seed(const directory& workspace, bool over_files) const;
    earlier_copy earlier(bool trust_status) const;
    tree_summary stage(const directory& workspace, bool trust_status) const;
    promotion store(const tree_summary& tree, baseline known, const promotion_terms& terms) const;

    const directory& content_;
    version_store store_;
    walk_rules rules_;
    directory folder_;
    file lock_;
};

}  // namespace sandboxclaim::volume
