#include "engine/expr/evaluator.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <functional>
#include <unordered_map>

#include "engine/base/collect.h"
#include "engine/data/time_reader.h"
#include "engine/expr/derivation.h"
#include "engine/expr/math_functions.h"
#include "engine/expr/quality_functions.h"
#include "engine/expr/text_functions.h"

// Made twice, and the processor's own is chosen at the start. Comparisons of 64 bits need more than the first x86-64
// has.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define DECANT_VECTORS [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define DECANT_VECTORS
#endif

namespace decant {
namespace {

// For a table's numbers that are kept as text.
double spelled_number(std::string_view text) {
    std::string digits(text);
    std::ranges::replace(digits, ',', '.');
    double number = null_real;
    std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), digits.data() + digits.size(), number);
    return number;
}

// Calls `action` with the member of Values that holds this type.
void with_member(Type type, const auto& action) {
    if (type == Type::real)
        action(&Values::reals);
    else if (type == Type::text)
        action(&Values::texts);
    else
        action(&Values::ints);
}

void map(auto& out, const auto& in, const auto& function) {
    std::ranges::transform(in, out.begin(), function);
}

void zip(auto& out, const auto& left, const auto& right, const auto& function) {
    std::ranges::transform(left, right, out.begin(), function);
}

int64_t checked(Op op, int64_t left, int64_t right) {
    int64_t result = null_int;
    if (is_null(left) || is_null(right)) return result;
    switch (op) {
        case Op::add: return __builtin_add_overflow(left, right, &result) ? null_int : result;
        case Op::subtract: return __builtin_sub_overflow(left, right, &result) ? null_int : result;
        case Op::multiply: return __builtin_mul_overflow(left, right, &result) ? null_int : result;
        default: return right == 0 ? null_int : left % right;
    }
}

// In the order of `calendar_parts`.
std::array<int64_t, calendar_parts.size()> calendar_of(Time local) {
    const Time midnight = floor_to(local, day);
    const std::chrono::sys_days days{std::chrono::days{midnight / day}};
    const std::chrono::year_month_day date{days};
    return {int{date.year()},
            unsigned{date.month()},
            unsigned{date.day()},
            (days - std::chrono::sys_days{date.year() / 1 / 1}).count() + 1,
            std::chrono::weekday{days}.iso_encoding(),
            (local - midnight) / hour,
            (local - midnight) % hour / minute};
}

// False if it is null.
bool take_argument(const Values& values, size_t row, TextFunction::Argument& argument) {
    if (!values.texts.empty()) return !is_null(argument.text = values.texts[row]);
    return values.ints.empty() ? !is_null(argument.real = values.reals[row])
                               : !is_null(argument.integer = values.ints[row]);
}

void nullify_non_finite(std::vector<double>& values) {
    for (double& value : values) value = std::isfinite(value) ? value : null_real;
}

}  // namespace

Evaluator::Evaluator(const Expr& expr, const Level& level) : expr_(&expr), level_(level) {
    for (const Expr& argument : expr.arguments) arguments_.emplace_back(argument, level);
    if (expr.schema) derivation_ = std::make_shared<Derivation>(expr.arguments[0], *expr.schema, level);
}

const Values& Evaluator::evaluate(const Batch& batch, Substitutes substitutes) {
    with_member(expr_->type, [&](auto member) { (values_.*member).resize(batch.size()); });
    for (Evaluator& part : arguments_) part.evaluate(batch, substitutes);
    if (expr_->op <= Op::field)
        load(batch, substitutes);
    else if (expr_->op >= Op::accuracy)
        load_quality(batch, !substitutes.empty());
    else
        compute(!substitutes.empty());
    return values_;
}

void Evaluator::load(const Batch& batch, Substitutes substitutes) {
    const size_t index = expr_->index;
    if (expr_->op == Op::constant) {
        std::ranges::fill(values_.reals, expr_->constant.real);
        std::ranges::fill(values_.ints, expr_->constant.integer);
        std::ranges::fill(values_.texts, expr_->constant.text_view());
    } else if (expr_->op == Op::time) {
        values_.ints = batch.times;
    } else if (expr_->op == Op::key) {
        map(values_.texts, batch.sensors, [&](SensorId sensor) { return batch.keys->part(sensor, index); });
    } else if (expr_->type == Type::text) {
        for (size_t row = 0; row < batch.size(); ++row) values_.texts[row] = batch.columns[index].texts[row];
    } else if (expr_->type == Type::real) {
        const bool substituted = index < substitutes.size() && !substitutes[index].empty();
        values_.reals = substituted ? substitutes[index] : batch.columns[index].reals;
    } else {
        values_.ints = batch.columns[index].ints;
    }
}

// The error bars stay those of the values as they were, also while the values are moved.
void Evaluator::load_quality(const Batch& batch, bool moved) {
    if (!moved) derivation_->derive(batch, derived_);
    if (expr_->op == Op::cause) {
        for (size_t row = 0; row < batch.size(); ++row) {
            const Cause cause = derived_.quality.cause[row];
            values_.texts[row] = cause == Cause::none ? std::string_view() : cause_name(cause);
        }
        return;
    }
    for (size_t row = 0; row < batch.size(); ++row) {
        Measurement measurement = derived_.measurement(row);
        if (expr_->op > Op::amount) measurement.value = argument(0).reals[row];
        // In truth it is above or it is not, so those are the ends of a probability's own bar.
        if (moved && expr_->op == Op::odds) measurement.variance = measurement.lasting = 0;
        values_.reals[row] = read_quality(expr_->op, measurement, level_);
    }
}

void Evaluator::count_votes() {
    const int64_t needed = expr_->arguments[0].constant.integer;
    for (size_t row = 0; row < values_.ints.size(); ++row) {
        int64_t yes = 0;
        int64_t open = 0;
        for (size_t i = 1; i < arguments_.size(); ++i) {
            yes += argument(i).ints[row] == 1 ? 1 : 0;
            open += is_null(argument(i).ints[row]) ? 1 : 0;
        }
        values_.ints[row] = yes < needed && yes + open >= needed ? null_int : static_cast<int64_t>(yes >= needed);
    }
}

void Evaluator::compute(bool moved) {
    switch (expr_->op) {
        case Op::to_real:
            if (expr_->arguments[0].type == Type::text) return map(values_.reals, argument(0).texts, spelled_number);
            return map(values_.reals, argument(0).ints,
                       [](int64_t x) { return is_null(x) ? null_real : static_cast<double>(x); });
        case Op::to_time: return read_times();
        case Op::time_between:
            return zip(values_.reals, argument(0).ints, argument(1).ints,
                       [](Time a, Time b) { return is_null(a) || is_null(b) ? null_real : to_seconds(a - b); });
        case Op::is_null:
            return with_member(expr_->arguments[0].type, [&](auto member) {
                map(values_.ints, argument(0).*member, [](auto x) { return is_null(x); });
            });
        case Op::negation: return map(values_.ints, argument(0).ints, [](int64_t x) { return is_null(x) ? x : 1 - x; });
        case Op::all: return combine(0);
        case Op::any: return combine(1);
        case Op::vote: return count_votes();
        case Op::math:
            expr_->function->apply(collect(arguments_, [](const auto& part) { return std::span(part.values_.reals); }),
                                   values_.reals);
            return nullify_non_finite(values_.reals);
        case Op::calendar: return read_calendar();
        case Op::text: return call_text_function();
        case Op::choose:
        case Op::coalesce: return with_member(expr_->type, [&](auto member) { pick(member); });
        default: break;
    }
    if (expr_->op >= Op::equal) return compare();
    if (expr_->type == Type::real) return real_arithmetic(moved);
    zip(values_.ints, argument(0).ints, argument(1).ints, [&](auto a, auto b) { return checked(expr_->op, a, b); });
}

// From the last choice to the first, so that the first that applies is the one left standing.
template <class T>
void Evaluator::pick(std::vector<T> Values::* member) {
    std::vector<T>& out = values_.*member;
    out = arguments_.back().values_.*member;
    const size_t stride = expr_->op == Op::choose ? 2 : 1;
    for (size_t end = arguments_.size() - 1; end > 0; end -= stride) {
        const std::vector<T>& choice = argument(end - 1).*member;
        for (size_t row = 0; row < out.size(); ++row)
            if (stride == 2 ? argument(end - 2).ints[row] == 1 : !is_null(choice[row])) out[row] = choice[row];
    }
}

void Evaluator::real_arithmetic(bool moved) {
    const auto& right = argument(1).reals;
    const auto apply = [&](auto function) { zip(values_.reals, argument(0).reals, right, function); };
    switch (expr_->op) {
        case Op::add: apply(std::plus{}); break;
        case Op::subtract: apply(std::minus{}); break;
        case Op::multiply: apply(std::multiplies{}); break;
        case Op::divide: apply(std::divides{}); break;
        default: apply([](double a, double b) { return std::fmod(a, b); });
    }
    nullify_non_finite(values_.reals);
    if (expr_->op != Op::divide) return;
    if (!moved) unmoved_divisors_ = right;
    for (size_t row = 0; moved && row < right.size(); ++row)
        if (std::signbit(right[row]) != std::signbit(unmoved_divisors_[row])) values_.reals[row] = null_real;
}

DECANT_VECTORS void Evaluator::compare() {
    with_member(expr_->arguments[0].type, [&](auto member) {
        const auto apply = [&](auto holds) {
            zip(values_.ints, argument(0).*member, argument(1).*member, [&](auto a, auto b) {
                const int64_t truth = holds(a, b) ? 1 : 0;
                return is_null(a) || is_null(b) ? null_int : truth;
            });
        };
        switch (expr_->op) {
            case Op::equal: return apply(std::equal_to{});
            case Op::not_equal: return apply(std::not_equal_to{});
            case Op::less: return apply(std::less{});
            case Op::less_equal: return apply(std::less_equal{});
            case Op::greater: return apply(std::greater{});
            default: return apply(std::greater_equal{});
        }
    });
}

// SQL's logic: one decisive operand settles it, and otherwise an unknown one leaves it unknown.
DECANT_VECTORS void Evaluator::combine(int64_t decisive) {
    values_.ints = argument(0).ints;
    for (size_t i = 1; i < arguments_.size(); ++i)
        zip(values_.ints, values_.ints, argument(i).ints,
            [&](int64_t a, int64_t b) { return a == decisive || b == decisive ? decisive : std::min(a, b); });
}

// The texts mostly come from a table, so a batch has few different ones.
void Evaluator::read_times() {
    std::unordered_map<std::string_view, Time> known;
    map(values_.ints, argument(0).texts, [&](std::string_view text) {
        const auto [entry, is_new] = known.try_emplace(text, null_int);
        if (is_new)
            if (const auto time = expr_->time_reader->read_written(text)) entry->second = *time;
        return entry->second;
    });
}

void Evaluator::read_calendar() {
    map(values_.ints, argument(0).ints,
        [&](Time time) { return is_null(time) ? null_int : calendar_of(expr_->zone.to_local(time)).at(expr_->index); });
}

void Evaluator::call_text_function() {
    const TextFunction& function = *expr_->text_function;
    const size_t rows = std::max({values_.reals.size(), values_.ints.size(), values_.texts.size()});
    std::vector<TextFunction::Argument> given(arguments_.size());
    made_texts_.clear();
    for (size_t row = 0; row < rows; ++row) {
        bool has_null = false;
        for (size_t i = 0; i < given.size(); ++i) has_null = !take_argument(argument(i), row, given[i]) || has_null;
        const Value result = has_null && !function.accepts_nulls ? Value() : function.apply({given, expr_->zone});
        if (function.gives == Type::text)
            made_texts_.push_back(result.text_view());
        else if (function.gives == Type::real)
            values_.reals[row] = result.real;
        else
            values_.ints[row] = result.integer;
    }
    for (size_t row = 0; row < made_texts_.size(); ++row) values_.texts[row] = made_texts_[row];
}

}  // namespace decant
