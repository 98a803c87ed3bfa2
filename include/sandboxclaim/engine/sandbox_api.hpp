#pragma once

#include <sandboxclaim/engine/authenticator.hpp>
#include <sandboxclaim/engine/observe.hpp>
#include <sandboxclaim/engine/occupancy.hpp>
#include <sandboxclaim/engine/scheduler.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>

namespace sandboxclaim {

/// Takes calls off the wire, and sees that each is answered exactly once, in bounded time.
class sandbox_api {
public:
    using reply_handler = std::function<void(api_reply)>;

    sandbox_api(environment& world, scheduler& tasks, const admission& slots, spare_index& spares,
                const watch_set& watches)
        : world_(world),
          scheduler_(tasks),
          slots_(slots),
          spares_(spares),
          watches_(watches),
          authenticator_(world),
          occupancy_(world.install().chosen) {}

    subscription call(const api_request& request, reply_handler on_reply) {
        const std::uint64_t id = ++last_id_;
        auto parsed = parse_call(request);
        const auto open = std::make_shared<exchange>(*this, id, std::move(on_reply));
        open_[id] = open;
        if (parsed) open->route = route_names.at(parsed->index());
        open->refuse_at(world_.now() + time_for(parsed), {});
        const bool unrouted = !parsed && (parsed.error().why == reason::unknown_route ||
                                          parsed.error().why == reason::method_not_allowed);
        if (closed_ || unrouted) {
            open->refuse_at(world_.now(), closed_ ? daemon_stopping() : parsed.error());
        } else if (request.path.starts_with(versions_root)) {
            open->begin_with_ticket(request.ticket, std::move(parsed));
        } else {
            authenticator_.identify(request.authorization, request.peer,
                                    [weak = std::weak_ptr(open), parsed = std::move(parsed),
                                     token = request.delegation.substr(0, max_token_bytes + 1)](const auto& caller) {
                                        if (const auto still_open = weak.lock())
                                            still_open->begin(caller, parsed, token);
                                    });
        }
        return {nullptr, [weak = std::weak_ptr(open)](void*) {
                    if (const auto still_open = weak.lock()) still_open->hang_up();
                }};
    }

    sandbox_api(const sandbox_api&) = delete;
    sandbox_api& operator=(const sandbox_api&) = delete;

    /// The scheduler outlives this, and must not hold the last of an exchange.
    ~sandbox_api() { scheduler_.remove_all(urgency::caller_waits); }

    /// Claims stay as they are, so that a caller who tries again keeps its place.
    void shut_down() {
        closed_ = true;
        while (!open_.empty()) std::shared_ptr(open_.begin()->second)->finish(to_reply(daemon_stopping()));
    }

private:
    /// In the order of `api_call`.
    static constexpr auto route_names =
        std::to_array<std::string_view>({"acquire", "touch", "sync", "release", "versions"});
    static constexpr duration longest_short_call = std::chrono::seconds(30);
    static constexpr duration time_to_withdraw = std::chrono::seconds(5);

    static duration time_for(const result<api_call>& parsed) {
        if (!parsed) return longest_short_call;
        if (std::holds_alternative<acquire_call>(*parsed)) return longest_acquire_wait + time_to_withdraw;
        const bool moves_files =
            std::holds_alternative<sync_call>(*parsed) || std::holds_alternative<versions_call>(*parsed);
        return longest_short_call + (moves_files ? longest_tree_job : duration::zero());
    }

    class exchange : public task, public std::enable_shared_from_this<exchange> {
    public:
        exchange(sandbox_api& api, std::uint64_t id, reply_handler on_reply)
            : api_(api), id_(id), on_reply_(std::move(on_reply)), arrived_(api.world_.now()) {}

        std::string_view route = "invalid";

        /// With no refusal given, the answer says what the call was waiting for.
        void refuse_at(instant when, verdict refused) {
            timer_ = api_.world_.clock().call_at(when, [this, refused = std::move(refused)] {
                shared_from_this()->finish(to_reply(refused ? *refused : overdue()));
            });
        }

        void begin(const result<service_account>& caller, const result<api_call>& parsed, const std::string& token) {
            if (caller) lane_ = hash_of(caller->namespace_ + "/" + caller->name);
            if (!admits(caller ? result<std::string>(caller->namespace_) : caller.error(), parsed)) return;
            const auto* acquire = std::get_if<acquire_call>(&*parsed);
            crypto_port* crypto = api_.world_.crypto();
            if (!acquire || token.empty() || !crypto) {
                const refusal nobody{
                    reason::invalid_delegation,
                    token.empty()
                        ? fmt::format("the call needs a user, named by a token in the {} header", delegation_header)
                        : "this install verifies no delegation tokens"};
                start(*caller, *parsed, nobody);
                return;
            }
            if (token.size() > max_token_bytes) {
                start(*caller, *parsed,
                      refusal{reason::invalid_delegation,
                              fmt::format("the delegation token is over {} bytes", max_token_bytes)});
                return;
            }
            crypto->verify(token, [weak = weak_from_this(), caller = *caller, call = *parsed](const auto& payload) {
                const auto self = weak.lock();
                if (!self) return;
                const environment& world = self->api_.world_;
                self->start(caller, call,
                            payload ? read_delegation(*payload, world.install().chosen.delegation_issuer, world.now())
                                    : payload.error());
            });
        }

        /// Anyone can make a ticket up, so they all share a lane.
        void begin_with_ticket(std::string_view ticket, result<api_call> parsed) {
            lane_ = hash_of("tickets");
            const std::string namespace_(detail::take(ticket, ticket.find('/')));
            const bool sound = is_dns_label(namespace_) && !detail::take(ticket, 1).empty() && api_.world_.crypto();
            const refusal unsound{reason::unauthenticated,
                                  fmt::format("the {} header must be NAMESPACE/SECRET", ticket_header)};
            if (!admits(sound ? result<std::string>(namespace_) : unsound, parsed)) return;
            machine_.emplace<versions_machine>(
                object_key{resource::version_request, namespace_, api_.world_.crypto()->sha256(ticket)},
                std::get<versions_call>(std::move(*parsed)));
            task_ = api_.scheduler_.add(shared_from_this(), urgency::caller_waits, lane_);
        }

        /// An acquire stops waiting, and a call with a ticket, which may hold a parcel, ends. Any other goes on.
        void hang_up() {
            on_reply_ = nullptr;
            if (std::holds_alternative<versions_machine>(machine_)) finish({});
            hung_up_ = true;
            if (auto* acquire = std::get_if<acquire_machine>(&machine_)) acquire->hang_up();
            api_.scheduler_.wake(task_);
        }

        plan step(view& objects, instant now) override {
            plan next;
            with_machine([&](auto& machine) {
                auto seen = observe(objects, api_.world_.install(), api_.slots_, machine);
                if constexpr (requires { seen.waits_alone; }) seen.waits_alone = waits_alone();
                if constexpr (requires { machine.call().must_exist; }) seen.spare = spare_for(machine, objects, seen);
                next = machine.step(seen, now);
            });
            hold_spare(next);
            const auto* release = std::get_if<release_machine>(&machine_);
            if (release && !release->call().cancel && next.reply == no_content()) overtake_waiters(*release);
            return next;
        }

        void record(const action& done, const action_reply& reply) override {
            last_failure_ = reply.result == outcome::ok ? "" : reply.message;
            if (reply.result == outcome::throttled && std::holds_alternative<confirm>(done)) {
                refuse_at(api_.world_.now(), refusal{reason::too_many_requests, reply.message});
            }
            with_machine([&](auto& machine) { machine.record(done, reply); });
        }

        void finish(const api_reply& reply) override {
            timer_.reset();
            place_.reset();
            way_.reset();
            hold_spare({});
            api_.scheduler_.remove(task_);
            api_.waiters_.erase({handle_, id_});
            api_.open_.erase(id_);
            if (on_reply_ && api_.world_.meter()) measure(api_.world_.meter(), reply);
            if (const reply_handler answer = std::exchange(on_reply_, nullptr)) answer(reply);
        }

    private:
        void measure(const meter_sink& meter, const api_reply& reply) const {
            meter({metric::calls, 1, {{"route", route}, {"status", std::to_string(reply.status)}}});
            const auto* acquire = std::get_if<acquire_machine>(&machine_);
            if (acquire && reply.status == 200)
                meter({metric::acquire_time, in_seconds(api_.world_.now() - arrived_), {{"start", acquire->start()}}});
        }

        /// Refuses the call unless its caller is known, in a namespace that we serve and within its limits, and it
        /// is well formed.
        bool admits(const result<std::string>& namespace_, const result<api_call>& parsed) {
            verdict refused;
            if (!namespace_ || !parsed) {
                refused = namespace_ ? parsed.error() : namespace_.error();
            } else if (!api_.world_.install().chosen.watches(*namespace_)) {
                refused = refusal{reason::wrong_caller, "this daemon does not serve namespace " + *namespace_};
            } else if (auto place = api_.occupancy_.enter(lane_, std::holds_alternative<acquire_call>(*parsed))) {
                place_ = std::move(*place);
            } else {
                refused = place.error();
            }
            if (refused) refuse_at(api_.world_.now(), refused);
            return !refused;
        }

        void start(const service_account& caller, const api_call& call, const result<delegation>& user) {
            if (const auto* acquire = std::get_if<acquire_call>(&call)) {
                auto& machine = machine_.emplace<acquire_machine>(caller, *acquire, user, arrived_);
                if (hung_up_) machine.hang_up();
                handle_ = topic::session(machine.talk().runtime_key(), acquire->session_id) + "/" + acquire->handle;
                api_.waiters_.emplace(handle_, id_);
                if (volume_port* volume = api_.world_.volume()) way_ = volume->make_way();
            } else if (const auto* sync = std::get_if<sync_call>(&call)) {
                machine_.emplace<sync_machine>(caller, *sync);
            } else if (const auto* touch = std::get_if<touch_call>(&call)) {
                machine_.emplace<touch_machine>(caller, *touch);
            } else {
                machine_.emplace<release_machine>(caller, std::get<release_call>(call));
            }
            task_ = api_.scheduler_.add(shared_from_this(), urgency::caller_waits, lane_);
        }

        /// The one that it holds, or else any that is ready. The search starts at a name that the handle gives, so that
        /// replicas seldom pick the same.
        std::optional<spare_identity> spare_for(const acquire_machine& machine, view& objects,
                                                const call_observation& seen) const {
            const object_key runtime = machine.talk().runtime_key();
            if (seen.claim || !seen.registry || api_.spares_.shelves_of(runtime).empty()) return std::nullopt;
            const registry_sandbox* entry =
                find_named(seen.registry->spec.sandboxes, sandbox_of_handle(machine.call().handle));
            const auto* offered =
                entry ? objects.find<sandbox_class>(entry->class_.key_from(runtime.namespace_)) : nullptr;
            if (!offered) return std::nullopt;
            const std::string revision = revision_of(*offered);
            const spare_index::spare* held = api_.spares_.find(spare_);
            const bool keeps = held && held->state == spare_state::reserved && held->mark.revision == revision;
            const auto chosen =
                keeps ? spare_
                      : api_.spares_.any(runtime, spare_state::ready, revision, name_spare(runtime.name, handle_).name);
            if (!chosen) return std::nullopt;
            return spare_identity{chosen->name, api_.spares_.find(*chosen)->mark.sandbox_id};
        }

        /// Keeps the spare whose claim this plan creates from the other calls of this process, and no other.
        void hold_spare(const plan& next) {
            const auto* request = next.actions.empty() ? nullptr : std::get_if<cluster_request>(next.actions.data());
            const object_key wanted = request && request->action == verb::create ? request->key : object_key{};
            if (wanted == spare_) return;
            api_.spares_.update(std::exchange(spare_, wanted),
                                [](spare_index::spare& flags) { flags.reserved = false; });
            api_.spares_.update(spare_, [](spare_index::spare& flags) { flags.reserved = true; });
        }

        bool waits_alone() const {
            const auto first = api_.waiters_.lower_bound({handle_, 0});
            return first == api_.waiters_.end() ||
                   std::next(first) == api_.waiters_.upper_bound({handle_, api_.last_id_});
        }

        void overtake_waiters(const release_machine& release) {
            const release_call& call = release.call();
            const std::string session = topic::session(release.talk().runtime_key(), call.session_id) + "/";
            for (auto at = api_.waiters_.lower_bound({session, 0});
                 at != api_.waiters_.end() && at->first.starts_with(session); ++at) {
                if (at->second > id_ || (call.handle && at->first != session + *call.handle)) continue;
                exchange& waiter = *api_.open_.at(at->second);
                std::get<acquire_machine>(waiter.machine_).overtake();
                api_.scheduler_.wake(waiter.task_);
            }
        }

        template <class Use>
        void with_machine(Use use) {
            std::visit(
                [&]<class Machine>(Machine& machine) {
                    if constexpr (!std::same_as<Machine, std::monostate>) use(machine);
                },
                machine_);
        }

        refusal overdue() const {
            if (task_ != 0 && !api_.watches_.listed()) return {reason::unavailable, api_.watches_.holdup()};
            return {reason::unavailable, "the API server has not carried out the call" +
                                             (last_failure_.empty() ? "" : ": " + last_failure_)};
        }

        sandbox_api& api_;
        std::uint64_t id_;
        reply_handler on_reply_;
        instant arrived_;
        std::variant<std::monostate, acquire_machine, touch_machine, sync_machine, release_machine, versions_machine>
            machine_;
        subscription timer_;
        subscription place_;
        subscription way_;
        lane_id lane_ = 0;
        task_id task_ = 0;
        /// What an acquire waits for.
        std::string handle_;
        object_key spare_;
        std::string last_failure_;
        bool hung_up_ = false;
    };

    environment& world_;
    scheduler& scheduler_;
    const admission& slots_;
    spare_index& spares_;
    const watch_set& watches_;
    authenticator authenticator_;
    occupancy occupancy_;
    std::map<std::uint64_t, std::shared_ptr<exchange>> open_;
    /// Each acquire, with what it waits for.
    std::set<std::pair<std::string, std::uint64_t>> waiters_;
    std::uint64_t last_id_ = 0;
    bool closed_ = false;
};

}  // namespace sandboxclaim
