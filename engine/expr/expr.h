// A typed expression over the columns of one schema. The `make_` functions check types, so any Expr can be evaluated.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/data/schema.h"
#include "engine/data/zone.h"

namespace decant {

struct MathFunction;
struct TextFunction;
class TimeReader;
struct TimeSpelling;

// clang-format off
enum class Op : uint8_t {
    constant, time, key, field, to_real, to_time,
    add, subtract, multiply, divide, modulo, time_between,
    equal, not_equal, less, less_equal, greater, greater_equal, is_null,
    all, any, negation,
    choose,  // Arguments: condition, value, condition, value ... and last the value for ELSE.
    coalesce, math, calendar, text,
    vote,  // Arguments: the votes needed, and the conditions.
    // These read the quality of their one argument.
    accuracy, confidence, completeness, cause, amount,
    lowest, highest,  // The ends of its error bar.
    odds,             // The probability that it is above 0.
};
// clang-format on

constexpr std::array<std::string_view, 7> calendar_parts{"year",    "month", "day",   "day_of_year",
                                                         "weekday", "hour",  "minute"};

struct Expr {
    Op op = Op::constant;
    Type type = Type::real;
    std::vector<Expr> arguments{};
    Value constant{};
    size_t index = 0;  // The place of the key or field, or among `calendar_parts`.
    const MathFunction* function = nullptr;
    const TextFunction* text_function = nullptr;
    Zone zone{};
    std::shared_ptr<const Schema> schema{};           // The schema in which an argument's quality is read.
    bool untyped = false;                             // A bare NULL, which takes the type of its neighbours.
    bool spells_numbers = false;                      // A field that is TEXT, and may stand for a number too.
    std::shared_ptr<const TimeReader> time_reader{};  // For `to_time`.
    size_t terms = 1;

    // The fields whose values it uses, and so whose errors it inherits.
    [[nodiscard]] std::set<size_t> fields() const;
    [[nodiscard]] bool reads_quality() const;
    [[nodiscard]] bool reads_cause() const;
    [[nodiscard]] bool reads_time() const;
};

Expr make_null();
Expr make_constant(Type type, Value value);
Expr make_column(const Schema& schema, ColumnRef column);
// Converts a number or a BOOL to a REAL.
Result<Expr> make_real(Expr expr);
// Reads text as a time. A constant that is none fails, and any other such text gives null.
Result<Expr> make_time(Expr text, const TimeSpelling& spelling);
Result<Expr> make_condition(Expr expr);

Result<Expr> make_arithmetic(Op op, Expr left, Expr right);
Result<Expr> make_comparison(Op op, Expr left, Expr right);
Result<Expr> make_is_null(Expr expr);
// Makes `all`, `any` or `negation`.
Result<Expr> make_logic(Op op, std::vector<Expr> conditions);
Result<Expr> make_choice(std::vector<Expr> arguments);
Result<Expr> make_call(const Schema& schema, const std::string& name, std::vector<Expr> arguments);

// Replaces each part with what `make` gives for it.
Status convert_each(std::span<Expr> parts, const auto& make) {
    for (Expr& part : parts) {
        DECANT_LET(made, make(std::move(part)));
        part = std::move(made);
    }
    return Ok{};
}

// Makes a node with no check of types, for the functions above.
Result<Expr> make_node(Op op, Type type, std::vector<Expr> arguments);

// The field that would hold the expression's values.
Field field_for(const Expr& expr, const Schema& schema, std::string name);

}  // namespace decant
