#include "offline/files.hpp"

#include "offline/yaml.hpp"
#include "os/config_error.hpp"
#include "os/file.hpp"

#include <filesystem>
#include <set>

namespace sandboxclaim::offline {
namespace {

constexpr std::string_view standard_input = "-";

std::string contents_of(const std::string& path) {
    std::string text = os::read_past(max_file_bytes, path);
    if (text.size() > max_file_bytes) throw yaml_error(0, fmt::format("is over {} MiB", max_file_bytes / mebibyte));
    return text;
}

}  // namespace

std::vector<std::string> files_at(const std::string& path) {
    namespace fs = std::filesystem;
    if (path == standard_input || !fs::is_directory(path)) return {path};
    std::set<std::string> found;
    for (auto entry = fs::recursive_directory_iterator(path); entry != fs::recursive_directory_iterator(); ++entry) {
        const fs::path extension = entry->path().extension();
        if (entry->path().filename().native().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") && entry->is_regular_file()) {
            found.insert(entry->path());
        }
    }
    if (found.empty()) throw config_error(path + " holds no .yaml, .yml or .json file");
    return {found.begin(), found.end()};
}

std::string file_name_of(const std::string& path) {
    return path == standard_input ? "<stdin>" : path;
}

std::vector<document> read_documents(const std::string& path) {
    return read_yaml(contents_of(path), file_name_of(path));
}

std::vector<document> read_all_documents(const std::vector<std::string>& arguments) {
    std::vector<document> all;
    std::string reading;
    try {
        for (const std::string& argument : arguments) {
            for (const std::string& path : files_at(argument)) {
                reading = file_name_of(path);
                std::ranges::move(read_documents(path), std::back_inserter(all));
            }
        }
    } catch (const yaml_error& error) {
        throw config_error(finding_text({.file = reading, .line = error.line, .cause = error.what()}));
    } catch (const std::system_error& error) {
        throw config_error(error.what());
    }
    std::erase_if(all, [](const document& one) { return one.content.is_null(); });
    return all;
}

}  // namespace sandboxclaim::offline
