#include "../support/property.hpp"
#include "../support/yaml.hpp"

#include <sandboxclaim/model/decode_object.hpp>
#include <sandboxclaim/policy/delegation.hpp>
#include <sandboxclaim/policy/promotion.hpp>
#include <sandboxclaim/policy/provenance.hpp>
#include <sandboxclaim/testing/json_tools.hpp>

#include <doctest/doctest.h>

#include <filesystem>

namespace sandboxclaim {
namespace {

std::string fault_of_roles(const std::vector<mount_role>& roles) {
    return check_roles(roles).value_or(refusal{}).message;
}

TEST_CASE("a role's path has one id, stays relative, and can reach nothing reserved") {
    for (const char* path : {"arena/workspaces/{id}/{user}", "p/{id}", "p/{user}/x/{id}", "sandboxes2/{id}"}) {
        CHECK(fault_of_roles({{"r", path}}) == "");
    }
    for (const char* path : {"",
                             "p",
                             "p/{user}",
                             "p/{id}/{id}",
                             "p/{id}/{user}/{user}",
                             "p/x{id}",
                             "p/{id}/{name}",
                             "/p/{id}",
                             "p/../{id}",
                             "p//{id}",
                             "p/{id}/",
                             "./p/{id}",
                             "{id}",
                             "{user}/{id}",
                             "{id}/x",
                             "arena/{id}",
                             "arena/{user}/{id}",
                             "arena/repos/{id}",
                             "sandboxes/{id}",
                             "sessions/x/{id}",
                             "skills/{id}",
                             "manifests/{id}",
                             "p/.arena/{id}",
                             "p/\n/{id}"}) {
        CHECK_MESSAGE(fault_of_roles({{"r", path}}).starts_with("role r: its path"), path);
    }
    for (const char* name : {"", "scratch", "session", "Upper"}) CHECK(fault_of_roles({{name, "p/{id}"}}) != "");
    CHECK(fault_of_roles({{"r", "p/{id}", true, "admin"}}) == "role r: its minRole must be viewer, editor or owner");
    CHECK(fault_of_roles({{"r", "p/{id}"}, {"r", "q/{id}"}}) == "role r: it is given twice");
    CHECK(fault_of_roles({{"r", "p/{id}"}, {"s", "p/x/{id}"}}) == "role r: its path p/{id} overlaps that of role s");
    CHECK(fault_of_roles({{"r", "p/{id}/a"}, {"s", "p/{id}/b"}}) == "");
}

TEST_CASE("a Workspace's roles replace and add to the operator's, and a bad one spoils only itself") {
    const std::vector<mount_role> operators{{"project", "p/{id}"}, {"data", "d/{id}"}};
    const auto workspace = decode<team_workspace>(
        test::yaml("{spec: {sandboxMountRoles: [{name: project, path: 'q/{id}'}, {name: extra, path: 'p/{id}'}, "
                   "{name: clash, path: 'd/x/{id}'}, {name: wild, path: '{id}'}]}}"));
    const auto path_of = [&](const std::string& name) {
        const auto role = find_role(name, operators, workspace);
        return role ? role->path : std::string(name_of(role.error().why));
    };
    CHECK(path_of("project") == "q/{id}");
    CHECK(path_of("extra") == "p/{id}");
    CHECK(path_of("data") == "d/{id}");
    CHECK(path_of("clash") == "InvalidMountRole");
    CHECK(path_of("wild") == "InvalidMountRole");
    CHECK(path_of("other") == "UnknownMountRole");
}

/// Judged by the standard library, not by the code under test.
bool lies_in(const std::string& inner, const std::string& outer) {
    const auto relative = std::filesystem::path(inner).lexically_normal().lexically_relative(outer);
    return !relative.empty() && *relative.begin() != "..";
}

mount_role any_role(const std::string& name) {
    const auto segment =
        rc::gen::element<std::string>("a", "a", "b", "b", "arena", "repos", "skills", "{user}", "..", "");
    auto segments = *rc::gen::container<std::vector<std::string>>(*rc::gen::inRange<std::size_t>(0, 4), segment);
    segments.insert(segments.begin() + *rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(segments) + 1), "{id}");
    return {name, fmt::format("{}", fmt::join(segments, "/"))};
}

std::string any_value() {
    return *rc::gen::weightedOneOf<std::string>(
        {{3, rc::gen::element<std::string>("a", "b", "repos", "skills", "sandboxes", "arena")},
         {1, rc::gen::element<std::string>("", ".", "..", "a/b", "../a", "/", ".arena", "{id}", "{user}",
                                           std::string("a\0", 2))},
         {1, rc::gen::arbitrary<std::string>()}});
}

TEST_CASE("no accepted role, id and user leaves its own directory, or meets a reserved one or another's") {
    int accepted = 0;
    test::check_property(10'000, [&] {
        const std::vector<mount_role> roles{any_role("one"), any_role("two")};
        if (check_roles(roles)) return;
        std::vector<claim_mount> mounts;
        std::vector<std::string> users;
        for (std::size_t at = 0; at < 6; ++at) {
            const std::string user = any_value();
            const auto mount = resolve_mount(roles[at % 2], any_value(), user);
            if (!mount) continue;
            const std::string& path = mount->path;
            RC_ASSERT(std::filesystem::path(path).lexically_normal().string() == path && lies_in(path, "."));
            RC_ASSERT(segments_of(path).size() == segments_of(roles[at % 2].path).size());
            for (const std::string_view reserved : reserved_directories) {
                RC_ASSERT(!lies_in(path, std::string(reserved)) && !lies_in(std::string(reserved), path));
            }
            const std::string owner = !roles[at % 2].path.contains("{user}") ? "" : user;
            for (std::size_t other = 0; other < mounts.size(); ++other) {
                const bool same =
                    mounts[other].role == mount->role && mounts[other].id == mount->id && users[other] == owner;
                RC_ASSERT(same == (lies_in(path, mounts[other].path) || lies_in(mounts[other].path, path)));
            }
            mounts.push_back(*mount);
            users.push_back(owner);
            ++accepted;
        }
    });
    CHECK(accepted > 300);
}

TEST_CASE("a claim's own paths are checked again at use") {
    const auto reason_for = [](const std::string& spec) {
        const verdict refused = check_paths(decode<claim_spec>(test::yaml(spec)));
        return std::string(refused ? name_of(refused->why) : "accepted");
    };
    CHECK(reason_for("{targetPath: p/x, mounts: [{role: r, path: p/x2}]}") == "accepted");
    for (const std::string target : {"/p", "p/../..", "sandboxes/x", "arena", "p/.arena/versions"}) {
        CHECK(reason_for("{targetPath: " + target + "}") == "InvalidClaim");
        CHECK(reason_for("{mount: {role: r, path: " + target + "}}") == "InvalidMount");
    }
    CHECK(reason_for("{targetPath: p/x, mounts: [{role: r, path: p}]}") == "InvalidMount");
    CHECK(reason_for("{mounts: [{role: session}], handle: ../..}") == "InvalidMount");
}

TEST_CASE("a delegation token needs our issuer and audience, an expiry to come, and a subject") {
    const auto judged = [](const std::string& changes) {
        json::object payload = test::yaml("{iss: us, aud: omnia/sandbox-api, exp: 1001, sub: u}");
        testing::merge_patch(payload, test::yaml(changes));
        const auto token = read_delegation(payload, "us", instant(std::chrono::seconds(1000)));
        return token ? "accepted" : token.error().message.substr(std::string("the delegation token ").size());
    };
    for (const char* changes : {"{}", "{aud: [x, omnia/sandbox-api]}", "{exp: 1000.5}", "{nbf: 1030}"})
        CHECK(judged(changes) == "accepted");
    CHECK(judged("{iss: them}") == "is not from the issuer us");
    for (const char* changes : {"{aud: null}", "{aud: []}", "{aud: omnia-sandbox-api}"})
        CHECK(judged(changes).starts_with("is not for the audience"));
    CHECK(judged("{exp: null}") == "has no expiry");
    CHECK(judged("{exp: '2000'}") == "has no expiry");
    CHECK(judged("{exp: 1000}") == "has expired");
    CHECK(judged("{nbf: 1031}") == "is not valid yet");
    CHECK(judged("{sub: ''}").starts_with("needs a subject"));
    CHECK(judged("{act: agent}").starts_with("has a claim of the wrong type"));
}

TEST_CASE("any weakening of the policy or its binding takes it out of force") {
    const auto in_force = [](const std::string& policy_changes, const std::string& binding_changes) {
        json::object policy =
            test::yaml("{metadata: {name: p, generation: 1, creationTimestamp: '1970-01-01T00:00:05Z'}}");
        json::object binding = test::yaml(
            "{metadata: {creationTimestamp: '1970-01-01T00:00:09Z'}, spec: {policyName: p, validationActions: "
            "[Deny]}}");
        policy["spec"] = encode(claim_policy_spec("us"));
        testing::merge_patch(policy, test::yaml(policy_changes));
        testing::merge_patch(binding, test::yaml(binding_changes));
        const auto stored = decode_object<k8s::admission_policy>(policy);
        const auto bound = decode_object<k8s::policy_binding>(binding);
        const provenance proof =
            provenance_of(std::vector<bound_policy>{{stored.get(), {bound.get()}}}, {.user = "us"}, "team");
        return proof && *proof == instant(std::chrono::seconds(69));
    };
    CHECK(in_force("{}",
                   "{spec: {matchResources: {matchPolicy: Equivalent, namespaceSelector: {}, objectSelector: {}}}}"));
    const auto narrowed_to = [](std::string_view namespaces) {
        return fmt::format(
            "{{spec: {{matchConstraints: {{namespaceSelector: {{matchExpressions: "
            "[{{key: kubernetes.io/metadata.name, operator: In, values: [{}]}}]}}}}}}}}",
            namespaces);
    };
    CHECK(in_force(narrowed_to("other, team"), "{}"));
    CHECK_FALSE(in_force(narrowed_to("other"), "{}"));
    for (const char* changes : {"{metadata: {generation: 2}}", "{spec: {failurePolicy: Ignore}}",
                                "{spec: {validations: [{expression: 'true'}]}}",
                                "{spec: {matchConditions: [{expression: \"request.userInfo.username != 'them'\"}]}}",
                                "{spec: {matchConstraints: {objectSelector: {matchLabels: {a: b}}}}}",
                                "{spec: {matchConstraints: {excludeResourceRules: [{resources: ['*']}]}}}",
                                "{spec: {paramKind: {kind: K}}}"}) {
        CHECK_MESSAGE(!in_force(changes, "{}"), changes);
    }
    for (const char* changes :
         {"{metadata: {generation: 2}}", "{spec: {validationActions: [Warn]}}",
          "{spec: {validationActions: [Deny, Audit]}}",
          "{spec: {matchResources: {namespaceSelector: {matchLabels: {a: b}}}}}", "{spec: {paramRef: {name: 'n'}}}"}) {
        CHECK_MESSAGE(!in_force("{}", changes), changes);
    }
}

TEST_CASE("a link stays inside only if no '..' can climb out") {
    const auto judged = [](const char* path, const char* link) {
        const auto conditions = conditions_to_stay_inside(path, link);
        return conditions ? fmt::format("inside{}{}", conditions->empty() ? "" : " given ", fmt::join(*conditions, " "))
                          : "outside";
    };
    for (const char* link : {"x", ".", "../x", "./.././x//y", "../.."}) CHECK(judged("a/b/l", link) == "inside");
    for (const char* link : {"/a", "../../..", "../../../a/b", "x/../../../.."})
        CHECK(judged("a/b/l", link) == "outside");
    CHECK(judged("a/l", "x/../y") == "inside given a/x");
    CHECK(judged("l", "x/y/../../z/..") == "inside given x/y z");
}

}  // namespace
}  // namespace sandboxclaim
