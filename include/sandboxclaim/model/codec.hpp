#pragma once

#include <sandboxclaim/core/go_duration.hpp>
#include <sandboxclaim/core/names.hpp>
#include <sandboxclaim/core/quantity.hpp>
#include <sandboxclaim/core/time.hpp>

#include <boost/describe.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11/algorithm.hpp>
#include <fmt/ranges.h>

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace sandboxclaim {

namespace json = boost::json;

template <class T>
using map_of = std::map<std::string, T, std::less<>>;
using string_map = map_of<std::string>;
using number_or_name = std::variant<std::int32_t, std::string>;

template <class T>
concept described_struct = boost::describe::has_describe_members<T>::value;
template <class T>
concept described_enum = boost::describe::has_describe_enumerators<T>::value;

namespace detail {

/// `session_id` becomes `sessionID` as Kubernetes writes it, or `sessionId` without `acronyms`.
inline std::string camel_case(std::string_view snake, bool acronyms) {
    std::string name(take(snake, snake.find('_')));
    while (snake.size() > 1) {
        snake.remove_prefix(1);
        std::string word(take(snake, snake.find('_')));
        word[0] = to_upper(word[0]);
        if (acronyms && (word == "Id" || word == "Ip" || word == "Ips")) word[1] = to_upper(word[1]);
        name += word;
    }
    return name;
}

}  // namespace detail

/// Calls `visit(json_name, member)` for each member. A struct with `plain_camel_case` writes `Id`, not `ID`.
template <class T, class Visitor>
void for_each_field(T& subject, Visitor visit) {
    using plain = std::remove_const_t<T>;
    using namespace boost::describe;
    constexpr bool acronyms = !requires { plain::plain_camel_case; };
    boost::mp11::mp_for_each<describe_members<plain, mod_public | mod_inherited>>([&](auto member) {
        static const std::string name = detail::camel_case(member.name, acronyms);
        visit(name, subject.*member.pointer);
    });
}

/// Each enumerator with its name in the API: `if_not_present` is `IfNotPresent`.
template <described_enum E>
const std::vector<std::pair<E, std::string>>& enumerators() {
    static const auto table = [] {
        std::vector<std::pair<E, std::string>> rows;
        boost::mp11::mp_for_each<boost::describe::describe_enumerators<E>>(
            [&](auto one) { rows.emplace_back(one.value, detail::camel_case(std::string("_") + one.name, false)); });
        return rows;
    }();
    return table;
}

template <described_enum E>
const std::string& name_of(E value) {
    return enumerators<E>().at(static_cast<std::size_t>(value)).second;
}

/// Reads JSON into described structs. It goes on past a fault, so that one bad field spoils no other.
class decoder {
public:
    enum class unknown_fields : std::uint8_t { ignore, refuse };

    explicit decoder(unknown_fields policy = unknown_fields::ignore) : policy_(policy) {}

    /// The first fault, with the path of its field; empty when there was none.
    const std::string& fault() const { return fault_; }

    template <described_struct T>
    void read_fields(const json::object& from, T& into) {
        for_each_field(into, [&](const std::string& name, auto& field) {
            const json::value* found = from.if_contains(name);
            if (found && !found->is_null()) read_at(name, *found, field);
        });
        if (policy_ == unknown_fields::ignore) return;
        for (const auto& entry : from) {
            bool known = false;
            for_each_field(into, [&](const std::string& name, auto&) { known = known || name == entry.key(); });
            if (!known) fail(fmt::format("unknown field \"{}\"", abridge(entry.key(), max_label_length)));
        }
    }

private:
    template <class T>
    void read_at(std::string_view step, const json::value& from, T& into) {
        path_.push_back(step);
        read(from, into);
        path_.pop_back();
    }

    void fail(std::string_view problem) {
        if (!fault_.empty()) return;
        fault_ = path_.empty() ? std::string(problem) : fmt::format("{}: {}", fmt::join(path_, "."), problem);
    }

    bool expect(bool holds, std::string_view wanted, const json::value& found) {
        if (!holds) fail(fmt::format("expected {}, found {}", wanted, abridge(json::serialize(found), 80)));
        return holds;
    }

    template <class T, class Parser>
    void read_text(const json::value& from, T& into, Parser parse, std::string_view wanted) {
        const std::optional<T> parsed = from.is_string() ? parse(from.get_string()) : std::nullopt;
        if (parsed) into = *parsed;
        expect(parsed.has_value(), wanted, from);
    }

    static void read(const json::value& from, json::value& into) { into = from; }

    void read(const json::value& from, std::string& into) {
        if (expect(from.is_string(), "a string", from)) into = from.get_string();
    }

    void read(const json::value& from, bool& into) {
        if (expect(from.is_bool(), "true or false", from)) into = from.get_bool();
    }

    template <std::signed_integral T>
    void read(const json::value& from, T& into) {
        const bool fits = from.is_int64() && std::in_range<T>(from.get_int64());
        if (expect(fits, "an integer", from)) into = static_cast<T>(from.get_int64());
    }

    void read(const json::value& from, number_or_name& into) {
        if (from.is_string()) {
            read(from, into.emplace<std::string>());
        } else {
            read(from, into.emplace<std::int32_t>());
        }
    }

    void read(const json::value& from, instant& into) { read_text(from, into, parse_rfc3339, "an RFC 3339 time"); }

    void read(const json::value& from, duration& into) {
        read_text(from, into, parse_go_duration, "a duration such as 90s or 15m");
    }

    void read(const json::value& from, quantity& into) {
        read_text(from.is_number() ? json::value(json::serialize(from)) : from, into, quantity::parse,
                  "a quantity such as 500m or 4Gi");
    }

    template <described_enum E>
    void read(const json::value& from, E& into) {
        std::vector<std::string_view> names;
        for (const auto& [value, name] : enumerators<E>()) {
            if (from.is_string() && from.get_string() == name) {
                into = value;
                return;
            }
            names.emplace_back(name);
        }
        expect(false, fmt::format("one of {}", fmt::join(names, ", ")), from);
    }

    template <class T>
    void read(const json::value& from, std::optional<T>& into) {
        read(from, into.emplace());
    }

    template <class T>
    void read(const json::value& from, std::vector<T>& into) {
        if (!expect(from.is_array(), "a list", from)) return;
        into.assign(from.get_array().size(), T{});
        for (std::size_t at = 0; at < into.size(); ++at) read_at(std::to_string(at), from.get_array()[at], into[at]);
    }

    template <class T>
    void read(const json::value& from, map_of<T>& into) {
        if (!expect(from.is_object(), "an object", from)) return;
        for (const auto& entry : from.get_object()) read_at(entry.key(), entry.value(), into[entry.key()]);
    }

    template <described_struct T>
    void read(const json::value& from, T& into) {
        if (expect(from.is_object(), "an object", from)) read_fields(from.get_object(), into);
    }

    unknown_fields policy_;
    std::vector<std::string_view> path_;
    std::string fault_;
};

namespace detail {

struct encoder {
    template <class T>
    static bool is_absent(const T& field) {
        if constexpr (std::same_as<T, bool> || requires { field.has_value(); }) {
            return !field;
        } else if constexpr (requires { field.empty(); }) {
            return field.empty();
        } else {
            return false;
        }
    }

    template <std::integral T>
    static json::value write(T from) {
        return from;
    }

    static json::value write(const json::value& from) { return from; }
    static json::value write(const std::string& from) { return json::string(from); }
    static json::value write(instant from) { return write(format_rfc3339(from)); }
    static json::value write(duration from) { return write(format_go_duration(from)); }
    static json::value write(const quantity& from) { return write(from.text()); }

    static json::value write(const number_or_name& from) {
        return from.index() == 0 ? write(std::get<0>(from)) : write(std::get<1>(from));
    }

    template <described_enum E>
    static json::value write(E from) {
        return write(name_of(from));
    }

    template <class T>
    static json::value write(const std::optional<T>& from) {
        return from ? write(*from) : json::value();
    }

    template <class T>
    static json::value write(const std::vector<T>& from) {
        json::array list;
        for (const T& item : from) list.push_back(write(item));
        return list;
    }

    template <class T>
    static json::value write(const map_of<T>& from) {
        json::object entries;
        for (const auto& [key, item] : from) entries.emplace(key, write(item));
        return entries;
    }

    template <described_struct T>
    static json::value write(const T& from) {
        json::object fields;
        for_each_field(from, [&](const std::string& name, const auto& field) {
            if (!is_absent(field)) fields.emplace(name, write(field));
        });
        return fields;
    }
};

}  // namespace detail

/// Members that are empty, unset or false are left out.
template <class T>
json::value encode(const T& from) {
    return detail::encoder::write(from);
}

/// For what the API server sends: a field of the wrong type keeps its default.
template <described_struct T>
T decode(const json::object& from) {
    T into{};
    decoder().read_fields(from, into);
    return into;
}

}  // namespace sandboxclaim
