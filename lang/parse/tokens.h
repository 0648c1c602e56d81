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

// Makes an X3 parser of `match(state, first, inner)`, where `inner(subject)` runs another parser at `first`.
template <class Match>
struct Parser : x3::parser<Parser<Match>> {
    using attribute_type = x3::unused_type;
    static constexpr bool has_attribute = false;

    Match match;
    constexpr explicit Parser(Match function) : match(std::move(function)) {}

    template <class Context, class RuleContext, class Attribute>
    bool parse(const char*& first, const char* const& last, const Context& context, RuleContext& rule_context,
               Attribute& /*attribute*/) const {
        const auto inner = [&](const auto& subject) {
            return subject.parse(first, last, context, rule_context, x3::unused);
        };
        return match(x3::get<StateTag>(context), first, inner);
    }
};

// Keywords, or a symbol.
constexpr auto lit(std::string_view text) {
    return Parser([=](ParseState& state, const char*& first, const auto&) { return state.literal(first, text); });
}
// A name, a number, a duration or a string. `what` is how errors call it.
constexpr auto leaf(Syntax::Kind kind, std::string_view what) {
    return Parser([=](ParseState& state, const char*& first, const auto&) { return state.leaf(first, kind, what); });
}
// Makes the nodes of `body` the children of a new one.
constexpr auto branch(std::string_view label, const auto& body, bool only_if_several = false) {
    return Parser([=](ParseState& state, const char*& first, const auto& inner) {
        const ParseState::Mark mark = state.open_branch(first);
        if (!inner(body)) return false;
        state.close_branch(mark, first, label, only_if_several);
        return true;
    });
}
// A branch only if it has more than one child.
constexpr auto chain(std::string_view label, const auto& body) {
    return branch(label, body, true);
}
// A branch that is labelled by the keywords it starts with.
constexpr auto clause(std::string_view keywords, const auto& body) {
    return branch(keywords, lit(keywords) >> body);
}
constexpr auto word(std::string_view keywords) {
    return branch(keywords, lit(keywords));
}
// If nothing of `body` is there, the error says `what` in place of its first tokens.
constexpr auto described(std::string_view what, const auto& body) {
    return Parser([=](ParseState& state, const char*& first, const auto& inner) {
        const char* outer = state.begin_unlisted(first);
        const bool matched = inner(body);
        state.end_unlisted(outer, first, matched ? std::string_view() : what);
        return matched;
    });
}
// Errors do not list the first tokens of `body` as expected.
constexpr auto unlisted(const auto& body) {
    return described({}, body);
}
// Keeps deep brackets from overflowing the stack.
constexpr auto nested(const auto& body) {
    return Parser([=](ParseState& state, const char*& first, const auto& inner) {
        const bool matched = state.descend(first) && inner(body);
        state.ascend();
        return matched;
    });
}
constexpr auto list(const auto& item) {
    return item % lit(",");
}
constexpr auto bracketed(const auto& body) {
    return lit("(") >> body >> lit(")");
}

}  // namespace decant::tokens
