#pragma once

#include "faulty_fs.hpp"
#include "support.hpp"
#include "volume/shared_export.hpp"

#include <fstream>
#include <map>

namespace sandboxclaim::test {

/// Each entry by its path: its mode, and its content or link target.
using tree_picture = std::map<std::string, std::string>;

inline tree_picture picture_of(const std::filesystem::path& root) {
    tree_picture picture;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
        const auto status = entry.symlink_status();
        std::string& text = picture[entry.path().lexically_relative(root)];
        if (is_symlink(status)) {
            text = "-> " + read_symlink(entry.path()).string();
        } else {
            text = fmt::format("{:o} {}", static_cast<unsigned>(status.permissions()),
                               is_regular_file(status) ? read_file(entry.path()) : "/");
        }
    }
    return picture;
}

inline struct stat status_of(const std::filesystem::path& path) {
    struct stat found{};
    REQUIRE(::lstat(path.c_str(), &found) == 0);
    return found;
}

/// A content volume with one target, on which jobs run on the test's own thread.
struct project : temporary_directory {
    static work_record work_of(const std::string& claim) {
        return {.claim = claim,
                .sandbox_id = "id",
                .directory = "sandboxes/" + claim,
                .target = "projects/p",
                .session = claim};
    }

    template <class Job>
    volume_reply run(Job asked) const {
        return volume::run_on_export(path(), {{"team", "agents"}, std::move(asked), instant(std::chrono::hours(1))},
                                     rules);
    }

    /// Returns the claim's directory.
    std::filesystem::path start(const std::string& claim) const {
        const volume_reply reply = run(job::prepare{work_of(claim)});
        REQUIRE_MESSAGE(reply.ok(), reply.message);
        return content / "sandboxes" / claim;
    }

    volume_reply try_sync(const std::string& claim, job::occasion when = job::occasion::requested) const {
        return run(job::promote{work_of(claim), when});
    }

    promotion sync(const std::string& claim, job::occasion when = job::occasion::requested) const {
        const volume_reply reply = try_sync(claim, when);
        REQUIRE_MESSAGE(reply.ok(), reply.message);
        return std::get<promotion>(reply.value);
    }

    volume_reply ask(job::version_operation operation, const std::string& name = "",
                     const std::string& data = "") const {
        return run(job::versions{operation, "projects/p", name, data});
    }

    version_listing listing() const { return std::get<version_listing>(ask(job::version_operation::list).value); }
    std::string head() const { return read_file(store / "HEAD"); }
    std::filesystem::path version(const std::string& name) const { return store / "versions" / name; }

    static void put(const std::filesystem::path& file, std::string_view text, unsigned mode = 0644) {
        create_directories(file.parent_path());
        std::ofstream(file, std::ios::binary) << text;
        permissions(file, static_cast<std::filesystem::perms>(mode));
    }

    /// One of each thing that an ordinary tree has.
    static void fill(const std::filesystem::path& root) {
        put(root / ".hidden", "dot");
        put(root / "a/run", "#!/bin/sh", 0755);
        put(root / "a/private", "mine", 0600);
        put(root / "a-b/\xff\xfe name\n", "not UTF-8");
        put(root / "a/.arena/inner", "");
        create_directories(root / "empty");
        create_symlink("../.hidden", root / "a/up");
        create_symlink("a/../.hidden", root / "around");
    }

    volume::walk_rules rules;
    std::filesystem::path content = path() / "team/agents";
    std::filesystem::path store = content / "projects/p/.arena";
};

}  // namespace sandboxclaim::test
