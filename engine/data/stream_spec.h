// What CREATE STREAM declares.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/column_units.h"
#include "engine/data/name_pattern.h"
#include "engine/data/schema.h"
#include "engine/data/time.h"
#include "engine/data/zone.h"

namespace decant {

struct Batch;

struct Timing {
    Duration every = 0;  // 0: no planned period.
    Duration lateness = 5 * second;
    Duration forget_after = 0;  // 0: the default, which depends on the query.
    Duration max_ahead = hour;
    Duration silent_after = 0;   // 0: ten periods, planned or seen.
    bool excuses_loss = false;   // A sensor that loses readings may be silent for longer.
    bool period_varies = false;  // Under PERIOD. `every` is then only that of the readings which have no other.
    bool replay = false;
    bool clock_per_sensor = false;
    bool stamped_on_arrival = false;  // There is no TIME column, so there are no wrong clocks.

    [[nodiscard]] Duration forget_after_for(Duration longest_window) const {
        if (forget_after > 0) return forget_after;
        return std::max(day, ten_times(std::max(longest_window, every)));
    }
    // How often stages look for sensors to forget.
    [[nodiscard]] Duration sweep_period() const { return std::max(second, forget_after_for(0) / 16); }
};

struct TimeSpelling {
    std::string format{};  // A format as for strptime. Empty: RFC 3339 and its relatives, or a number.
    Zone zone{};
    Duration unit = 0;  // The unit of a time that is a number. 0: its size decides. `day`: a spreadsheet's day number.
};

// What a REAL column declares about its errors.
struct ErrorSpec {
    double accuracy = 0;
    double relative_accuracy = 0;
    bool learn_noise = true;
    double noise = 0;  // Standard deviation.
    double correlation = 0;
    std::optional<std::vector<size_t>> twins{};  // Under TWINS: the places of the keys in which twins agree.
};

// A source that has braces, and so stands for many names.
struct NamePath {
    NamePattern whole;
    std::vector<NamePattern> levels;  // Its parts between dots, for a path into JSON.
    std::vector<NamePattern> exceptions;

    // For a name in a flat format.
    [[nodiscard]] std::optional<std::vector<std::string_view>> match(std::string_view name) const;
};

// How a column is found and read in the input.
struct InputColumn {
    ColumnRef column;
    std::vector<std::string> sources;  // Several only for a time.
    bool from_file = false;
    std::vector<double> missing_numbers{};
    std::vector<std::string> missing_texts{};
    std::vector<std::string> aliases{};  // Other names for its source, in order of preference.
    std::vector<NamePath> paths{};       // Its source and those, if they have braces.
};

// A JOIN with a table.
struct TableUse {
    std::string table;
    std::vector<std::string> keys;  // The columns that it matches and that are keys of the rows.
    Zone zone;                      // That of the table's times which name none.
};

// Works out a number of seconds for each reading, or null. Any thread may use it.
class ReadingRule {
public:
    virtual ~ReadingRule() = default;
    [[nodiscard]] virtual std::vector<double> seconds_for(const Batch& readings) const = 0;
};

constexpr Duration default_history = 7 * day;

struct StreamSpec {
    std::string name;
    std::string statement;
    Schema schema;
    Timing timing;
    TimeSpelling time_spelling;
    Duration history = default_history;  // 0: HISTORY NONE.
    bool keeps_repeats = false;
    bool marks_end = false;
    bool keeps_others = false;        // KEEP OTHERS: the last two inputs take what is not declared.
    std::vector<InputColumn> inputs;  // In the order declared.
    std::vector<ErrorSpec> errors;    // One for each field.
    std::shared_ptr<ColumnUnits> units = std::make_shared<ColumnUnits>();
    bool is_ragged = false;            // A row of CSV may have fewer or more cells than there are names.
    std::optional<std::string> array;  // Only the rows of CSV that start with this cell are its own.
    std::shared_ptr<const ReadingRule> period, shift;  // Null without PERIOD, and without SHIFT.
    std::vector<TableUse> tables;                      // What those two read.

    // Says of each reading when its sensor's next is due.
    void set_periods(Batch& readings) const;
};

}  // namespace decant
