#pragma once

#include <sandboxclaim/testing/offline/cel_syntax.hpp>
#include <sandboxclaim/testing/offline/cel_values.hpp>

#include <algorithm>
#include <exception>
#include <forward_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim::offline::cel {

/// One run of one rule.
class evaluation {
public:
    using call = const expression&;
    using function = value (*)(evaluation&, call);
    /// A name, and its number of operands.
    using signature = std::pair<std::string_view, std::size_t>;

    explicit evaluation(const json::value& self) : variables_{{"self", {&self}}} {}

    value operator()(call node) {
        if (node.operation == "list") return list(node);
        return functions().at({node.operation, node.operands.size()})(*this, node);
    }

    static bool knows(call node) {
        return node.operation == "list" || functions().contains({node.operation, node.operands.size()});
    }

private:
    static const std::map<signature, function>& functions() {
        using self = evaluation&;
        static const std::map<signature, function> table{
            {{"literal", 0}, [](self, call c) { return value{&c.constant}; }},
            {{"name", 0}, [](self e, call c) { return e.variable(c); }},
            {{".", 1}, [](self e, call c) { return select(e.at(c, 0), c.constant.get_string(), false); }},
            {{".?", 1}, [](self e, call c) { return select(e.at(c, 0), c.constant.get_string(), true); }},
            {{"[]", 2}, [](self e, call c) { return index(e.at(c, 0), e.at(c, 1)); }},
            {{"has", 1}, [](self e, call c) { return truth(e.has(c.operands[0])); }},
            {{"?:", 3}, [](self e, call c) { return e.at(c, e.at(c, 0).truth() ? 1 : 2); }},
            {{"!", 1}, [](self e, call c) { return truth(!e.at(c, 0).truth()); }},
            {{"||", 2}, [](self e, call c) { return e.connective(c, true); }},
            {{"&&", 2}, [](self e, call c) { return e.connective(c, false); }},
            {{"==", 2}, [](self e, call c) { return truth(e.at(c, 0) == e.at(c, 1)); }},
            {{"!=", 2}, [](self e, call c) { return truth(e.at(c, 0) != e.at(c, 1)); }},
            {{"<", 2}, [](self e, call c) { return truth(std::is_lt(e.order(c))); }},
            {{"<=", 2}, [](self e, call c) { return truth(std::is_lteq(e.order(c))); }},
            {{">", 2}, [](self e, call c) { return truth(std::is_gt(e.order(c))); }},
            {{">=", 2}, [](self e, call c) { return truth(std::is_gteq(e.order(c))); }},
            {{"isLessThan", 2}, [](self e, call c) { return truth(std::is_lt(e.order(c))); }},
            {{"isGreaterThan", 2}, [](self e, call c) { return truth(std::is_gt(e.order(c))); }},
            {{"compareTo", 2}, [](self e, call c) { return e.keep(sign_of(e.order(c))); }},
            {{"in", 2}, [](self e, call c) { return truth(is_in(e.at(c, 0), e.at(c, 1))); }},
            {{"+", 2}, [](self e, call c) { return e.add(e.at(c, 0), e.at(c, 1)); }},
            {{"all", 3}, [](self e, call c) { return e.quantifier(c, false); }},
            {{"exists", 3}, [](self e, call c) { return e.quantifier(c, true); }},
            {{"exists_one", 3}, [](self e, call c) { return e.exactly_one(c); }},
            {{"size", 1}, [](self e, call c) { return e.keep(static_cast<std::int64_t>(size_of(e.at(c, 0)))); }},
            {{"type", 1}, [](self e, call c) { return e.keep(type_name_of(e.at(c, 0)), sort::type); }},
            {{"string", 1}, [](self e, call c) { return e.as_text(e.at(c, 0)); }},
            {{"duration", 1}, [](self e, call c) { return e.as_duration(e.text(c, 0)); }},
            {{"quantity", 1}, [](self e, call c) { return e.keep(magnitude_of(e.text(c, 0)), sort::quantity); }},
            {{"hasValue", 1}, [](self e, call c) { return truth(e.at(c, 0).data != nullptr); }},
            {{"orValue", 2}, [](self e, call c) { return e.or_value(c); }},
            {{"matches", 2}, [](self e, call c) { return truth(c.pattern && has_match(e.text(c, 0), *c.pattern)); }},
            {{"startsWith", 2}, [](self e, call c) { return truth(e.text(c, 0).starts_with(e.text(c, 1))); }},
            {{"endsWith", 2}, [](self e, call c) { return truth(e.text(c, 0).ends_with(e.text(c, 1))); }},
            {{"contains", 2}, [](self e, call c) { return truth(e.text(c, 0).contains(e.text(c, 1))); }},
        };
        return table;
    }

    value at(call node, std::size_t operand) { return (*this)(node.operands[operand]); }
    std::string_view text(call node, std::size_t operand) { return at(node, operand).text(); }
    std::partial_ordering order(call node) { return order_of(at(node, 0), at(node, 1)); }
    value keep(json::value made, sort is = sort::plain) { return {&made_.emplace_front(std::move(made)), is}; }

    static value truth(bool holds) {
        static const json::value yes(true);
        static const json::value no(false);
        return {holds ? &yes : &no};
    }

    /// Any other name is a type's.
    value variable(call node) const {
        value innermost{&node.constant, sort::type};
        for (const auto& [name, bound] : variables_) {
            if (name == std::string_view(node.constant.get_string())) innermost = bound;
        }
        return innermost;
    }

    value list(call node) {
        json::array items;
        for (const expression& item : node.operands) items.push_back((*this)(item).of_sort(sort::plain));
        return keep(std::move(items));
    }

    static value select(const value& whole, std::string_view field, bool optional) {
        if (!whole.data) return whole;
        const json::value* found = value{whole.data}.of_kind(json::kind::object).get_object().if_contains(field);
        if (optional || whole.is == sort::optional) return {found, sort::optional};
        if (!found) throw no_answer(fmt::format("{} is not set", field));
        return {found};
    }

    static value index(const value& whole, const value& key) {
        if (!whole.of_sort(sort::plain).is_array()) return select(whole, key.text(), false);
        const auto position = static_cast<std::size_t>(key.of_kind(json::kind::int64).get_int64());
        if (position >= size_of(whole)) throw no_answer("the list is too short");
        return {&whole.data->at(position)};
    }

    bool has(call field) { return select(at(field, 0), field.constant.get_string(), true).data != nullptr; }

    value or_value(call node) {
        const value found = at(node, 0);
        return found.data ? value{found.data} : at(node, 1);
    }

    static bool is_in(const value& item, const value& whole) {
        if (whole.of_sort(sort::plain).is_object()) return select(whole, item.text(), true).data != nullptr;
        return std::ranges::contains(whole.of_kind(json::kind::array).get_array(), item.of_sort(sort::plain));
    }

    value add(const value& left, const value& right) {
        if (left.of_sort(sort::plain).is_string())
            return keep(json::string(fmt::format("{}{}", left.text(), right.text())));
        json::array items = left.of_kind(json::kind::array).get_array();
        const json::array& more = right.of_kind(json::kind::array).get_array();
        items.insert(items.end(), more.begin(), more.end());
        return keep(std::move(items));
    }

    value as_text(const value& one) {
        return one.of_sort(sort::plain).is_string() ? one : keep(json::string(json::serialize(*one.data)));
    }

    value as_duration(std::string_view written) {
        const auto length = parse_go_duration(written);
        if (!length) throw no_answer(quoted_text(written) + " is not a duration such as 90s or 15m");
        return keep(length->count(), sort::duration);
    }

    /// One operand that is `decisive` settles the matter, even if another has no answer.
    template <class Operand>
    static value settle(std::size_t count, bool decisive, Operand operand) {
        std::exception_ptr trouble;
        for (std::size_t one = 0; one < count; ++one) {
            try {
                if (operand(one) == decisive) return truth(decisive);
            } catch (const no_answer&) {
                trouble = std::current_exception();
            }
        }
        if (trouble) std::rethrow_exception(trouble);
        return truth(!decisive);
    }

    value connective(call node, bool decisive) {
        return settle(2, decisive, [&](std::size_t one) { return at(node, one).truth(); });
    }

    /// A list's items, or a map's keys.
    std::vector<value> members(const value& whole) {
        std::vector<value> found;
        if (const json::object* fields = whole.of_sort(sort::plain).if_object()) {
            for (const auto& field : *fields) found.push_back(keep(field.key()));
        } else {
            for (const json::value& item : whole.of_kind(json::kind::array).get_array()) found.push_back({&item});
        }
        return found;
    }

    bool holds_for(call node, const value& member) {
        evaluation inner(variables_);
        inner.variables_.emplace_back(node.operands[1].constant.get_string(), member);
        return inner.at(node, 2).truth();
    }

    value quantifier(call node, bool decisive) {
        const std::vector<value> all = members(at(node, 0));
        return settle(all.size(), decisive, [&](std::size_t one) { return holds_for(node, all[one]); });
    }

    value exactly_one(call node) {
        const auto holds = [&](const value& member) { return holds_for(node, member); };
        return truth(std::ranges::count_if(members(at(node, 0)), holds) == 1);
    }

    using scope = std::vector<std::pair<std::string_view, value>>;

    explicit evaluation(scope variables) : variables_(std::move(variables)) {}

    scope variables_;
    std::forward_list<json::value> made_;
};

class rule {
public:
    /// Throws `std::invalid_argument` for what it could not evaluate.
    explicit rule(std::string_view text) : tree_(parser(text).parse()) {
        vet(text, tree_, {"self", "int", "string", "bool"});
    }

    /// Throws `no_answer`.
    bool holds(const json::value& self) const { return evaluation(self)(tree_).truth(); }

private:
    static void vet(std::string_view text, const expression& node, std::vector<std::string_view> names) {
        const bool is_name = node.operation == "name";
        const std::string called = is_name ? std::string(node.constant.get_string()) : node.operation;
        const bool binds = node.operands.size() == 3 && node.operation != "?:" && node.operation != "list";
        if (!evaluation::knows(node) || (is_name && !std::ranges::contains(names, called)) ||
            (node.operation == "has" && node.operands[0].operation != ".") ||
            (binds && node.operands[1].operation != "name")) {
            throw std::invalid_argument(
                fmt::format("the rule `{}` is beyond the CEL that is evaluated offline: it uses {}", text, called));
        }
        if (binds) names.emplace_back(node.operands[1].constant.get_string());
        for (const expression& operand : node.operands) vet(text, operand, names);
    }

    expression tree_;
};

}  // namespace sandboxclaim::offline::cel
