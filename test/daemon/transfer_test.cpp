#include "project.hpp"
#include "volume/parcel.hpp"

#include <sandboxclaim/model/http.hpp>

#include <random>

namespace sandboxclaim::test {
namespace {

using job::version_operation;

struct transfers : project {
    /// Returns the parcels that it sent.
    std::vector<std::string> upload(const std::filesystem::path& folder) const {
        std::vector<std::string> sent;
        std::string cursor;
        do {
            sent.push_back(volume::pack_parcel(volume::directory::open_root(folder), cursor, {}));
            REQUIRE(sent.back().size() <= max_parcel_bytes);
            REQUIRE(ask(version_operation::write, "upload", sent.back()).ok());
            cursor = volume::unpack_parcel(sent.back(), nullptr).cursor;
        } while (!cursor.empty());
        return sent;
    }

    tree_picture download(const std::string& name) const {
        const temporary_directory folder;
        const auto destination = volume::directory::open_root(folder.path());
        std::string cursor;
        do {
            const volume_reply reply = ask(version_operation::read, name, cursor);
            REQUIRE_MESSAGE(reply.ok(), reply.message);
            cursor = volume::unpack_parcel(std::get<parcel>(reply.value).bytes, &destination).cursor;
        } while (!cursor.empty());
        return picture_of(folder.path());
    }

    std::filesystem::path local = path() / "laptop";
};

}  // namespace

TEST_CASE_FIXTURE(transfers, "a folder goes in and comes out the same, however the parcels cut it") {
    put(start("c") / "f", "earlier");
    const std::string earlier = sync("c").version;
    fill(local);
    std::string large;
    for (int line = 0; large.size() < 2'500'000; ++line) large += std::to_string(line);
    put(local / "a/large", large, 0444);
    for (int number = 0; number < 1200; ++number)
        put(local / std::string(250, 'd') / std::string(250, 'e') / std::string(250, 'f') /
                fmt::format("{:0250}", number),
            "");

    CHECK(upload(local).size() > 3);
    const auto made = std::get<promotion>(ask(version_operation::import_upload, "upload").value);
    CHECK(head() == made.version);
    CHECK((download(made.version) == picture_of(local)));
    CHECK(download(earlier).at("f") == "644 earlier");
    CHECK(std::filesystem::is_empty(content / "sandboxes/.uploads"));
}

TEST_CASE_FIXTURE(transfers, "an upload that lost its start is never imported") {
    put(local / "large", std::string(1'500'000, 'x'));
    const std::vector<std::string> sent = upload(local);
    std::filesystem::remove_all(content / "sandboxes/.uploads/upload");
    CHECK(ask(version_operation::write, "upload", sent.at(1)).result == volume_outcome::missing);
    CHECK(ask(version_operation::import_upload, "upload").result == volume_outcome::missing);
}

TEST_CASE_FIXTURE(transfers, "an upload that fails or is abandoned gives its space back") {
    put(local / "large", std::string(1'500'000, 'x'));
    const std::vector<std::string> sent = upload(local);
    SUBCASE("abandoned") {
        CHECK(ask(version_operation::abandon, "upload").ok());
    }
    SUBCASE("on a full volume") {
        const faulty_fs full([](std::string_view call, std::string_view /*name*/) {
            return call == "write" ? faulty_fs::effect{ENOSPC, false} : faulty_fs::effect{};
        });
        CHECK(ask(version_operation::write, "upload", sent.at(1)).result == volume_outcome::unavailable);
    }
    CHECK(std::filesystem::is_empty(content / "sandboxes/.uploads"));
}

TEST_CASE_FIXTURE(transfers, "no damage to a parcel or a cursor reaches outside its tree") {
    put(local / "aa/bb", "file");
    std::filesystem::create_symlink("aa", local / "cc");
    const std::string whole = upload(local).front();
    REQUIRE(ask(version_operation::import_upload, "upload").ok());
    const tree_picture before = picture_of(store);

    std::string climbing = whole;
    climbing.replace(climbing.find("aa/bb"), 2, "..");
    CHECK(ask(version_operation::write, "upload", climbing).message == "the parcel is malformed");
    std::mt19937 random(1);  // NOLINT(*-random-generator-seed,cert-msc*): every run tries the same cases.
    for (int round = 0; round < 500; ++round) {
        std::string damaged = whole.substr(0, round % 5 == 0 ? random() % whole.size() : whole.size());
        if (!damaged.empty()) damaged[random() % damaged.size()] = static_cast<char>(random());
        ask(version_operation::write, "upload", damaged);
    }
    CHECK(picture_of(store) == before);
    CHECK(std::distance(std::filesystem::directory_iterator(content / "sandboxes/.uploads"), {}) <= 1);
    for (const char* cursor : {"x", "0", "-1:61", "0:zz", "0:2e2e2f78"}) {
        CHECK_MESSAGE(ask(version_operation::read, head(), cursor).result == volume_outcome::refused, cursor);
    }
}

TEST_CASE_FIXTURE(transfers,
                  "kept work can be read on a full volume, made HEAD, or given up, through its own target only") {
    put(start("theirs") / "f", "theirs");
    const std::filesystem::path root = start("c");
    sync("theirs", job::occasion::last);
    fill(root);
    {
        const faulty_fs full([](std::string_view call, std::string_view name) {
            return call == "mkdir" && name.starts_with(".") && name != ".arena" ? faulty_fs::effect{ENOSPC, false}
                                                                                : faulty_fs::effect{};
        });
        rules.limits.entries = 1;
        CHECK(download("c.id") == picture_of(root));
        rules = {};
    }
    CHECK(run(job::versions{version_operation::read, "projects/other", "c.id"}).result == volume_outcome::missing);
    CHECK(ask(version_operation::restore, "c.id").ok());
    CHECK(picture_of(version(head())) == picture_of(root));
    CHECK(listing().kept.empty());

    start("d");
    CHECK(ask(version_operation::remove, "d.id").ok());
    CHECK(listing().kept.empty());
}

}  // namespace sandboxclaim::test
