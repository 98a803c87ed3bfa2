#pragma once

#include <sandboxclaim/core/reason.hpp>
#include <sandboxclaim/testing/offline/inventory.hpp>

#include <string>
#include <string_view>
#include <utility>

/// The daemon's refusals are sentences. This finds the field that one is about.
namespace sandboxclaim::offline {

/// Where `word` first stands whole in `sentence`.
inline std::size_t mention_of(std::string_view word, std::string_view sentence) {
    const auto joins = [&](std::size_t at) {
        return at < sentence.size() &&
               (detail::is_lower_or_digit(sentence[at]) || detail::is_upper(sentence[at]) || sentence[at] == '-');
    };
    std::size_t at = word.empty() ? std::string::npos : sentence.find(word);
    while (at != std::string::npos && (joins(at - 1) || joins(at + word.size()))) at = sentence.find(word, at + 1);
    return at;
}

/// Goes down from `path` for as long as the sentence names a field, or the `name` of an item.
inline field_path field_named_in(std::string_view sentence, const json::value& object, field_path path) {
    const json::value* value = &object;
    for (const std::string& step : path) value = value ? part_of(*value, step).first : nullptr;
    while (value) {
        std::size_t earliest = std::string::npos;
        std::string chosen;
        const auto consider = [&](std::string_view word, std::string step) {
            const std::size_t at = mention_of(word, sentence);
            if (at < earliest) chosen = std::move(step);
            earliest = std::min(earliest, at);
        };
        if (const json::object* fields = value->if_object()) {
            for (const auto& field : *fields) consider(field.key(), field.key());
        } else if (const json::array* items = value->if_array()) {
            for (std::size_t at = 0; at < items->size(); ++at)
                consider(text_in((*items)[at], "name"), std::to_string(at));
        }
        if (chosen.empty()) break;
        sentence.remove_prefix(earliest);
        value = part_of(*value, chosen).first;
        path.push_back(std::move(chosen));
    }
    return path;
}

/// A finding names its object by itself, so a sentence that starts with that loses it.
inline finding blame(const given_object& culprit, field_path within, std::string_view sentence,
                     objector by = objector::daemon) {
    const std::string named = to_string(culprit.key);
    if (sentence.starts_with(named + ":") || sentence.starts_with(named + " "))
        sentence.remove_prefix(std::min(sentence.find_first_not_of(": ", named.size()), sentence.size()));
    return culprit.at(
        {field_named_in(sentence, culprit.source->content, std::move(within)), std::string(sentence), by});
}

}  // namespace sandboxclaim::offline
