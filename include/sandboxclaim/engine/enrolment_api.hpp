#pragma once

#include <sandboxclaim/engine/observe.hpp>
#include <sandboxclaim/engine/occupancy.hpp>
#include <sandboxclaim/engine/scheduler.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sandboxclaim {

/// The calls that carry a signed token and no ServiceAccount's: a person's, and those of the embedded session store.
/// Each is answered exactly once, in bounded time.
class enrolment_api {
public:
    using reply_handler = std::function<void(api_reply)>;

    enrolment_api(environment& world, scheduler& tasks)
        : world_(world), scheduler_(tasks), occupancy_(world.install().chosen) {}
    enrolment_api(const enrolment_api&) = delete;
    enrolment_api& operator=(const enrolment_api&) = delete;

    /// For a path that has `enrolment_methods`.
    subscription call(const api_request& request, reply_handler on_reply) {
        const auto open = begin("enrolment", enrolment_methods(request.path), std::move(on_reply));
        const auto parsed = parse_enrolment_call(request);
        const auto token = bearer_token(request.authorization);
        if (!parsed &&
            (parsed.error().why == reason::unknown_route || parsed.error().why == reason::method_not_allowed))
            return refusing(open, parsed.error());
        if (!token || !world_.crypto())
            return refusing(
                open, {reason::unauthenticated, "the Authorization header must be \"Bearer\" and an identity token"});

        world_.crypto()->verify(*token,
                                [this, weak = std::weak_ptr(open), parsed](const result<json::object>& payload) {
                                    const auto still_open = weak.lock();
                                    if (!still_open) return;
                                    const auto asker = identify(payload);
                                    if (!asker || !parsed) {
                                        still_open->refuse_at(world_.now(), asker ? parsed.error() : asker.error());
                                        return;
                                    }
                                    run(still_open, hash_of(asker->workspace + "/" + asker->vuid),
                                        enrolment_call_machine(*asker, *parsed, *world_.crypto()));
                                });
        return hold(open);
    }

    subscription call_store(const api_request& request, reply_handler on_reply) {
        const auto open = begin("session-store", "GET, PUT, POST", std::move(on_reply));
        const auto given = grant_of(request);
        if (!given) return refusing(open, given.error());

        const installation& install = world_.install();
        const std::string hash = world_.crypto()->sha256(session_identity(given->connection_uid, given->sub));
        const std::string call_id =
            fmt::format("{}/{}/{}", install.chosen.election.value_or(election_settings{}).identity,
                        world_.now().time_since_epoch().count(), last_id_);
        run(open, hash_of(given->claim_uid),
            store_machine(*given, stored_session_key(install.session_store()->service.namespace_, hash), request.body,
                          call_id));
        return hold(open);
    }

    void shut_down() {
        closed_ = true;
        while (!open_.empty()) std::shared_ptr(open_.begin()->second)->finish(to_reply(daemon_stopping()));
    }

private:
    static constexpr duration longest_call = std::chrono::seconds(30);

    struct exchange {
        enrolment_api& api;
        std::uint64_t id;
        std::string_view route;
        std::string_view methods;
        reply_handler on_reply;
        subscription timer{};
        subscription place{};
        task_id running{};

        void refuse_at(instant when, refusal refused) {
            timer = api.world_.clock().call_at(when, [this, refused = std::move(refused)] {
                std::shared_ptr(api.open_.at(id))->finish(to_reply(refused));
            });
        }

        /// The caller keeps this alive.
        void finish(api_reply reply) {
            timer.reset();
            place.reset();
            api.scheduler_.remove(running);
            api.open_.erase(id);
            reply.allowed_methods = methods;
            if (on_reply && api.world_.meter())
                api.world_.meter()({metric::calls, 1, {{"route", route}, {"status", std::to_string(reply.status)}}});
            if (const reply_handler answer = std::exchange(on_reply, nullptr)) answer(std::move(reply));
        }
    };

    template <class Machine>
    struct call_task : task {
        call_task(const installation& chosen, std::weak_ptr<exchange> asked, Machine made)
            : install(chosen), open(std::move(asked)), machine(std::move(made)) {}

        plan step(view& objects, instant now) override { return machine.step(observe(objects, install, machine), now); }
        void record(const action& done, const action_reply& reply) override { machine.record(done, reply); }
        void finish(const api_reply& reply) override {
            if (const auto still_open = open.lock()) still_open->finish(reply);
        }

        const installation& install;
        std::weak_ptr<exchange> open;
        Machine machine;
    };

    std::shared_ptr<exchange> begin(std::string_view route, std::string_view methods, reply_handler on_reply) {
        ++last_id_;
        const auto& open = open_[last_id_] =
            std::make_shared<exchange>(exchange{*this, last_id_, route, methods, std::move(on_reply)});
        open->refuse_at(world_.now() + longest_call,
                        {reason::unavailable,
                         "the API server has not carried out the call, or the admission policy is not trusted yet"});
        return open;
    }

    /// A call whose caller hangs up goes on, so that a session which has arrived is stored.
    static subscription hold(const std::shared_ptr<exchange>& open) {
        return {nullptr, [weak = std::weak_ptr(open)](void*) {
                    if (const auto still_open = weak.lock()) still_open->on_reply = nullptr;
                }};
    }

    subscription refusing(const std::shared_ptr<exchange>& open, refusal refused) const {
        open->refuse_at(world_.now(), std::move(refused));
        return hold(open);
    }

    template <class Machine>
    void run(const std::shared_ptr<exchange>& open, lane_id lane, Machine machine) {
        auto place = closed_ ? daemon_stopping() : occupancy_.enter(lane, false);
        if (!place) {
            open->refuse_at(world_.now(), place.error());
            return;
        }
        open->place = std::move(*place);
        open->running = scheduler_.add(std::make_shared<call_task<Machine>>(world_.install(), open, std::move(machine)),
                                       urgency::caller_waits, lane);
    }

    result<person> identify(const result<json::object>& payload) const {
        const settings& chosen = world_.install().chosen;
        if (payload)
            return read_identity(*payload,
                                 chosen.identity_issuer.empty() ? chosen.delegation_issuer : chosen.identity_issuer,
                                 world_.now());
        if (payload.error().why == reason::unavailable) return payload.error();
        return refusal{reason::unauthenticated,
                       "the identity token is not a JWT that a key of --delegation-jwks has signed"};
    }

    result<grant> grant_of(const api_request& request) const {
        const session_store_settings* sessions = world_.install().session_store();
        if (!sessions || !sessions->embedded || !world_.crypto())
            return refusal{reason::unknown_route, "this daemon is not a session store"};
        const auto use = use_of_store_call(request);
        if (!use) return use.error();
        const auto token = bearer_token(request.authorization);
        if (!token) return refusal{reason::unauthenticated, "the Authorization header must be \"Bearer\" and a grant"};
        const auto payload = world_.grants()->verify(*token);
        auto given = payload ? read_grant(*payload, world_.now()) : payload.error();
        if (!given) return given;
        if (given->use != *use)
            return refusal{reason::wrong_caller, fmt::format("the grant does not allow {}", request.method)};
        if (auto refused = *use == grant_use::write ? check_session(request.body) : std::nullopt) return *refused;
        return given;
    }

    environment& world_;
    scheduler& scheduler_;
    occupancy occupancy_;
    std::map<std::uint64_t, std::shared_ptr<exchange>> open_;
    std::uint64_t last_id_ = 0;
    bool closed_ = false;
};

}  // namespace sandboxclaim
