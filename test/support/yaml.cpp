#include "yaml.hpp"

#include "offline/yaml.hpp"

#include <fstream>
#include <sstream>

namespace sandboxclaim::test {

boost::json::object yaml(const std::string& text) {
    return offline::read_yaml(text, "a test").at(0).content.as_object();
}

std::vector<boost::json::object> yaml_file(const std::string& path) {
    std::ifstream file;
    file.exceptions(std::ios::failbit);
    file.open(SOURCE_ROOT "/" + path);
    std::ostringstream text;
    text << file.rdbuf();
    std::vector<boost::json::object> documents;
    for (const offline::document& one : offline::read_yaml(text.str(), path)) {
        if (one.content.is_object()) documents.push_back(one.content.get_object());
    }
    return documents;
}

}  // namespace sandboxclaim::test
