// The syntax tree: plain structs, with no trace of the parser that made them.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/result.h"

namespace decant {

struct Syntax {
    enum class Kind : uint8_t {
        branch,  // `text` is its label: the keywords that start it (in capitals), or what it is (in small letters).
        name,
        number,
        duration,
        string,
    };

    Kind kind = Kind::branch;
    std::string text;  // Without quotes.
    Span span;
    std::vector<Syntax> children{};

    [[nodiscard]] bool is(std::string_view label) const { return kind == Kind::branch && text == label; }
    const Syntax& operator[](size_t index) const { return children.at(index); }
    // The first child with this label, or null.
    [[nodiscard]] const Syntax* find(std::string_view label) const {
        const auto found = std::ranges::find_if(children, [&](const Syntax& child) { return child.is(label); });
        return found == children.end() ? nullptr : &*found;
    }
};

// One tree for each statement. The last statement needs no semicolon.
Result<std::vector<Syntax>> parse_script(std::string_view script);
Result<Syntax> parse_expression(std::string_view text);

}  // namespace decant
