// A bad request is a value, never an exception. Bad data is neither: see engine/data/reject.h.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <variant>

#include "engine/base/check.h"

namespace decant {

// Bytes of the text that was submitted.
struct Span {
    static constexpr size_t nowhere = std::string::npos;
    size_t offset = nowhere;
    size_t length = 0;
};

struct Error {
    std::string code;  // Stable: programs match on it.
    std::string message;
    std::string hint{};
    Span span{};

    // The innermost place is the most useful, so an earlier one stays.
    [[nodiscard]] Error at(Span place) const {
        Error placed = *this;
        if (span.offset == Span::nowhere) placed.span = place;
        return placed;
    }
    [[nodiscard]] std::string text() const { return hint.empty() ? message : message + "; " + hint; }
};

template <class T>
class [[nodiscard]] Result {
public:
    Result(T value) : content_(std::move(value)) {}
    Result(Error error) : content_(std::move(error)) {}

    explicit operator bool() const { return content_.index() == 0; }
    T& operator*() { return *present<T>(content_); }
    const T& operator*() const { return *present<T>(content_); }
    T* operator->() { return present<T>(content_); }
    const T* operator->() const { return present<T>(content_); }
    [[nodiscard]] const Error& error() const { return *present<Error>(content_); }

    Result at(Span place) && { return *this ? std::move(*this) : Result(error().at(place)); }

private:
    template <class Part>
    static auto* present(auto& content) {
        auto* part = std::get_if<Part>(&content);
        check(part != nullptr, "a result is tested before it is read");
        return part;
    }

    std::variant<T, Error> content_;
};

using Ok = std::monostate;
using Status = Result<Ok>;

}  // namespace decant

#define DECANT_TRY(expression) \
    if (auto tried = (expression); !tried) return tried.error()

// Declares `name` as the value of a Result, or returns its error.
#define DECANT_LET(name, expression)                  \
    auto name##_result = (expression);                \
    if (!name##_result) return name##_result.error(); \
    auto& name = *name##_result  // NOLINT(bugprone-macro-parentheses): a declarator
