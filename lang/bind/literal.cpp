#include <fmt/format.h>

#include "engine/ingest/scalars.h"
#include "lang/bind/binding.h"

namespace decant {

Result<double> bind_number(const Syntax& node) {
    const bool negative = node.is("negative");
    const Syntax& digits = negative ? node[0] : node;
    if (digits.kind != Syntax::Kind::number) return Error{"bad_number", "a plain number is needed here", "", node.span};
    const double value = parse_real(digits.text, Comma::decimal).value_or(null_real);
    if (!std::isfinite(value)) return Error{"bad_number", quote(digits.text) + " is too large", "", node.span};
    return negative ? -value : value;
}

Result<Duration> bind_duration(const Syntax& node) {
    const auto duration = parse_duration(node.text);
    if (!duration)
        return Error{"bad_duration", quote(node.text) + " is not a duration",
                     "write one like 250ms, 30s, 5m, 2h or 1d, up to " + duration_text(longest_duration), node.span};
    if (*duration == 0) return Error{"bad_duration", "this must be longer than 0", "", node.span};
    return *duration;
}

Result<Duration> bind_duration_or_zero(const Syntax& node) {
    return node.text == "0" || parse_duration(node.text) == 0 ? Result<Duration>(0) : bind_duration(node);
}

Result<int64_t> bind_count(const Syntax& node) {
    const auto count = node.kind == Syntax::Kind::number ? parse_integer(node.text, Comma::decimal) : std::nullopt;
    if (count && *count >= 1 && std::cmp_less_equal(*count, limits::window_rows)) return *count;
    return Error{"bad_number", fmt::format("a whole number from 1 to {} is needed here", limits::window_rows), "",
                 node.span};
}

Status reject_repeat(const ast::Clause& repeated) {
    if (!repeated) return Ok{};
    return Error{"bad_option", repeated->text + " is given twice", "remove one", repeated->span};
}

}  // namespace decant
