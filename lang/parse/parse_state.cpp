#include "lang/parse/parse_state.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

#include "engine/base/collect.h"
#include "engine/base/limits.h"
#include "engine/base/text.h"
#include "lang/lexis.h"

namespace decant {
namespace {

size_t leaf_length(std::string_view text, Syntax::Kind kind) {
    switch (kind) {
        case Syntax::Kind::name: return text.starts_with('"') ? quoted_length(text, '"') : word_length(text);
        case Syntax::Kind::number: return number_length(text);
        case Syntax::Kind::duration: return duration_length(text);
        default: return quoted_length(text, '\'');
    }
}

size_t token_length(std::string_view text) {
    if (text.empty()) return 0;
    return std::max({word_length(text), number_length(text), duration_length(text), quoted_length(text, '\''),
                     quoted_length(text, '"'), utf8_length(text), size_t{1}});
}

bool is_one_of(std::string_view word, std::string_view words) {
    return std::ranges::any_of(split(words, ' '), [&](std::string_view known) { return same_name(word, known); });
}

void add_once(std::vector<std::string_view>& list, std::string_view item) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace

std::string_view ParseState::rest_from(const char* first) const {
    const std::string_view rest = script_.substr(offset_of(first));
    return rest.substr(gap_length(rest));
}

// X3 gives no notice when it backtracks. But the nodes of a failed attempt lie at or after the next match.
void ParseState::drop_from(size_t offset) {
    while (!nodes_.empty() && nodes_.back().span.offset >= offset) nodes_.pop_back();
}

bool ParseState::literal(const char*& first, std::string_view text) {
    const char* end = first;
    for (size_t begin = 0; begin < text.size();) {
        const std::string_view part = text.substr(begin, text.find(' ', begin) - begin);
        const std::string_view rest = rest_from(end);
        const size_t length = word_length(part) > 0 ? word_length(rest) : part.size();
        if (!same_name(rest.substr(0, length), part)) {
            expect(rest.begin(), text.substr(begin), true);
            return false;
        }
        end = rest.data() + length;
        begin += part.size() + 1;
    }
    drop_from(offset_of(first));
    first = end;
    return true;
}

bool ParseState::leaf(const char*& first, Syntax::Kind kind, std::string_view what) {
    const std::string_view rest = rest_from(first);
    const std::string_view token = rest.substr(0, leaf_length(rest, kind));
    if (token.empty() || token == R"("")") {
        expect(rest.begin(), what, false);
        return false;
    }
    drop_from(offset_of(first));
    const bool quoted = token[0] == '"' || token[0] == '\'';
    nodes_.push_back({kind, quoted ? unquote(token) : std::string(token), {offset_of(token.begin()), token.size()}});
    first = token.data() + token.size();
    return true;
}

ParseState::Mark ParseState::open_branch(const char* first) {
    drop_from(offset_of(first));
    return {offset_of(rest_from(first).begin()), nodes_.size()};
}

void ParseState::close_branch(Mark mark, const char* end, std::string_view label, bool only_if_several) {
    drop_from(offset_of(end));
    if (only_if_several && nodes_.size() == mark.nodes + 1) return;
    const auto first_child = nodes_.begin() + static_cast<ptrdiff_t>(mark.nodes);
    Syntax branch{Syntax::Kind::branch, std::string(label), {mark.offset, offset_of(end) - mark.offset}};
    std::move(first_child, nodes_.end(), std::back_inserter(branch.children));
    nodes_.erase(first_child, nodes_.end());
    nodes_.push_back(std::move(branch));
}

const char* ParseState::begin_unlisted(const char* first) {
    return std::exchange(unlisted_at_, rest_from(first).data());
}

void ParseState::end_unlisted(const char* outer, const char* first, std::string_view what) {
    unlisted_at_ = outer;
    if (!what.empty()) expect(rest_from(first).begin(), what, false);
}

bool ParseState::descend(const char* first) {
    if (++depth_ > limits::nesting && !too_deep_at_) too_deep_at_ = offset_of(rest_from(first).begin());
    return !too_deep_at_;
}

void ParseState::expect(const char* place, std::string_view what, bool is_literal) {
    if (offset_of(place) < furthest_) return;
    if (std::exchange(furthest_, offset_of(place)) < offset_of(place)) {
        listed_.clear();
        keywords_.clear();
    }
    if (is_literal) add_once(keywords_, what);
    if (place != unlisted_at_) add_once(listed_, what);
}

std::vector<Syntax> ParseState::take_tree(const char* end) {
    drop_from(offset_of(end));
    return std::move(nodes_);
}

Error ParseState::error() const {
    if (too_deep_at_)
        return {"limit", fmt::format("this is nested more than {} deep", limits::nesting), "", {*too_deep_at_, 1}};
    const std::string_view rest = script_.substr(furthest_);
    const std::string_view found = rest.substr(0, token_length(rest));
    if (found == "'" || found == "\"") return {"syntax", "this quote is never closed", "", {furthest_, 1}};

    const auto choices =
        collect(listed_, [](std::string_view what) { return word_length(what) > 0 ? std::string(what) : quote(what); });
    std::string expected = choices.empty() ? "the end of the statement" : choices.back();
    if (choices.size() > 1) expected = join(std::span(choices).first(choices.size() - 1)) + " or " + expected;
    // At the end, the caret goes just after the last token, not on a line of its own.
    const Span span = found.empty() ? Span{script_.find_last_not_of(" \t\r\n") + 1, 0} : Span{furthest_, found.size()};
    const std::string shown = found.starts_with('\'') ? std::string(found) : quote(found);
    return {"syntax", fmt::format("expected {}, but found {}", expected, found.empty() ? "the end" : shown),
            hint_for(found), span};
}

std::string ParseState::hint_for(std::string_view found) const {
    const auto wanted = [&](std::string_view keyword) { return std::ranges::count(keywords_, keyword) > 0; };
    if (found.starts_with("\xE2\x80") || found == "\xC2\xA0") return "use plain quotes, dashes and spaces";
    if (is_one_of(found, "s m h d ms sec min second seconds minute minutes hour hours day days"))
        return "write a duration like 30s or 5m, with no space";
    if (is_one_of(found, "CREATE DROP ALTER SHOW EXPLAIN TAIL FLUSH") && wanted(";"))
        return "is a ';' missing before it?";
    if (is_one_of(found, "FLOAT DOUBLE NUMBER DECIMAL") && wanted("REAL")) return "did you mean 'REAL'?";
    if (is_one_of(found, "STRING VARCHAR TAG") && wanted("KEY")) return "did you mean 'KEY' or 'TEXT'?";
    if (is_one_of(found, "TIMESTAMP DATETIME") && wanted("TIME")) return "did you mean 'TIME'?";
    if (is_one_of(found, "INTEGER BIGINT") && wanted("INT")) return "did you mean 'INT'?";
    if (is_one_of(found, "SELECT") && wanted("FROM")) return "a query starts with FROM, and reads from top to bottom";

    std::vector<std::string> words;
    for (const std::string_view keyword : keywords_)
        if (word_length(keyword) > 0) words.emplace_back(keyword.substr(0, keyword.find(' ')));
    if (const std::string best = closest(found, words); !best.empty()) return "did you mean " + quote(best) + "?";
    if (word_length(found) > 0 && wanted(",") && wanted(")")) return "is a ',' missing before it?";
    return {};
}

}  // namespace decant
