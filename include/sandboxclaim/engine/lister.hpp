#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/model/decode_object.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

struct listing {
    std::vector<object_ptr> objects{};
    std::string version{};
};

namespace detail {

struct page_header {
    page_metadata metadata{};
};
BOOST_DESCRIBE_STRUCT(page_header, (), (metadata))

}  // namespace detail

/// Reads every page of a list. The listing is whole only if the reply is `ok`.
inline void list_all(environment& world, const cluster_request& request,
                     const std::function<void(const cluster_reply&, const listing&)>& on_done,
                     const std::shared_ptr<listing>& so_far = std::make_shared<listing>()) {
    world.send(request, [&world, request, on_done, so_far](const cluster_reply& reply) {
        if (const json::value* items = reply.body.if_contains("items"); items && items->is_array()) {
            for (const json::value& item : items->get_array()) {
                if (item.is_object()) so_far->objects.push_back(decode_object(request.key.type, item.get_object()));
            }
        }
        const page_metadata page = decode<detail::page_header>(reply.body).metadata;
        so_far->version = page.resource_version;
        if (reply.result != outcome::ok || page.continue_.empty()) {
            on_done(reply, *so_far);
            return;
        }
        cluster_request next = request;
        next.continue_token = page.continue_;
        list_all(world, next, on_done, so_far);
    });
}

}  // namespace sandboxclaim
