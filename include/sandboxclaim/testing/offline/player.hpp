#pragma once

#include <sandboxclaim/testing/offline/callers.hpp>
#include <sandboxclaim/testing/offline/mishaps.hpp>
#include <sandboxclaim/testing/offline/preview.hpp>

#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

struct playback {
    std::vector<moment> moments{};
    std::size_t expectations{};
    std::vector<finding> unmet{};
};

/// Plays a scenario that `scenario_reader` has passed, against the engine on an in-memory cluster of the objects given.
class player {
public:
    player(const inventory& given, const settings& chosen, const scenario& script) : script_(script) {
        bed_.install = chosen;
        install_trusted_policy(bed_);
        told_.restart_clock();
        for (const given_ptr& one : given.all()) create_in(bed_, *one);
        testing::memory_content& content = content_of({.runtime = script.runtime});
        for (const auto& [path, files] : script.files) {
            content.directories[path].files = content.targets[path].head = files;
            content.targets[path].versions[files] = {.version = files};
        }
    }

    playback play() && {
        bed_.start();
        bed_.clock.advance();
        for (std::size_t at = 0; at < script_.steps.size(); ++at) {
            const scenario_step& step = script_.steps[at];
            path_ = {"steps", std::to_string(at)};
            announce(script_.source.content.at("steps").at(at).as_object());
            call(step);
            disturb(step);
            change(step);
            bed_.clock.advance(step.wait.value_or(duration::zero()));
            if (step.expect) judge(*step.expect);
        }
        result_.moments = told_.moments;
        return std::move(result_);
    }

private:
    void announce(const json::object& step) {
        for (const auto& field : step) {
            if (field.key() != "expect")
                told_.tell(fmt::format("{} {}", field.key_c_str(), in_brief(field.value())), moment_kind::step);
        }
    }

    static std::string in_brief(const json::value& value) {
        if (value.is_string() && value.get_string().find('\n') == json::string::npos)
            return std::string(value.get_string());
        if (!value.is_object()) return json::serialize(value);
        std::vector<std::string> fields;
        for (const auto& field : value.get_object())
            fields.push_back(fmt::format("{}: {}", field.key_c_str(), in_brief(field.value())));
        return fmt::format("{{{}}}", fmt::join(fields, ", "));
    }

    testing::memory_content& content_of(const sandbox_choice& chosen) {
        const std::string namespace_ = chosen.runtime_key().namespace_;
        return bed_.volume
            .contents[{agents_.workspace_of(namespace_).value_or(team_workspace()).metadata.name, namespace_}];
    }

    /// Null unless the sandbox is running, with a workspace.
    std::string* files_of(const sandbox_choice& chosen) {
        const sandbox_claim* claim = told_.claim_of(chosen);
        if (!claim || !claim->live() || !claim->ever_bound()) return nullptr;
        auto& directories = content_of(chosen).directories;
        const auto found = directories.find(directory_of(*claim));
        return found == directories.end() ? nullptr : &found->second.files;
    }

    void miss(const field_path& field, std::string cause) {
        result_.unmet.push_back(place(script_.source, {}, {path_ / field, std::move(cause), objector::scenario}));
        told_.tell(fmt::format("{} (line {})", result_.unmet.back().cause, result_.unmet.back().line),
                   moment_kind::unmet);
    }

    void use(const std::string& operation, const call_step& step) {
        if (const sandbox_claim* claim = told_.claim_of(step)) {
            agents_.use(step, operation, *claim);
        } else {
            miss({operation}, fmt::format("{} has never had a sandbox {}", step.session, step.handle));
        }
    }

    void call(const scenario_step& step) {
        if (step.acquire) agents_.acquire(*step.acquire);
        if (step.touch) use("touch", *step.touch);
        if (step.sync) use("sync", *step.sync);
        if (step.release) agents_.release(*step.release);
        if (step.hang_up) agents_.disconnect(step.hang_up);
    }

    void disturb(const scenario_step& step) {
        if (step.crash) {
            faults_.crash(*step.crash);
            agents_.disconnect();
        }
        if (step.outage) faults_.outage(*step.outage);
        if (step.volume_full) faults_.fill_volume(*step.volume_full);
        if (step.fail_requests) faults_.fail(*step.fail_requests);
        if (step.pod_start_time) bed_.node.start_time = *step.pod_start_time;
        if (!step.kill_pod) return;
        const sandbox_claim* claim = told_.claim_of(*step.kill_pod);
        if (!claim || !faults_.kill_pod(*claim)) miss({"killPod"}, step.kill_pod->session + " has no pod");
    }

    void change(const scenario_step& step) {
        if (step.apply) bed_.server.apply(step.apply->as_object());
        if (step.delete_) {
            const object_key key{testing::resource_of_kind(step.delete_->kind), step.delete_->namespace_,
                                 step.delete_->name};
            const cluster_reply reply = bed_.server.handle({verb::remove, key});
            if (reply.result != outcome::ok) miss({"delete"}, reply.message);
        }
        if (!step.write) return;
        if (std::string* files = files_of(*step.write)) {
            *files = step.write->content;
        } else {
            miss({"write"}, step.write->session + " has no running sandbox with a workspace");
        }
    }

    void settle(const field_path& field, const std::string& subject, const std::string& wanted,
                const std::string& found, bool met) {
        ++result_.expectations;
        if (met) {
            told_.tell(fmt::format("{} is {}", subject, wanted), moment_kind::met);
        } else {
            miss(field_path{"expect"} / field,
                 fmt::format("expected {} to be {}, and it is {}", subject, wanted, found));
        }
    }

    void compare(const field_path& field, const std::string& subject, const std::string& wanted,
                 const std::string& found) {
        settle(field, subject, wanted, found, wanted == found);
    }

    static std::string shown(const std::string& content) { return json::serialize(json::string(content)); }

    void judge(const expectation& wanted) {
        judge_call(wanted);
        const sandbox_claim* claim = told_.claim_of(wanted);
        const std::string whose = wanted.session + "'s ";
        if (wanted.phase) compare({"phase"}, whose + "phase", *wanted.phase, timeline::phase_of(claim));
        if (wanted.reason)
            compare({"reason"}, whose + "reason", *wanted.reason,
                    claim && !claim->deleting() ? claim->ready().reason : "absent");
        if (wanted.content) {
            const std::string* files = files_of(wanted);
            compare({"content"}, whose + "workspace", shown(*wanted.content), files ? shown(*files) : "absent");
        }
        for (const auto& [phase, count] : wanted.claims) {
            compare({"claims", phase}, fmt::format("the number of {} claims", phase), std::to_string(count),
                    std::to_string(told_.count(wanted.runtime, phase)));
        }
        for (const auto& [path, content] : wanted.targets)
            compare({"targets", path}, path, shown(content), shown(content_of(wanted).targets[path].head));
    }

    void judge_call(const expectation& wanted) {
        const callers::call none{.operation = "call", .state = "absent"};
        const callers::call* latest = agents_.latest(wanted);
        const callers::call& made = latest ? *latest : none;
        const std::string subject = fmt::format("{}'s {}", wanted.session, made.operation);
        if (wanted.reply) compare({"reply"}, subject, *wanted.reply, made.state);
        if (wanted.created) {
            const auto word = [](bool created) { return created ? "new" : "as it was"; };
            compare({"created"}, wanted.session + "'s sandbox", word(*wanted.created),
                    made.created ? word(*made.created) : "not acquired");
        }
        if (wanted.within) {
            settle({"within"}, subject, "answered within " + format_go_duration(*wanted.within),
                   made.took ? "answered after " + format_go_duration(*made.took) : made.state,
                   made.took && *made.took <= *wanted.within);
        }
    }

    const scenario& script_;
    testing::test_bed bed_;
    timeline told_{bed_};
    mishaps faults_{bed_, told_};
    callers agents_{bed_, told_};
    field_path path_;
    playback result_;
};

}  // namespace sandboxclaim::offline
