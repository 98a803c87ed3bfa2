#pragma once

#include <sandboxclaim/model/codec.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sandboxclaim {

/// A place in JSON that has no struct, with its path. What is not there reads as null. The JSON must outlive it.
class json_field {
public:
    explicit json_field(const json::value& value, std::string path = {}) : value_(&value), path_(std::move(path)) {}

    const json::value& value() const { return *value_; }
    /// As in `spec.containers[0].image`.
    const std::string& path() const { return path_; }

    json_field operator[](std::string_view name) const {
        static const json::value nothing;
        const json::value* found = value_->is_object() ? value_->get_object().if_contains(name) : nullptr;
        return json_field(found ? *found : nothing, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", name));
    }

    std::vector<json_field> items() const {
        std::vector<json_field> found;
        for (std::size_t at = 0; value_->is_array() && at < value_->get_array().size(); ++at)
            found.emplace_back(value_->get_array()[at], fmt::format("{}[{}]", path_, at));
        return found;
    }

    std::vector<std::string> keys() const {
        std::vector<std::string> found;
        if (!value_->is_object()) return found;
        for (const auto& entry : value_->get_object()) found.emplace_back(entry.key());
        return found;
    }

    std::string_view text() const { return value_->is_string() ? value_->get_string().subview() : ""; }
    bool is_set() const { return !value_->is_null(); }

    /// What Kubernetes takes for a field that was left out.
    bool is_empty() const {
        return !is_set() || *value_ == "" || (value_->is_array() && value_->get_array().empty()) ||
               (value_->is_object() && value_->get_object().empty());
    }

    /// As a message quotes it.
    std::string shown() const { return is_set() ? abridge(json::serialize(*value_), 120) : "not set"; }

    template <described_struct T>
    T as() const {
        return value_->is_object() ? decode<T>(value_->get_object()) : T{};
    }

private:
    const json::value* value_;
    std::string path_;
};

}  // namespace sandboxclaim
