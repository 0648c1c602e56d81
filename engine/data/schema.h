// The columns of a stream of rows: its time, then its keys, then its fields.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/base/result.h"
#include "engine/data/signal_kind.h"
#include "engine/data/value.h"

namespace decant {

// The rows that a quality record covers: the most that any column behind it asks for.
struct QualityWindow {
    size_t fixed = 0;
    std::vector<size_t> parameters{};  // The plan's parameters that are AUTO quality windows.

    [[nodiscard]] bool is_set() const { return fixed > 0 || !parameters.empty(); }
    [[nodiscard]] size_t rows(std::span<const double> values) const;
    void widen(const QualityWindow& other);
};

struct Field {
    std::string name;
    Type type = Type::real;
    bool measured = false;           // A REAL that carries quality. Those from a table do not.
    bool whole = false;              // A measured value that is written as an integer: a count.
    bool fixed_per_sensor = false;   // Follows from the keys, so a window can carry it along.
    bool is_context = false;         // It is from a table, and so no part of any signal, even if it changes by date.
    bool correlated = false;         // Its errors are related from row to row, which the next daemon must be told.
    bool biased = false;             // Part of its random error does not average out, which must be told too.
    bool shared = false;             // A JOIN may have given several sensors the very same value.
    bool thinned_by_band = false;    // DEADBAND has dropped some of its rows.
    bool banded = false;             // Those were all within a band of the row before, which is in its accuracy.
    bool accuracy_wanders = false;   // Its accuracy holds a band, which is no constant offset.
    bool lined = false;              // A value stands for the readings on a `LineSegment`.
    bool spells_numbers = false;     // A table's TEXT that is all numbers, and counts as such where one is needed.
    bool is_verdict = false;         // It says whether readings are sound: a flag, a mark, or what follows from one.
    std::optional<int64_t> sound{};  // What a verdict is for a sound reading, if that is known.
    QualityWindow quality_window{};
    std::set<std::string> ancestors{};  // The stream's columns behind it. Sharing one makes errors move together.
    std::string unit{};                 // As UNIT declares it, in UTF-8. Empty if it is not known.
    SignalKind kind = SignalKind::level;
    double wraps_at = 0;  // Where a counter starts again from 0, if that is declared.
};

constexpr size_t longest_unit = 64;  // In bytes.
// A unit is short, and has no control characters.
bool is_valid_unit(std::string_view unit);

struct ColumnRef {
    enum class Kind : uint8_t { time, key, field };
    Kind kind = Kind::field;
    size_t index = 0;
};

// The columns that carry quality beside a measurement, after its name, and beside a row. docs/reference/protocol.md
// explains them.
enum class ValuePart : uint8_t {
    accuracy,
    confidence,
    completeness,
    amount,
    overlap,
    lasting,
    weight,
    line_rows,
    line_span,
    line_from,
    line_gaps  // The only one that is text.
};
constexpr std::array<std::string_view, 11> value_part_suffixes{"_accuracy", "_confidence", "_completeness", "_amount",
                                                               "_overlap",  "_lasting",    "_weight",       "_linerows",
                                                               "_linespan", "_linefrom",   "_linegaps"};
enum class RowPart : uint8_t { timeliness, weight, slots, span, centre, level };
constexpr std::array<std::string_view, 6> row_part_names{"timeliness", "row_weight", "row_slots",
                                                         "row_span",   "row_centre", "quality_level"};

// The key and the field in which KEEP OTHERS keeps what a stream does not declare.
constexpr std::string_view other_tags = "_tags";
constexpr std::string_view other_fields = "_fields";

struct Schema {
    std::string time = "ts";
    std::vector<std::string> keys;
    std::vector<Field> fields;
    bool sampled = false;  // Its rows may stand for more than themselves, or less.

    // Names ignore case.
    [[nodiscard]] std::optional<ColumnRef> find(std::string_view name) const;
    [[nodiscard]] const std::string& name_of(ColumnRef column) const;
    [[nodiscard]] std::vector<std::string> names() const;
    [[nodiscard]] std::vector<ValuePart> parts_of(const Field& field) const;
    // The quality columns of a row, without the level, which is not the schema's to know.
    [[nodiscard]] std::vector<RowPart> row_parts() const;
    // The names of its columns and of all their quality columns.
    [[nodiscard]] std::vector<std::string> names_with_quality() const;
    // Marks the flags and repair marks, which are named after their measurement.
    void find_verdicts();
    // A copy whose AUTO quality windows are fixed at these values.
    [[nodiscard]] Schema with_windows(std::span<const double> parameters) const;
    // A row is its columns, and its share of the quality records.
    [[nodiscard]] double values_per_row(std::span<const double> parameters) const;
    // Covers only the number of keys and the types of the fields, since names may come from the wording of a query.
    [[nodiscard]] uint32_t fingerprint() const;
    // Fails if two columns would leave under one name, or there are too many.
    [[nodiscard]] Status validate() const;
};

}  // namespace decant
