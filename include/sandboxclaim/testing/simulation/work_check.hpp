#pragma once

#include <sandboxclaim/testing/simulation/scene.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace sandboxclaim::testing {

/// Writes files as the sandboxes would, and follows each: none is lost, and none is shown to another session.
class work_check {
public:
    explicit work_check(scene& world) : world_(world) {
        world.observers.emplace_back([this](const object_key& key, const api_object* before, const api_object* after) {
            if (key.type == resource::claim && (after || before))
                on_claim(*as<sandbox_claim>(after ? after : before), after);
            if ((key.type == resource::pod || key.type == resource::deployment || key.type == resource::sandbox) &&
                !before)
                on_workload(*after);
            // A process saves what it has as it stops.
            if (key.type == resource::pod && !after && world_.luck.one_in(2)) write(*as<k8s::pod>(before));
        });
    }

    void on_acquired(const std::string& uid) {
        sandbox& one = sandboxes_[ids_[uid]];
        one.handed_out = true;
        if (!one.work.is_scratch() || !one.live) return;
        const std::string& found = files_of(one);
        for (const file& other : files_) {
            if (other.sandbox_id == ids_[uid] || !holds(found, other) || is_stored(other, one)) continue;
            world_.violate(fmt::format("{} can read {}, which {} wrote", uid, other.name, other.sandbox_id));
        }
    }

    /// Does nothing unless the pod runs, and an agent has had its sandbox.
    void write(const k8s::pod& pod) {
        const std::string id(value_at(pod.metadata.labels, label::sandbox_id));
        const sandbox& one = sandboxes_[id];
        if (!one.handed_out || pod.status.phase != "Running" || one.volume.workspace.empty()) return;
        auto& directories = world_.volume.contents[one.volume].directories;
        const auto mounted = directories.find(path_of(one));
        if (mounted == directories.end()) return;
        files_.push_back(
            {fmt::format("<{}>", files_.size()), id, world_.clock.now(), one.started_out_of_term && is_retired(one)});
        mounted->second.files += files_.back().name;
        world_.tell("{} writes {} in {}", pod.metadata.name, files_.back().name, mounted->first);
    }

    void on_synced(const std::string& uid, instant asked_at, const std::string& version) {
        const sandbox& one = sandboxes_[ids_[uid]];
        const bool exists = version.empty() || target_of(one).versions.contains(version);
        for (const file& written : files_) {
            if (written.sandbox_id != ids_[uid] || written.at >= asked_at || (exists && holds(version, written)))
                continue;
            world_.violate(fmt::format("a sync of {} was acknowledged without {}", uid, written.name));
        }
    }

    /// After every job on the volume.
    void check_kept() {
        for (file& written : files_) {
            if (written.safe) continue;
            const sandbox& one = sandboxes_[written.sandbox_id];
            // Plain scratch is not promised beyond its claim.
            written.safe = one.work.target.empty() ? one.work.is_scratch() && !one.live : is_stored(written, one);
            if (written.safe || holds(files_of(one), written)) continue;
            world_.violate(fmt::format("{}, which {} wrote, was deleted", written.name, written.sandbox_id));
        }
    }

    /// Once every claim has ended.
    void check_promoted() {
        for (const file& written : files_) {
            const sandbox& one = sandboxes_[written.sandbox_id];
            if (one.work.target.empty() || is_stored(written, one)) continue;
            // Only scratch is swept here. In any other directory such a file waits for the next claim.
            if (written.late && holds(files_of(one), written) && is_retired(one)) continue;
            world_.violate(fmt::format("{}, which {} wrote, was never promoted", written.name, written.sandbox_id));
        }
    }

private:
    struct sandbox {
        work_record work;
        content_volume volume;
        bool live = false;
        bool handed_out = false;
        bool started_out_of_term = false;
    };

    struct file {
        std::string name;
        std::string sandbox_id;
        instant at;
        /// After the last promotion, by a pod that a deposed leader started.
        bool late = false;
        bool safe = false;
    };

    static bool holds(const std::string& tree, const file& one) { return tree.contains(one.name); }

    void on_claim(const sandbox_claim& claim, bool exists) {
        sandbox& one = sandboxes_[ids_[claim.metadata.uid] = claim.sandbox_id()];
        // A replica that is behind can name a spare that has been used.
        if (one.handed_out && one.work.claim_uid != work_of(claim).claim_uid) return;
        if (!one.handed_out) one.work = work_of(claim);
        one.volume = {claim.status.workspace, claim.metadata.namespace_};
        one.live = exists && claim.live();
    }

    void on_workload(const api_object& made) {
        if (world_.writer.replica.empty() || world_.writer.in_term) return;
        sandboxes_[std::string(value_at(made.metadata.labels, label::sandbox_id))].started_out_of_term = true;
    }

    bool is_retired(const sandbox& one) const {
        return world_.volume.contents[one.volume].directories.at(path_of(one)).promoted.has_value();
    }

    /// A mount follows its directory through a rename.
    std::string path_of(const sandbox& one) const {
        const std::string aside = one.work.set_aside_path();
        return world_.volume.contents[one.volume].directories.contains(aside) ? aside : one.work.directory;
    }

    const std::string& files_of(const sandbox& one) const {
        static const std::string nothing;
        const auto& directories = world_.volume.contents[one.volume].directories;
        const auto found = directories.find(path_of(one));
        return found == directories.end() ? nothing : found->second.files;
    }

    const memory_content::target& target_of(const sandbox& one) const {
        return world_.volume.contents[one.volume].targets[one.work.target];
    }

    bool is_stored(const file& written, const sandbox& one) const {
        return std::ranges::any_of(target_of(one).versions,
                                   [&](const auto& version) { return holds(version.first, written); });
    }

    scene& world_;
    std::map<std::string, sandbox> sandboxes_;
    /// The sandbox id of each claim, by UID.
    std::map<std::string, std::string> ids_;
    std::vector<file> files_;
};

}  // namespace sandboxclaim::testing
