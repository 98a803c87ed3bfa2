#include "project.hpp"
#include "volume/sweeping.hpp"

#include <unistd.h>

namespace sandboxclaim::test {

namespace fs = std::filesystem;

TEST_CASE_FIXTURE(project, "escaping links and special files are left out and reported, and the rest is promoted") {
    const fs::path root = start("c");
    fill(root);
    fs::create_symlink(".", root / "here");
    fs::create_symlink("missing", root / "dangling");
    put(root / "setuid", "x", 0755);
    const tree_picture wanted = picture_of(root);

    fs::permissions(root / "setuid", fs::perms::set_uid | fs::perms::set_gid, fs::perm_options::add);
    put(root / ".arena/HEAD", "forged");
    fs::create_symlink("/usr/bin/python3", root / "a/python");
    fs::create_symlink("../../other", root / "a/sibling");
    fs::create_symlink("here/..", root / "sly\xff");
    fs::create_symlink(".arena/..", root / "store");
    REQUIRE(::mkfifo((root / "pipe").c_str(), 0644) == 0);
    REQUIRE(::mknod((root / "socket").c_str(), S_IFSOCK | 0644, 0) == 0);

    const promotion made = sync("c");
    CHECK(made.left_out == std::vector<std::string>{"a/python", "a/sibling", "pipe", "sly\\xff", "socket", "store"});
    CHECK(picture_of(version(made.version)) == wanted);
    CHECK(sync("c").left_out_count == 6);
}

TEST_CASE("whatever is swapped for a link, at whichever step, nothing outside the tree is read") {
    for (const std::string swapped : {"dir", "dir/file"}) {
        bool struck = true;
        for (int step = 1; struck; ++step) {
            INFO(swapped, " at step ", step);
            const project volume;
            const fs::path root = volume.start("c");
            project::put(root / "dir/file", "public");
            project::put(root / "last", "public");
            fs::create_symlink("dir/../last", root / "via");
            project::put(volume.content / "theirs/dir/file", "secret");
            int steps = 0;
            {
                const faulty_fs racing([&](std::string_view call, std::string_view) {
                    if (++steps == step) {
                        fs::rename(root / swapped, root / "moved");
                        fs::create_symlink(volume.content / "theirs" / swapped, root / swapped);
                    }
                    return faulty_fs::effect{0, call != "fsync"};
                });
                if (!volume.try_sync("c").ok()) volume.sync("c");
            }
            struck = steps >= step;
            const fs::path stored = fs::canonical(volume.version(volume.head()));
            REQUIRE(read_file(stored / "last") == "public");
            for (const auto& [name, text] : picture_of(stored)) {
                REQUIRE_FALSE(contains(text, "secret"));
                REQUIRE(
                    (!fs::exists(stored / name) || fs::canonical(stored / name).string().starts_with(stored.string())));
            }
            if (fs::is_symlink(stored / "via")) REQUIRE(fs::is_directory(fs::symlink_status(stored / "dir")));
        }
    }
}

TEST_CASE_FIXTURE(project, "a file that grows without end is cut at the size that it had") {
    const fs::path file = start("c") / "log";
    put(file, "line");
    const faulty_fs busy([&](std::string_view call, std::string_view) {
        if (call == "read") std::ofstream(file, std::ios::app) << std::string(300'000, 'x');
        return faulty_fs::effect{};
    });
    const std::string stored = read_file(version(sync("c").version) / "log");
    CHECK((stored.starts_with("line") && stored.size() < fs::file_size(file) && read_file(file).starts_with(stored)));
}

TEST_CASE_FIXTURE(project, "a sparse file stays sparse") {
    const fs::path file = start("c") / "disk";
    put(file, "start");
    fs::resize_file(file, 32 << 20);
    const fs::path stored = version(sync("c").version) / "disk";
    CHECK(fs::file_size(stored) == 32 << 20);
    CHECK(status_of(stored).st_blocks < 2048);
}

TEST_CASE_FIXTURE(project, "a file of several blocks is stored whole or not at all") {
    const fs::path file = start("c") / "large";
    std::string content;
    for (int line = 0; content.size() < (17U << 20U); ++line) content += fmt::format("line {}\n", line);
    content.replace(9U << 20U, 1U << 20U, 1U << 20U, '\0');
    put(file, content);
    std::string cause;
    std::function<int()> on_read = [] { return EIO; };
    SUBCASE("a read fails") {
        cause = "Input/output error";
    }
    SUBCASE("it shrinks") {
        cause = "shrank while it was being read";
        on_read = [&] {
            fs::resize_file(file, (16U << 20U) + 1000);
            return 0;
        };
    }
    {
        bool copying = false;
        const faulty_fs faults([&](std::string_view call, std::string_view /*name*/) {
            copying = copying || call == "truncate";
            return faulty_fs::effect{copying && call == "read" ? on_read() : 0};
        });
        const std::string message = try_sync("c").message;
        CHECK_MESSAGE(message.contains(cause), message);
    }
    CHECK(listing().versions.empty());
    put(file, content);
    CHECK((read_file(version(sync("c").version) / "large") == content));
}

TEST_CASE_FIXTURE(project, "a tree past a limit is refused before anything is copied, and kept") {
    const fs::path root = start("c");
    put(root / "a", "small");
    std::string cause;
    SUBCASE("bytes") {
        put(root / "z", "");
        fs::resize_file(root / "z", std::uintmax_t{1} << 40U);
        cause = "over 68719476736 bytes";
    }
    SUBCASE("entries") {
        rules.limits.entries = 3;
        put(root / "x/y/z", "");
        cause = "over 3 files";
    }
    SUBCASE("depth") {
        fs::path deep = root;
        for (int level = 0; level < 257; ++level) fs::create_directory(deep /= "d");
        cause = "over 256 levels";
    }
    bool copied = false;
    const faulty_fs watched([&](std::string_view call, std::string_view name) {
        copied = copied || (call == "mkdir" && name == "staging");
        return faulty_fs::effect{};
    });
    const volume_reply reply = try_sync("c", job::occasion::last);
    CHECK(reply.result == volume_outcome::too_large);
    CHECK_FALSE(copied);
    CHECK(contains(listing().kept.at(0).error, cause));
    CHECK(read_file(root / "a") == "small");
}

TEST_CASE_FIXTURE(project,
                  "files and directories that their owner made unreadable are promoted, and stay as they were") {
    // Root could read them anyway.
    const bool is_root = ::geteuid() == 0;
    fs::permissions(path(), fs::perms::all);
    if (is_root) REQUIRE(::seteuid(sandbox_user) == 0);
    const std::shared_ptr<void> back(nullptr, [is_root](void*) { CHECK((!is_root || ::seteuid(0) == 0)); });

    const fs::path root = start("c");
    put(root / "closed/no-search/file", "inside", 0);
    fs::permissions(root / "closed/no-search", fs::perms::owner_read);
    fs::permissions(root / "closed", fs::perms::none);
    fs::permissions(root, fs::perms::none);
    const tree_picture wanted{
        {"closed", "700 /"}, {"closed/no-search", "700 /"}, {"closed/no-search/file", "400 inside"}};
    CHECK(picture_of(version(sync("c", job::occasion::last).version)) == wanted);
    CHECK((status_of(root).st_mode & ALLPERMS) == 0);

    CHECK(run(job::tidy{.mark = {"sandboxes/c"}}).ok());
    CHECK(run(job::tidy{.remove = {"sandboxes/c"}}).ok());
    volume::empty_trash(volume::directory::open_root(content));
    CHECK(fs::is_empty(content / "sandboxes/.trash"));
}

TEST_CASE_FIXTURE(project, "a link on the way to a mount or a target is refused, and what it leads to is untouched") {
    put(start("c") / "f", "work");
    put(content / "theirs/p/private", "secret");
    const tree_picture before = picture_of(content / "theirs");
    fs::create_directory_symlink("theirs", content / "projects");
    CHECK(try_sync("c").result == volume_outcome::unsafe_path);
    CHECK(run(job::inspect{"projects/p"}).result == volume_outcome::unsafe_path);
    CHECK(run(job::prepare{{.directory = "projects/new"}}).result == volume_outcome::unsafe_path);
    CHECK(run(job::inspect{"theirs/../theirs"}).result == volume_outcome::unsafe_path);
    CHECK(picture_of(content / "theirs") == before);
}

}  // namespace sandboxclaim::test
