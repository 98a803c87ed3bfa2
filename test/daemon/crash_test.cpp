#include "project.hpp"

namespace sandboxclaim::test {
namespace {

struct mishap {
    const char* name;
    int error;
    /// Nothing after it happens either, as when the process is killed.
    bool lasting;
    /// The step is carried out and its reply lost, as NFS can do.
    bool carried_out;
};

constexpr auto mishaps = std::to_array<mishap>({{"a stop", EIO, true, false},
                                                {"ENOSPC", ENOSPC, false, false},
                                                {"EIO", EIO, false, false},
                                                {"a lost reply", EIO, false, true}});

/// Runs `job` with the mishap at one step. False if the job has fewer steps.
bool strikes(const mishap& kind, int step, const std::function<void()>& job) {
    int steps = 0;
    const faulty_fs disk([&](std::string_view call, std::string_view) -> faulty_fs::effect {
        ++steps;
        if (steps == step || (kind.lasting && steps > step)) return {kind.error, kind.carried_out};
        return {0, call != "fsync"};
    });
    job();
    return steps >= step;
}

/// Steps from 1 until `attempt` says that there are no more, for each mishap. Returns how many steps there were.
int for_each_mishap(const std::function<bool(const mishap&, int)>& attempt) {
    int step = 1;
    for (const mishap& kind : mishaps) {
        for (step = 1;; ++step) {
            INFO(std::string(kind.name), " at step ", step);
            if (!attempt(kind, step)) break;
        }
    }
    return step - 1;
}

/// Real flushes would only slow the test: nothing here loses power.
template <class Work>
auto unflushed(Work work) {
    const faulty_fs quick(
        [](std::string_view call, std::string_view) { return faulty_fs::effect{0, call != "fsync"}; });
    return work();
}

void fill_small(const std::filesystem::path& root) {
    project::put(root / "d/same", "same", 0755);
    project::put(root / "edited", "old");
    create_symlink("d/same", root / "link");
}

bool promotion_survives(const mishap& kind, int step, bool has_head) {
    const project volume;
    const std::filesystem::path root = volume.start("c");
    fill_small(root);
    const tree_picture before = picture_of(root);
    const std::string old = has_head ? unflushed([&] { return volume.sync("c").version; }) : "";
    project::put(root / "edited", "new");
    const tree_picture after = picture_of(root);

    volume_reply reply;
    const bool struck = strikes(kind, step, [&] { reply = volume.try_sync("c", job::occasion::last); });
    const std::string head = volume.listing().head;
    REQUIRE(picture_of(root) == after);
    for (const version_record& stored : volume.listing().versions) {
        REQUIRE(picture_of(volume.version(stored.version)) == (stored.version == old ? before : after));
    }
    REQUIRE((head.empty() ? old.empty() : exists(volume.version(head))));
    const bool promoted = head != old;
    REQUIRE((promoted || (!reply.ok() && volume.listing().kept.size() == 1)));

    // The agent may have gone on working before the retry.
    if (step % 2 == 0) project::put(root / "edited", "newer");
    REQUIRE(unflushed([&] { return volume.sync("c", job::occasion::last); }).head == "");
    REQUIRE(picture_of(volume.version(volume.head())) == picture_of(root));
    REQUIRE(volume.listing().kept.empty());
    return struck;
}

}  // namespace

TEST_CASE("a promotion that stops or fails at any step leaves the target whole, and a retry finishes it") {
    for (const bool has_head : {false, true}) {
        const int steps =
            for_each_mishap([&](const mishap& kind, int step) { return promotion_survives(kind, step, has_head); });
        MESSAGE(std::string(has_head ? "a later" : "a first"), " promotion has ", steps, " steps");
        CHECK(steps > 100);
    }
}

TEST_CASE("a seed that stops or fails at any step is finished by a retry, and no part of one is promoted") {
    const project volume;
    fill_small(volume.start("first"));
    const std::string head = volume.sync("first").version;
    int number = 0;
    const int steps = for_each_mishap([&](const mishap& kind, int step) {
        const std::string claim = fmt::format("c{}", ++number);
        const bool struck = strikes(kind, step, [&] { volume.run(job::prepare{project::work_of(claim)}); });
        unflushed([&] {
            if (step % 2 == 0) volume.try_sync(claim, job::occasion::last);
            const std::filesystem::path root = volume.start(claim);
            REQUIRE(read_file(root / "link") + read_file(root / "edited") == "sameold");
            REQUIRE(volume.sync(claim, job::occasion::last).version == head);
        });
        return struck;
    });
    CHECK(steps > 100);
    CHECK(volume.listing().versions.size() == 1);
}

TEST_CASE_FIXTURE(project, "data is flushed before a version appears, and the version before HEAD moves") {
    fill(start("c"));
    std::string order;
    {
        const faulty_fs watched([&](std::string_view call, std::string_view name) {
            if (call == "write" && !order.ends_with("write ")) order += "write ";
            if (call == "fsync" || call == "syncfs") order += std::string(call) + " ";
            if (call == "rename") order += name == "HEAD" ? "HEAD " : "rename ";
            return faulty_fs::effect{};
        });
        sync("c");
    }
    // The two writes after the first flush are the baseline and the version's record, which may safely be lost.
    CHECK(order.starts_with("write syncfs write rename write rename rename fsync write fsync HEAD fsync "));
}

}  // namespace sandboxclaim::test
