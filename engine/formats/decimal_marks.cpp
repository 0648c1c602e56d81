#include "engine/formats/decimal_marks.h"

#include "engine/base/text.h"
#include "engine/ingest/written_number.h"

namespace decant {
namespace {

// What one cell shows. All are 0 if it is no number with a mark.
struct ShownMarks {
    char decimal = 0;
    char group = 0;
    char unclear = 0;
    bool has_both = false;
};

ShownMarks marks_in(std::string_view cell) {
    const std::string plain = with_plain_signs(cell);
    std::string_view number = split_number(plain).number;
    const size_t last = number.find_last_of(".,");
    if (last == std::string_view::npos || !parse_real(number, Comma::decimal)) return {};
    const char mark = number[last];
    if (number.find(mark) != last) return {.decimal = other_mark(mark), .group = mark};
    if (number.find(other_mark(mark)) != std::string_view::npos)
        return {.decimal = mark, .group = other_mark(mark), .has_both = true};

    constexpr std::string_view signs = "+-() ";
    number = number.substr(0, number.find_last_not_of(signs) + 1).substr(number.find_first_not_of(signs));
    const size_t place = number.find(mark);
    const bool could_group = place >= 1 && place <= 3 && number.size() == place + 4 && number.front() != '0' &&
                             std::cmp_equal(std::ranges::count_if(number, is_digit), place + 3);
    return could_group ? ShownMarks{.unclear = mark} : ShownMarks{.decimal = mark};
}

}  // namespace

bool DecimalMarks::has_foreign_mark(size_t column, std::string_view cell) const {
    return std::ranges::any_of(cell, [own = of(column)](char c) { return (c == '.' || c == ',') && c != own; });
}

char DecimalMarks::learn(size_t column, std::string_view cell, char usual) {
    if (!has_foreign_mark(column, cell)) [[likely]]
        return 0;
    const ShownMarks shown = marks_in(cell);
    if (shown.decimal == 0) return shown.unclear;
    Column& its = columns_[column];
    // 3.301.302 may be two readings glued together, and one "3,3" between commas a slip.
    if (!shown.has_both && (shown.group != 0 || usual == other_mark(shown.decimal))) {
        if (its.odd.empty()) its.odd = cell;
        if (its.odd == cell) return 0;
    }
    decimals_.add(shown.decimal);
    if (shown.has_both) sure_decimals_.add(shown.decimal);
    if (shown.group != 0) groups_.add(shown.group);
    if (its.is_own) return 0;
    if (its.mark != shown.decimal && !its.guessed.empty()) wrong_guesses_.emplace_back(column, its.guessed);
    its = {.mark = shown.decimal, .is_own = true, .odd = its.odd};
    has_changed_ = true;
    return 0;
}

Grouping DecimalMarks::judge(size_t column, std::string_view cell, char usual) {
    const char mark = has_foreign_mark(column, cell) ? marks_in(cell).unclear : '\0';
    if (mark == 0) return Grouping::none;
    Column& its = columns_[column];
    if (its.mark == 0) {
        // Lists such as "3,4" and versions such as 2.100.003 do not overrule the usual mark.
        const bool is_challenged = usual == mark ? sure_decimals_.has(other_mark(mark)) : has_any();
        const bool shows_other = is_challenged ? !decimals_.has(mark) : usual == other_mark(mark);
        its.mark = shows_other || (has_both() && usual == other_mark(mark)) ? other_mark(mark) : mark;
        if (its.mark == mark) its.guessed = cell;
        has_changed_ = true;
    }
    if (its.mark == mark) return Grouping::none;
    return groups_.has(mark) ? Grouping::thousands : Grouping::doubtful;
}

}  // namespace decant
