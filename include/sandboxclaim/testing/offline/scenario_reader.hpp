#pragma once

#include <sandboxclaim/policy/mount_roles.hpp>
#include <sandboxclaim/testing/names.hpp>
#include <sandboxclaim/testing/offline/inventory.hpp>
#include <sandboxclaim/testing/offline/scenario.hpp>
#include <sandboxclaim/testing/offline/schema_of.hpp>

#include <algorithm>
#include <concepts>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

/// Checks scenarios against the objects given, and fills in what they leave unsaid.
class scenario_reader {
public:
    explicit scenario_reader(const inventory& given) : given_(given) {
        for (const given_ptr& one : given.of_kind(resource::runtime)) {
            runtimes_.emplace(one->key.name, one);
            runtimes_.emplace(one->key.namespace_ + "/" + one->key.name, one);
            if (one->as<agent_runtime>().spec.sandbox.enabled) enabled_.push_back(one);
        }
    }

    /// A scenario can be played only if this gained nothing from it.
    std::vector<finding> findings;

    scenario read(document source) {
        static const schema shape = schema_of::like(scenario());
        json::value content = source.content;
        expand_shorthand(content);
        faults_ = faults_in(shape, content);
        auto made = decode<scenario>(content.get_object());
        applied_.clear();
        if (faults_.empty()) resolve(made, source.content);
        for (field_fault& fault : repeated_keys(source)) faults_.push_back(std::move(fault));
        for (field_fault& fault : faults_)
            findings.push_back(place(source, {}, {std::move(fault.path), std::move(fault.cause), objector::scenario}));
        if (made.name.empty()) made.name = fmt::format("{}:{}", source.file, source.lines.line);
        made.source = std::move(source);
        return made;
    }

private:
    template <class Field>
    static constexpr bool names_a_sandbox = std::derived_from<std::iter_value_t<Field>, sandbox_choice>;

    /// `acquire: alice` is `acquire: {session: alice}`.
    static void expand_shorthand(json::value& content) {
        json::value* steps = content.get_object().if_contains("steps");
        if (!steps || !steps->is_array()) return;
        const scenario_step sample;
        for (json::value& step : steps->get_array()) {
            for_each_field(sample, [&]<class Field>(const std::string& name, const Field&) {
                if (!names_a_sandbox<Field> || name == "expect" || text_in(step, name).empty()) return;
                json::value& action = step.get_object()[name];
                action = json::object{{"session", action}};
            });
        }
    }

    void fail(field_path path, std::string cause) { faults_.push_back({std::move(path), std::move(cause)}); }

    bool is_one_of(const field_path& path, const std::string& written, const std::vector<std::string_view>& known) {
        if (std::ranges::contains(known, written)) return true;
        fail(path,
             (written.empty() ? "is required" : quoted_text(written) + " is not known") + advice_on(written, known));
        return false;
    }

    void resolve(scenario& made, const json::value& written) {
        is_one_of({"kind"}, made.kind, {"Scenario"});
        if (made.steps.empty()) fail({"steps"}, "needs at least one step");
        usual_ = find_runtime({"runtime"}, made.runtime);
        if (!usual_) return;
        made.runtime = usual_->key.namespace_ + "/" + usual_->key.name;
        for (const auto& [path, content] : made.files) {
            if (const std::string fault = path_fault(path); !fault.empty()) fail({"files", path}, "the path " + fault);
        }
        for (std::size_t at = 0; at < made.steps.size(); ++at)
            resolve({"steps", std::to_string(at)}, made.steps[at], written.at("steps").at(at));
    }

    given_ptr find_runtime(const field_path& path, const std::string& name) {
        if (name.empty() && enabled_.size() == 1) return enabled_.front();
        if (runtimes_.count(name) == 1) return runtimes_.find(name)->second;
        if (name.empty()) {
            fail(path, enabled_.empty() ? "no AgentRuntime among the files sets spec.sandbox.enabled"
                                        : "is required, since the files have several AgentRuntimes");
        } else {
            fail(path, runtimes_.contains(name) ? "several namespaces have this runtime; write NAMESPACE/NAME"
                                                : "no AgentRuntime among the files is called " + printable(name));
        }
        return nullptr;
    }

    void resolve(const field_path& path, scenario_step& step, const json::value& written) {
        if (step.release) step.release->whole_session = step.release->handle.empty();
        std::vector<std::string> actions;
        sandbox_choice subject;
        for_each_field(step, [&]<class Field>(const std::string& name, Field& action) {
            // A key with nothing after it must not pass for one that was never written.
            if (!action && written.get_object().contains(name)) fail(path / name, "needs a value");
            if (!action || name == "expect") return;
            actions.push_back(name);
            if constexpr (names_a_sandbox<Field>) {
                resolve_choice(path / name, *action, name == "release");
                subject = *action;
            }
        });
        if (actions.size() > 1)
            fail(path, fmt::format("has {}; start a step for each, with '-'", fmt::join(actions, " and ")));
        if (written.get_object().empty()) fail(path, "is empty");
        if (step.acquire && step.acquire->user)
            is_one_of(path / field_path{"acquire", "user", "role"}, step.acquire->user->role,
                      {workspace_roles.begin(), workspace_roles.end()});
        if (step.fail_requests) resolve_failure(path / "failRequests", *step.fail_requests);
        if (step.delete_) resolve_delete(path / "delete", *step.delete_);
        if (step.apply) resolve_apply(path / "apply", step.apply->get_object());
        if (step.expect) resolve_expectation(path / "expect", *step.expect, subject, written.at("expect").get_object());
    }

    void resolve_choice(const field_path& path, sandbox_choice& choice, bool any_handle = false) {
        if (choice.session.empty()) fail(path / "session", "is required");
        const given_ptr runtime = choice.runtime.empty() ? usual_ : find_runtime(path / "runtime", choice.runtime);
        if (!runtime) return;
        choice.runtime = runtime->key.namespace_ + "/" + runtime->key.name;
        if (choice.handle.empty()) {
            const auto key = runtime->as<agent_runtime>().registry_key();
            const given_ptr registry = key ? given_.find(*key) : nullptr;
            const std::size_t count = registry ? registry->as<tool_registry>().spec.sandboxes.size() : 0;
            if (count == 1) choice.handle = registry->as<tool_registry>().spec.sandboxes.front().name;
            if (count != 1 && !any_handle)
                fail(path / "handle",
                     fmt::format("is required, since the files declare {} sandboxes for the runtime", count));
        }
        if (!choice.handle.empty() && !choice.handle.contains('/')) choice.handle += "/default";
    }

    void resolve_failure(const field_path& path, const failing_requests& failing) {
        if (!failing.verb.empty())
            is_one_of(path / "verb", failing.verb, {testing::verb_names.begin(), testing::verb_names.end()});
        if (!failing.kind.empty()) is_one_of(path / "kind", failing.kind, kinds_where([](resource) { return true; }));
    }

    void resolve_delete(const field_path& path, delete_step& removal) {
        if (removal.name.empty()) fail(path / "name", "is required");
        if (!is_one_of(path / "kind", removal.kind, kinds_where([](resource) { return true; }))) return;
        const resource type = testing::resource_of_kind(removal.kind);
        if (removal.namespace_.empty()) removal.namespace_ = usual_->key.namespace_;
        if (!info_of(type).namespaced) removal.namespace_.clear();
        applied_[{type, removal.namespace_, removal.name}] = {};
    }

    /// What the patch would leave behind has to pass its CRD, as the files did.
    void resolve_apply(const field_path& path, json::object& patch) {
        const std::string kind(text_in(patch, "kind"));
        if (!is_one_of(path / "kind", kind, kinds_where(is_read))) return;
        const resource type = testing::resource_of_kind(kind);
        patch["apiVersion"] = info_of(type).api_version;
        const object_key key = settle_key(type, patch, usual_->key.namespace_, applied_.size());
        const given_ptr before = given_.find(key);
        json::object& merged = applied_.try_emplace(key, before ? before->stored : json::object()).first->second;
        testing::merge_patch(merged, patch);
        json::value stored = merged;
        for (field_fault& fault : admit(type, stored, given_.schemas()))
            fail(path / fault.path, std::move(fault.cause));
    }

    void resolve_expectation(const field_path& path, expectation& wanted, const sandbox_choice& subject,
                             const json::object& written) {
        for (const auto& field : written) {
            if (field.value().is_null()) fail(path / std::string(field.key()), "needs a value");
        }
        if (wanted.concerns_a_sandbox()) {
            if (wanted.session.empty()) wanted.session = subject.session;
            if (wanted.handle.empty()) wanted.handle = subject.handle;
            if (wanted.runtime.empty()) wanted.runtime = subject.runtime;
            resolve_choice(path, wanted,
                           !wanted.phase && !wanted.reason && !wanted.content && !subject.session.empty());
        } else if (wanted.claims.empty() && wanted.targets.empty()) {
            fail(path, "expects nothing");
        } else if (const given_ptr runtime =
                       wanted.runtime.empty() ? usual_ : find_runtime(path / "runtime", wanted.runtime)) {
            wanted.runtime = runtime->key.namespace_ + "/" + runtime->key.name;
        }
        check_names(path, wanted);
    }

    void check_names(const field_path& path, const expectation& wanted) {
        std::vector<std::string_view> phases;
        std::vector<std::string_view> reasons(reason_table.size());
        for (const auto& [phase, name] : enumerators<claim_phase>()) phases.emplace_back(name);
        std::ranges::transform(reason_table, reasons.begin(), &reason_info::name);
        for (const auto& [phase, count] : wanted.claims) is_one_of(path / field_path{"claims", phase}, phase, phases);
        phases.push_back(gone_phase);
        if (wanted.phase) is_one_of(path / "phase", *wanted.phase, phases);
        if (wanted.reason) is_one_of(path / "reason", *wanted.reason, reasons);
        reasons.insert(reasons.end(), {call_state::ok, call_state::waiting, call_state::no_connection});
        if (wanted.reply) is_one_of(path / "reply", *wanted.reply, reasons);
    }

    const inventory& given_;
    /// By name, and by `NAMESPACE/NAME`.
    std::multimap<std::string, given_ptr> runtimes_;
    std::vector<given_ptr> enabled_;

    // Of the scenario being read.
    given_ptr usual_;
    std::map<object_key, json::object> applied_;
    std::vector<field_fault> faults_;
};

}  // namespace sandboxclaim::offline
