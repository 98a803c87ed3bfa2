#include "offline/yaml.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace sandboxclaim::offline {
namespace {

/// Only what no version of YAML could take for anything but this text goes without quotes.
void emit_text(YAML::Emitter& out, std::string_view text) {
    const auto is_letter = [](char c) { return detail::is_lower(c) || detail::is_upper(c) || c == '/'; };
    const auto is_inner = [&](char c) { return is_letter(c) || detail::is_lower_or_digit(c); };
    if (!detail::is_word(text, is_inner, "-_.:") || !is_letter(text.front()) || !plain_scalar(text).is_string())
        out << YAML::DoubleQuoted;
    out << std::string(text);
}

void emit(YAML::Emitter& out, const json::value& value) {
    if (const json::object* fields = value.if_object()) {
        out << (fields->empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
        for (const auto& field : *fields) {
            emit_text(out, field.key());
            emit(out, field.value());
        }
        out << YAML::EndMap;
    } else if (const json::array* items = value.if_array()) {
        out << (items->empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
        for (const json::value& item : *items) emit(out, item);
        out << YAML::EndSeq;
    } else if (value.is_string()) {
        emit_text(out, value.get_string());
    } else {
        out << json::serialize(value);
    }
}

}  // namespace

std::string write_yaml(const json::value& value) {
    YAML::Emitter out;
    // It would otherwise write DEL as it is, which kubectl refuses.
    out.SetOutputCharset(YAML::EscapeNonAscii);
    emit(out, value);
    return fmt::format("{}\n", out.c_str());
}

}  // namespace sandboxclaim::offline
