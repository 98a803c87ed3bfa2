#include "offline/crds.hpp"

#include "offline/yaml.hpp"

#include <sandboxclaim/testing/offline/built_in_rules.hpp>

namespace sandboxclaim::offline {

const schema& schema_of_kind(resource type) {
    static std::map<resource, schema> known;
    if (const auto found = known.find(type); found != known.end()) return found->second;
    const std::string plural(info_of(type).plural);
    const auto text = crd_texts().find(plural);
    if (text == crd_texts().end()) throw std::logic_error("this build lacks the CRD of " + plural);
    const json::value crd = read_yaml(std::string(text->second), plural).at(0).content;
    return known[type] = object_schema(crd.at_pointer("/spec/versions/0/schema/openAPIV3Schema").as_object());
}

}  // namespace sandboxclaim::offline
