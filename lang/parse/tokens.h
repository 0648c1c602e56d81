// The X3 parsers that the grammar is made of. Private to parser.cpp.
//
// They have no attributes. They build the tree on a stack, and note what they looked for at the furthest place that
// any of them failed: so every node has its place, and an error can say what would have been right.
#pragma once

#include <boost/spirit/home/x3.hpp>

#include "lang/parse/parse_state.h"

namespace decant::tokens {

namespace x3 = boost::spirit::x3;

struct StateTag;

template <class Self>
struct Parser : x3::parser<Self> {
    using attribute_type = x3::unused_type;
    static constexpr bool has_attribute = false;

    template <class Context, class RuleContext, class Attribute>
    bool parse(const char*& first, const char* const& last, const Context& context, RuleContext& rule_context,
               Attribute& /*attribute*/) const {
        const auto inner = [&](const auto& subject) {
            return subject.parse(first, last, context, rule_context, x3::unused);
        };
        return this->derived().match(x3::get<StateTag>(context), first, inner);
    }

private:
    friend Self;
    constexpr Parser() = default;
};

// Keywords, or a symbol.
struct Literal : Parser<Literal> {
    std::string_view text;
    constexpr explicit Literal(std::string_view spelling) : text(spelling) {}
    bool match(ParseState& state, const char*& first, const auto& /*inner*/) const {
        return state.literal(first, text);
    }
};

struct Leaf : Parser<Leaf> {
    Syntax::Kind kind;
    std::string_view what;
    constexpr Leaf(Syntax::Kind leaf_kind, std::string_view description) : kind(leaf_kind), what(description) {}
    bool match(ParseState& state, const char*& first, const auto& /*inner*/) const {
        return state.leaf(first, kind, what);
    }
};

template <class Subject>
struct Branch : Parser<Branch<Subject>> {
    std::string_view label;
    Subject subject;
    bool only_if_several;
    constexpr Branch(std::string_view text, Subject body, bool several)
        : label(text), subject(std::move(body)), only_if_several(several) {}
    bool match(ParseState& state, const char*& first, const auto& inner) const {
        const ParseState::Mark mark = state.open_branch(first);
        if (!inner(subject)) return false;
        state.close_branch(mark, first, label, only_if_several);
        return true;
    }
};

// If nothing of the subject is there, the error says `what` in place of its first tokens, or nothing if that is empty.
template <class Subject>
struct Described : Parser<Described<Subject>> {
    std::string_view what;
    Subject subject;
    constexpr Described(std::string_view description, Subject body) : what(description), subject(std::move(body)) {}
    bool match(ParseState& state, const char*& first, const auto& inner) const {
        const char* outer = state.hush(first);
        const bool matched = inner(subject);
        state.unhush(outer, first, matched ? std::string_view() : what);
        return matched;
    }
};

// Keeps deep brackets from overflowing the stack.
template <class Subject>
struct Nested : Parser<Nested<Subject>> {
    Subject subject;
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a rule cannot be moved, but other parsers can.
    constexpr explicit Nested(Subject body) : subject(std::move(body)) {}
    bool match(ParseState& state, const char*& first, const auto& inner) const {
        const bool matched = state.descend(first) && inner(subject);
        state.ascend();
        return matched;
    }
};

constexpr Literal lit(std::string_view text) {
    return Literal(text);
}
constexpr auto branch(std::string_view label, const auto& body) {
    return Branch(label, body, false);
}
// A branch only if it has more than one child.
constexpr auto chain(std::string_view label, const auto& body) {
    return Branch(label, body, true);
}
// A branch that is labelled by the keywords it starts with.
constexpr auto clause(std::string_view keywords, const auto& body) {
    return branch(keywords, lit(keywords) >> body);
}
constexpr auto word(std::string_view keywords) {
    return branch(keywords, lit(keywords));
}
constexpr auto described(std::string_view what, const auto& body) {
    return Described(what, body);
}
constexpr auto unlisted(const auto& body) {
    return Described({}, body);
}
constexpr auto nested(const auto& body) {
    return Nested(body);
}
constexpr auto list(const auto& item) {
    return item % lit(",");
}
constexpr auto bracketed(const auto& body) {
    return lit("(") >> body >> lit(")");
}

}  // namespace decant::tokens
