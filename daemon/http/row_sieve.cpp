#include "daemon/http/row_sieve.h"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <utility>

#include "engine/base/collect.h"
#include "engine/data/value.h"
#include "engine/formats/encoder.h"

namespace decant {
namespace {

// The lowest, the highest, a repaired one and a doubted one.
constexpr size_t rows_per_stretch = 4;

std::string as_json_string(std::string_view text) {
    std::string quoted;
    append_json_string(quoted, text);
    return quoted;
}

std::string label_of(const std::string& member) {
    return as_json_string(member) + ':';
}

// The member's JSON, or nothing. The encoder's rows are flat and have no blanks, so they need no parser.
std::string_view member_of(std::string_view line, std::string_view label) {
    size_t at = line.find(label, 1);
    while (at != std::string_view::npos && line[at - 1] != ',' && at > 1) at = line.find(label, at + 1);
    if (at == std::string_view::npos) return {};
    const std::string_view rest = line.substr(at + label.size());
    if (!rest.starts_with('"')) return rest.substr(0, rest.find_first_of(",}"));
    size_t end = 1;
    while (end < rest.size() && rest[end] != '"') end += rest[end] == '\\' ? 2U : 1U;
    return rest.substr(0, end + 1);
}

}  // namespace

RowSieve::RowSieve(RowChoice choice)
    : choice_(std::move(choice)),
      time_label_(label_of(choice_.time_column)),
      key_labels_(collect(choice_.key_columns, label_of)),
      value_label_(label_of(choice_.column)),
      repaired_label_(label_of(choice_.column + "_repaired")),
      cause_label_(label_of(choice_.column + "_cause")) {
    for (auto& [place, value] : choice_.keys) value = as_json_string(value);
}

void RowSieve::take(std::string_view line, Lines& passed) {
    for (const auto& [place, value] : choice_.keys)
        if (member_of(line, key_labels_.at(place)) != value) return;
    Time time = min_time;
    if (choice_.thin > 0 || choice_.range.to != max_time) {
        const std::string_view stamp = member_of(line, time_label_);
        if (stamp.size() < 2) return;
        const auto read = times_.read(stamp.substr(1, stamp.size() - 2));
        if (!read || !choice_.range.contains(read->first)) return;
        time = read->first;
    }
    if (choice_.distinct > 0 && !is_first_of_sensor(line)) return;
    // A row behind the stretch has come late, or is a revision.
    if (choice_.thin == 0 || time < stretch_) {
        passed.emplace_back(line);
        return;
    }
    if (const Time stretch = floor_to(time, choice_.thin); std::exchange(stretch_, stretch) != stretch)
        end_stretch(passed);
    hold(line);
}

bool RowSieve::is_first_of_sensor(std::string_view line) {
    if (sensors_.size() >= choice_.distinct) return false;
    std::string sensor;
    for (const std::string& label : key_labels_) sensor += member_of(line, label);
    return sensors_.insert(sensor).second;
}

void RowSieve::hold(std::string_view line) {
    constexpr size_t most_held = 32;
    const std::string_view number = member_of(line, value_label_);
    double value = null_real;
    std::ignore = std::from_chars(number.data(), number.data() + number.size(), value);
    const bool is_repaired = member_of(line, repaired_label_) == "true";
    const bool has_cause = member_of(line, cause_label_).starts_with('"');
    held_.push_back({std::string(line), value, is_repaired, has_cause && !is_repaired});
    ++stretch_rows_;
    if (held_.size() >= most_held) keep_outstanding();
}

// A stretch with no value keeps one row, which breaks the line.
void RowSieve::keep_outstanding() {
    const auto is_blank_row = [](const HeldRow& row) { return is_null(row.value); };
    if (std::ranges::all_of(held_, is_blank_row)) return held_.resize(1);
    std::erase_if(held_, is_blank_row);
    const auto [lowest, highest] = std::ranges::minmax_element(held_, {}, &HeldRow::value);
    std::set chosen{lowest, highest, std::ranges::find_if(held_, &HeldRow::is_repaired),
                    std::ranges::find_if(held_, &HeldRow::is_doubted)};
    chosen.erase(held_.end());
    held_ = collect(chosen, [](const auto& row) { return std::move(*row); });
}

void RowSieve::end_stretch(Lines& passed) {
    if (stretch_rows_ > rows_per_stretch) keep_outstanding();
    thinned_ += std::exchange(stretch_rows_, 0) - held_.size();
    for (HeldRow& row : held_) passed.push_back(std::move(row.line));
    held_.clear();
}

void RowSieve::end_thinning(Lines& passed) {
    end_stretch(passed);
    choice_.thin = 0;
}

}  // namespace decant
