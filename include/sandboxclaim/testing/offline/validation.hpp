#pragma once

#include <sandboxclaim/model/object.hpp>
#include <sandboxclaim/testing/offline/schema.hpp>
#include <sandboxclaim/testing/offline/spelling.hpp>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sandboxclaim::offline {

/// What the API server does with a new object under strict field validation, in its order: `prune`, then `validate`.
class validation {
public:
    std::vector<field_fault> faults;

    /// Reports unknown fields, drops nulls and fills in defaults.
    void prune(const schema& wanted, json::value& found) {
        if (json::object* fields = found.if_object(); fields && wanted.type == "object") prune_fields(wanted, *fields);
        for_each_part(wanted, found, [this](const schema& inner, json::value& part) { prune(inner, part); });
    }

    void validate(const schema& wanted, const json::value& found) {
        if (!has_type(wanted, found)) return;
        const std::size_t faults_before = faults.size();
        const std::size_t oversized_before = oversized_;
        if (has_size(wanted, found)) check_scalar(wanted, found);
        if (found.is_object()) check_required(wanted, found.get_object());
        if (found.is_array()) check_unique(wanted, found.get_array());
        for_each_part(wanted, found, [this](const schema& inner, const json::value& part) { validate(inner, part); });
        // Only the limits on size bound what a rule costs.
        const bool sound = faults.size() == faults_before;
        if (oversized_ == oversized_before && (sound || found.is_structured())) check_rules(wanted, found, sound);
    }

private:
    void fail(std::string cause) { faults.push_back({path_, std::move(cause)}); }

    template <class Value, class Visitor>
    void for_each_part(const schema& wanted, Value& whole, Visitor visit) {
        const schema* element = wanted.element.empty() ? nullptr : wanted.element.data();
        const auto descend = [&](std::string step, const schema* inner, Value& part) {
            if (!inner) return;
            path_.push_back(std::move(step));
            visit(*inner, part);
            path_.pop_back();
        };
        if (whole.is_array() && wanted.type == "array") {
            for (std::size_t at = 0; at < whole.get_array().size(); ++at)
                descend(std::to_string(at), element, whole.get_array()[at]);
        } else if (whole.is_object() && wanted.type == "object") {
            for (auto& field : whole.get_object())
                descend(field.key(), element ? element : find_named(wanted.properties, field.key()), field.value());
        }
    }

    void prune_fields(const schema& wanted, json::object& fields) {
        json::object kept;
        for (auto& field : fields) {
            const bool known = !wanted.element.empty() || find_named(wanted.properties, field.key());
            if (!known) report_unknown(wanted, field.key());
            if (known ? !field.value().is_null() : wanted.keeps_unknown)
                kept.emplace(field.key(), std::move(field.value()));
        }
        for (const schema& property : wanted.properties) {
            if (property.default_value) kept.emplace(property.name, *property.default_value);
        }
        fields = std::move(kept);
    }

    void report_unknown(const schema& wanted, const std::string& name) {
        std::vector<std::string_view> known;
        known.reserve(wanted.properties.size());
        for (const schema& property : wanted.properties) known.emplace_back(property.name);
        std::string likely(likely_name(name, known, guess::cautious));
        if (likely.empty()) likely = one_level_down(wanted, name);
        const std::string advice = likely.empty() ? "" : fmt::format("; did you mean {}?", likely);
        if (!wanted.keeps_unknown) {
            faults.push_back({path_ / name, "unknown field" + (advice.empty() ? advice_on(name, known) : advice)});
        } else if (!advice.empty()) {
            faults.push_back({path_ / name, "would be stored and never read" + advice, objector::spelling});
        }
    }

    /// For a field that is indented too little. A name of one word is too common to tell by.
    static std::string one_level_down(const schema& wanted, const std::string& name) {
        if (std::ranges::none_of(name, detail::is_upper)) return {};
        for (const schema& property : wanted.properties) {
            if (find_named(property.properties, name)) return property.name + "." + name;
        }
        return {};
    }

    /// What the value should have been; empty if it is that.
    static std::string_view missed_type(const schema& wanted, const json::value& found) {
        const auto unless = [](bool fits, std::string_view name) { return fits ? std::string_view() : name; };
        if (wanted.int_or_string) return unless(found.is_int64() || found.is_string(), "a whole number or a string");
        if (wanted.type == "string") return unless(found.is_string(), "a string");
        if (wanted.type == "integer") return unless(found.is_int64(), "a whole number");
        if (wanted.type == "number") return unless(found.is_number(), "a number");
        if (wanted.type == "boolean") return unless(found.is_bool(), "true or false");
        if (wanted.type == "array") return unless(found.is_array(), "a list");
        return unless(wanted.type != "object" || found.is_object(), "a mapping");
    }

    bool has_type(const schema& wanted, const json::value& found) {
        const std::string_view missed = missed_type(wanted, found);
        if (missed.empty()) return true;
        const bool quotable =
            (wanted.int_or_string || wanted.type == "string") && (found.is_number() || found.is_bool());
        const std::string shown = found.is_double() ? fmt::to_string(found.get_double()) : quoted_value(found);
        if (quotable && wanted.pattern && !cel::has_match(shown, *wanted.pattern)) {
            fail(fmt::format("{} {}", shown, pattern_in_words(*wanted.pattern)));
        } else {
            fail(fmt::format("expected {}, found {}{}", missed, shown, quotable ? "; put it in quotes" : ""));
        }
        return false;
    }

    bool has_size(const schema& wanted, const json::value& found) {
        if (!found.is_string() && !found.is_structured()) return true;
        const std::size_t size = cel::size_of({&found});
        const std::string_view unit = found.is_string() ? "characters" : "entries";
        if (size > wanted.size.most) {
            ++oversized_;
            fail(fmt::format("has {} {}, and may have at most {}", size, unit, wanted.size.most));
        } else if (size < wanted.size.least) {
            fail(size == 0 ? "must not be empty"
                           : fmt::format("has {} {}, and needs at least {}", size, unit, wanted.size.least));
        }
        return size >= wanted.size.least && size <= wanted.size.most;
    }

    void check_scalar(const schema& wanted, const json::value& found) {
        if (!wanted.choices.empty() && !std::ranges::contains(wanted.choices, found)) {
            std::vector<std::string_view> names;
            for (const json::value& one : wanted.choices) {
                if (one.is_string()) names.emplace_back(one.get_string());
            }
            fail(quoted_value(found) + " is not allowed" +
                 advice_on(found.is_string() ? found.get_string().c_str() : "", names));
        } else if (found.is_number()) {
            const auto number = found.to_number<double>();
            if (number < wanted.minimum) fail(fmt::format("must be at least {}, and is {}", wanted.minimum, number));
            if (number > wanted.maximum) fail(fmt::format("must be at most {}, and is {}", wanted.maximum, number));
        } else if (found.is_string()) {
            check_text(wanted, found.get_string());
        }
    }

    void check_text(const schema& wanted, std::string_view text) {
        if (wanted.format == "date-time" && !parse_rfc3339(text)) fail(quoted_text(text) + " is not an RFC 3339 time");
        if (!wanted.pattern || cel::has_match(text, *wanted.pattern)) return;
        fail(fmt::format("{} {}", quoted_text(text), pattern_in_words(*wanted.pattern)));
    }

    /// The usual patterns are told apart by what they accept.
    static std::string pattern_in_words(const boost::regex& pattern) {
        const auto takes = [&](std::string_view sample) { return cel::has_match(sample, pattern); };
        if (takes("1h30m") && !takes("a")) return "is not a duration such as 90s, 15m or 1h30m";
        if (takes("1.5Gi") && !takes("a")) return "is not a quantity such as 500m, 2 or 4Gi";
        if (!takes("0a-b") || takes("-a") || takes("a/b") || takes("a b")) return "does not match " + pattern.str();
        const std::string_view marks = takes("a.b") ? "'-' or '.'" : "'-'";
        return fmt::format("must be {}, with a letter or digit at each end",
                           takes("A_b") ? "letters, digits, '-', '_' or '.'"
                                        : fmt::format("lower-case letters, digits and {}", marks));
    }

    void check_required(const schema& wanted, const json::object& fields) {
        for (const std::string& name : wanted.required) {
            if (!fields.contains(name)) faults.push_back({path_ / name, "is required"});
        }
    }

    void check_unique(const schema& wanted, const json::array& items) {
        if (!wanted.is_set && wanted.list_keys.empty()) return;
        std::set<std::string> seen;
        for (std::size_t at = 0; at < items.size(); ++at) {
            std::string identity = wanted.is_set ? json::serialize(items[at]) : "";
            for (const std::string& key : wanted.list_keys) {
                const json::value* part = items[at].is_object() ? part_of(items[at], key).first : nullptr;
                if (part)
                    identity += fmt::format("{}{} {}", identity.empty() ? "" : " and ", key, json::serialize(*part));
            }
            if (identity.empty() || seen.insert(identity).second) continue;
            faults.push_back(
                {path_ / std::to_string(at), "an earlier entry has " + abridge(identity, max_name_length)});
        }
    }

    /// In a value that is not `sound`, a rule with no answer has only met a fault that is already reported.
    void check_rules(const schema& wanted, const json::value& found, bool sound) {
        for (const schema_rule& rule : wanted.rules) {
            try {
                if (!rule.test.holds(found)) fail(rule.message);
            } catch (const cel::no_answer& trouble) {
                if (sound) fail(fmt::format("{} ({})", rule.message, trouble.what()));
            }
        }
    }

    field_path path_;
    std::size_t oversized_ = 0;
};

/// Leaves `found` as it would be stored.
inline std::vector<field_fault> faults_in(const schema& wanted, json::value& found) {
    validation run;
    run.prune(wanted, found);
    run.validate(wanted, found);
    return std::move(run.faults);
}

}  // namespace sandboxclaim::offline
