#pragma once

#include <sandboxclaim/model/decode_object.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

/// An object's members as bytes, in about a tenth of its memory. They mean something only to the glossary that packed
/// them, so they are never stored or sent.
namespace sandboxclaim {

using packed_object = std::vector<char>;

/// Texts that many objects share, such as the keys of labels.
struct glossary {
    std::unordered_map<std::string, std::size_t> numbers;
    std::vector<const std::string*> texts;

    void learn(const std::string& text) {
        constexpr std::size_t longest = 128;
        constexpr std::size_t most = 2048;
        if (text.size() > longest || texts.size() >= most) return;
        if (const auto [at, added] = numbers.try_emplace(text, texts.size()); added) texts.push_back(&at->first);
    }
};

namespace detail {

/// The members that are described, and those that decoding works out.
template <class T, class Visitor>
void for_each_member(T& subject, Visitor visit) {
    using namespace boost::describe;
    boost::mp11::mp_for_each<describe_members<std::remove_const_t<T>, mod_public | mod_inherited>>(
        [&](auto member) { visit(subject.*member.pointer); });
    if constexpr (requires { subject.defect; }) visit(subject.defect);
    if constexpr (requires { subject.spec_hash; }) visit(subject.spec_hash);
    if constexpr (requires { subject.spec_edited; }) visit(subject.spec_edited);
}

template <class T>
concept packed_as_number = std::integral<T> || std::is_enum_v<T>;

struct packer {
    glossary& shared;
    bool learns;
    std::string bytes{};

    /// Seven bits a byte, lowest first.
    template <packed_as_number T>
    void write(T from) {
        auto number = static_cast<std::uint64_t>(from);
        for (; number >= 128; number /= 128) bytes += static_cast<char>(128 + number % 128);
        bytes += static_cast<char>(number);
    }

    /// An odd number names a text of the glossary, and an even one gives a length.
    void write(const std::string& from) {
        if (learns) shared.learn(from);
        const auto known = from.empty() ? shared.numbers.end() : shared.numbers.find(from);
        write(known == shared.numbers.end() ? 2 * from.size() : 2 * known->second + 1);
        if (known == shared.numbers.end()) bytes += from;
    }

    void write(duration from) { write(from.count()); }
    void write(instant from) { write(from.time_since_epoch()); }
    void write(const json::value& from) { write(json::serialize(from)); }

    void write(const number_or_name& from) {
        write(from.index());
        from.index() == 0 ? write(std::get<0>(from)) : write(std::get<1>(from));
    }

    template <class T>
    void write(const std::optional<T>& from) {
        write(from.has_value());
        if (from) write(*from);
    }

    template <class T>
    void write(const std::vector<T>& from) {
        write(from.size());
        for (const T& item : from) write(item);
    }

    void write(const string_map& from) {
        write(from.size());
        for (const auto& [key, item] : from) {
            write(key);
            write(item);
        }
    }

    template <described_struct T>
    void write(const T& from) {
        for_each_member(from, [this](const auto& member) { this->write(member); });
    }
};

struct unpacker {
    const glossary& shared;
    std::string_view bytes;

    template <class T = std::size_t>
    T next() {
        T value{};
        read(value);
        return value;
    }

    template <packed_as_number T>
    void read(T& into) {
        std::uint64_t number = 0;
        for (std::uint64_t weight = 1, byte = 128; byte >= 128; weight *= 128) {
            byte = static_cast<unsigned char>(take(bytes, 1).front());
            number += weight * (byte % 128);
        }
        into = static_cast<T>(number);
    }

    void read(std::string& into) {
        const std::size_t number = next();
        into = number % 2 == 1 ? *shared.texts[number / 2] : take(bytes, number / 2);
    }

    void read(duration& into) { into = duration(next<duration::rep>()); }
    void read(instant& into) { into = instant(next<duration>()); }

    void read(json::value& into) {
        const auto text = next<std::string>();
        json::parse_options as_deep_as_it_came;
        as_deep_as_it_came.max_depth = text.size();
        into = json::parse(text, {}, as_deep_as_it_came);
    }

    void read(number_or_name& into) {
        next() == 0 ? read(into.emplace<std::int32_t>()) : read(into.emplace<std::string>());
    }

    template <class T>
    void read(std::optional<T>& into) {
        if (next<bool>()) read(into.emplace());
    }

    template <class T>
    void read(std::vector<T>& into) {
        into.resize(next());
        for (T& item : into) read(item);
    }

    void read(string_map& into) {
        for (std::size_t left = next(); left > 0; --left)
            read(into.try_emplace(into.end(), next<std::string>())->second);
    }

    template <described_struct T>
    void read(T& into) {
        for_each_member(into, [this](auto& member) { this->read(member); });
    }
};

/// Calls `use` with a null pointer to the type of a kind that every sandbox has one of.
template <class Use>
bool with_numerous_type(resource type, Use use) {
    switch (type) {
        case resource::claim: use(as<sandbox_claim>(nullptr)); return true;
        case resource::deployment: use(as<k8s::deployment>(nullptr)); return true;
        case resource::pod: use(as<k8s::pod>(nullptr)); return true;
        case resource::sandbox: use(as<k8s::upstream_sandbox>(nullptr)); return true;
        case resource::service: use(as<k8s::service>(nullptr)); return true;
        case resource::network_policy: use(as<k8s::network_policy>(nullptr)); return true;
        default: return false;
    }
}

}  // namespace detail

inline bool is_packable(resource type) {
    return detail::with_numerous_type(type, [](const api_object* /*none*/) {});
}

/// Packs objects of the kinds that are packable. Its glossary comes from the first few of each that are a sandbox's.
class packing {
public:
    packed_object pack(resource type, const api_object& object) {
        constexpr int examples = 4;
        int& seen = examples_seen_[type];
        detail::packer writer{glossary_, seen < examples && (type == resource::claim || is_managed(object))};
        seen += writer.learns ? 1 : 0;
        detail::with_numerous_type(type, [&]<class T>(const T*) { writer.write(*as<T>(&object)); });
        return {writer.bytes.begin(), writer.bytes.end()};
    }

    object_ptr unpack(resource type, const packed_object& packed) const {
        detail::unpacker reader{glossary_, {packed.data(), packed.size()}};
        object_ptr object;
        detail::with_numerous_type(type, [&]<class T>(const T*) { object = std::make_shared<T>(reader.next<T>()); });
        return object;
    }

private:
    glossary glossary_;
    std::map<resource, int> examples_seen_;
};

}  // namespace sandboxclaim
