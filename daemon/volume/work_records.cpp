#include "volume/work_records.hpp"

#include "volume/layout.hpp"
#include "volume/records.hpp"

#include <sandboxclaim/policy/mount_roles.hpp>

namespace sandboxclaim::volume {
namespace {

/// Nothing if the record has gone since it was listed.
std::optional<work_record> read_work(const directory& records, const std::string& name) {
    std::string problem = "the record is damaged";
    try {
        auto work = read_record<work_record>(records, name);
        if (work && work->name() == name && path_fault(work->target).empty()) return work;
    } catch (const std::runtime_error& error) {
        problem = error.what();
    }
    if (!records.status_of(name)) return std::nullopt;
    const std::string claim = name.substr(0, name.rfind('.'));
    return work_record{.claim = claim,
                       .sandbox_id = name.substr(claim.size() + 1),
                       .directory = fmt::format("{}/{}", scratch_folder, claim),
                       .unproven = true,
                       .error = problem};
}

}  // namespace

void store_work_record(const directory& content, const work_record& work) {
    write_record(layout::ensure_sandboxes(content).ensure_child(layout::records, layout::own_parent), work.name(),
                 work);
}

void remove_work_record(const directory& content, const std::string& name) {
    if (const auto records = layout::find(content, layout::records)) records->remove_child(name);
}

std::vector<work_record> list_work_records(const directory& content) {
    std::vector<work_record> found;
    const auto records = layout::find(content, layout::records);
    if (!records) return found;
    for (const std::string& name : records->list()) {
        if (name.starts_with('.') || !is_work_name(name) || printable(name) != name) continue;
        if (auto work = read_work(*records, name)) found.push_back(std::move(*work));
    }
    return found;
}

}  // namespace sandboxclaim::volume
