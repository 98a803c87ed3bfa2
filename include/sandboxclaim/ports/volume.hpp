#pragma once

#include <sandboxclaim/policy/promotion.hpp>
#include <sandboxclaim/ports/subscription.hpp>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sandboxclaim {

/// One namespace's content volume. An adapter on a shared export finds it at `<workspace>/<namespace>` under its
/// root; one that works from inside the namespace needs only the latter.
struct content_volume {
    std::string workspace{};
    std::string namespace_{};

    auto operator<=>(const content_volume&) const = default;
};

/// Every path in a job is relative to the volume's content, and no job follows a symbolic link.
namespace job {

/// Makes the directory exist, writable by the sandbox's user. A scratch directory that was made for another sandbox
/// id is set aside first. With a target, a new or empty directory is seeded from HEAD, and the record is stored.
struct prepare {
    work_record work{};
    bool must_exist{};
    /// A pod is running in it, and has not been handed out. HEAD's files take the place of any that it has made.
    bool in_place{};

    bool operator==(const prepare&) const = default;
};

/// Succeeds if the path is a directory.
struct inspect {
    std::string path{};

    bool operator==(const inspect&) const = default;
};

enum class occasion : std::uint8_t {
    /// The agent asked.
    requested,
    /// Nobody asked, so an empty tree is passed over.
    forced,
    /// Forced, and every byte is read. A failure is noted in the record.
    ending,
    /// As `ending`, with nothing left that could write: success removes the record.
    last,
};

/// Stores the directory as a version of its target. Answers with a `promotion`.
struct promote {
    work_record work{};
    occasion when{};

    bool operator==(const promote&) const = default;
};

/// Stores the record, which keeps its directory from the sweeper.
struct keep {
    work_record work{};

    bool operator==(const keep&) const = default;
};

/// Removes a record, and leaves its directory to the sweeper.
struct forget {
    work_record work{};

    bool operator==(const forget&) const = default;
};

/// Answers with a `volume_survey`.
struct survey {
    bool operator==(const survey&) const = default;
};

/// Marks directories as ownerless from now, takes that mark off, and removes directories that still bear it. One
/// that has changed since its last promotion stays, and gets its record back.
struct tidy {
    std::vector<std::string> mark{};
    std::vector<std::string> unmark{};
    std::vector<std::string> remove{};

    bool operator==(const tidy&) const = default;
};

enum class version_operation : std::uint8_t {
    /// Answers with a `version_listing`.
    list,
    /// Makes `name` HEAD. Answers with a `promotion`.
    restore,
    /// Removes `name`, unless it is HEAD.
    remove,
    /// Answers with the `parcel` of `name` that starts at `data`, a cursor.
    read,
    /// Adds the parcel in `data` to upload `name`.
    write,
    /// Makes upload `name` a version, and HEAD. Answers with a `promotion`.
    import_upload,
    /// Discards upload `name`, if there is one.
    abandon,
};

/// What a person asks of a target. `name` is a version, a work record or an upload.
struct versions {
    version_operation operation{};
    std::string target{};
    std::string name{};
    std::string data{};

    bool operator==(const versions&) const = default;
};

}  // namespace job

/// In the order of a request's `job`.
inline constexpr auto job_names =
    std::to_array<std::string_view>({"prepare", "inspect", "promote", "keep", "forget", "survey", "tidy", "versions"});

struct volume_request {
    content_volume volume{};
    std::variant<job::prepare, job::inspect, job::promote, job::keep, job::forget, job::survey, job::tidy,
                 job::versions>
        job{};
    /// For what the job records.
    instant now{};
    /// With volume agents: the `host:port` of the one that is to do it.
    std::string agent{};

    bool operator==(const volume_request&) const = default;
};

inline constexpr duration longest_tree_job = std::chrono::minutes(10);

/// How long the engine waits for a job. A hung volume never answers.
inline duration patience_for(const volume_request& request) {
    return std::holds_alternative<job::inspect>(request.job) ? std::chrono::seconds(30) : longest_tree_job;
}

struct promotion {
    /// Empty when there was nothing to promote.
    std::string version{};
    /// Set for a conflict: the version is stored, and this other one stays HEAD.
    std::string head{};
    /// Whether this call moved HEAD.
    bool moved{};
    /// The first of the escaping links and special files, and how many there were.
    std::vector<std::string> left_out{};
    std::int64_t left_out_count{};
};

struct found_directory {
    std::string path{};
    std::optional<instant> ownerless_since{};
};

struct volume_survey {
    /// Scratch, set-aside, upload and session directories.
    std::vector<found_directory> directories{};
    std::vector<work_record> records{};
};

struct version_listing {
    std::string head{};
    /// Newest first.
    std::vector<version_record> versions{};
    std::vector<work_record> kept{};
    /// The largest tree that the volume takes.
    std::int64_t max_bytes = tree_limits().bytes;
    std::int64_t max_entries = tree_limits().entries;
};
BOOST_DESCRIBE_STRUCT(version_listing, (), (head, versions, kept, max_bytes, max_entries))

/// A piece of a tree, in a form that only the adapters and the command line read.
struct parcel {
    std::string bytes{};
};

enum class volume_outcome : std::uint8_t {
    ok,
    /// The directory or version does not exist.
    missing,
    /// The path runs through a symbolic link or something else that is no directory.
    unsafe_path,
    /// The tree is past a limit.
    too_large,
    /// The request cannot be met as it is.
    refused,
    /// Worth another try: the volume is full, read-only or out of reach.
    unavailable,
    /// No answer came in time, and the job may still be running.
    overdue,
};

struct volume_usage {
    std::int64_t used_bytes{};
    std::int64_t capacity_bytes{};
};

struct volume_reply {
    volume_outcome result{};
    std::string message{};
    std::variant<std::monostate, promotion, volume_survey, version_listing, parcel> value{};
    /// After a job that nobody's acquire waits for.
    std::optional<volume_usage> usage{};
    /// The job never got to its volume agent.
    bool unreached{};

    bool ok() const { return result == volume_outcome::ok; }
    bool may_pass() const { return result == volume_outcome::unavailable || result == volume_outcome::overdue; }
};

/// File work on content volumes. Each job is whole and safe to repeat, so that an adapter can hand it to another
/// thread or another pod. Callbacks run as those of `cluster_port` do.
class volume_port {
public:
    using reply_handler = std::function<void(const volume_reply&)>;

    virtual ~volume_port() = default;

    virtual void perform(volume_request request, reply_handler on_reply) = 0;

    /// An acquire is waiting until the result is dropped, so promotions and sweeps had better stand back a moment.
    [[nodiscard]] virtual subscription make_way() { return nullptr; }
};

}  // namespace sandboxclaim
