// What a parse builds as it goes: the tree so far, and the best account of why it might fail.
#pragma once

#include <optional>

#include "lang/syntax.h"

namespace decant {

class ParseState {
public:
    explicit ParseState(std::string_view script) : script_(script) {}

    // These skip blanks and comments, and move `first` only if they match.
    bool literal(const char*& first, std::string_view text);
    bool leaf(const char*& first, Syntax::Kind kind, std::string_view what);
    [[nodiscard]] bool at_end(const char* first) const { return rest_from(first).empty(); }

    struct Mark {
        size_t offset;
        size_t nodes;
    };
    Mark open_branch(const char* first);
    void close_branch(Mark mark, const char* end, std::string_view label, bool only_if_several);

    // Between these two, what is looked for at `first` may be suggested, but is not listed.
    const char* hush(const char* first);
    void unhush(const char* outer, const char* first, std::string_view what);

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

    size_t furthest_ = 0;
    const char* hushed_at_ = nullptr;
    std::vector<std::string_view> listed_;
    std::vector<std::string_view> keywords_;
};

}  // namespace decant
