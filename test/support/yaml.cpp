#include "yaml.hpp"

#include <boost/json/parse.hpp>
#include <yaml-cpp/yaml.h>

namespace sandboxclaim::test {
namespace {

namespace json = boost::json;

json::value to_json(const YAML::Node& node) {
    if (node.IsMap()) {
        json::object object;
        for (const auto& entry : node) object[entry.first.Scalar()] = to_json(entry.second);
        return object;
    }
    if (node.IsSequence()) {
        json::array array;
        for (const auto& item : node) array.push_back(to_json(item));
        return array;
    }
    if (node.IsNull()) return nullptr;
    boost::system::error_code not_json;
    const json::value literal = json::parse(node.Scalar(), not_json);
    const bool unquoted = node.Tag() == "?";
    return unquoted && !not_json ? literal : json::string(node.Scalar());
}

}  // namespace

json::object yaml(const std::string& text) {
    return to_json(YAML::Load(text)).as_object();
}

std::vector<json::object> yaml_file(const std::string& path) {
    std::vector<json::object> documents;
    for (const YAML::Node& node : YAML::LoadAllFromFile(SOURCE_ROOT "/" + path)) {
        if (node.IsMap()) documents.push_back(to_json(node).as_object());
    }
    return documents;
}

}  // namespace sandboxclaim::test
