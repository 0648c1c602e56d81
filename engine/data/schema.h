// The columns of a stream of rows: its time, then its keys, then its fields.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/base/result.h"
#include "engine/data/value.h"

namespace decant {

struct Field {
    std::string name;
    Type type = Type::real;
    bool measured = false;          // A REAL that carries quality. Those from a table do not.
    bool whole = false;             // A measured value that is written as an integer: a count.
    bool fixed_per_sensor = false;  // Follows from the keys, so a window can carry it along.
    bool learning_noise = false;    // Its variance is a running estimate: the newest is best for the older rows too.
    std::set<std::string> ancestors{};  // The stream's columns behind it. Sharing one makes errors move together.
};

struct ColumnRef {
    enum class Kind : uint8_t { time, key, field };
    Kind kind = Kind::field;
    size_t index = 0;
};

struct Schema {
    std::string time = "ts";
    std::vector<std::string> keys;
    std::vector<Field> fields;

    // Names ignore case.
    [[nodiscard]] std::optional<ColumnRef> find(std::string_view name) const;
    [[nodiscard]] const std::string& name_of(ColumnRef column) const;
    [[nodiscard]] std::vector<std::string> names() const;
    // With the quality columns that go beside each measurement, and `timeliness`.
    [[nodiscard]] std::vector<std::string> names_with_quality() const;
    // Fails if two columns would leave under one name, or there are too many.
    [[nodiscard]] Status validate() const;
};

}  // namespace decant
