#include "step/policy_file.hpp"

#include "offline/files.hpp"
#include "os/config_error.hpp"

#include <sandboxclaim/policy/step/approval.hpp>

namespace sandboxclaim::step {
namespace {

/// Adds the document to the policy, and returns what it repeats.
std::vector<offline::field_fault> add_document(const offline::document& source, policy& into) {
    if (!source.content.is_object()) return {{{}, "expected a policy, with workflows"}};
    std::vector<offline::field_fault> faults = offline::repeated_keys(source);
    const json_field workflows = json_field(source.content)["workflows"];
    for (const auto& [name, workflow] : into.workflows) {
        for (const std::string& agent : workflows[name]["agents"].keys()) {
            if (workflow.agents.contains(agent))
                faults.push_back({{"workflows", name, "agents", agent}, "is also in an earlier document"});
        }
    }
    decoder reader(decoder::unknown_fields::refuse);
    reader.read_fields(source.content.get_object(), into);
    if (!reader.fault().empty()) throw config_error(source.file + ": " + reader.fault());
    return faults;
}

/// The last of those that have the most of the path.
const offline::document& writer_of(const offline::field_path& path, const std::vector<offline::document>& sources) {
    const auto depth_in = [&](const offline::document& source) {
        json_field at(source.content);
        return std::ranges::count_if(path, [&](const std::string& name) { return (at = at[name]).is_set(); });
    };
    return *std::ranges::max_element(sources.rbegin(), sources.rend(), {}, depth_in);
}

}  // namespace

policy read_policy(const std::string& path) {
    const std::vector<offline::document> sources = offline::read_all_documents({path});
    if (sources.empty()) throw config_error(offline::file_name_of(path) + " holds no policy");
    policy read;
    std::vector<std::string> lines;
    for (const offline::document& source : sources) {
        for (offline::field_fault& fault : add_document(source, read))
            lines.push_back(finding_text(place(source, {}, std::move(fault))));
    }
    if (lines.empty()) {
        for (const policy_fault& fault : policy_check(read).faults)
            lines.push_back(finding_text(place(writer_of(fault.path, sources), {}, {fault.path, fault.cause})));
    }
    if (!lines.empty()) throw config_error(fmt::to_string(fmt::join(lines, "\n")));
    return read;
}

}  // namespace sandboxclaim::step
