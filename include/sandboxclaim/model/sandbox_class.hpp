#pragma once

#include <sandboxclaim/model/object.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sandboxclaim {

enum class pull_policy : std::uint8_t { always, if_not_present, never };
BOOST_DESCRIBE_ENUM(pull_policy, always, if_not_present, never)

enum class scratch_medium : std::uint8_t { disk, memory };
BOOST_DESCRIBE_ENUM(scratch_medium, disk, memory)

enum class mount_access : std::uint8_t { read_write, read_only };
BOOST_DESCRIBE_ENUM(mount_access, read_write, read_only)

enum class workload_kind : std::uint8_t { deployment, pod, sandbox };
BOOST_DESCRIBE_ENUM(workload_kind, deployment, pod, sandbox)

struct class_variable {
    std::string name{};
    std::string value{};
};
BOOST_DESCRIBE_STRUCT(class_variable, (), (name, value))

struct class_port {
    std::string name{};
    std::int32_t port{};
};
BOOST_DESCRIBE_STRUCT(class_port, (), (name, port))

struct http_probe {
    std::string path{};
};
BOOST_DESCRIBE_STRUCT(http_probe, (), (path))

struct class_readiness {
    std::optional<number_or_name> port{};
    std::optional<http_probe> http_get{};
};
BOOST_DESCRIBE_STRUCT(class_readiness, (), (port, http_get))

struct class_workspace {
    std::string mount_path{};
};
BOOST_DESCRIBE_STRUCT(class_workspace, (), (mount_path))

struct scratch_volume {
    std::string name{};
    std::string mount_path{};
    quantity size_limit{};
    scratch_medium medium = scratch_medium::disk;
};
BOOST_DESCRIBE_STRUCT(scratch_volume, (), (name, mount_path, size_limit, medium))

struct class_filesystem {
    std::optional<class_workspace> workspace{};
    bool read_only_root{};
    std::vector<scratch_volume> scratch{};
};
BOOST_DESCRIBE_STRUCT(class_filesystem, (), (workspace, read_only_root, scratch))

struct class_resources {
    map_of<quantity> requests{};
    map_of<quantity> limits{};
};
BOOST_DESCRIBE_STRUCT(class_resources, (), (requests, limits))

struct allowed_service {
    std::string name{};
    std::string namespace_{};
    std::vector<std::int32_t> ports{};

    object_key key_from(const std::string& claim_namespace) const {
        return {resource::service, namespace_.empty() ? claim_namespace : namespace_, name};
    }
};
BOOST_DESCRIBE_STRUCT(allowed_service, (), (name, namespace_, ports))

struct class_egress {
    std::vector<allowed_service> allowed_services{};
    bool dns{};
    std::vector<std::string> tolerated_policies{};
};
BOOST_DESCRIBE_STRUCT(class_egress, (), (allowed_services, dns, tolerated_policies))

struct class_mount {
    std::string role{};
    mount_access access = mount_access::read_write;
};
BOOST_DESCRIBE_STRUCT(class_mount, (), (role, access))

/// How a stored browser session reaches the image.
struct session_delivery {
    std::string state_file{};
    std::vector<std::string> args{};
};
BOOST_DESCRIBE_STRUCT(session_delivery, (), (state_file, args))

struct class_connection {
    std::string role{};
    bool required{};
    std::optional<session_delivery> session{};
};
BOOST_DESCRIBE_STRUCT(class_connection, (), (role, required, session))

struct class_view {
    std::string port{};
};
BOOST_DESCRIBE_STRUCT(class_view, (), (port))

struct class_enrolment {
    std::vector<std::string> args{};
};
BOOST_DESCRIBE_STRUCT(class_enrolment, (), (args))

struct class_warmth {
    std::int32_t spares{};
};
BOOST_DESCRIBE_STRUCT(class_warmth, (), (spares))

struct class_spec {
    std::string image{};
    pull_policy image_pull_policy = pull_policy::if_not_present;
    std::vector<name_reference> image_pull_secrets{};
    std::vector<std::string> args{};
    std::vector<class_variable> env{};
    std::vector<class_port> ports{};
    class_readiness readiness{};
    class_filesystem filesystem{};
    class_resources resources{};
    bool trusted{};
    std::string runtime_class_name{};
    std::string priority_class_name{};
    string_map node_selector{};
    std::vector<json::value> tolerations{};
    string_map pod_labels{};
    string_map pod_annotations{};
    class_egress egress{};
    std::vector<class_mount> mounts{};
    std::vector<class_connection> connections{};
    workload_kind workload = workload_kind::deployment;
    class_warmth warm{};
    std::optional<class_view> view{};
    std::optional<class_enrolment> enrolment{};

    /// Null for one that it does not offer.
    const class_connection* connection_role(std::string_view role) const {
        const auto found = std::ranges::find(connections, role, &class_connection::role);
        return found == connections.end() ? nullptr : &*found;
    }
};
BOOST_DESCRIBE_STRUCT(class_spec, (),
                      (image, image_pull_policy, image_pull_secrets, args, env, ports, readiness, filesystem, resources,
                       trusted, runtime_class_name, priority_class_name, node_selector, tolerations, pod_labels,
                       pod_annotations, egress, mounts, connections, workload, warm, view, enrolment))

/// Of all runtimes together.
struct class_status {
    std::int64_t wanted_spares{};
    std::int64_t ready_spares{};
    /// Why there will be fewer than are wanted.
    std::string message{};

    bool operator==(const class_status&) const = default;
};
BOOST_DESCRIBE_STRUCT(class_status, (), (wanted_spares, ready_spares, message))

/// A SandboxClass or a ClusterSandboxClass.
struct sandbox_class : api_object {
    class_spec spec{};
    class_status status{};
    /// Changes with anything in the spec but `warm`.
    std::string spec_hash{};

    bool cluster_scoped() const { return metadata.namespace_.empty(); }
    object_key key() const {
        return key_as(cluster_scoped() ? resource::cluster_sandbox_class : resource::sandbox_class);
    }
};
BOOST_DESCRIBE_STRUCT(sandbox_class, (api_object), (spec, status))

}  // namespace sandboxclaim
