// What a parse builds as it goes: the tree so far, and the best account of why it might fail.
#pragma once

#include <optional>

#include "lang/syntax.h"

namespace decant {

class ParseState {
public:
    explicit ParseState(std::string_view script) : script_(script) {}

    // `literal` and `leaf` skip blanks and comments, and move `first` only if they match.
    bool literal(const char*& first, std::string_view text);
    bool leaf(const char*& first, Syntax::Kind kind, std::string_view what);
    [[nodiscard]] bool at_end(const char* first) const { return rest_from(first).empty(); }

    struct Mark {
        size_t offset;
        size_t nodes;
    };
    Mark open_branch(const char* first);
    void close_branch(Mark mark, const char* end, std::string_view label, bool only_if_several);

    // Until `end_unlisted`, tokens that are looked for at `first` may be suggested, but are not listed as expected.
    const char* begin_unlisted(const char* first);
    void end_unlisted(const char* outer, const char* first, std::string_view what);

    // False once the text is nested too deep, which fails the whole parse.
    bool descend(const char* first);
    void ascend() { --depth_; }

    std::vector<Syntax> take_tree(const char* end);
    [[nodiscard]] Error error() const;

private:
    [[nodiscard]] std::string_view rest_from(const char* first) const;
    [[nodiscard]] size_t offset_of(const char* place) const { return static_cast<size_t>(place - script_.data()); }
    void drop_from(size_t offset);
    void expect(const char* place, std::string_view what, bool is_literal);
    [[nodiscard]] std::string hint_for(std::string_view found) const;

    std::string_view script_;
    std::vector<Syntax> nodes_;
    size_t depth_ = 0;
    std::optional<size_t> too_deep_at_;

    size_t furthest_ = 0;  // The furthest offset at which a token was looked for in vain. Errors point there.
    const char* unlisted_at_ = nullptr;
    std::vector<std::string_view> listed_;    // What the error lists as expected there.
    std::vector<std::string_view> keywords_;  // All keywords and symbols that would have done there, for hints.
};

}  // namespace decant
