#pragma once

#include <sandboxclaim/engine/watch_set.hpp>

#include <string>
#include <utility>

namespace sandboxclaim {

/// Sends requests, and puts whatever their replies reveal into the store before anyone decides again.
class gateway {
public:
    using handler = cluster_port::reply_handler;

    gateway(environment& world, store& objects, watch_set& watches)
        : world_(world), store_(objects), watches_(watches) {}

    /// After a conflict the object is read again, and `body` is what was found. Removing what is gone is `ok`.
    void write(cluster_request request, handler on_reply) {
        handler then = [this, key = request.key, removal = request.action == verb::remove,
                        on_reply = std::move(on_reply)](const auto& reply) {
            const bool outdated = reply.result == outcome::conflict || reply.result == outcome::already_exists;
            if (removal && reply.result == outcome::not_found) {
                on_reply({.result = outcome::ok});
            } else if (outdated && !key.name.empty()) {
                read(key, [refused = cluster_reply{reply.result, {}, reply.message}, on_reply](const auto& fresh) {
                    on_reply({refused.result, fresh.body, refused.message});
                });
            } else {
                on_reply(reply);
            }
        };
        send(std::move(request), std::move(then));
    }

    /// Reads an object or a collection. Finding nothing is `ok`, with no body.
    void read(const object_key& key, const handler& on_reply) {
        if (!key.name.empty()) {
            send({verb::get, key}, [on_reply](const cluster_reply& reply) {
                on_reply(reply.result == outcome::not_found ? cluster_reply{.result = outcome::ok} : reply);
            });
            return;
        }
        list_all(world_, {verb::list, key}, std::make_shared<listing>(key.type, store_.packer()),
                 [this, key, on_reply](const cluster_reply& reply, const listing& found) {
                     if (watcher* cache = watches_.watcher_of(key)) {
                         found.for_each([&](const object_ptr& object) { cache->on_reply(object); });
                     }
                     // A kind that we cannot list has nothing that a later look would find.
                     const bool settled = reply.result == outcome::not_found || reply.result == outcome::rejected;
                     on_reply({settled ? outcome::ok : reply.result, {}, reply.message});
                 });
    }

private:
    void send(cluster_request request, handler on_reply) {
        // Only the object that we knew of can be declared gone: another may take its name while we wait.
        const api_object* known = store_.find(request.key);
        handler then = [this, action = request.action, key = request.key, uid = known ? known->metadata.uid : "",
                        on_reply = std::move(on_reply)](const cluster_reply& reply) {
            if (watcher* cache = watches_.watcher_of(key)) absorb(*cache, action, key, uid, reply);
            on_reply(reply);
        };
        world_.send(std::move(request), std::move(then));
    }

    void absorb(watcher& cache, verb action, const object_key& key, const std::string& uid,
                const cluster_reply& reply) {
        if (action == verb::list) return;
        // An older or another's CRD may lack the status subresource, and answers just the same.
        const bool conclusive = action != verb::update_status || key.type == resource::claim;
        if (reply.result == outcome::not_found && conclusive) cache.on_gone(key, uid);
        if (reply.result != outcome::ok) return;
        const object_ptr object = decode_object(key.type, reply.body);
        if (action == verb::create && key.type == resource::claim &&
            as<sandbox_claim>(object.get())->spec.needs_proof()) {
            store_.mark(object->metadata.uid);
        }
        // A pod runs on through its grace period, with no finalizer.
        const bool lingers = object->deleting() && (key.type == resource::pod || !object->metadata.finalizers.empty());
        // The write that takes the last finalizer off deletes the object.
        if (!lingers && (action == verb::remove || (action == verb::patch && object->deleting()))) {
            cache.on_gone(key, uid);
        } else {
            cache.on_reply(object);
        }
    }

    environment& world_;
    store& store_;
    watch_set& watches_;
};

}  // namespace sandboxclaim
