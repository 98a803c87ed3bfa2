#pragma once

#include <sandboxclaim/policy/promotion.hpp>
#include <sandboxclaim/ports/volume.hpp>
#include <sandboxclaim/testing/virtual_clock.hpp>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>

namespace sandboxclaim::testing {

/// One content volume in which a tree is a string, and a version is named by its content.
struct memory_content {
    struct directory {
        std::string files{};
        std::string sandbox_id{};
        std::optional<instant> ownerless_since{};
        /// By target.
        map_of<baseline> baselines{};
        /// The last promotion, and the files that it found.
        std::optional<work_record> promoted{};
        std::string promoted_files{};
    };

    struct target {
        std::string head{};
        map_of<version_record> versions{};
    };

    map_of<directory> directories;
    /// Paths that are symbolic links.
    std::set<std::string, std::less<>> links;
    map_of<target> targets;
    map_of<work_record> records;

    volume_reply run(const job::inspect& asked, instant /*now*/) const {
        if (std::ranges::any_of(links, [&](const std::string& link) { return is_within(asked.path, link); })) {
            return {volume_outcome::unsafe_path, asked.path + " runs through a symbolic link"};
        }
        return directories.contains(asked.path) ? volume_reply{} : missing(asked.path);
    }

    volume_reply run(const job::prepare& asked, instant now) {
        const work_record& work = asked.work;
        volume_reply found = run(job::inspect{work.directory}, now);
        if (found.result == volume_outcome::unsafe_path || (asked.must_exist && !found.ok())) return found;
        directory& place = directories[work.directory];
        if (!work.is_scratch() && place.promoted && place.promoted->target != work.target) {
            if (has_late_writes(place)) run(job::promote{*place.promoted, job::occasion::forced}, now);
            place.promoted.reset();
        }
        if (is_behind(work)) directories[work.set_aside_path() + ".earlier"].files = std::exchange(place, {}).files;
        if (work.is_scratch() && found.ok() && place.sandbox_id != work.sandbox_id) {
            const work_record earlier{.claim = work.claim, .sandbox_id = place.sandbox_id};
            directories[earlier.set_aside_path()] = std::exchange(place, {});
        }
        place.sandbox_id = work.sandbox_id;
        place.ownerless_since.reset();
        if (work.target.empty()) return {};
        if (place.files.empty() || (asked.in_place && !place.baselines.contains(work.target))) {
            const std::string& head = place.files = targets[work.target].head;
            place.baselines[work.target] = {.base = head, .base_digest = head};
        }
        records[work.name()] = work;
        return {};
    }

    volume_reply run(const job::promote& asked, instant now) {
        const work_record& work = asked.work;
        const std::string path = directories.contains(work.set_aside_path()) ? work.set_aside_path() : work.directory;
        volume_reply reply = run(job::inspect{path}, now);
        if (reply.result == volume_outcome::missing && records.contains(work.name()) &&
            asked.when >= job::occasion::ending) {
            records[work.name()].unproven = true;
        }
        if (!reply.ok()) return reply;
        const std::string& files = directories[path].files;
        target& into = targets[work.target];
        baseline& known = directories[path].baselines[work.target];
        known = caught_up(known, into.head);

        promotion made{.version = known.base};
        if (asked.when != job::occasion::requested && is_stored_conflict(known, files)) {
            made = into.versions.contains(files) ? promotion{files, into.head} : promotion{};
        } else if (files != known.base_digest && (!files.empty() || asked.when == job::occasion::requested)) {
            const bool moves = may_become_head(known, files, into.head);
            into.versions[files] = {.version = files, .base = known.base, .conflict = !moves, .claim = work.claim};
            known.last = known.last_digest = files;
            known.conflict = !moves;
            made = {files, moves ? "" : into.head, moves && into.head != files};
            if (moves) into.head = known.base = known.base_digest = files;
        }
        if (asked.when == job::occasion::last) {
            records.erase(work.name());
            directories[path].promoted = work;
            directories[path].promoted_files = files;
        }
        return {.value = made};
    }

    volume_reply run(const job::keep& asked, instant /*now*/) {
        records[asked.work.name()] = asked.work;
        return {};
    }

    volume_reply run(const job::forget& asked, instant /*now*/) {
        records.erase(asked.work.name());
        return {};
    }

    volume_reply run(const job::survey& /*asked*/, instant /*now*/) const {
        volume_survey found;
        for (const auto& [path, place] : directories) {
            if (is_within(path, scratch_folder) || is_within(path, sessions_folder)) {
                found.directories.push_back({path, place.ownerless_since});
            }
        }
        for (const auto& [name, work] : records) found.records.push_back(work);
        return {.value = found};
    }

    volume_reply run(const job::tidy& asked, instant now) {
        for (const std::string& path : asked.mark) directories[path].ownerless_since = now;
        for (const std::string& path : asked.unmark) directories[path].ownerless_since.reset();
        for (const std::string& path : asked.remove) {
            const directory& place = directories[path];
            if (!place.ownerless_since) continue;
            if (place.promoted && has_late_writes(place)) {
                records.try_emplace(place.promoted->name(), *place.promoted);
            } else {
                directories.erase(path);
            }
        }
        return {};
    }

    /// Lists, restores and deletes. There are no files here to move in or out.
    volume_reply run(const job::versions& asked, instant /*now*/) {
        if (asked.operation == job::version_operation::abandon) return {};
        target& found = targets[asked.target];
        if (asked.operation == job::version_operation::list) {
            version_listing listing{.head = found.head};
            for (const auto& [name, version] : found.versions) listing.versions.push_back(version);
            for (const auto& [name, work] : records) {
                if (work.target == asked.target) listing.kept.push_back(work);
            }
            return {.value = listing};
        }
        if (asked.operation == job::version_operation::remove && asked.name != found.head) {
            return found.versions.erase(asked.name) > 0 ? volume_reply{} : missing(asked.name);
        }
        if (asked.operation != job::version_operation::restore)
            return {volume_outcome::refused, "this volume holds no files"};
        if (!found.versions.contains(asked.name)) return missing(asked.name);
        found.versions[asked.name].conflict = false;
        found.head = asked.name;
        return {.value = promotion{.version = asked.name, .moved = true}};
    }

private:
    static bool has_late_writes(const directory& place) {
        return place.promoted && place.promoted->is_private() && place.promoted_files != place.files;
    }

    bool is_behind(const work_record& work) {
        const auto has_it = [&](const auto& record) { return record.second.directory == work.directory; };
        if (!is_within(work.directory, sessions_folder) || work.target.empty() || std::ranges::any_of(records, has_it))
            return false;
        directory& place = directories[work.directory];
        const target& from = targets[work.target];
        const baseline known = caught_up(place.baselines[work.target], from.head);
        return is_outdated(known, place.files, from.head, from.versions.contains(known.last));
    }

    static volume_reply missing(const std::string& name) { return {volume_outcome::missing, name + " does not exist"}; }
};

class memory_volume : public volume_port {
public:
    explicit memory_volume(virtual_clock& clock) : clock_(clock) {}

    std::map<content_volume, memory_content> contents;
    /// While set, every job is answered with this and does nothing.
    std::optional<volume_reply> failure;
    /// With `failure`: the job is done all the same.
    bool works_in_vain = false;
    /// How long a promotion takes, after which it reads the tree.
    duration promotion_time{};
    std::function<void(const volume_request&, const volume_reply&)> trace;

    void perform(volume_request request, reply_handler on_reply) override {
        const duration delay = std::holds_alternative<job::promote>(request.job) ? promotion_time : duration::zero();
        clock_.post(delay, [this, request = std::move(request), on_reply = std::move(on_reply)] {
            const auto run = [&](const auto& one) { return contents[request.volume].run(one, request.now); };
            volume_reply reply = !failure || works_in_vain ? std::visit(run, request.job) : volume_reply{};
            if (failure) reply = *failure;
            if (trace) trace(request, reply);
            on_reply(reply);
        });
    }

private:
    virtual_clock& clock_;
};

}  // namespace sandboxclaim::testing
