#pragma once

#include "yaml.hpp"

#include <sandboxclaim/policy/audit.hpp>
#include <sandboxclaim/render/standing.hpp>
#include <sandboxclaim/testing/json_tools.hpp>

#include <doctest/doctest.h>

namespace sandboxclaim::test::workspaces {

using lines = std::vector<std::string>;
using standing::profile;

inline standing::values values_from(const std::string& text, profile chosen = profile::standard) {
    decoder reader(decoder::unknown_fields::refuse);
    standing::values read = values_of(chosen, yaml(text), reader);
    REQUIRE(reader.fault() == "");
    return read;
}

/// Merges YAML into the object at a JSON pointer. A null removes a field.
inline void change(json::value& whole, std::string_view pointer, const std::string& patch) {
    testing::merge_patch(whole.at_pointer(pointer).as_object(), yaml(patch));
}

/// What is rendered, with the pod that a controller would make of it.
inline workspace_objects running(const std::string& text = "{}", profile chosen = profile::step) {
    const standing::values given = values_from(text, chosen);
    workspace_objects found{given.namespace_.name, given.sandbox.id};
    for (const json::object& made : render_workspace(given)) {
        if (made.at("kind") == "Sandbox") found.sandbox = made;
        if (made.at("kind") == "NetworkPolicy") found.policies.emplace_back(made);
    }
    change(found.sandbox, "/metadata", "{uid: s1}");
    found.pod = found.pod_template().value();
    change(found.pod, "", "{metadata: {ownerReferences: [{kind: Sandbox, uid: s1}]}, status: {phase: Running}}");
    return found;
}

inline void add_policy(workspace_objects& found, const std::string& spec) {
    found.policies.emplace_back(yaml("{metadata: {name: extra}, spec: " + spec + "}"));
}

inline std::string joined(const lines& all) {
    return fmt::to_string(fmt::join(all, "; "));
}

}  // namespace sandboxclaim::test::workspaces
