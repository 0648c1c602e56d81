// Reads the cells of a stream's REAL and INT columns that are more than a plain number: 20.5 °C, <0.5, 1.013 for 1013.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/result.h"
#include "engine/data/batch.h"
#include "engine/data/stream_spec.h"
#include "engine/ingest/scalars.h"
#include "engine/ingest/written_number.h"

namespace decant {

// Not finite, or declared with MISSING.
inline bool is_no_reading(const InputColumn& column, double number) {
    return !std::isfinite(number) || std::ranges::count(column.missing_numbers, number) > 0;
}

// The message for a value that cannot be read.
std::string not_of_type(const Field& field, std::string_view text);

// Is the text one of the column's MISSING values?
bool is_missing_marker(const InputColumn& input, std::string_view text);

class NumberReader {
public:
    // Null for a missing reading.
    struct Number {
        double real = null_real;
        int64_t integer = null_int;
        double accuracy = 0;  // Above 0 only for a value that came as a bound.
    };

    explicit NumberReader(std::shared_ptr<const StreamSpec> spec);

    // `earlier` has the rows since the last `note_values`.
    Result<Number> read(const InputColumn& column, std::string_view text, Comma comma, Grouping grouping,
                        const Batch& earlier);
    // Remembers which columns have had a value. After bare numbers, an unknown word is damage and no unit.
    void note_values(const Batch& rows);

private:
    [[nodiscard]] std::optional<Number> parse(const InputColumn& column, std::string_view text, Comma comma) const;
    [[nodiscard]] Number within_bound(size_t field, double limit, WrittenNumber::Bound bound) const;
    Status check_unit(size_t field, const WrittenNumber& written, std::string_view text, const Batch& earlier);

    std::shared_ptr<const StreamSpec> spec_;
    std::vector<std::string> units_;  // By field. Empty until it is known.
    std::vector<bool> has_had_value_;
};

}  // namespace decant
