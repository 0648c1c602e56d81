// Picks out the JSON rows that a plot needs, so that the rest never cross the network.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/runtime/kept_rows.h"
#include "engine/data/time_reader.h"

namespace decant {

struct RowChoice {
    std::string time_column{};
    std::vector<std::string> key_columns{};
    std::map<size_t, std::string> keys{};  // The values that are wanted, by the place of their key.
    TimeRange range{};
    size_t distinct = 0;  // If set, only the first row of each sensor passes, for so many sensors.
    Duration thin = 0;    // If set, each such stretch of the past keeps only the rows that stand out in `column`.
    std::string column{};
};

class RowSieve {
public:
    using Lines = std::vector<std::string>;

    explicit RowSieve(RowChoice choice);

    // Adds the rows that pass, which may be earlier ones.
    void take(std::string_view line, Lines& passed);
    // The past is over: the rows that follow are not thinned.
    void end_thinning(Lines& passed);
    // The rows that thinning has left out.
    [[nodiscard]] uint64_t thinned() const { return thinned_; }

private:
    struct HeldRow {
        std::string line;
        double value;
        bool is_repaired;
        bool is_doubted;
    };

    bool is_first_of_sensor(std::string_view line);
    void hold(std::string_view line);
    void keep_outstanding();
    void end_stretch(Lines& passed);

    RowChoice choice_;
    TimeReader times_{TimeSpelling()};
    // What stands before the value of each member that is looked at.
    std::string time_label_;
    std::vector<std::string> key_labels_;
    std::string value_label_;
    std::string repaired_label_;
    std::string cause_label_;
    std::set<std::string> sensors_;
    Time stretch_ = min_time;
    size_t stretch_rows_ = 0;
    std::vector<HeldRow> held_;
    uint64_t thinned_ = 0;
};

}  // namespace decant
