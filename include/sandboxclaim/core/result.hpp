#pragma once

#include <sandboxclaim/core/reason.hpp>

#include <utility>
#include <variant>

namespace sandboxclaim {

/// A value, or the refusal that explains its absence.
template <class T, class Error = refusal>
class [[nodiscard]] result {
public:
    result(T value) : state_(std::move(value)) {}
    result(Error error) : state_(std::move(error)) {}

    explicit operator bool() const { return state_.index() == 0; }
    const T& operator*() const { return std::get<0>(state_); }
    T& operator*() { return std::get<0>(state_); }
    const T* operator->() const { return &std::get<0>(state_); }
    T* operator->() { return &std::get<0>(state_); }
    const Error& error() const { return std::get<1>(state_); }

private:
    std::variant<T, Error> state_;
};

}  // namespace sandboxclaim
