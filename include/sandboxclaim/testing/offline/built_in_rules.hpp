#pragma once

#include <sandboxclaim/testing/offline/schema.hpp>

#include <boost/json/parse.hpp>

#include <string>
#include <string_view>

/// What Kubernetes checks in its own code, and no CRD says.
namespace sandboxclaim::offline {

/// JSON in which `$NAME` stands for a part that several fields share.
inline json::object with_shared_parts(std::string text) {
    const std::initializer_list<std::pair<std::string_view, std::string_view>> parts{
        {"$RESOURCES", R"js({"type": "object", "x-kubernetes-validations": [{
            "rule": "self.all(name, name.matches('^(cpu|memory|ephemeral-storage|hugepages-.+|.+/.+)$'))",
            "message": "a resource is cpu, memory, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME"}]})js"},
        {"$IN_LIMITS",
         "!has(self.requests) || !has(self.limits) || self.requests.all(name, !(name in self.limits) || "
         "quantity(string(self.requests[name])).compareTo(quantity(string(self.limits[name]))) <= 0)"},
        {"$LABELS", R"js({"type": "object", "x-kubernetes-validations": $KEYS, "additionalProperties":
            {"type": "string", "maxLength": 63, "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$"}})js"},
        {"$KEYS", R"js([{"rule": "self.all(key, key.matches('^$KEY$'))", "message": $BAD_KEY}])js"},
        {"$ANNOTATIONS", R"js({"type": "object", "additionalProperties": $TEXT, "x-kubernetes-validations":
            [{"rule": "self.all(key, key.matches('(?i)^$KEY$'))", "message": $BAD_KEY}]})js"},
        {"$KEY", "((?=[^/]{1,253}/)$DOMAIN/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"},
        {"$BAD_KEY",
         R"js("each key must be a name of at most 63 letters, digits, '-', '_' or '.', perhaps after DOMAIN/")js"},
        {"$DOMAIN", "$LABEL([.]$LABEL)*"},
        {"$LABEL", "[a-z0-9]([-a-z0-9]*[a-z0-9])?"},
        {"$TEXT", R"js({"type": "string"})js"},
        {"$WORD", R"js({"type": "string", "minLength": 1})js"},
        {"$TIME", R"js({"type": "string", "format": "date-time"})js"},
    };
    for (const auto& [name, part] : parts) {
        for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + part.size()))
            text.replace(at, name.size(), part);
    }
    return json::parse(text).as_object();
}

/// The schema of a whole object, from that of its CRD.
inline schema object_schema(json::object written) {
    static const json::object shared = with_shared_parts(R"js({
        "apiVersion": $TEXT,
        "kind": $TEXT,
        "metadata": {"type": "object", "required": ["name"], "default": {}, "properties": {
            "name": {"type": "string", "maxLength": 253, "pattern": "^$DOMAIN$"},
            "generateName": {"type": "string", "maxLength": 253, "pattern": "^($DOMAIN-*)?$"},
            "namespace": {"type": "string", "maxLength": 63, "pattern": "^$LABEL$"},
            "labels": $LABELS,
            "annotations": $ANNOTATIONS,
            "finalizers": {"type": "array", "items": {"type": "string", "pattern": "^$KEY$"}},
            "ownerReferences": {"type": "array", "items": {
                "type": "object", "required": ["apiVersion", "kind", "name", "uid"], "properties": {
                    "apiVersion": $WORD, "kind": $WORD, "name": $WORD, "uid": $WORD,
                    "controller": {"type": "boolean"}, "blockOwnerDeletion": {"type": "boolean"}}}},
            "uid": $TEXT, "resourceVersion": $TEXT, "selfLink": $TEXT,
            "generation": {"type": "integer"}, "deletionGracePeriodSeconds": {"type": "integer"},
            "creationTimestamp": $TIME, "deletionTimestamp": $TIME,
            "managedFields": {"type": "array"}}}})js");
    json::value& properties = written["properties"];
    if (!properties.is_object()) properties.emplace_object();
    for (const auto& field : shared) properties.get_object()[field.key()] = field.value();
    return read_schema(written);
}

/// For a kind whose own rules are not known here.
inline const schema& any_object_schema() {
    static const schema any = object_schema({{"type", "object"}, {"x-kubernetes-preserve-unknown-fields", true}});
    return any;
}

/// What a class passes on to its pod unread, and the API server then refuses there.
inline const schema& pod_rules_of_class() {
    static const schema rules = read_schema(with_shared_parts(
        R"js({"type": "object", "properties": {
        "spec": {"type": "object", "properties": {
            "nodeSelector": $LABELS,
            "podLabels": $LABELS,
            "podAnnotations": $ANNOTATIONS,
            "tolerations": {"type": "array", "items": {"type": "object",
                "properties": {
                    "operator": {"enum": ["", "Equal", "Exists"]},
                    "effect": {"enum": ["", "NoSchedule", "PreferNoSchedule", "NoExecute"]}},
                "x-kubernetes-validations": [
                    {"rule": "self.?operator.orValue('') != 'Exists' || self.?value.orValue('') == ''",
                     "message": "the operator Exists takes no value"},
                    {"rule": "self.?operator.orValue('') == 'Exists' || self.?key.orValue('') != ''",
                     "message": "only the operator Exists goes without a key"},
                    {"rule": "!has(self.tolerationSeconds) || self.?effect.orValue('') == 'NoExecute'",
                     "message": "tolerationSeconds needs the effect NoExecute"}]}},
            "resources": {"type": "object",
                "x-kubernetes-validations": [{"rule": "$IN_LIMITS", "message": "no request may be above its limit"}],
                "properties": {"requests": $RESOURCES, "limits": $RESOURCES}}}}}})js"));
    return rules;
}

}  // namespace sandboxclaim::offline
