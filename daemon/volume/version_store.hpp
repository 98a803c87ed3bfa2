#pragma once

#include "volume/directory.hpp"

#include <sandboxclaim/model/stored.hpp>

namespace sandboxclaim::volume {

/// One target's `.arena` folder. A version appears in one step and goes in one step, and never changes between.
class version_store {
public:
    /// Makes nothing until there is something to store.
    version_store(const directory& content, std::string target);

    /// Empty when there is none.
    std::string head() const;
    version_listing list() const;
    /// Whether we stored the version, and so know that its files are as we would copy them.
    bool is_ours(const std::string& version) const;

    std::optional<directory> find_version(const std::string& version) const;
    directory require_version(const std::string& version) const;
    /// Throws if the version has gone since it was opened, in which case a reader may have missed files.
    void confirm_whole(const std::string& version, const directory& opened) const;

    /// What a tree with this digest is, or would be, called.
    std::string name_for(const std::string& digest) const;

    /// Stores `workshop`'s entry `staged`, which has been flushed, unless the version is there already. `may_move` is
    /// asked about HEAD under the lock.
    promotion commit(const directory& workshop, const std::string& staged, version_record record,
                     const std::function<bool(const std::string& head)>& may_move) const;
    promotion restore(const std::string& version) const;
    void remove(const std::string& version) const;

private:
    std::optional<directory> find(std::string_view folder) const;
    version_record record_of(const std::string& version) const;
    std::int64_t next_sequence() const;
    static void make_head(const directory& store, version_record record);
    void drop(const directory& store, const std::string& version) const;

    const directory& content_;
    std::string target_;
    std::string path_;
};

}  // namespace sandboxclaim::volume
