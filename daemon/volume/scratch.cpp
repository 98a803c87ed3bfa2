#include "volume/scratch.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace sandboxclaim::volume {
namespace {

namespace json = boost::json;

/// The platform keeps its own files in these, so who else may write to them is its choice.
constexpr permissions shared_parent{.granted = 0755, .withheld = 0, .best_effort = true};
/// The kubelet follows links inside a volume, so no sandbox may be able to replace an entry here.
constexpr permissions own_parent{.granted = 0755, .withheld = 0022, .best_effort = true};
constexpr permissions daemon_only{.granted = 0700, .withheld = 0077};
/// NFS exports refuse chown, so the sandbox's user writes as "other". Only its own pod mounts the directory.
constexpr permissions sandbox_writable{.granted = 0777, .withheld = 0};

constexpr int owner_format_version = 1;
constexpr std::size_t max_owner_bytes = 4096;

/// Empty if the record is missing or damaged.
std::string recorded_owner(const directory& owners, const std::string& claim) {
    boost::system::error_code damaged;
    json::value record = json::parse(owners.read_file(claim, max_owner_bytes).value_or(""), damaged);
    if (!record.is_object()) return "";
    const json::value version = record.get_object()["formatVersion"];
    if (version.is_int64() && version.get_int64() > owner_format_version) {
        throw std::runtime_error("sandboxes/.owners/" + claim + " was written by a newer version of sandboxclaim");
    }
    const json::string* const id = record.get_object()["sandboxId"].if_string();
    return id ? std::string(*id) : "";
}

void set_aside(const directory& sandboxes, const std::string& claim, const std::string& owner) {
    const directory shelf = sandboxes.ensure_child(".set-aside", daemon_only);
    const std::string stem = claim + "." + (is_plain_name(owner) && owner.size() <= 64 ? owner : "unknown");
    std::string name = stem;
    for (int copy = 2; shelf.find_child(name); ++copy) name = stem + "." + std::to_string(copy);
    sandboxes.move_child(claim, shelf, name);
}

}  // namespace

directory open_content(const directory& root, const content_volume& volume) {
    return root.ensure_child(volume.workspace, shared_parent).ensure_child(volume.namespace_, shared_parent);
}

void make_scratch(const directory& content, const std::string& claim, const std::string& sandbox_id) {
    if (claim.starts_with('.')) throw unsafe_path("\"" + claim + "\" starts with a dot, which is reserved");
    const directory sandboxes = content.ensure_child("sandboxes", own_parent);
    const directory owners = sandboxes.ensure_child(".owners", own_parent);

    // In this order, a record never names a sandbox while the directory holds another's files.
    const std::string owner = recorded_owner(owners, claim);
    if (owner.empty() || owner != sandbox_id) {
        if (sandboxes.find_child(claim)) set_aside(sandboxes, claim, owner);
        const json::object record{{"formatVersion", owner_format_version}, {"sandboxId", sandbox_id}};
        owners.replace_file(claim, json::serialize(record));
    }
    sandboxes.ensure_child(claim, sandbox_writable);
}

volume_reply reply_after(const std::function<void()>& work) {
    try {
        work();
        return {volume_outcome::ok, ""};
    } catch (const unsafe_path& error) {
        return {volume_outcome::unsafe_path, error.what()};
    } catch (const std::runtime_error& error) {
        return {volume_outcome::unavailable, error.what()};
    }
}

}  // namespace sandboxclaim::volume
