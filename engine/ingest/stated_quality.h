// Quality that came with a reading, from a smart sensor or from another daemon.
#pragma once

#include <array>

#include "engine/data/batch.h"
#include "engine/quality/level.h"

namespace decant {

// The quality columns of one reading. A part is `absent_real` if it did not come, and null if it came with no value.
struct StatedParts {
    std::array<double, value_part_suffixes.size()> of_value{};
    std::array<double, row_part_names.size()> of_row{};
    std::string_view line_gaps;

    StatedParts() {
        of_value.fill(absent_real);
        of_row.fill(absent_real);
    }
    double& operator[](ValuePart part) { return of_value.at(static_cast<size_t>(part)); }
    double& operator[](RowPart part) { return of_row.at(static_cast<size_t>(part)); }
};

// What is stated and makes no sense, such as a negative accuracy, counts as not stated.
class StatedQuality {
public:
    Cell cell(double value, StatedParts statement, bool has_fixed_columns = false);
    static RowTiming timing(StatedParts statement);
    static LineSegment line(StatedParts statement);

private:
    Level level_;
};

// The number to write in a value's quality column. Null where there is no bound.
double value_part(ValuePart part, const Measurement& measurement, const Colour& colour, const Level& level);
// Likewise for the numbers of its line. Null where there is none.
double line_part(ValuePart part, const LineSegment& line);
// The number to write in a row's quality column, other than timeliness, which needs the clock.
double row_part(RowPart part, const RowTiming& timing, const Level& level);

}  // namespace decant
