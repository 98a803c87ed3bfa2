#include "../support/yaml.hpp"

#include <sandboxclaim/model/packing.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim {
namespace {

/// The first round teaches the glossary, and the later ones have a text that it lacks.
template <class T>
std::shared_ptr<const T> through_packing(resource type, const std::string& content) {
    packing packer;
    std::shared_ptr<const T> again;
    for (std::size_t round = 0; round < 8; ++round) {
        const auto object = decode_object<T>(test::yaml(
            fmt::format("{{metadata: {{name: n{}, generation: -3, creationTimestamp: '1960-01-01T00:00:00Z', "
                        "labels: {{app.kubernetes.io/managed-by: sandboxclaim, e: ''}}, finalizers: ['', \"a\\0b\"], "
                        "ownerReferences: [{{uid: u, controller: true}}]}}, {}}}",
                        std::string(100 * round, 'x'), content)));
        again = std::static_pointer_cast<const T>(packer.unpack(type, packer.pack(type, *object)));
        CHECK(encode(*again) == encode(*object));
        CHECK(again->defect == object->defect);
    }
    return again;
}

TEST_CASE("a packed object comes back whole") {
    const auto claim = through_packing<sandbox_claim>(
        resource::claim,
        "spec: {handle: 7, classRef: {kind: ClusterSandboxClass}, mount: {role: ''}, enrolment: {maxDuration: 1.5s}}, "
        "status: {phase: Failed, touchIntervalSeconds: 9223372036854775807, conditions: [{type: Ready}]}");
    CHECK(claim->defect.starts_with("spec.handle"));
    CHECK(through_packing<k8s::deployment>(resource::deployment, "spec: {replicas: 1}")->spec_hash != 0);
    through_packing<k8s::pod>(resource::pod, "status: {containerStatuses: [{state: {terminated: {exitCode: -1}}}]}");
    through_packing<k8s::service>(resource::service, "spec: {type: '', ports: [{targetPort: http}, {targetPort: 80}]}");
    through_packing<k8s::network_policy>(resource::network_policy,
                                         "spec: {egress: [{to: [{podSelector: {}}, {ipBlock: {cidr: 10.0.0.0/8, "
                                         "except: [[[[[[[[[[[[a]]]]]]]]]]]]}}]}, {}]}");
}

}  // namespace
}  // namespace sandboxclaim
