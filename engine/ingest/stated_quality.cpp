#include "engine/ingest/stated_quality.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/ingest/scalars.h"
#include "engine/quality/kernels.h"

namespace decant {
namespace {

double within(double stated, double least, double most, double otherwise) {
    return stated >= least && stated <= most ? stated : otherwise;
}

constexpr double largest_count = 1e15;

// One number cannot tell the whole colour. It is taken to be a sliding mean's, which is the usual cause.
Colour colour_of_overlap(double overlap) {
    const double rows = std::ceil(std::exp2(std::ceil(16 * std::log2(overlap * 0.98)) / 16) - 0.5);
    if (overlap < 1.02) return white;
    const double size = std::max(rows, 2.0);
    const double share = std::min(1.0, (overlap - 1) / (size - 1));
    return mix(white, 1 - share, colour_of_windows(Kernel::box, size, size, white), share);
}

// None, unless all lie in order on a line of this length.
std::vector<LineGap> read_gaps(std::string_view text, double seconds) {
    const auto number = [](std::string_view digits) { return parse_real(digits, Comma::decimal).value_or(null_real); };
    std::vector<LineGap> gaps;
    if (text.empty()) return gaps;
    for (const std::string_view range : split(text, ' ')) {
        const size_t dots = range.find("..");
        if (dots == std::string_view::npos || gaps.size() == limits::line_gaps) return {};
        const LineGap gap{number(range.substr(0, dots)), number(range.substr(dots + 2))};
        const bool is_in_place =
            gap.from >= (gaps.empty() ? 0 : gaps.back().to) && gap.from < gap.to && gap.to < seconds;
        if (!is_in_place) return {};
        gaps.push_back(gap);
    }
    return gaps;
}

}  // namespace

Cell StatedQuality::cell(double value, StatedParts statement, bool has_fixed_columns) {
    if (const double level = within(statement[RowPart::level], 0.5, 0.999999, Level().probability());
        level != level_.probability())
        level_ = Level(level);
    // Line protocol leaves out what is null, so beside the other parts a missing bound is one that does not exist.
    const bool is_whole = !is_null(statement[ValuePart::completeness]) && !is_null(statement[ValuePart::amount]);
    const auto is_stated = [](double bound, bool implied) { return is_absent(bound) ? implied : !(bound < 0); };
    const bool has_accuracy = is_stated(statement[ValuePart::accuracy], false);
    const bool has_confidence = is_stated(statement[ValuePart::confidence], is_whole && has_accuracy);

    Measurement measurement{.value = value,
                            .completeness = within(statement[ValuePart::completeness], 0, 1, 1),
                            .amount = within(statement[ValuePart::amount], 0, largest_count, 1),
                            .weight = within(statement[ValuePart::weight], 1 / largest_count, largest_count, 1)};
    if (has_accuracy) measurement.accuracy = or_unknown(statement[ValuePart::accuracy]);
    if (has_confidence) {
        const double confidence = or_unknown(statement[ValuePart::confidence]);
        const double total = level_.variance(confidence);
        if (total != unknown)
            measurement.lasting =
                level_.variance(std::min(within(statement[ValuePart::lasting], 0, unknown, 0), confidence));
        measurement.variance = total - measurement.lasting;
    }
    if (has_accuracy) measurement.basis = Basis::accuracy_stated;
    if (has_confidence) measurement.basis = has_accuracy ? Basis::both_stated : Basis::confidence_stated;
    if (has_confidence && has_fixed_columns && is_absent(statement[ValuePart::overlap]))
        return {{}, measurement, Colour::unstated()};
    return {{}, measurement, colour_of_overlap(within(statement[ValuePart::overlap], 1, limits::window_rows, 1))};
}

RowTiming StatedQuality::timing(StatedParts statement) {
    constexpr double longest_s = to_seconds(longest_duration);
    const double span_s = within(statement[RowPart::span], 0, longest_s, 0);
    const double slots = span_s > 0 ? within(statement[RowPart::slots], 1, largest_count, 0) : 0;
    return {.centre_s = slots > 0 ? within(statement[RowPart::centre], -span_s, span_s, 0) : 0,
            .span_ns = std::round(span_s * second),
            .weight = within(statement[RowPart::weight], 0, largest_count, 1),
            .slots = slots};
}

LineSegment StatedQuality::line(StatedParts statement) {
    const double rows = std::round(within(statement[ValuePart::line_rows], 1, limits::window_rows + 1, 0));
    const double seconds = within(statement[ValuePart::line_span], 0, to_seconds(longest_duration), 0);
    const double from = statement[ValuePart::line_from];
    if (rows > 1 && seconds > 0 && std::isfinite(from))
        return {rows, seconds, from, read_gaps(statement.line_gaps, seconds)};
    return {std::min(rows, 1.0)};
}

double line_part(ValuePart part, const LineSegment& line) {
    if (part == ValuePart::line_rows) return line.rows > 0 ? line.rows : null_real;
    if (line.rows <= 1) return null_real;
    return part == ValuePart::line_span ? line.seconds : line.from;
}

double value_part(ValuePart part, const Measurement& measurement, const Colour& colour, const Level& level) {
    if (is_absent(measurement.value) && part == ValuePart::completeness) return null_real;
    if (is_null(measurement.value)) return part == ValuePart::completeness || part == ValuePart::amount ? 0 : null_real;
    switch (part) {
        case ValuePart::accuracy: return measurement.accuracy;
        case ValuePart::confidence: return level.confidence(measurement.total_variance());
        case ValuePart::completeness: return measurement.completeness;
        case ValuePart::amount: return measurement.amount;
        case ValuePart::overlap: return std::round(std::max(0.0, colour.overlap()) * 100) / 100;
        case ValuePart::lasting: return level.confidence(measurement.lasting);
        default: return measurement.weight;
    }
}

double row_part(RowPart part, const RowTiming& timing, const Level& level) {
    switch (part) {
        case RowPart::weight: return timing.weight;
        case RowPart::slots: return timing.slots;
        case RowPart::span: return timing.span_ns / second;
        case RowPart::centre: return timing.centre_s;
        default: return level.probability();
    }
}

}  // namespace decant
