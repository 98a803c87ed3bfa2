#pragma once

#include <sandboxclaim/engine/environment.hpp>
#include <sandboxclaim/model/packing.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// The objects of a list, which may be long, and so are packed where they can be.
class listing {
public:
    listing(resource type, packing& packer) : type_(type), packer_(packer) {}

    std::string version;

    void add(const json::object& item) {
        object_ptr object = decode_object(type_, item);
        if (is_packable(type_)) {
            packed_.push_back(packer_.pack(type_, *object));
        } else {
            others_.push_back(std::move(object));
        }
    }

    void for_each(const std::function<void(const object_ptr&)>& visit) const {
        for (const packed_object& packed : packed_) visit(packer_.unpack(type_, packed));
        for (const object_ptr& object : others_) visit(object);
    }

private:
    resource type_;
    packing& packer_;
    std::vector<packed_object> packed_;
    std::vector<object_ptr> others_;
};

namespace detail {

struct page_header {
    page_metadata metadata{};
};
BOOST_DESCRIBE_STRUCT(page_header, (), (metadata))

}  // namespace detail

/// Reads every page of a list. The listing is whole only if the reply is `ok`.
inline void list_all(environment& world, const cluster_request& request, const std::shared_ptr<listing>& so_far,
                     const std::function<void(const cluster_reply&, const listing&)>& on_done) {
    world.send(request, [&world, request, on_done, so_far](const cluster_reply& reply) {
        if (const json::value* items = reply.body.if_contains("items"); items && items->is_array()) {
            for (const json::value& item : items->get_array()) {
                if (item.is_object()) so_far->add(item.get_object());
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
        list_all(world, next, so_far, on_done);
    });
}

}  // namespace sandboxclaim
