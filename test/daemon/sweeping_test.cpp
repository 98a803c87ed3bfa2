#include "volume/sweeping.hpp"

#include "project.hpp"

namespace sandboxclaim::test {
namespace {

struct swept : project {
    volume_survey survey() const { return std::get<volume_survey>(run(job::survey{}).value); }

    std::string directories() const {
        std::string text;
        for (const auto& [name, since] : survey().directories) text += name + (since ? "* " : " ");
        return text;
    }

    void mark_and_remove(const std::string& name) const {
        run(job::tidy{.mark = {name}});
        remove(name);
    }

    void remove(const std::string& name) const {
        CHECK(run(job::tidy{.remove = {name}}).ok());
        volume::empty_trash(volume::directory::open_root(content));
    }
};

}  // namespace

TEST_CASE_FIXTURE(swept, "a survey makes nothing, and finds only what sandboxes leave") {
    CHECK(directories() == "");
    CHECK(std::filesystem::is_empty(path()));
    start("c");
    for (const char* file :
         {"sandboxes/.set-aside/c.old/f", "sessions/r/s/code/default/inner/f", "sandboxes/file", "projects/p/f"})
        put(content / file, "");
    std::filesystem::create_directory_symlink("../projects", content / "sandboxes/link");
    CHECK(directories() == "sandboxes/c sandboxes/.set-aside/c.old sessions/r/s/code/default ");
}

TEST_CASE_FIXTURE(swept, "a directory goes only while it is marked, and a claim that comes for it takes the mark off") {
    put(start("c") / "f", "work");
    sync("c", job::occasion::last);
    remove("sandboxes/c");
    run(job::tidy{.mark = {"sandboxes/c"}});
    CHECK(directories() == "sandboxes/c* ");
    start("c");
    remove("sandboxes/c");
    CHECK(directories() == "sandboxes/c ");

    run(job::tidy{.mark = {"sandboxes/c"}});
    remove("sandboxes/c");
    CHECK(directories() == "");
    for (const char* own : {".owners", ".baselines", ".ownerless", ".trash"})
        CHECK(std::filesystem::is_empty(content / "sandboxes" / own));
    CHECK(read_file(version(head()) / "f") == "work");
}

TEST_CASE_FIXTURE(swept, "what is written after the last promotion is promoted before its directory goes") {
    const auto file = start("c") / "deep/f";
    put(file, "work");
    sync("c", job::occasion::last);
    const auto earlier = last_write_time(file);
    put(file, "late");
    last_write_time(file, earlier);

    mark_and_remove("sandboxes/c");
    CHECK(directories() == "sandboxes/c ");
    CHECK(survey().records == std::vector{work_of("c")});
    std::string stored = "late";
    SUBCASE("the sweeper promotes it") {
        sync("c", job::occasion::last);
    }
    SUBCASE("a person deletes it") {
        CHECK(ask(job::version_operation::remove, "c.id").ok());
        stored = "work";
    }
    mark_and_remove("sandboxes/c");
    CHECK(directories() == "");
    CHECK(read_file(version(head()) / "deep/f") == stored);
}

TEST_CASE_FIXTURE(swept, "a directory that is as it was promoted goes, whatever its times and its index say") {
    const auto file = start("c") / "private";
    put(file, "work", 0);
    last_write_time(file, last_write_time(file) + std::chrono::hours(24));
    sync("c", job::occasion::last);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(content / "sandboxes/.baselines")) {
        if (entry.path().filename() == "index") put(entry.path(), "");
    }
    mark_and_remove("sandboxes/c");
    CHECK(directories() == "");
}

TEST_CASE_FIXTURE(swept, "in a shared directory, only the sandbox's own late writes go to its target") {
    work_record work = work_of("c");
    work.directory = "sessions/r/s/code/default";
    work_record next{.claim = "d", .sandbox_id = "id"};
    std::string stored = "late";
    SUBCASE("the next has no target") {}
    SUBCASE("the next has the same target, and never runs") {
        next.target = work.target;
    }
    SUBCASE("others write to a configured role's directory") {
        work.directory = "drafts/one";
        stored = "work";
    }
    next.directory = work.directory;
    const auto file = content / work.directory / "f";
    CHECK(run(job::prepare{work}).ok());
    put(file, "work");
    CHECK(run(job::promote{work, job::occasion::last}).ok());
    put(file, "late");

    CHECK(run(job::prepare{next}).ok());
    if (next.target.empty()) put(file, "the next one's");
    CHECK(run(job::forget{next}).ok());
    if (work.is_private()) mark_and_remove(work.directory);
    for (const work_record& kept : survey().records) CHECK(run(job::promote{kept, job::occasion::last}).ok());
    CHECK(read_file(version(head()) / "f") == stored);
}

TEST_CASE_FIXTURE(swept, "removal follows no link, reaches any depth, and takes a session's empty parents too") {
    const std::string session = "sessions/r/s/code/default";
    put(content / "theirs/f", "kept");
    put(content / session / "f", "");
    put(content / "sessions/r/other/code/default/f", "");
    std::filesystem::create_directory_symlink(content / "theirs", content / session / "link");
    auto deepest = volume::directory::open_root(content / session);
    for (int level = 0; level < 3000; ++level) deepest = deepest.make_child("deeper", 0755);
    run(job::tidy{.mark = {session}});
    remove(session);
    CHECK(read_file(content / "theirs/f") == "kept");
    CHECK_FALSE(std::filesystem::exists(content / "sessions/r/s"));
    CHECK(directories() == "sessions/r/other/code/default ");
    CHECK(std::filesystem::is_empty(content / "sandboxes/.trash"));
}

TEST_CASE_FIXTURE(swept, "a record that is damaged or newer still keeps its directory") {
    start("c");
    for (const char* text : {"", "{\"formatVersion\":2}", R"({"claim":"c","sandboxID":"id","target":"../x"})"}) {
        put(content / "sandboxes/.records/c.id", text);
        const work_record found = survey().records.at(0);
        CHECK((found.directory == "sandboxes/c" && found.unproven && !found.error.empty()));
    }
}

}  // namespace sandboxclaim::test
