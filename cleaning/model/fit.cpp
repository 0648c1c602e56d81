#include "cleaning/model/fit.h"

#include <algorithm>
#include <numeric>

namespace decant {
namespace {

// How far outside its trained range a predictor may be, in lengths of that range: to repair, and to predict at all.
constexpr double slack = 0.1;
constexpr double reach_of_curve = 1;
constexpr double reach_of_line = 3;

double value_for(const ModelTerm& term, const Column& column, size_t row) {
    if (column.null_at(row)) return null_real;
    if (term.kind != ModelTerm::Kind::levels) return column.reals[row];
    const auto level = std::ranges::find(term.levels, column.texts[row]);
    return level == term.levels.end() ? null_real : static_cast<double>(level - term.levels.begin());
}

// The most that the term changes if its predictor is off by so much.
double shift_of(const ModelTerm& term, std::span<const double> coefficients, double value, double off) {
    std::vector<double> columns(term.width());
    const auto at = [&](double place) {
        term.expand(place, columns);
        return std::inner_product(columns.begin(), columns.end(), coefficients.begin(), 0.0);
    };
    const double middle = at(value);
    return or_unknown(std::max(std::abs(at(value + off) - middle), std::abs(at(value - off) - middle)));
}

}  // namespace

Prediction Fit::predict(std::span<const Column> predictors, size_t row) const {
    std::vector<double> columns(coefficients.size(), 1);
    Prediction prediction{{.accuracy = accuracy, .completeness = terms.empty() ? 1.0 : 0.0, .amount = 0}};
    Measurement& result = prediction.measurement;
    double of_repairs = 0;
    size_t first = 1;
    for (const ModelTerm& term : terms) {
        const Column& column = predictors[term.predictor];
        const double value = value_for(term, column, row);
        const double overshoot = term.overshoot(value);
        if (is_null(value) || overshoot > (term.is_straight() ? reach_of_line : reach_of_curve)) return {};
        term.expand(value, std::span(columns).subspan(first, term.width()));
        prediction.is_in_range = prediction.is_in_range && overshoot <= slack;
        // Out there nothing shows that the term still holds.
        prediction.leverage += std::pow(4 * overshoot, 2);
        const Measurement input = column.type == Type::real ? column.measurement(row) : Measurement{.amount = 0};
        const auto own = std::span(coefficients).subspan(first);
        if (input.accuracy > 0) result.accuracy += shift_of(term, own, value, input.accuracy);
        // The usual noise of a predictor is in the fit's error already.
        if (input.completeness == 0)
            of_repairs += std::pow(shift_of(term, own, value, std::sqrt(input.total_variance())), 2);
        result.completeness += input.completeness / static_cast<double>(terms.size());
        result.amount += input.amount;
        if (result.cause == Cause::none) result.cause = input.cause;
        first += term.width();
    }
    auto entry = covariance.begin();
    for (size_t i = 0; i < columns.size(); entry += static_cast<ptrdiff_t>(++i)) {
        const double before = std::inner_product(entry, entry + static_cast<ptrdiff_t>(i), columns.begin(), 0.0);
        prediction.leverage += columns[i] * ((2 * before) + (entry[static_cast<ptrdiff_t>(i)] * columns[i]));
    }
    prediction.leverage = std::max(0.0, prediction.leverage);
    const double value = std::inner_product(columns.begin(), columns.end(), coefficients.begin(), 0.0);
    if (!std::isfinite(value + prediction.leverage)) return {};
    result.value = value;
    result.variance = or_unknown((error * error * tail * (1 - correlation)) + of_repairs);
    result.lasting = result.variance == unknown ? 0 : error * error * tail * (correlation + prediction.leverage);
    return prediction;
}

}  // namespace decant
