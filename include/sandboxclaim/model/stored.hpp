#pragma once

#include <sandboxclaim/model/claim.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// What is kept on a content volume beside the files. `docs/formats.md` describes it.
namespace sandboxclaim {

/// The uid and gid of every sandbox, and so of the files that it writes.
inline constexpr int sandbox_user = 65532;

inline constexpr std::int32_t stored_format_version = 1;

/// A target's folder for its versions. It is never promoted, mounted or part of a target's own path.
inline constexpr std::string_view store_folder = ".arena";
inline constexpr std::string_view scratch_folder = "sandboxes";
inline constexpr std::string_view sessions_folder = "sessions";
inline constexpr std::string_view set_aside_folder = "sandboxes/.set-aside";

/// Whose work a directory holds, and where it is to go. For a claim with a target it is on the volume from before
/// the pod starts until the last promotion has succeeded, so no way of losing the claim loses the work.
struct work_record {
    std::int32_t format_version = stored_format_version;
    std::string claim{};
    std::string sandbox_id{};
    /// These two are relative to the workspace's content.
    std::string directory{};
    std::string target{};
    std::string agent_runtime{};
    std::string session{};
    std::optional<requester> requested_by{};
    /// Only a person may promote it: nothing shows that the target was granted, or the directory has been missing.
    bool unproven{};
    /// Why the last attempt failed.
    std::string error{};
    /// Only where it is not the sandbox id.
    std::string claim_uid{};

    bool operator==(const work_record&) const = default;

    /// Unlike a version's, this name has a dot.
    std::string name() const { return claim + "." + sandbox_id; }
    bool is_scratch() const { return directory == fmt::format("{}/{}", scratch_folder, claim); }
    /// A configured role's directory is not, so what others write there later is not this work.
    bool is_private() const { return is_scratch() || directory.starts_with(fmt::format("{}/", sessions_folder)); }
    /// Where a scratch directory goes when a later claim takes its name.
    std::string set_aside_path() const { return fmt::format("{}/{}", set_aside_folder, name()); }
};
BOOST_DESCRIBE_STRUCT(work_record, (),
                      (format_version, claim, sandbox_id, directory, target, agent_runtime, session, requested_by,
                       unproven, error, claim_uid))

inline bool is_work_name(std::string_view name) {
    return name.contains('.');
}

struct version_record {
    std::int32_t format_version = stored_format_version;
    std::string version{};
    /// The whole hash, of which `version` is the start.
    std::string digest{};
    /// Rises each time that a version of the target is stored or made HEAD. Zero for one that we did not store.
    std::int64_t sequence{};
    std::optional<instant> created_at{};
    /// The version that the work started from.
    std::string base{};
    /// It has not been HEAD since it was last stored, and is never collected.
    bool conflict{};
    std::int64_t entries{};
    std::int64_t bytes{};
    /// Empty for an import.
    std::string claim{};
    std::string session{};
    std::optional<requester> requested_by{};
};
BOOST_DESCRIBE_STRUCT(version_record, (),
                      (format_version, version, digest, sequence, created_at, base, conflict, entries, bytes, claim,
                       session, requested_by))

/// How one directory stands to one target.
struct baseline {
    std::int32_t format_version = stored_format_version;
    /// The version that it was seeded from or last made HEAD, and our hash of that tree.
    std::string base{};
    std::string base_digest{};
    /// The version that it was last stored as.
    std::string last{};
    std::string last_digest{};
    /// `last` was stored as a conflict.
    bool conflict{};
};
BOOST_DESCRIBE_STRUCT(baseline, (), (format_version, base, base_digest, last, last_digest, conflict))

}  // namespace sandboxclaim
