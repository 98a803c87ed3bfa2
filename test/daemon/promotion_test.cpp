#include "project.hpp"

#include <unistd.h>

#include <future>

namespace sandboxclaim::test {

namespace fs = std::filesystem;

TEST_CASE_FIXTURE(project,
                  "a tree reaches the store and the next sandbox exactly, and shares no inode with either sandbox") {
    const fs::path first = start("first");
    CHECK(sync("first").version == "");
    fill(first);
    const promotion made = sync("first");
    CHECK(made.moved);
    CHECK(made.version.size() == 12);
    CHECK(head() == made.version);
    CHECK(picture_of(version(made.version)) == picture_of(first));

    const fs::path second = start("second");
    CHECK(fs::read_symlink(second / "around") == "a/../.hidden");
    CHECK(fs::last_write_time(second / "a/run") == fs::last_write_time(first / "a/run"));
    CHECK(status_of(version(made.version) / "a/run").st_nlink == 1);
    const promotion again = sync("second", job::occasion::last);
    CHECK((again.version == made.version && !again.moved));
    CHECK(listing().versions.size() == 1);

    put(second / "new", "edit");
    const promotion next = sync("second");
    CHECK(status_of(version(next.version) / "a/run").st_ino == status_of(version(made.version) / "a/run").st_ino);
    CHECK(status_of(second / "a/run").st_nlink == 1);
    CHECK(listing().versions.front().base == made.version);
}

TEST_CASE_FIXTURE(project, "each kind of change makes a version, and leaves the ones before as they were") {
    const fs::path root = start("c");
    fill(root);
    std::map<std::string, tree_picture> seen{{sync("c").version, picture_of(root)}};
    const auto changed = [&] { CHECK(seen.emplace(sync("c").version, picture_of(root)).second); };
    put(root / ".hidden", "DOT");
    changed();
    fs::permissions(root / "a/run", fs::perms::owner_all);
    changed();
    fs::remove(root / "a/up");
    fs::create_symlink("run", root / "a/up");
    changed();
    fs::remove(root / "empty");
    changed();
    fs::rename(root / "a-b", root / "b");
    changed();
    fs::remove_all(root / "b");
    put(root / "b", "now a file");
    changed();
    fs::last_write_time(root / "b", fs::file_time_type::clock::now() - std::chrono::hours(1));
    CHECK_FALSE(sync("c").moved);
    for (const auto& [name, picture] : seen) CHECK(picture_of(version(name)) == picture);
}

TEST_CASE_FIXTURE(project, "a conflict is stored, reported each time, never collected, and can be made HEAD") {
    put(start("theirs") / "f", "theirs");
    const fs::path ours = start("ours");
    start("idle");
    put(ours / "f", "ours");
    const std::string winner = sync("theirs").version;
    const promotion lost = sync("ours");
    CHECK((lost.head == winner && head() == winner && !lost.moved));
    CHECK(sync("ours").head == winner);
    CHECK(sync("idle", job::occasion::last).head == "");

    for (int round = 0; round < 12; ++round) {
        put(content / "sandboxes/theirs/f", std::to_string(round));
        CHECK(sync("theirs").moved);
    }
    const version_listing listed = listing();
    CHECK(listed.versions.size() == versions_kept + 1);
    CHECK((listed.versions.back().version == lost.version && listed.versions.back().conflict));
    CHECK_FALSE(fs::exists(version(winner)));

    CHECK(ask(job::version_operation::restore, lost.version).ok());
    CHECK(ask(job::version_operation::remove, lost.version).result == volume_outcome::refused);
    CHECK(ask(job::version_operation::remove, listed.head).ok());
    CHECK(ask(job::version_operation::restore, listed.head).result == volume_outcome::missing);
    put(ours / "f", "ours again");
    CHECK(sync("ours").moved);
}

TEST_CASE_FIXTURE(project, "of many promotions at once, as from several replicas, exactly one moves HEAD") {
    std::vector<std::future<volume_reply>> racing;
    racing.reserve(8);
    for (int number = 0; number < 8; ++number) put(start(fmt::format("c{}", number)) / "f", std::to_string(number));
    for (int number = 0; number < 8; ++number) {
        racing.push_back(
            std::async(std::launch::async, [this, number] { return try_sync(fmt::format("c{}", number)); }));
    }
    CHECK(std::ranges::count_if(racing, [](auto& one) { return std::get<promotion>(one.get().value).moved; }) == 1);
    CHECK(listing().versions.size() == 8);
}

TEST_CASE_FIXTURE(project, "an emptied tree is promoted only on request, and a missing one never") {
    const fs::path root = start("c");
    put(root / "f", "work");
    const std::string full = sync("c").version;
    fs::remove(root / "f");
    CHECK_FALSE(sync("c", job::occasion::forced).moved);
    CHECK(head() == full);
    CHECK(fs::is_empty(version(sync("c").version)));

    fs::remove(root);
    CHECK(try_sync("c", job::occasion::last).result == volume_outcome::missing);
    CHECK(listing().kept.at(0).error == "team/agents/sandboxes/c does not exist");
}

TEST_CASE_FIXTURE(project, "a store that the platform wrote is seeded from, and none of its versions is collected") {
    put(version("0123456789ab") / "f", "theirs");
    put(store / "HEAD", "0123456789ab\r\n");
    const fs::path root = start("c");
    CHECK(read_file(root / "f") == "theirs");
    CHECK(sync("c").version == "0123456789ab");
    for (int round = 0; round < 12; ++round) {
        put(root / "g", std::to_string(round));
        CHECK(sync("c").moved);
    }
    CHECK(status_of(version("0123456789ab") / "f").st_nlink == 1);

    put(store / "HEAD", "gone");
    CHECK(contains(run(job::prepare{work_of("d")}).message, "HEAD names version gone, which does not exist"));
}

TEST_CASE_FIXTURE(project, "format 1 opens, and a tree's version never changes") {
    put(content / "sandboxes/c/f", "work");
    put(content / "sandboxes/.owners/c", R"({"formatVersion":1,"sandboxId":"id"})");
    put(content / "sandboxes/.records/c.id",
        R"({"formatVersion":1,"claim":"c","sandboxID":"id","directory":"sandboxes/c","target":"projects/p","session":"c"})");
    put(version("old") / "f", "old");
    put(store / "records/old",
        R"({"formatVersion":1,"version":"old","digest":"d","sequence":7,"conflict":true,"entries":1,"bytes":3})");
    CHECK(listing().kept == std::vector{work_of("c")});
    CHECK(sync("c").version == "61eeeb34a512");
    CHECK(listing().versions.at(0).sequence == 8);
    CHECK(listing().versions.at(1).conflict);

    put(store / "records/old", R"({"formatVersion":2})");
    CHECK(contains(ask(job::version_operation::list).message, "newer version of sandboxclaim"));
}

TEST_CASE_FIXTURE(project, "a file of several blocks is copied whole, and its version never changes either") {
    std::string text;
    for (int line = 0; text.size() < 17'000'000; ++line) text += fmt::format("{:999}\n", line);
    const fs::path file = start("c") / "large";
    put(file, text);
    CHECK(sync("c").version == "f599d4b80500");
    CHECK((read_file(version(head()) / "large") == text));
    CHECK_FALSE(sync("c", job::occasion::ending).moved);
    text.back() = '.';
    put(file, text);
    CHECK(sync("c", job::occasion::last).moved);
}

TEST_CASE_FIXTURE(project, "a name that another tree has is not reused") {
    put(start("c") / "f", "work");
    const std::string name = sync("c").version;
    put(store / "records" / name, R"({"digest":"another"})");
    fs::remove(store / "HEAD");
    CHECK(sync("c").version.size() == 64);
}

TEST_CASE_FIXTURE(project, "a shared directory is seeded whenever it is empty, and never over files") {
    put(start("c") / "f", "one");
    sync("c");
    work_record shared = work_of("s");
    shared.directory = "sessions/r/s/code/default";
    const fs::path root = content / shared.directory;
    const mode_t mask = ::umask(077);
    CHECK(run(job::prepare{shared, true}).result == volume_outcome::missing);
    CHECK(run(job::prepare{shared}).ok());
    ::umask(mask);
    CHECK((status_of(root).st_mode & ALLPERMS) == 0777);
    CHECK((status_of(root.parent_path()).st_mode & ALLPERMS) == 0755);
    fs::remove(root / "f");
    CHECK(run(job::prepare{shared}).ok());
    CHECK(read_file(root / "f") == "one");
    fs::remove_all(root);
    CHECK(run(job::prepare{shared}).ok());
    CHECK(read_file(root / "f") == "one");

    shared.directory = "mine/x";
    put(content / "mine/x/own", "unrelated");
    CHECK(run(job::prepare{shared}).ok());
    CHECK(picture_of(content / "mine/x").size() == 1);
    CHECK(std::get<promotion>(run(job::promote{shared}).value).head == head());
}

TEST_CASE_FIXTURE(project, "a spare's directory is seeded in place and once, over what its pod has made") {
    put(start("c") / "f", "head");
    sync("c");
    work_record spare = work_of("s");
    spare.target.clear();
    REQUIRE(run(job::prepare{spare}).ok());
    const fs::path root = content / spare.directory;
    const auto inode = status_of(root).st_ino;
    put(root / "f/inner", "the pod's");
    put(root / "cache", "the pod's");
    const job::prepare hand_over{.work = work_of("s"), .in_place = true};
    CHECK(run(hand_over).ok());
    CHECK(status_of(root).st_ino == inode);
    CHECK(read_file(root / "f") + read_file(root / "cache") == "headthe pod's");
    put(root / "f", "edited");
    CHECK(run(hand_over).ok());
    CHECK(read_file(version(sync("s").version) / "f") == "edited");
}

TEST_CASE_FIXTURE(project, "work is found after a later claim has taken its name") {
    put(start("c") / "f", "earlier");
    work_record later = work_of("c");
    later.sandbox_id = "other";
    CHECK(run(job::prepare{later}).ok());
    put(content / "sandboxes/c/f", "later");
    CHECK(read_file(version(sync("c", job::occasion::last).version) / "f") == "earlier");
    CHECK(listing().kept == std::vector{later});
}

// The tests below fake what an NFS client does.

TEST_CASE_FIXTURE(project, "without chown the sandbox can still write its seed, and that is not taken for a change") {
    fill(start("first"));
    const std::string made = sync("first").version;
    const faulty_fs squashed(
        [](auto call, auto) { return call == "chown" ? faulty_fs::effect{EPERM, false} : faulty_fs::effect{}; });
    const fs::path second = start("second");
    if (::geteuid() != sandbox_user) CHECK(picture_of(second).at("a/private") == "666 mine");
    CHECK(sync("second", job::occasion::last).version == made);
    put(second / "a/private", "edited", 0666);
    CHECK(picture_of(version(sync("second").version)).at("a/private") == "600 edited");
}

TEST_CASE_FIXTURE(project, "a write in the same second as a sync is seen, and the last sync believes no attribute") {
    const fs::path root = start("c");
    bool file_is_old = false;
    const faulty_fs coarse({}, [&](struct statx& found) {
        found.stx_mtime =
            found.stx_ctime = {.tv_sec = file_is_old && found.stx_size == 5 ? 1 : 2, .tv_nsec = 0, .__reserved = 0};
    });
    put(root / "f", "first");
    sync("c");
    put(root / "f", "again");
    file_is_old = false;
    CHECK(sync("c").moved);

    file_is_old = true;
    put(root / "f", "third");
    CHECK(sync("c").moved);
    put(root / "f", "stale");
    CHECK_FALSE(sync("c").moved);
    CHECK(read_file(version(sync("c", job::occasion::last).version) / "f") == "stale");
}

TEST_CASE_FIXTURE(project, "a write that fails only at close fails the promotion") {
    put(start("c") / "f", "work");
    bool writing = false;
    {
        const faulty_fs full([&](auto call, auto name) -> faulty_fs::effect {
            if (call == "open") writing = name == "f";
            if (call == "write" && writing) return {0, false};
            return {call == "close" && writing ? EDQUOT : 0};
        });
        CHECK(contains(try_sync("c").message, "quota"));
    }
    CHECK_FALSE(fs::exists(store / "HEAD"));
}

TEST_CASE_FIXTURE(project, "a volume without hard links gets copies, and files deleted while open are not work") {
    const fs::path root = start("c");
    fill(root);
    sync("c");
    put(root / "new", "edit");
    const tree_picture wanted = picture_of(root);
    put(root / "a/.nfs000000000001a2b300000004", "deleted");
    const faulty_fs plain(
        [](auto call, auto) { return call == "link" ? faulty_fs::effect{EOPNOTSUPP, false} : faulty_fs::effect{}; });
    CHECK(picture_of(version(sync("c").version)) == wanted);
}

TEST_CASE_FIXTURE(project, "what a person did about a conflict is not undone when its sandbox ends") {
    put(start("first") / "f", "base");
    const std::string base = sync("first").version;
    put(start("ours") / "f", "rejected");
    put(content / "sandboxes/first/f", "later");
    sync("first");
    const std::string conflict = sync("ours").version;
    REQUIRE(ask(job::version_operation::restore, base).ok());

    const promotion again = sync("ours", job::occasion::forced);
    CHECK((again.version == conflict && again.head == base));
    REQUIRE(ask(job::version_operation::remove, conflict).ok());
    CHECK(sync("ours", job::occasion::last).version == "");
    CHECK(head() == base);
    CHECK_FALSE(fs::exists(version(conflict)));
}

TEST_CASE_FIXTURE(project, "a session workspace catches up with HEAD, unless it is in use or has work of its own") {
    put(start("other") / "f", "one");
    sync("other");
    const fs::path root = content / "sessions/r/s/code/default";
    const auto sandbox = [&](const std::string& claim) {
        work_record work = work_of(claim);
        work.directory = root.lexically_relative(content);
        REQUIRE(run(job::prepare{work}).ok());
        return work;
    };
    const auto end = [&](const work_record& work) {
        return std::get<promotion>(run(job::promote{work, job::occasion::last}).value);
    };
    const auto move_head = [&](const std::string& text) {
        put(content / "sandboxes/other/f", text);
        REQUIRE(sync("other").moved);
    };

    const work_record first = sandbox("first");
    fs::create_symlink("/usr/bin/python", root / "left-out");
    move_head("two");
    sandbox("first");
    CHECK(read_file(root / "f") == "one");
    end(first);
    const work_record second = sandbox("second");
    CHECK(read_file(root / "f") == "two");
    CHECK(fs::is_symlink(content / "sandboxes/.set-aside/second.before-id/left-out"));

    put(root / "f", "mine");
    move_head("three");
    const std::string conflict = end(second).version;
    end(sandbox("third"));
    CHECK(read_file(root / "f") == "mine");
    REQUIRE(ask(job::version_operation::remove, conflict).ok());
    sandbox("fourth");
    CHECK(read_file(root / "f") == "three");
}

TEST_CASE_FIXTURE(project, "work whose directory has gone is left for a person") {
    fs::remove(start("c"));
    CHECK(try_sync("c", job::occasion::last).result == volume_outcome::missing);
    CHECK(listing().kept.at(0).unproven);
}

}  // namespace sandboxclaim::test
