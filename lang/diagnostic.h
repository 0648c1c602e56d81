// Shows an error at its place in the text.
#pragma once

#include <string>
#include <string_view>

#include "engine/base/result.h"

namespace decant {

struct Diagnostic {
    std::string code;
    std::string message;    // With the hint, if there is one.
    size_t line = 0;        // From 1; 0 if the error has no place.
    size_t column = 0;      // From 1, in characters.
    std::string excerpt{};  // The line, and under it a caret.

    // file:3:7: error: message [code], and then the excerpt.
    [[nodiscard]] std::string text(std::string_view file) const;
};

Diagnostic diagnose(const Error& error, std::string_view source);

}  // namespace decant
