#pragma once

#include <sandboxclaim/testing/offline/document.hpp>

#include <string>
#include <vector>

/// The YAML and JSON files that a command is given. `-` is standard input.
namespace sandboxclaim::offline {

/// A directory stands for the manifests below it, hidden ones apart.
std::vector<std::string> files_at(const std::string& path);

/// As a message names it.
std::string file_name_of(const std::string& path);

/// Throws `yaml_error` or `std::system_error`.
std::vector<document> read_documents(const std::string& path);

/// Without the empty ones. Throws `config_error` at the first file that cannot be read whole.
std::vector<document> read_all_documents(const std::vector<std::string>& arguments);

}  // namespace sandboxclaim::offline
