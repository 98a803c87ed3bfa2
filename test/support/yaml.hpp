#pragma once

#include <boost/json/value.hpp>

#include <string>
#include <vector>

namespace sandboxclaim::test {

/// One YAML mapping, so that tests can write objects as manifests do.
boost::json::object yaml(const std::string& text);

/// Every document of a file, by its path in the source tree.
std::vector<boost::json::object> yaml_file(const std::string& path);

}  // namespace sandboxclaim::test
