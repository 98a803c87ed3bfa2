#include "volume/late_writes.hpp"

#include "volume/layout.hpp"
#include "volume/records.hpp"
#include "volume/scratch.hpp"
#include "volume/workshop.hpp"

namespace sandboxclaim::volume {
namespace {

constexpr const char* retired_file = "promoted";

std::optional<directory> find_baselines_of(const directory& content, const std::string& identity) {
    return layout::find(content, fmt::format("{}/{}", layout::baselines, layout::key_of(identity)));
}

}  // namespace

void retire_work_record(const directory& content, const work_record& work) {
    const auto records = layout::find(content, layout::records);
    const auto folder = find_baselines_of(content, identity_of(work));
    if (!records || !records->status_of(work.name())) return;
    folder&& work.is_private() ? records->move_child(work.name(), *folder, retired_file)
                               : records->remove_child(work.name());
}

void remove_retired_record(const directory& content, const std::string& identity) {
    if (const auto folder = find_baselines_of(content, identity)) folder->remove_child(retired_file);
}

std::optional<work_record> find_retired_record(const directory& content, const std::string& identity) {
    const auto folder = find_baselines_of(content, identity);
    auto work = folder ? read_record<work_record>(*folder, retired_file) : std::nullopt;
    if (work) work->error.clear();
    return work;
}

bool has_late_writes(const directory& content, const work_record& retired, const walk_rules& rules) {
    try {
        const directory workspace = open_work(content, retired);
        return workshop(content, identity_of(retired), retired.target, rules).has_unstored(workspace);
    } catch (const job_error& error) {
        // It was within the limits when it was promoted.
        return error.result() == volume_outcome::too_large;
    }
}

}  // namespace sandboxclaim::volume
