#include "engine/expr/text_functions.h"

#include <charconv>
#include <fmt/format.h>

#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {
namespace {

using Call = TextFunction::Call;

Value truth(bool holds) {
    return {.integer = holds ? 1 : 0};
}

// Functions that lengthen text could otherwise double it at each step.
Value unless_too_long(const std::string& text) {
    return text.size() <= limits::made_text_bytes ? Value::of_text(text) : Value{};
}

bool continues_character(char c) {
    return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
}

int64_t characters_in(std::string_view text) {
    return std::ssize(text) - std::ranges::count_if(text, continues_character);
}

// The bytes of the first so many characters.
size_t bytes_of_first(std::string_view text, int64_t characters) {
    size_t at = 0;
    for (; at < text.size() && (characters > 0 || (at > 0 && continues_character(text[at]))); ++at)
        characters -= continues_character(text[at]) ? 0 : 1;
    return at;
}

// As in SQL, places count from 1, and those before the first are empty.
Value substring(const Call& call) {
    constexpr int64_t far = INT32_MAX;
    const std::string_view text = call.text(0);
    const int64_t start = std::clamp(call.integer(1), -far, far) - 1;
    const int64_t end = call.arguments.size() > 2 ? start + std::clamp<int64_t>(call.integer(2), 0, far) : far;
    const size_t first = bytes_of_first(text, start);
    return Value::of_text(text.substr(first, bytes_of_first(text, end) - first));
}

// A negative count leaves so many out at the other end.
size_t bytes_before_cut(std::string_view text, int64_t count) {
    return bytes_of_first(text, count < 0 ? characters_in(text) + count : count);
}

Value right_part(const Call& call) {
    const std::string_view text = call.text(0);
    return Value::of_text(text.substr(call.integer(1) == 0 ? text.size() : bytes_before_cut(text, -call.integer(1))));
}

template <bool AtStart, bool AtEnd>
Value trimmed(const Call& call) {
    const std::string_view unwanted = call.arguments.size() > 1 ? call.text(1) : " \t\r\n";
    std::string_view text = call.text(0);
    while (AtStart && !text.empty() && unwanted.find(text.substr(0, bytes_of_first(text, 1))) != std::string_view::npos)
        text.remove_prefix(bytes_of_first(text, 1));
    while (AtEnd && !text.empty()) {
        size_t last = text.size() - 1;
        while (last > 0 && continues_character(text[last])) --last;
        if (unwanted.find(text.substr(last)) == std::string_view::npos) break;
        text = text.substr(0, last);
    }
    return Value::of_text(text);
}

std::vector<std::string_view> parts_between(std::string_view text, std::string_view separator) {
    std::vector<std::string_view> parts;
    for (size_t at = text.find(separator); !separator.empty() && at != std::string_view::npos;
         at = text.find(separator)) {
        parts.push_back(text.substr(0, at));
        text.remove_prefix(at + separator.size());
    }
    parts.push_back(text);
    return parts;
}

Value replaced(const Call& call) {
    const std::vector<std::string_view> parts = parts_between(call.text(0), call.text(1));
    if (parts.size() == 1) return Value::of_text(parts.front());
    std::string text(parts.front());
    for (size_t i = 1; i < parts.size() && text.size() <= limits::made_text_bytes; ++i)
        text.append(call.text(2)).append(parts[i]);
    return unless_too_long(text);
}

Value split_part(const Call& call) {
    const std::vector<std::string_view> parts = parts_between(call.text(0), call.text(1));
    const int64_t place = call.integer(2) < 0 ? std::ssize(parts) + call.integer(2) : call.integer(2) - 1;
    return Value::of_text(place >= 0 && place < std::ssize(parts) ? parts[static_cast<size_t>(place)] : "");
}

Value joined(const Call& call) {
    std::string text;
    for (const TextFunction::Argument& part : call.arguments)
        if (text.size() <= limits::made_text_bytes) text += part.text;
    return unless_too_long(text);
}

Value in_capitals(const Call& call) {
    Value upper = Value::of_text(call.text(0));
    for (char& c : upper.text) c = is_ascii_letter(c) ? static_cast<char>(to_lower(c) - ('a' - 'A')) : c;
    return upper;
}

Value position(const Call& call) {
    const size_t at = call.text(0).find(call.text(1));
    return {.integer = at == std::string_view::npos ? 0 : characters_in(call.text(0).substr(0, at)) + 1};
}

// After a mismatch only the last % is tried again, with one more character.
Value is_like(const Call& call) {
    std::string_view text = call.text(0);
    std::string_view pattern = call.text(1);
    std::optional<std::pair<std::string_view, std::string_view>> retry;
    while (!text.empty()) {
        const size_t escape = pattern.size() > 1 && pattern.front() == '\\' ? 1 : 0;
        if (pattern.starts_with('%')) {
            pattern.remove_prefix(1);
            retry = {text, pattern};
        } else if (pattern.starts_with('_') || (!pattern.empty() && pattern[escape] == text.front())) {
            text.remove_prefix(pattern.starts_with('_') ? bytes_of_first(text, 1) : 1);
            pattern.remove_prefix(escape + 1);
        } else if (retry) {
            retry->first.remove_prefix(bytes_of_first(retry->first, 1));
            std::tie(text, pattern) = *retry;
        } else {
            return truth(false);
        }
    }
    return truth(pattern.find_first_not_of('%') == std::string_view::npos);
}

Value rounded(double number) {
    constexpr double largest = 9e18;
    return {.integer = std::abs(number) < largest ? int64_t{std::llround(number)} : null_int};
}

template <class Number>
std::optional<Number> spelled_by(std::string_view text) {
    text = trim(text);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    Number number{};
    const auto parsed = std::from_chars(text.begin(), text.end(), number);
    return parsed.ec == std::errc{} && parsed.ptr == text.end() ? std::optional(number) : std::nullopt;
}

Value number_in(const Call& call) {
    const double number = spelled_by<double>(call.text(0)).value_or(null_real);
    return {.real = std::isfinite(number) ? number : null_real};
}

Value whole_number_in(const Call& call) {
    const std::optional<int64_t> exact = spelled_by<int64_t>(call.text(0));
    return exact ? Value{.integer = *exact} : rounded(number_in(call).real);
}

const std::vector<TextFunction>& text_functions() {
    using enum Type;
    static const std::vector<TextFunction> all{
        {"lower", {text}, text, [](const Call& call) { return Value::of_text(lower(call.text(0))); }},
        {"upper", {text}, text, in_capitals},
        {"length", {text}, integer, [](const Call& call) { return Value{.integer = characters_in(call.text(0))}; }},
        {"trim", {text, text}, text, trimmed<true, true>, 1},
        {"ltrim", {text, text}, text, trimmed<true, false>, 1},
        {"rtrim", {text, text}, text, trimmed<false, true>, 1},
        {"substr", {text, integer, integer}, text, substring, 1},
        {"substring", {text, integer, integer}, text, substring, 1},
        {"left",
         {text, integer},
         text,
         [](const Call& call) {
             return Value::of_text(call.text(0).substr(0, bytes_before_cut(call.text(0), call.integer(1))));
         }},
        {"right", {text, integer}, text, right_part},
        {"replace", {text, text, text}, text, replaced},
        {"split_part", {text, text, integer}, text, split_part},
        {"concat", {text}, text, joined, 0, true, true},
        {"strpos", {text, text}, integer, position},
        {"contains", {text, text}, boolean, [](const Call& call) { return truth(position(call).integer > 0); }},
        {"starts_with",
         {text, text},
         boolean,
         [](const Call& call) { return truth(call.text(0).starts_with(call.text(1))); }},
        {"ends_with",
         {text, text},
         boolean,
         [](const Call& call) { return truth(call.text(0).ends_with(call.text(1))); }},
        {"format_time",
         {time, text},
         text,
         [](const Call& call) {
             return unless_too_long(call.zone.format(call.integer(0), std::string(call.text(1))));
         }},
        {"||", {text}, text, joined, 0, true},
        {"LIKE", {text, text}, boolean, is_like},
    };
    return all;
}

const std::vector<TextFunction>& conversions() {
    using enum Type;
    static const std::vector<TextFunction> all{
        {"", {real}, text, [](const Call& call) { return Value::of_text(number_text(call.arguments[0].real)); }},
        {"", {integer}, text, [](const Call& call) { return Value::of_text(std::to_string(call.integer(0))); }},
        {"", {boolean}, text, [](const Call& call) { return Value::of_text(call.integer(0) != 0 ? "true" : "false"); }},
        {"", {time}, text, [](const Call& call) { return Value::of_text(time_text(call.integer(0))); }},
        {"", {text}, real, number_in},
        {"", {text}, integer, whole_number_in},
        {"", {real}, integer, [](const Call& call) { return rounded(call.arguments[0].real); }},
        {"", {boolean}, integer, [](const Call& call) { return Value{.integer = call.integer(0)}; }},
    };
    return all;
}

Result<Expr> make_use_of(const TextFunction& function, std::vector<Expr> arguments) {
    DECANT_LET(node, make_node(Op::text, function.gives, std::move(arguments)));
    node.text_function = &function;
    return std::move(node);
}

Error wrong_arguments_for(const TextFunction& function) {
    std::vector<std::string> types;
    for (const Type type : function.takes) {
        const bool is_optional = types.size() + function.optional >= function.takes.size();
        types.push_back((is_optional ? "perhaps " : "") + type_name(type));
    }
    return {"wrong_arguments",
            fmt::format("{} takes {}{}", function.name, join(types), function.repeats ? ", ..." : "")};
}

}  // namespace

std::vector<std::string> text_function_names() {
    std::vector<std::string> names;
    for (const TextFunction& function : text_functions())
        if (function.name.front() >= 'a' && function.name.front() <= 'z') names.push_back(function.name);
    return names;
}

Result<Expr> make_text_call(const std::string& name, std::vector<Expr> arguments) {
    const TextFunction& function = *std::ranges::find(text_functions(), name, &TextFunction::name);
    Zone zone;
    if (function.takes.front() == Type::time && arguments.size() == function.takes.size() + 1) {
        if (arguments.back().op != Op::constant || arguments.back().type != Type::text)
            return Error{"wrong_arguments", "a zone is text in quotes, such as 'Europe/Rome'"};
        DECANT_LET(named, Zone::load(arguments.back().constant.text));
        zone = named;
        arguments.pop_back();
    }
    if (arguments.size() + function.optional < function.takes.size() ||
        (arguments.size() > function.takes.size() && !function.repeats))
        return wrong_arguments_for(function);
    for (size_t i = 0; i < arguments.size(); ++i) {
        const Type wanted = function.takes[std::min(i, function.takes.size() - 1)];
        if (wanted != Type::text && wanted != arguments[i].type && !arguments[i].untyped)
            return wrong_arguments_for(function);
        DECANT_TRY(convert_each({&arguments[i], 1}, [&](Expr part) { return make_cast(std::move(part), wanted); }));
    }
    DECANT_LET(node, make_use_of(function, std::move(arguments)));
    node.zone = zone;
    return std::move(node);
}

Result<Expr> make_cast(Expr expr, Type type) {
    if (expr.untyped) return make_constant(type, {});
    if (expr.type == type) return expr;
    for (const TextFunction& conversion : conversions())
        if (conversion.takes.front() == expr.type && conversion.gives == type &&
            (!expr.spells_numbers || type != Type::real))
            return make_use_of(conversion, {std::move(expr)});
    if (type == Type::real) return make_real(std::move(expr));
    return Error{"type_mismatch", fmt::format("{} cannot be made {}", type_name(expr.type), type_name(type))};
}

}  // namespace decant
