#include "offline/yaml.hpp"

#include <boost/json/parse.hpp>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>
#include <sstream>

namespace sandboxclaim::offline {
namespace {

[[noreturn]] void refuse_depth(int line) {
    throw yaml_error(line, fmt::format("the nesting is deeper than {} levels", max_yaml_depth));
}

/// yaml-cpp reads the escapes `\_` and `\N` as single bytes, which lack their first half in UTF-8.
std::string with_whole_characters(std::string_view text) {
    std::string whole;
    int owed = 0;
    for (const char c : text) {
        if (owed <= 0 && (c == '\xa0' || c == '\x85')) whole += '\xc2';
        const int leading_ones = std::countl_one(static_cast<unsigned char>(c));
        owed = leading_ones == 1 ? owed - 1 : leading_ones - 1;
        whole += c;
    }
    return whole;
}

/// Builds documents from the parser's events. Unlike yaml-cpp's own nodes, it expands aliases under a limit.
class document_builder : public YAML::EventHandler {
public:
    document_builder(std::string file, std::size_t text_bytes)
        : file_(std::move(file)), copy_limit_(std::clamp(text_bytes * max_alias_growth, mebibyte, max_file_bytes)) {}

    std::vector<document> documents;

    void OnDocumentStart(const YAML::Mark& mark) override {
        // yaml-cpp would otherwise make empty documents of a stray comma for ever.
        if (std::exchange(started_at_, mark.pos) == mark.pos)
            throw yaml_error(mark.line + 1, "a value cannot start here");
        anchors_.clear();
    }

    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { finish({nullptr, {mark.line + 1}}, anchor); }

    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& read) override {
        const std::string text = with_whole_characters(read);
        const int line = mark.line + 1;
        const bool typed = tag == "?" || (tag.starts_with("tag:yaml.org,2002:") && !tag.ends_with(":str"));
        node made{typed ? plain_scalar(text) : json::value(json::string(text)), {line}, value_bytes + text.size()};
        made.merges = typed && text == "<<";
        if (made.content.is_double() && std::isinf(made.content.get_double()))
            throw yaml_error(line, text + " is a number that JSON cannot hold; put it in quotes");
        if (!is_utf8(text)) throw yaml_error(line, "the text is not UTF-8; save the file as UTF-8");
        finish(std::move(made), anchor);
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) throw yaml_error(mark.line + 1, "an alias is inside its own anchor");
        if (open_.size() + found->second.height > max_yaml_depth) refuse_depth(mark.line + 1);
        finish(copy_of(found->second, mark.line + 1), YAML::NullAnchor);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        begin(json::array(), mark, anchor);
    }

    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        begin(json::object(), mark, anchor);
    }

    void OnSequenceEnd() override { end(); }
    void OnMapEnd() override { end(); }

private:
    /// What a value counts for, besides its text.
    static constexpr std::size_t value_bytes = 8;

    struct node {
        json::value content{};
        outline lines{};
        std::size_t bytes = value_bytes;
        std::size_t height{};
        bool merges{};
    };

    struct collection {
        node whole{};
        YAML::anchor_t anchor{};
        std::optional<node> key{};
        /// For each field, the line on which it was written out; zero if it was only merged in.
        std::vector<int> written_on{};
    };

    static bool is_utf8(const std::string& text) {
        if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return true;
        boost::system::error_code error;
        return json::parse(json::serialize(json::string(text)), error).is_string();
    }

    node copy_of(const node& original, int line) {
        copied_ += original.bytes;
        if (copied_ > copy_limit_)
            throw yaml_error(line,
                             fmt::format("aliases expand to more than {} bytes, the limit for this file", copy_limit_));
        node copy = original;
        copy.lines.line = line;
        return copy;
    }

    void begin(json::value empty, const YAML::Mark& mark, YAML::anchor_t anchor) {
        if (open_.size() == max_yaml_depth) refuse_depth(mark.line + 1);
        open_.push_back({{std::move(empty), {mark.line + 1}, value_bytes, 1}, anchor});
    }

    void end() {
        collection ended = std::move(open_.back());
        open_.pop_back();
        finish(std::move(ended.whole), ended.anchor);
    }

    void finish(node made, YAML::anchor_t anchor) {
        if (anchor != YAML::NullAnchor) anchors_[anchor] = copy_of(made, made.lines.line);
        if (open_.empty()) {
            documents.push_back({file_, std::move(made.content), std::move(made.lines)});
            return;
        }
        collection& parent = open_.back();
        parent.whole.bytes += made.bytes;
        parent.whole.height = std::max(parent.whole.height, made.height + 1);
        if (json::array* items = parent.whole.content.if_array()) {
            items->push_back(std::move(made.content));
            parent.whole.lines.parts.push_back(std::move(made.lines));
        } else if (!parent.key) {
            parent.key = std::move(made);
        } else {
            const node key = std::move(*parent.key);
            parent.key.reset();
            add_field(parent, key, std::move(made));
        }
    }

    static void add_field(collection& into, const node& key, node value) {
        if (key.merges) {
            merge(into, value.content, value.lines, key.lines.line);
            return;
        }
        if (key.content.is_structured() || key.content.is_null())
            throw yaml_error(key.lines.line,
                             "a key must be text; a template has to be rendered first, as by helm template");
        const std::string name =
            key.content.is_string() ? std::string(key.content.get_string()) : json::serialize(key.content);
        value.lines.line = key.lines.line;
        const std::size_t position = set(into, name, std::move(value.content), std::move(value.lines));
        into.whole.lines.parts[position].earlier_line = std::exchange(into.written_on[position], key.lines.line);
    }

    static std::size_t set(collection& into, std::string_view name, json::value content, outline lines) {
        json::object& fields = into.whole.content.get_object();
        const auto* field = fields.insert_or_assign(name, std::move(content)).first;
        const auto position = static_cast<std::size_t>(field - fields.begin());
        into.written_on.resize(fields.size());
        into.whole.lines.parts.resize(fields.size());
        into.whole.lines.parts[position] = std::move(lines);
        return position;
    }

    /// As in kubectl, a merge replaces what stands above it, and the first of a list of mappings wins.
    static void merge(collection& into, const json::value& from, const outline& lines, int line) {
        if (!from.is_structured()) throw yaml_error(line, "<< takes a mapping, or a list of them");
        for (std::size_t at = 0; at < lines.parts.size(); ++at) {
            if (from.is_array()) {
                const std::size_t from_last = lines.parts.size() - 1 - at;
                merge(into, from.at(from_last), lines.parts[from_last], line);
            } else {
                const json::key_value_pair& field = from.get_object().begin()[at];
                set(into, field.key(), field.value(), lines.parts[at]);
            }
        }
    }

    std::string file_;
    std::size_t copy_limit_;
    std::size_t copied_ = 0;
    int started_at_ = -1;
    std::vector<collection> open_;
    std::map<YAML::anchor_t, node> anchors_;
};

/// yaml-cpp holds every bracket in memory before it reports the first. No sane text has this many left open.
void refuse_endless_brackets(std::string_view text) {
    constexpr int most_open = 10'000;
    int open = 0;
    int line = 1;
    for (const char c : text) {
        if (c == '\n') ++line;
        if (c == ']' || c == '}') open = std::max(open - 1, 0);
        if ((c == '[' || c == '{') && ++open > most_open) refuse_depth(line);
    }
}

/// JSON escapes a character such as an emoji in two halves, and YAML in one.
std::string with_whole_escapes(std::string_view text) {
    std::string joined;
    for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\')) {
        const auto half = [&](std::size_t offset) {
            unsigned code = 0;
            if (text.size() >= offset + 6 && text.substr(offset, 2) == "\\u")
                std::from_chars(text.data() + offset + 2, text.data() + offset + 6, code, 16);
            return code;
        };
        const bool pair = half(at) >> 10U == 0x36 && half(at + 6) >> 10U == 0x37;
        joined += text.substr(0, pair ? at : at + 2);
        if (pair) joined += fmt::format("\\U{:08x}", 0x10000 + ((half(at) & 0x3ffU) << 10U) + (half(at + 6) & 0x3ffU));
        text.remove_prefix(std::min(text.size(), at + (pair ? 12 : 2)));
    }
    return joined.append(text);
}

}  // namespace

std::vector<document> read_yaml(std::string text, const std::string& file) {
    // To yaml-cpp, a file whose lines end in CR alone is one line, and perhaps one comment.
    if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
    refuse_endless_brackets(text);
    document_builder builder(file, text.size());
    if (text.starts_with('{')) text = with_whole_escapes(text);
    // yaml-cpp overlooks a quote that is still open if the text ends with a line break.
    if (text.ends_with('\n')) text += '#';
    std::istringstream stream(std::move(text));
    try {
        YAML::Parser parser(stream);
        while (parser.HandleNextDocument(builder)) {
        }
    } catch (const YAML::Exception& error) {
        throw yaml_error(error.mark.line + 1, "this is not YAML or JSON: " + printable(error.msg));
    }
    return std::move(builder.documents);
}

}  // namespace sandboxclaim::offline
