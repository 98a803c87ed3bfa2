#include "volume/sweeping.hpp"

#include "volume/late_writes.hpp"
#include "volume/layout.hpp"
#include "volume/records.hpp"
#include "volume/scratch.hpp"
#include "volume/work_records.hpp"

#include <sandboxclaim/core/paths.hpp>

#include <sys/stat.h>

namespace sandboxclaim::volume {
namespace {

struct ownerless_mark {
    std::int32_t format_version = stored_format_version;
    std::string directory{};
    std::optional<instant> since{};
};
BOOST_DESCRIBE_STRUCT(ownerless_mark, (), (format_version, directory, since))

/// `<runtime>/<session>/<sandbox>/<instance>`
constexpr int session_levels = 4;

void find_directories(const directory& content, const std::string& path, int levels,
                      std::vector<found_directory>& found) {
    const auto folder = content.find_path(path);
    if (!folder) return;
    for (const std::string& name : folder->list()) {
        const auto status = name.starts_with('.') || printable(name) != name ? std::nullopt : folder->status_of(name);
        if (!status || !S_ISDIR(status->mode)) continue;
        const std::string inner = fmt::format("{}/{}", path, name);
        if (levels == 1) {
            found.push_back({inner});
        } else {
            find_directories(content, inner, levels - 1, found);
        }
    }
}

std::string identity_at(const directory& content, const std::string& path) {
    if (is_within(path, sessions_folder)) return path;
    const std::size_t slash = path.rfind('/');
    const std::string name = path.substr(slash + 1);
    return path.substr(0, slash) == scratch_folder ? name + "." + scratch_owner(content, name) : name;
}

void remove_directory(const directory& content, const std::string& path) {
    const std::size_t slash = path.rfind('/');
    const std::string above = path.substr(0, slash);
    const std::string name = path.substr(slash + 1);
    const std::string identity = identity_at(content, path);

    if (const auto parent = content.find_path(above)) layout::discard(content, *parent, name);
    if (const auto baselines = layout::find(content, layout::baselines))
        layout::discard(content, *baselines, layout::key_of(identity));
    if (const auto owners = above == scratch_folder ? layout::find(content, layout::owners) : std::nullopt)
        owners->remove_child(name);
    if (!is_within(path, sessions_folder)) return;
    for (auto levels = ancestors_of(path); levels.size() > 1; levels.pop_back()) {
        const auto parent = content.find_path(levels[levels.size() - 2]);
        if (parent) parent->remove_if_empty(std::string(segments_of(levels.back()).back()));
    }
}

void sweep_away(const directory& content, const directory& marks, const std::string& path, const walk_rules& rules) {
    const auto retired = find_retired_record(content, identity_at(content, path));
    const bool late = retired && has_late_writes(content, *retired, rules);
    // A claim that has come for the directory since the survey took the mark off, under this lock.
    const file lock = layout::ensure_sandboxes(content).lock(layout::lock);
    if (!marks.status_of(layout::key_of(path))) return;
    marks.remove_child(layout::key_of(path));
    late ? store_work_record(content, *retired) : remove_directory(content, path);
}

}  // namespace

volume_survey survey_content(const directory& content) {
    volume_survey survey{.records = list_work_records(content)};
    find_directories(content, std::string(scratch_folder), 1, survey.directories);
    for (const char* folder : {layout::set_aside, layout::uploads}) {
        find_directories(content, fmt::format("{}/{}", scratch_folder, folder), 1, survey.directories);
    }
    find_directories(content, std::string(sessions_folder), session_levels, survey.directories);
    if (const auto marks = layout::find(content, layout::marks)) {
        for (found_directory& found : survey.directories) {
            found.ownerless_since =
                read_record<ownerless_mark>(*marks, layout::key_of(found.path)).value_or(ownerless_mark{}).since;
        }
    }
    return survey;
}

void tidy_content(const directory& content, const job::tidy& asked, instant now, const walk_rules& rules) {
    const directory sandboxes = layout::ensure_sandboxes(content);
    const directory marks = sandboxes.ensure_child(layout::marks, layout::daemon_only);
    for (const std::string& path : asked.unmark) marks.remove_child(layout::key_of(path));
    // One directory that cannot be read must not keep the rest.
    std::string failure;
    for (const std::string& path : asked.remove) {
        try {
            sweep_away(content, marks, path, rules);
        } catch (const std::runtime_error& error) {
            failure = error.what();
        }
    }
    // Last, because marking takes space, and removing may be what frees it.
    for (const std::string& path : asked.mark) {
        write_record(marks, layout::key_of(path), ownerless_mark{.directory = path, .since = next_whole_second(now)});
    }
    if (!failure.empty()) throw std::runtime_error(failure);
}

void empty_trash(const directory& content) {
    const auto trash = layout::find(content, layout::trash);
    if (!trash) return;
    // One tree that cannot be removed must not keep the rest.
    std::string failure;
    for (const std::string& name : trash->list()) {
        try {
            trash->remove_child(name);
        } catch (const std::runtime_error& error) {
            failure = error.what();
        }
    }
    if (!failure.empty()) throw std::runtime_error(failure);
}

}  // namespace sandboxclaim::volume
