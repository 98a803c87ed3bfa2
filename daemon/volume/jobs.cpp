#include "volume/jobs.hpp"

#include "volume/late_writes.hpp"
#include "volume/layout.hpp"
#include "volume/parcel.hpp"
#include "volume/scratch.hpp"
#include "volume/sweeping.hpp"
#include "volume/work_records.hpp"
#include "volume/workshop.hpp"

namespace sandboxclaim::volume {
namespace {

class job_runner {
public:
    job_runner(const directory& content, instant now, const walk_rules& rules)
        : content_(content), now_(now), rules_(rules) {}

    volume_reply operator()(const job::prepare& asked) const {
        if (!asked.work.is_scratch()) part_from_earlier_target(asked.work);
        if (is_behind(asked.work)) set_aside_shared(content_, asked.work);
        const directory workspace = make_workspace(content_, asked);
        if (asked.work.target.empty()) return {};
        store_work_record(content_, asked.work);
        workshop_of(asked.work).seed(workspace, asked.in_place);
        return {};
    }

    volume_reply operator()(const job::inspect& asked) const {
        content_.require_path(asked.path);
        return {};
    }

    volume_reply operator()(const job::promote& asked) const {
        const bool ending = asked.when == job::occasion::ending || asked.when == job::occasion::last;
        volume_reply reply = reply_of([&] {
            return promote(asked.work, {.unasked = asked.when != job::occasion::requested, .trust_status = !ending});
        });
        if (reply.ok() && asked.when == job::occasion::last) retire_work_record(content_, asked.work);
        if (reply.ok() || !ending) return reply;
        work_record noted = asked.work;
        noted.error = reply.message;
        // Whatever comes to be at that path later is not this sandbox's work.
        noted.unproven = reply.result == volume_outcome::missing;
        // On a full volume the record that was stored at the start stands as it is.
        reply_of([&] { return (*this)(job::keep{noted}); });
        return reply;
    }

    volume_reply operator()(const job::keep& asked) const {
        store_work_record(content_, asked.work);
        return {};
    }

    volume_reply operator()(const job::forget& asked) const {
        remove_work_record(content_, asked.work.name());
        return {};
    }

    volume_reply operator()(const job::survey& /*asked*/) const { return {.value = survey_content(content_)}; }

    volume_reply operator()(const job::tidy& asked) const {
        tidy_content(content_, asked, now_, rules_);
        return {};
    }

    volume_reply operator()(const job::versions& asked) const {
        const version_store store(content_, asked.target);
        switch (asked.operation) {
            case job::version_operation::list: return {.value = list(store, asked.target)};
            case job::version_operation::write: return write_upload(asked);
            case job::version_operation::import_upload: return import_upload(asked);
            case job::version_operation::abandon: return abandon_upload(asked);
            default: return is_work_name(asked.name) ? on_kept_work(asked) : on_version(store, asked);
        }
    }

private:
    workshop workshop_of(const work_record& work) const { return {content_, identity_of(work), work.target, rules_}; }

    /// What this sandbox writes is not for the target that an earlier one in its directory had.
    void part_from_earlier_target(const work_record& work) const {
        auto earlier = find_retired_record(content_, identity_of(work));
        if (!earlier || earlier->target == work.target) return;
        if (has_late_writes(content_, *earlier, rules_)) {
            const volume_reply reply = reply_of([&] { return promote(*earlier, {.unasked = true}); });
            earlier->error = reply.message;
            earlier->unproven = true;
            if (!reply.ok()) store_work_record(content_, *earlier);
        }
        remove_retired_record(content_, identity_of(work));
    }

    /// A session workspace with a record may have a sandbox in it, or work to promote.
    bool is_behind(const work_record& work) const {
        if (work.target.empty() || !is_within(work.directory, sessions_folder)) return false;
        const auto found = content_.find_path(work.directory);
        return found && workshop_of(work).is_behind(*found) &&
               !std::ranges::contains(list_work_records(content_), work.directory, &work_record::directory);
    }

    volume_reply promote(const work_record& work, promotion_terms terms) const {
        terms.origin = {
            .created_at = now_, .claim = work.claim, .session = work.session, .requested_by = work.requested_by};
        const directory workspace = open_work(content_, work);
        return {.value = workshop_of(work).promote(workspace, terms)};
    }

    /// A record that cannot be read has no known target, so it is shown with each.
    std::vector<work_record> kept_for(const std::string& target) const {
        std::vector<work_record> kept = list_work_records(content_);
        std::erase_if(kept, [&](const work_record& work) { return !work.target.empty() && work.target != target; });
        return kept;
    }

    version_listing list(const version_store& store, const std::string& target) const {
        version_listing listing = store.list();
        listing.kept = kept_for(target);
        listing.max_bytes = rules_.limits.bytes;
        listing.max_entries = rules_.limits.entries;
        return listing;
    }

    volume_reply read(const directory& source, const std::string& cursor) const {
        return {.value = parcel{pack_parcel(source, cursor, {.lenient = true, .stop = rules_.stop})}};
    }

    volume_reply on_version(const version_store& store, const job::versions& asked) const {
        if (asked.operation == job::version_operation::restore) return {.value = store.restore(asked.name)};
        if (asked.operation == job::version_operation::remove) {
            store.remove(asked.name);
            return {};
        }
        const directory version = store.require_version(asked.name);
        volume_reply reply = read(version, asked.data);
        store.confirm_whole(asked.name, version);
        return reply;
    }

    volume_reply on_kept_work(const job::versions& asked) const {
        std::vector<work_record> kept = kept_for(asked.target);
        const auto work = std::ranges::find(kept, asked.name, &work_record::name);
        if (work == kept.end())
            return {volume_outcome::missing, fmt::format("{} has no kept work named {}", asked.target, asked.name)};
        if (asked.operation == job::version_operation::read) return read(open_work(content_, *work), asked.data);
        work->target = asked.target;
        volume_reply reply =
            asked.operation == job::version_operation::restore ? promote(*work, {.overrule = true}) : volume_reply{};
        remove_retired_record(content_, identity_of(*work));
        remove_work_record(content_, asked.name);
        return reply;
    }

    directory uploads() const {
        return layout::ensure_sandboxes(content_).ensure_child(layout::uploads, layout::daemon_only);
    }

    /// Only a first parcel starts an upload, so one that was swept away part-way is never imported in part.
    volume_reply write_upload(const job::versions& asked) const {
        const directory folder = uploads();
        if (unpack_parcel(asked.data, nullptr).is_first) {
            layout::discard(content_, folder, asked.name);
            folder.make_child(asked.name, 0700);
        }
        volume_reply reply = reply_of([&] {
            const directory upload = folder.require_path(asked.name);
            unpack_parcel(asked.data, &upload);
            return volume_reply{};
        });
        if (!reply.ok()) folder.remove_child(asked.name);
        return reply;
    }

    volume_reply abandon_upload(const job::versions& asked) const {
        if (const auto folder = layout::find(content_, layout::uploads)) layout::discard(content_, *folder, asked.name);
        return {};
    }

    volume_reply import_upload(const job::versions& asked) const {
        const directory folder = uploads();
        // Under another name it cannot be abandoned while it is read, which would make a part of it HEAD.
        const std::string taken = asked.name + ".importing";
        volume_reply reply = reply_of([&] {
            folder.require_path(asked.name);
            folder.move_child(asked.name, folder, taken);
            const workshop bench(content_, asked.name, asked.target, rules_);
            return volume_reply{
                .value = bench.promote(folder.require_path(taken), {.origin = {.created_at = now_}, .overrule = true})};
        });
        layout::discard(content_, folder, taken);
        if (const auto baselines = layout::find(content_, layout::baselines))
            layout::discard(content_, *baselines, layout::key_of(asked.name));
        return reply;
    }

    const directory& content_;
    instant now_;
    const walk_rules& rules_;
};

}  // namespace

volume_reply reply_of(const std::function<volume_reply()>& work) {
    try {
        return work();
    } catch (const job_error& error) {
        return {error.result(), error.what()};
    } catch (const std::runtime_error& error) {
        return {volume_outcome::unavailable, error.what()};
    }
}

volume_reply run_job(const directory& content, const volume_request& request, const walk_rules& rules) {
    return reply_of([&] { return std::visit(job_runner(content, request.now, rules), request.job); });
}

}  // namespace sandboxclaim::volume
