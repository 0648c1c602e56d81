// The syntax tree: plain structs, with no trace of the parser that made them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/result.h"
#include "lang/lexis.h"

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
    // The first child, from index `first` on, that has the text of an earlier one.
    [[nodiscard]] std::optional<Syntax> first_repeat(size_t first) const {
        std::set<std::string_view> seen;
        for (size_t i = first; i < children.size(); ++i)
            if (!seen.insert(children[i].text).second) return children[i];
        return std::nullopt;
    }
};

// The script that a tree came from. It gives the text of nodes in normal form: on one line, with no comments.
struct ScriptText {
    std::string_view script;

    [[nodiscard]] std::string text_of(const Syntax& node) const { return text_from(node, node); }
    // From the start of `first` to the end of `last`.
    [[nodiscard]] std::string text_from(const Syntax& first, const Syntax& last) const {
        return normal_form(script.substr(first.span.offset, last.span.offset + last.span.length - first.span.offset));
    }
};

// The first half of `ast::parse_script`, which is what the rest of the program calls.
Result<std::vector<Syntax>> parse_statement_trees(std::string_view script);
Result<Syntax> parse_expression(std::string_view text);

}  // namespace decant
