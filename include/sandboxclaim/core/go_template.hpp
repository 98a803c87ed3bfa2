#pragma once

#include <sandboxclaim/core/go_duration.hpp>
#include <sandboxclaim/core/names.hpp>
#include <sandboxclaim/core/result.hpp>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

using template_fields = std::map<std::string, std::string, std::less<>>;

namespace detail {

/// One pass, with no recursion. It reads the branches that it does not print too, so a fault never depends on a value.
class template_renderer {
public:
    explicit template_renderer(const template_fields& fields) : fields_(fields) {}

    result<std::string> render(std::string_view text) && {
        while (!text.empty() && fault_.empty()) next(text);
        if (!blocks_.empty()) fail("an {{if}} or {{with}} has no {{end}}");
        if (!fault_.empty()) return refusal{reason::invalid_class, fault_};
        return std::move(output_);
    }

private:
    static constexpr std::string_view spaces = " \t\r\n";
    static constexpr std::size_t deepest = 16;

    struct block {
        bool prints{};
        bool outer_prints{};
        /// Null where the dot is all the fields.
        const std::string* dot{};
        const std::string* outer_dot{};
        bool past_else{};
    };

    static bool is_space(char c) { return spaces.contains(c); }
    static void trim_start(std::string_view& text) { take(text, text.find_first_not_of(spaces)); }
    static void trim_end(std::string_view& text) { text = text.substr(0, text.find_last_not_of(spaces) + 1); }

    bool prints() const { return blocks_.empty() || blocks_.back().prints; }
    const std::string* dot() const { return blocks_.empty() ? nullptr : blocks_.back().dot; }

    void fail(std::string cause) {
        if (fault_.empty()) fault_ = std::move(cause);
    }

    /// Takes plain text, and the action after it.
    void next(std::string_view& text) {
        std::string_view plain = take(text, text.find("{{"));
        const bool has_action = !take(text, 2).empty();
        if (text.size() > 1 && text[0] == '-' && is_space(text[1])) {
            trim_end(plain);
            take(text, 1);
        }
        if (prints()) output_ += plain;
        if (!has_action) return;

        std::string_view action = take(text, text.find("}}"));
        if (take(text, 2).empty()) fail("a {{ has no }}");
        if (action.size() > 1 && action.back() == '-' && is_space(action[action.size() - 2])) {
            action.remove_suffix(1);
            trim_start(text);
        }
        trim_start(action);
        trim_end(action);
        act(action);
    }

    void act(std::string_view action) {
        std::string_view operand = action;
        const std::string_view keyword = take(operand, operand.find_first_of(spaces));
        trim_start(operand);
        if (keyword == "if" || keyword == "with") {
            open(value_of(operand), keyword == "with");
        } else if (action == "else" || action == "end") {
            close(action);
        } else if (const std::string* value = value_of(action); value && prints()) {
            output_ += *value;
        }
    }

    void open(const std::string* value, bool moves_dot) {
        if (blocks_.size() == deepest) fail(fmt::format("it nests deeper than {}", deepest));
        if (value) blocks_.push_back({prints() && !value->empty(), prints(), moves_dot ? value : dot(), dot()});
    }

    void close(std::string_view keyword) {
        if (blocks_.empty() || (keyword == "else" && blocks_.back().past_else)) {
            fail(fmt::format("{{{{{}}}}} is out of place", keyword));
        } else if (keyword == "end") {
            blocks_.pop_back();
        } else {
            block& last = blocks_.back();
            last = {last.outer_prints && !last.prints, last.outer_prints, last.outer_dot, last.outer_dot, true};
        }
    }

    /// Null after a fault.
    const std::string* value_of(std::string_view operand) {
        if (operand == "." && dot()) return dot();
        const bool from_root = operand.starts_with("$.");
        const auto found =
            operand.starts_with('.') || from_root ? fields_.find(operand.substr(from_root ? 2 : 1)) : fields_.end();
        if (found != fields_.end() && (from_root || !dot())) return &found->second;

        if (found != fields_.end()) {
            fail(fmt::format("inside {{{{with}}}}, write ${}", operand));
            return nullptr;
        }
        std::string known;
        for (const auto& [name, value] : fields_) known += " ." + name;
        fail(fmt::format("\"{}\" is none of if, with, else, end and the fields{}", abridge(operand, max_label_length),
                         known));
        return nullptr;
    }

    const template_fields& fields_;
    std::vector<block> blocks_;
    std::string output_;
    std::string fault_;
};

}  // namespace detail

/// A subset of Go's text/template: fields, `if`, `with`, `else`, `end` and trim markers. The rest is `InvalidClass`.
inline result<std::string> render_template(std::string_view text, const template_fields& fields) {
    return detail::template_renderer(fields).render(text);
}

}  // namespace sandboxclaim
