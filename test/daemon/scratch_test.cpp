#include "support.hpp"
#include "volume/shared_export.hpp"

#include <sys/stat.h>

namespace sandboxclaim::test {
namespace {

namespace fs = std::filesystem;

struct exported : temporary_directory {
    volume_reply prepare(const content_volume& volume, const std::string& claim, const std::string& id) {
        const work_record work{.claim = claim, .sandbox_id = id, .directory = "sandboxes/" + claim};
        std::vector<volume_reply> replies;
        volumes.perform({volume, job::prepare{work}}, [&](const volume_reply& reply) { replies.push_back(reply); });
        REQUIRE(replies.empty());
        await(loop, [&] { return !replies.empty(); });
        return replies.front();
    }

    volume_outcome prepare_for(const std::string& id) { return prepare({"team", "agents"}, "claim", id).result; }
    void put(const std::string& name, std::string_view text) const { write("team/agents/sandboxes/" + name, text); }
    static unsigned mode_of(const fs::path& entry) { return static_cast<unsigned>(fs::status(entry).permissions()); }

    net::event_loop loop;
    volume::shared_export volumes{loop, path()};
    fs::path sandboxes = path() / "team/agents/sandboxes";
};

}  // namespace

TEST_CASE_FIXTURE(exported, "only the scratch directory is writable by the sandbox, whatever the umask") {
    for (const mode_t mask : {077U, 0U}) {
        fs::remove_all(path() / "team");
        const mode_t previous = ::umask(mask);
        const volume_outcome result = prepare_for("id-1");
        ::umask(previous);
        REQUIRE(result == volume_outcome::ok);
        for (const char* parent : {"../..", "..", ".", ".owners"}) CHECK(mode_of(sandboxes / parent) == 0755);
        CHECK(mode_of(sandboxes / "claim") == 0777);
        CHECK(fs::is_empty(sandboxes / "claim"));
        CHECK(read_file(sandboxes / ".owners/claim") == R"({"formatVersion":1,"sandboxId":"id-1"})");
    }
}

TEST_CASE_FIXTURE(exported, "preparing again keeps the files and repairs permissions") {
    prepare_for("id-1");
    put("claim/work", "kept");
    fs::permissions(sandboxes / "claim", fs::perms::owner_all);
    fs::permissions(sandboxes, fs::perms::all);
    fs::permissions(sandboxes / "..", fs::perms::all);
    CHECK(prepare_for("id-1") == volume_outcome::ok);
    CHECK(read_file(sandboxes / "claim/work") == "kept");
    CHECK(mode_of(sandboxes / "claim") == 0777);
    CHECK(mode_of(sandboxes) == 0755);
    CHECK(mode_of(sandboxes / "..") == 0777);
}

TEST_CASE_FIXTURE(exported, "a reused name never inherits files, and none are lost") {
    put("claim/work", "no record");
    prepare_for("id-1");
    put("claim/work", "first");
    prepare_for("id-2");
    put("claim/work", "damaged record");
    put(".owners/claim", "{\"formatVer");
    prepare_for("id-2");
    put("claim/work", "odd record");
    put(".owners/claim", R"({"formatVersion":1,"sandboxId":"../../out"})");
    CHECK(prepare_for("id-2") == volume_outcome::ok);
    CHECK(fs::is_empty(sandboxes / "claim"));
    CHECK(read_file(sandboxes / ".set-aside/claim.unknown/work") == "no record");
    CHECK(read_file(sandboxes / ".set-aside/claim.id-1/work") == "first");
    CHECK(read_file(sandboxes / ".set-aside/claim.unknown.2/work") == "damaged record");
    CHECK(read_file(sandboxes / ".set-aside/claim.unknown.3/work") == "odd record");
}

TEST_CASE_FIXTURE(exported, "a job that stopped part-way is finished by the next") {
    put(".owners/claim", R"({"formatVersion":1,"sandboxId":"old"})");
    SUBCASE("after setting the old directory aside") {}
    SUBCASE("while writing the record") {
        put(".owners/.claim.new", std::string(100, 'x'));
    }
    SUBCASE("after writing the record") {
        put(".owners/claim", R"({"formatVersion":1,"sandboxId":"new"})");
    }
    CHECK(prepare_for("new") == volume_outcome::ok);
    CHECK(mode_of(sandboxes / "claim") == 0777);
    CHECK(read_file(sandboxes / ".owners/claim") == R"({"formatVersion":1,"sandboxId":"new"})");
}

TEST_CASE_FIXTURE(exported, "a record of a newer format is left alone") {
    put("claim/work", "kept");
    put(".owners/claim", R"({"formatVersion":2})");
    CHECK(prepare_for("id-1") == volume_outcome::unavailable);
    CHECK(read_file(sandboxes / "claim/work") == "kept");
}

TEST_CASE_FIXTURE(exported, "a symbolic link anywhere on the way is refused, and its target is untouched") {
    const fs::path sibling = write("sibling/private", "theirs").parent_path();
    fs::permissions(sibling, fs::perms::owner_all);
    for (const char* place : {"../../../team", "../../agents", "../sandboxes", "claim", ".owners", ".set-aside",
                              ".owners/claim", ".owners/.claim.new"}) {
        INFO(place);
        fs::remove_all(path() / "team");
        put("claim/work", "old");
        const fs::path link = (sandboxes / place).lexically_normal();
        fs::create_directories(link.parent_path());
        fs::remove_all(link);
        fs::create_symlink(sibling, link);
        const auto reply = prepare({"team", "agents"}, "claim", "id-1");
        CHECK(reply.result == volume_outcome::unsafe_path);
        CHECK(contains(reply.message, link.filename().string() + " is a symbolic link"));
        CHECK(std::distance(fs::directory_iterator(sibling), {}) == 1);
        CHECK(mode_of(sibling) == 0700);
    }
}

TEST_CASE_FIXTURE(exported, "each name is one plain component") {
    for (const std::string& name : std::vector<std::string>{"", ".", "..", "a/b", "/a", std::string("a\0b", 3)}) {
        CHECK(prepare({name, "agents"}, "claim", "id").result == volume_outcome::unsafe_path);
        CHECK(prepare({"team", name}, "claim", "id").result == volume_outcome::unsafe_path);
        CHECK(prepare({"team", "agents"}, name, "id").result == volume_outcome::unsafe_path);
    }
    CHECK(prepare({"team", "agents"}, ".owners", "id").result == volume_outcome::unsafe_path);
}

TEST_CASE_FIXTURE(exported, "an export that is gone is worth another try") {
    fs::remove(path());
    CHECK(prepare_for("id-1") == volume_outcome::unavailable);
    CHECK_FALSE(fs::exists(path()));
}

}  // namespace sandboxclaim::test
