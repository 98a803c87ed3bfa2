#pragma once

#include <sandboxclaim/core/go_duration.hpp>

#include <boost/json/value.hpp>
#include <boost/regex.hpp>

#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// As much of the Common Expression Language as the rules of the CRDs need. Anything else is refused when it is read.
namespace sandboxclaim::offline::cel {

/// As in Go, `^` and `$` are the ends of the whole text, and `.` is no line break.
inline boost::regex go_pattern(const std::string& text) {
    return boost::regex(text, boost::regex::perl | boost::regex::no_mod_m | boost::regex::no_mod_s);
}

inline bool has_match(std::string_view text, const boost::regex& pattern) {
    return boost::regex_search(text.data(), text.data() + text.size(), pattern);
}

struct expression {
    /// An operator, a function, or one of `literal`, `name`, `list`, `.`, `.?` and `[]`.
    std::string operation{};
    /// A method's receiver comes first.
    std::vector<expression> operands{};
    /// A literal's value, or the name of a variable or field.
    boost::json::value constant{};
    /// Of `matches`.
    std::optional<boost::regex> pattern{};
};

class parser {
public:
    explicit parser(std::string_view text) : text_(text), rest_(text) {}

    /// Throws `std::invalid_argument`.
    expression parse() {
        expression whole = conditional();
        if (!at_end()) fail("the end");
        return whole;
    }

private:
    [[noreturn]] void fail(std::string_view wanted) const {
        throw std::invalid_argument(
            fmt::format("the rule `{}` is beyond the CEL that is evaluated offline: expected {} "
                        "at `{}`",
                        text_, wanted, rest_.substr(0, 20)));
    }

    bool at_end() {
        detail::take(rest_, rest_.find_first_not_of(" \t\r\n"));
        return rest_.empty();
    }

    bool accept(std::string_view token) {
        if (at_end() || !rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    void expect(std::string_view token) {
        if (!accept(token)) fail(token);
    }

    std::string word() {
        constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
        const std::string_view found = at_end() ? rest_ : detail::take(rest_, rest_.find_first_not_of(letters));
        if (found.empty()) fail("a name");
        return std::string(found);
    }

    expression conditional() {
        expression condition = disjunction();
        if (!accept("?")) return condition;
        expression chosen = disjunction();
        expect(":");
        return {"?:", {std::move(condition), std::move(chosen), conditional()}};
    }

    expression chain(std::initializer_list<std::string_view> operators, expression (parser::*operand)()) {
        expression left = (this->*operand)();
        for (const auto* one = operators.begin(); one != operators.end();) {
            if (accept(*one)) {
                left = {std::string(*one), {std::move(left), (this->*operand)()}};
                one = operators.begin();
            } else {
                ++one;
            }
        }
        return left;
    }

    expression disjunction() { return chain({"||"}, &parser::conjunction); }
    expression conjunction() { return chain({"&&"}, &parser::relation); }
    expression relation() { return chain({"==", "!=", "<=", ">=", "<", ">", "in"}, &parser::sum); }
    expression sum() { return chain({"+"}, &parser::negation); }
    expression negation() { return accept("!") ? expression{"!", {negation()}} : member(); }

    expression member() {
        expression subject = primary();
        while (true) {
            if (accept("[")) {
                subject = {"[]", {std::move(subject), conditional()}};
                expect("]");
            } else if (accept(".?")) {
                subject = {".?", {std::move(subject)}, field_name(word())};
            } else if (accept(".")) {
                const std::string name = word();
                subject = accept("(") ? call(name, {std::move(subject)})
                                      : expression{".", {std::move(subject)}, field_name(name)};
            } else {
                return subject;
            }
        }
    }

    /// Kubernetes writes a field that is a reserved word as `__namespace__`.
    static boost::json::value field_name(std::string_view name) {
        const bool escaped = name.size() > 4 && name.starts_with("__") && name.ends_with("__");
        return boost::json::string(escaped ? name.substr(2, name.size() - 4) : name);
    }

    std::vector<expression> listed(std::vector<expression> items, std::string_view closing) {
        for (bool first = true; !accept(closing); first = false) {
            if (!first) expect(",");
            items.push_back(conditional());
        }
        return items;
    }

    expression call(const std::string& name, std::vector<expression> receiver) {
        expression made{name, listed(std::move(receiver), ")")};
        if (name != "matches") return made;
        if (made.operands.size() != 2 || made.operands[1].operation != "literal") fail("a literal pattern");
        made.pattern = go_pattern(std::string(made.operands[1].constant.as_string()));
        return made;
    }

    expression text_literal(char quote, bool raw) {
        std::string text;
        while (!rest_.starts_with(quote)) {
            if (rest_.empty()) fail("a closing quote");
            if (!raw && rest_.starts_with('\\')) {
                rest_.remove_prefix(1);
                if (rest_.find_first_of("\\'\"") != 0) fail("a backslash or a quote");
            }
            text += detail::take(rest_, 1);
        }
        rest_.remove_prefix(1);
        return {"literal", {}, boost::json::string(text)};
    }

    expression primary() {
        if (accept("(")) {
            expression inner = conditional();
            expect(")");
            return inner;
        }
        if (accept("[")) return {"list", listed({}, "]")};
        for (const std::string_view opening : {"'", "\"", "r'", "r\""}) {
            if (accept(opening)) return text_literal(opening.back(), opening.size() == 2);
        }
        if (const std::string_view digits = detail::take_digits(rest_); !digits.empty()) {
            if (rest_.starts_with('.')) fail("a whole number");
            return {"literal", {}, boost::json::value(std::stoll(std::string(digits)))};
        }
        const std::string name = word();
        if (name == "true" || name == "false") return {"literal", {}, boost::json::value(name == "true")};
        return accept("(") ? call(name, {}) : expression{"name", {}, boost::json::string(name)};
    }

    std::string_view text_;
    std::string_view rest_;
};

}  // namespace sandboxclaim::offline::cel
