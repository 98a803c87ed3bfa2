#include "offline/commands.hpp"
#include "offline/input.hpp"
#include "offline/yaml.hpp"

#include <sandboxclaim/testing/offline/preview.hpp>
#include <sandboxclaim/testing/offline/reach.hpp>

#include <algorithm>
#include <ostream>
#include <set>

namespace sandboxclaim::offline {
namespace {

/// Collects the output, so that none is printed unless all of it can be.
class rendering {
public:
    rendering(const input& read, std::string format) : read_(read), format_(std::move(format)) {}

    void add(const trial& one, std::vector<json::object> made) {
        if (format_ == "words") {
            const reach found = reach_of(read_.objects, one.claim, made);
            text_ += fmt::format("{}{}\n", text_.empty() ? "" : "\n", title_of(one));
            if (!one.runtime->source)
                text_ += fmt::format("  assuming a runtime called {}, with the defaults\n", one.runtime->key.name);
            add_phrases("may be reached by", found.reached_by, "nobody");
            add_phrases("may reach", found.reaches, "nothing, not even DNS");
            add_phrases("mounts", found.files, "nothing");
            return;
        }
        for (json::object& object : made) {
            // The claims of a namespace share its volume and its deny-all policy.
            if (!printed_.insert(testing::key_of(object)).second) continue;
            if (format_ == "json") {
                items_.push_back(std::move(object));
                continue;
            }
            const bool shared = testing::metadata_of(object).owner_references.empty();
            text_ += fmt::format("---\n# For {}\n{}",
                                 shared ? "every sandbox in " + one.claim.metadata.namespace_ : title_of(one),
                                 write_yaml(object));
        }
    }

    void print(std::ostream& out) const {
        if (format_ == "json") out << R"({"apiVersion":"v1","kind":"List","items":)" << items_ << "}\n";
        out << text_;
    }

private:
    static std::string title_of(const trial& one) {
        const claim_spec& spec = one.claim.spec;
        if (one.asker->key.type == resource::claim) return to_string(one.claim.key());
        if (one.asker->key.type != resource::registry) return "a claim of " + to_string(one.asker->key);
        return fmt::format("sandbox {} of {}", sandbox_of_handle(spec.handle),
                           to_string(one.runtime->source ? one.runtime->key : one.asker->key));
    }

    void add_phrases(std::string_view heading, const std::vector<std::string>& phrases, const std::string& otherwise) {
        text_ += fmt::format("  {}:\n    {}\n", heading,
                             fmt::join(phrases.empty() ? std::vector{otherwise} : phrases, "\n    "));
    }

    const input& read_;
    std::string format_;
    std::set<object_key> printed_;
    std::string text_;
    json::array items_;
};

void run_render(const input_flags& flags, const cli::console& streams) {
    const input read = read_input(flags);
    std::vector<finding> findings = read.findings(true);
    const auto stop_at_findings = [&] {
        print_findings(streams.err, findings);
        const auto count = static_cast<std::size_t>(std::ranges::count(findings, false, &finding::is_note));
        if (count > 0) throw std::runtime_error(counted(count, "finding") + ", so nothing is rendered");
        findings.clear();
    };
    stop_at_findings();

    const std::vector<trial> trials = trials_to_preview(read.objects);
    if (trials.empty()) throw std::runtime_error("the files hold no claim, declared sandbox or class to render");
    rendering output(read, flags.output);
    for (const trial& one : trials) {
        if (auto made = preview(read.objects, read.install, one)) {
            output.add(one, std::move(*made));
        } else {
            findings.push_back(one.asker->at({one.class_field, made.error().message, objector::daemon}));
        }
    }
    stop_at_findings();
    output.print(streams.out);
}

}  // namespace

void add_render(CLI::App& program, const cli::console& streams) {
    const auto flags = std::make_shared<input_flags>();
    CLI::App& command =
        *program.add_subcommand("render", "Print the objects that a claim gets, or in words what it may reach");
    add_input_flags(command, *flags, {"yaml", "json", "words"});
    command.footer("Example:\n  sandboxclaim render team.yaml\n  sandboxclaim render --output words team.yaml");
    command.callback([flags, streams] { run_render(*flags, streams); });
}

}  // namespace sandboxclaim::offline
