// lowpass and highpass(cutoff => Hz or period => 10s, order => 2): Butterworth filters.
#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <numbers>

#include "cleaning/smooth/filter.h"

namespace decant {
namespace {

using std::numbers::pi;

constexpr double usual_cutoff = 0.1;
constexpr double fastest_cutoff = 0.499;

// Designs the filter by the bilinear transform. `cutoff` is in cycles for each row.
std::vector<Section> butterworth(int order, double cutoff, bool high) {
    const double warped = std::tan(pi * cutoff);
    const double sign = high ? -1 : 1;
    std::vector<Section> sections;
    if (order % 2 == 1) {
        const double gain = (high ? 1 : warped) / (1 + warped);
        sections.push_back({.b0 = gain, .b1 = sign * gain, .a1 = (warped - 1) / (warped + 1)});
    }
    for (int pair = order / 2; pair > 0; --pair) {
        const double damping = 2 * std::sin(pi * ((2 * pair) - 1) / (2 * order)) * warped;
        const double square = warped * warped;
        const double scale = 1 + damping + square;
        const double gain = (high ? 1 : square) / scale;
        sections.push_back({gain, 2 * sign * gain, gain, 2 * (square - 1) / scale, (1 - damping + square) / scale});
    }
    return sections;
}

}  // namespace

Status add_butterworth(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"cutoff", "period", "order"}));
    DECANT_TRY(request.check_either("cutoff", "period"));
    DECANT_LET(order, request.count("order", 2, 8));
    DECANT_LET(period_s, request.seconds("period"));
    DECANT_LET(hertz, request.number("cutoff", period_s > 0 ? 1 / period_s : 0, 1e-12, 1e9));
    const MethodArgument* given = request.find(period_s > 0 ? "period" : "cutoff");
    const double rows_s = to_seconds(plan.output.fixed_period());
    if (given != nullptr && rows_s > 0 && (hertz * rows_s > fastest_cutoff || hertz * rows_s < slowest_filter))
        return Error{"wrong_arguments",
                     fmt::format("with rows {:g}s apart, the cutoff is from {:g} Hz to below {:g} Hz", rows_s,
                                 slowest_filter / rows_s, 0.5 / rows_s),
                     "for a slower one, SMOOTH the rows first", given->span};
    const auto design = [order = order, hertz = hertz, high = request.name == "highpass"](double row_s) {
        return butterworth(order, hertz > 0 ? std::clamp(hertz * row_s, slowest_filter, fastest_cutoff) : usual_cutoff,
                           high);
    };
    return add_filter(plan, request, design, given);
}

}  // namespace decant
