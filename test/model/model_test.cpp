#include "../support/yaml.hpp"

#include <sandboxclaim/model/calls.hpp>
#include <sandboxclaim/model/decode_object.hpp>

#include <doctest/doctest.h>

#include <filesystem>
#include <set>

namespace sandboxclaim {
namespace {

using test::yaml;

json::value schema_of(std::string_view kind) {
    for (const auto& file : std::filesystem::directory_iterator(SOURCE_ROOT "/manifests/chart/crds")) {
        for (const json::value crd : test::yaml_file("manifests/chart/crds/" + file.path().filename().string())) {
            if (crd.at_pointer("/spec/names/kind").as_string() == kind)
                return crd.at_pointer("/spec/versions/0/schema/openAPIV3Schema");
        }
    }
    throw std::invalid_argument("no CRD defines " + std::string(kind));
}

/// Walks a model type beside its schema, and notes each place where they part.
struct comparison {
    std::set<std::string> differences;

    void expect_type(const json::object& schema, const std::string& path, std::string_view type) {
        if (!schema.contains("type") || schema.at("type").as_string() != type)
            differences.insert(path + " is not " + std::string(type));
    }

    template <class T>
    void walk(const T& field, const json::object& schema, const std::string& path) {
        if constexpr (described_struct<T>) {
            walk_fields(field, schema, path);
        } else if constexpr (described_enum<T>) {
            std::set<std::string> names;
            for (const auto& row : enumerators<T>()) names.insert(row.second);
            for (const json::value& name : schema.at("enum").as_array()) names.erase(name.as_string().c_str());
            if (!names.empty() || schema.at("enum").as_array().size() != enumerators<T>().size()) {
                differences.insert(path + " has other values");
            }
        } else if constexpr (std::same_as<T, quantity> || std::same_as<T, number_or_name>) {
            if (!schema.contains("x-kubernetes-int-or-string"))
                differences.insert(path + " is not a number or a string");
        } else if constexpr (std::integral<T>) {
            expect_type(schema, path, std::same_as<T, bool> ? "boolean" : "integer");
        } else {
            expect_type(schema, path, std::same_as<T, json::value> ? "object" : "string");
        }
        if (schema.contains("default") && !described_struct<T> && encode(field) != encode_default<T>(schema)) {
            differences.insert(path + " has another default");
        }
    }

    template <class T>
    static json::value encode_default(const json::object& schema) {
        const json::value& given = schema.at("default");
        if constexpr (std::same_as<T, duration>) return encode(parse_go_duration(given.as_string()));
        return given;
    }

    template <class T>
    void walk(const std::optional<T>& /*field*/, json::object schema, const std::string& path) {
        schema.erase("default");
        walk(T{}, schema, path);
    }

    template <class T>
    void walk(const std::vector<T>& /*field*/, const json::object& schema, const std::string& path) {
        walk(T{}, schema.at("items").as_object(), path + "[]");
    }

    template <class T>
    void walk(const map_of<T>& /*field*/, const json::object& schema, const std::string& path) {
        walk(T{}, schema.at("additionalProperties").as_object(), path + "{}");
    }

    template <class T>
    void walk_fields(const T& subject, const json::object& schema, const std::string& path) {
        json::object properties = schema.at("properties").as_object();
        for_each_field(subject, [&](const std::string& name, const auto& field) {
            if (properties.contains(name)) {
                walk(field, properties.at(name).as_object(), path + "." + name);
            } else {
                differences.insert(path + "." + name + " is not in the schema");
            }
            properties.erase(name);
        });
        for (const auto& unread : properties)
            differences.insert(path + "." + std::string(unread.key()) + " is not read");
    }
};

template <class T>
std::string differences(std::string_view kind, const std::string& part) {
    comparison made;
    made.walk(T{}, schema_of(kind).at("properties").at(part).as_object(), part);
    return fmt::format("{}", fmt::join(made.differences, "; "));
}

TEST_CASE("the model and the CRDs have the same fields, types and defaults") {
    CHECK(differences<claim_spec>("SandboxClaim", "spec") == "");
    CHECK(differences<claim_status>("SandboxClaim", "status") == "");
    CHECK(differences<runtime_spec>("AgentRuntime", "spec") == "");
    CHECK(differences<registry_spec>("ToolRegistry", "spec") == "spec.sandboxes[].allocation is not read");
    CHECK(differences<workspace_spec>("Workspace", "spec") == "");
    CHECK(differences<version_request_spec>("VersionRequest", "spec") == "");
    CHECK(differences<connection_spec>("Connection", "spec") == "");
    for (const char* kind : {"SandboxClass", "ClusterSandboxClass"}) {
        CHECK(differences<class_spec>(kind, "spec") == "");
        CHECK(differences<class_status>(kind, "status") == "");
    }
}

TEST_CASE("a field that cannot be read is named, and spoils no other") {
    const auto read = decode_object<sandbox_class>(yaml(
        "{metadata: {name: a}, spec: {image: x, ports: [{name: a, port: 1}, {name: b, port: http}], trusted: true}}"));
    CHECK(read->defect == "spec.ports.1.port: expected an integer, found \"http\"");
    CHECK(read->metadata.name == "a");
    CHECK(read->spec.trusted);
    CHECK(decode_object<sandbox_claim>(yaml("{spec: {classRef: {kind: Class}}}"))->defect ==
          "spec.classRef.kind: expected one of SandboxClass, ClusterSandboxClass, found \"Class\"");
    CHECK(decode_object<sandbox_claim>(yaml("{spec: {maxInstances: 4294967297}}"))->defect != "");
}

TEST_CASE("the older spelling of a mount means the same, and scratch means none") {
    const auto role_in = [](const std::string& text) {
        const auto spec = decode<claim_spec>(yaml(text));
        return spec.shared_mount() ? spec.shared_mount()->role : "none";
    };
    CHECK(role_in("{mounts: [{role: project}]}") == "project");
    CHECK(role_in("{mount: {role: project}}") == "project");
    CHECK(role_in("{mount: {role: scratch}}") == "none");
    CHECK(role_in("{mounts: [{}]}") == "none");
    CHECK(role_in("{}") == "none");
}

std::string answer(const std::string& route, const std::string& body, const std::string& method = "POST") {
    const auto parsed = parse_call({method, "/v1/sandboxes/" + route, "", body});
    return parsed ? "accepted" : fmt::format("{} {}", http_status_of(parsed.error().why), parsed.error().message);
}

TEST_CASE("a bad request is refused with its cause") {
    const std::string start = R"({"agentRuntime":"a","sessionId":"s")";
    const std::vector<std::array<std::string, 3>> rows{
        {"acquire", start + R"(,"handle":"a/b"})", "accepted"},
        {"acquire", "\xef\xbb\xbf" + start + ",\r\n\"handle\":\"a/b\",\"requestedBy\":null}\r\n", "accepted"},
        {"acquire", "", "400 the body is not valid JSON"},
        {"acquire", start, "400 the body is not valid JSON"},
        {"acquire", std::string(1000, '['), "400 the body is not valid JSON: too deep"},
        {"acquire", "[]", "400 the body must be a JSON object"},
        {"acquire", "{}", "400 agentRuntime:"},
        {"acquire", R"({"agentRuntime":"../a"})", "400 agentRuntime:"},
        {"acquire", R"({"agentRuntime":"a","sessionId":7})", "400 sessionId: expected a string, found 7"},
        {"acquire", R"({"agentRuntime":"a","sessionId":""})", "400 sessionId:"},
        {"acquire", R"({"agentRuntime":"a","sessionId":")" + std::string(64, 's') + "\"}", "400 sessionId:"},
        {"acquire", start + "}", "400 handle:"},
        {"acquire", start + R"(,"handle":"a/b","mustExist":"yes"})", "400 mustExist: expected true or false"},
        {"acquire", start + R"(,"handle":"a/b","declaration":{"mounts":[{},{}]}})", "400 declaration.mounts:"},
        {"acquire", start + R"(,"handle":"a/b","requestedBy":{"agent":")" + std::string(254, 'x') + "\"}}",
         "400 requestedBy:"},
        {"acquire", std::string(max_request_body_bytes + 1, ' '), "413"},
        {"release", start + "}", "accepted"},
        {"release", start + R"(,"handel":"a/b"})", "400 unknown field \"handel\""},
        {"release", start + R"(,"handle":""})", "400 handle:"},
        {"release", start + R"(,"handle":null})", "400 handle:"},
        {"release", start + R"(,"cancel":true,"immediate":true})", "400 cancel and immediate"},
        {"a-1/touch", R"({"agentRuntime":"a"})", "accepted"},
        {"%2e%2e/touch", R"({"agentRuntime":"a"})", "404"},
        {"a/b/touch", "{}", "404"},
        {"", "{}", "404"}};
    for (const auto& row : rows) CHECK(answer(row[0], row[1]).substr(0, row[2].size()) == row[2]);
    CHECK(answer("acquire", "", "GET").starts_with("405"));
}

}  // namespace
}  // namespace sandboxclaim
