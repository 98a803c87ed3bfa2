#include "volume/version_store.hpp"

#include "volume/layout.hpp"
#include "volume/records.hpp"

#include <sandboxclaim/policy/promotion.hpp>

#include <boost/algorithm/string/trim.hpp>

#include <sys/stat.h>

namespace sandboxclaim::volume {
namespace {

constexpr const char* head_file = "HEAD";
constexpr const char* versions_folder = "versions";
constexpr const char* records_folder = "records";
constexpr const char* store_lock = "lock";
constexpr std::size_t version_digits = 12;

}  // namespace

version_store::version_store(const directory& content, std::string target)
    : content_(content), target_(std::move(target)), path_(fmt::format("{}/{}", target_, store_folder)) {}

std::string version_store::head() const {
    const auto store = content_.find_path(path_);
    return boost::algorithm::trim_copy(store ? store->read_file(head_file, max_segment_bytes).value_or("") : "");
}

version_listing version_store::list() const {
    version_listing listing{.head = printable(head())};
    const auto versions = find(versions_folder);
    if (!versions) return listing;
    for (const std::string& name : versions->list()) {
        const auto status = versions->status_of(name);
        if (!status || !S_ISDIR(status->mode) || printable(name) != name) continue;
        version_record& record = listing.versions.emplace_back(record_of(name));
        if (!record.created_at)
            record.created_at = instant(std::chrono::floor<duration>(std::chrono::nanoseconds(status->modified_ns)));
        record.conflict = record.conflict && name != listing.head;
    }
    std::ranges::sort(listing.versions, std::greater(),
                      [](const version_record& one) { return std::pair(one.sequence, one.created_at); });
    return listing;
}

bool version_store::is_ours(const std::string& version) const {
    return !record_of(version).digest.empty();
}

std::optional<directory> version_store::find_version(const std::string& version) const {
    const auto versions = is_plain_name(version) ? find(versions_folder) : std::nullopt;
    return versions ? versions->find_child(version) : std::nullopt;
}

directory version_store::require_version(const std::string& version) const {
    if (auto found = find_version(version)) return std::move(*found);
    throw job_error(volume_outcome::missing, fmt::format("{} has no version {}", target_, printable(version)));
}

void version_store::confirm_whole(const std::string& version, const directory& opened) const {
    const auto found = find_version(version);
    if (found && found->status().inode == opened.status().inode) return;
    throw std::runtime_error(fmt::format("version {} of {} was removed while it was being read", version, target_));
}

std::string version_store::name_for(const std::string& digest) const {
    // Twelve digits are few enough for a sandbox to forge, so a name that another tree has is never reused.
    const std::string name = digest.substr(0, version_digits);
    return find_version(name) && record_of(name).digest != digest ? digest : name;
}

promotion version_store::commit(const directory& workshop, const std::string& staged, version_record record,
                                const std::function<bool(const std::string& head)>& may_move) const {
    const directory store = content_.ensure_path(path_);
    const file lock = store.lock(store_lock);
    if (name_for(record.digest) != record.version)
        throw std::runtime_error("another version took this one's name meanwhile");
    const std::string before = head();
    const bool moves = may_move(before);

    // Until it has been HEAD it counts as a conflict, so that a crash here cannot have it collected.
    record.conflict = true;
    record.sequence = next_sequence();
    const directory versions = store.ensure_path(versions_folder);
    const bool is_new = !versions.status_of(record.version);
    if (is_new || !moves) write_record(store.ensure_path(records_folder), record.version, record, !moves);
    if (is_new) workshop.move_child(staged, versions, record.version);
    versions.flush();
    if (!moves) return {.version = record.version, .head = printable(before)};

    make_head(store, record);
    for (const std::string& old : versions_to_collect(list().versions, record.version)) drop(store, old);
    return {.version = record.version, .moved = before != record.version};
}

promotion version_store::restore(const std::string& version) const {
    require_version(version);
    const directory store = content_.require_path(path_);
    const file lock = store.lock(store_lock);
    require_version(version);
    version_record record = record_of(version);
    if (!record.digest.empty()) record.sequence = next_sequence();
    make_head(store, record);
    return {.version = version, .moved = true};
}

void version_store::remove(const std::string& version) const {
    require_version(version);
    const directory store = content_.require_path(path_);
    const file lock = store.lock(store_lock);
    if (version == head())
        throw job_error(volume_outcome::refused, fmt::format("version {} is the HEAD of {}", version, target_));
    drop(store, version);
}

std::optional<directory> version_store::find(std::string_view folder) const {
    return content_.find_path(fmt::format("{}/{}", path_, folder));
}

version_record version_store::record_of(const std::string& version) const {
    const auto records = is_plain_name(version) ? find(records_folder) : std::nullopt;
    version_record record =
        (records ? read_record<version_record>(*records, version) : std::nullopt).value_or(version_record{});
    record.version = version;
    return record;
}

std::int64_t version_store::next_sequence() const {
    const auto versions = list().versions;
    return versions.empty() ? 1 : versions.front().sequence + 1;
}

void version_store::make_head(const directory& store, version_record record) {
    store.replace_file(head_file, record.version, true);
    record.conflict = false;
    if (!record.digest.empty()) write_record(store.ensure_path(records_folder), record.version, record);
}

void version_store::drop(const directory& store, const std::string& version) const {
    layout::discard(content_, store.require_path(versions_folder), version);
    if (const auto records = store.find_child(records_folder)) records->remove_child(version);
}

}  // namespace sandboxclaim::volume
