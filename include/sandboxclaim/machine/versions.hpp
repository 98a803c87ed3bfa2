#pragma once

#include <sandboxclaim/machine/observation.hpp>
#include <sandboxclaim/machine/plan.hpp>
#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/policy/storage.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sandboxclaim {

/// Whether the claim that a record names still looks after the work itself.
inline bool is_attended(const sandbox_claim* claim, std::string_view sandbox_id) {
    return claim && claim->sandbox_id() == sandbox_id && (claim->live() || claim->settling());
}

/// Carries out what a person asks of a target's versions.
class versions_machine {
public:
    /// `request` is the key of the VersionRequest that the caller's ticket stands for.
    versions_machine(object_key request, versions_call call) : request_(std::move(request)), call_(std::move(call)) {}

    const object_key& request_key() const { return request_; }

    /// The claims that the next step has to look at, by name.
    std::vector<std::string> claims_in_question() const {
        std::vector<std::string> names;
        if (is_work_name(call_.version)) names.push_back(call_.version.substr(0, call_.version.rfind('.')));
        if (const auto* listing = done_ ? std::get_if<version_listing>(&done_->value) : nullptr) {
            for (const work_record& work : listing->kept) names.push_back(work.claim);
        }
        return names;
    }

    void record(const action& done, const action_reply& reply) {
        confirmed_.record(done, reply);
        if (std::holds_alternative<volume_request>(done)) done_ = reply.files;
    }

    plan step(const versions_observation& seen, instant now) const {
        if (done_) return {.reply = answer(seen, *done_)};
        if (!seen.request || now >= seen.request->expires_at()) {
            return refuse({reason::unauthenticated, "the ticket names no VersionRequest, or one that has expired"},
                          {request_});
        }
        const std::string& target = seen.request->spec.target_path;
        if (const std::string fault = path_fault(target); !fault.empty()) {
            return refuse({reason::invalid_request, "the target " + fault});
        }
        if (auto refused = check_storage(request_.namespace_, seen.workspace))
            return refuse(*refused, {{resource::workspace}});
        if (!seen.install->has_volume_port) return refuse(no_volume_port("a target"));
        if (is_work_name(call_.version) && attended(seen, call_.version)) {
            return refuse({reason::sync_refused, call_.version + " is the work of a claim that has not ended"});
        }
        const auto operation = static_cast<job::version_operation>(std::ranges::find(version_routes, call_.operation) -
                                                                   version_routes.begin());
        const bool uploads =
            operation == job::version_operation::write || operation == job::version_operation::import_upload;
        const job::versions asked{operation, target, uploads ? seen.request->metadata.uid : call_.version,
                                  uploads ? call_.parcel : call_.cursor};
        return {.actions = {volume_request{{seen.workspace->metadata.name, request_.namespace_}, asked, now}}};
    }

private:
    plan refuse(const refusal& refused, const std::vector<object_key>& basis = {}) const {
        return confirmed_.owed(basis).value_or(plan{.reply = to_reply(refused)});
    }

    static bool attended(const versions_observation& seen, std::string_view name) {
        const std::size_t dot = name.rfind('.');
        const auto found = seen.claims.find(name.substr(0, dot));
        return found != seen.claims.end() && is_attended(found->second, name.substr(dot + 1));
    }

    static reason reason_for(volume_outcome result) {
        switch (result) {
            case volume_outcome::missing: return reason::unknown_version;
            case volume_outcome::too_large: return reason::tree_too_large;
            case volume_outcome::unsafe_path:
            case volume_outcome::refused: return reason::sync_refused;
            default: return reason::sync_failed;
        }
    }

    static api_reply answer(const versions_observation& seen, const volume_reply& done) {
        if (!done.ok()) return to_reply({reason_for(done.result), done.message});
        if (const auto* piece = std::get_if<parcel>(&done.value)) return {200, piece->bytes, body_type::bytes};
        if (const auto* made = std::get_if<promotion>(&done.value)) {
            return {200,
                    json::serialize(json::object{{"version", made->version}, {"leftOut", encode(made->left_out)}})};
        }
        const auto* found = std::get_if<version_listing>(&done.value);
        if (!found) return {.status = 204};
        version_listing listing = *found;
        std::erase_if(listing.kept, [&](const work_record& work) { return attended(seen, work.name()); });
        return {200, json::serialize(json::object{{"head", listing.head},
                                                  {"versions", encode(listing.versions)},
                                                  {"kept", encode(listing.kept)},
                                                  {"maxBytes", listing.max_bytes},
                                                  {"maxEntries", listing.max_entries}})};
    }

    object_key request_;
    versions_call call_;
    confirmations confirmed_;
    std::optional<volume_reply> done_;
};

}  // namespace sandboxclaim
