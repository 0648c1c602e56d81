#include "engine/data/time_column.h"

#include <algorithm>
#include <utility>

#include "engine/base/limits.h"
#include "engine/data/unset_clock.h"

namespace decant {
namespace {

// Could these be the fields of a date, if every month had 31 days? One in a hundred Unix times passes.
bool has_fields_of_stamp(std::string_view digits) {
    const auto field = [&](size_t place) {
        return place < digits.size() ? ((digits[place] - '0') * 10) + (digits[place + 1] - '0') : 0;
    };
    return field(4) >= 1 && field(4) <= 12 && field(6) >= 1 && field(6) <= 31 && field(8) <= 24 && field(10) <= 59;
}

// pandas writes whole numbers with ".0".
std::string_view without_zero_fraction(std::string_view text) {
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
}

bool is_within(Time time, Time other, Duration reach) {
    return other != min_time && std::abs(time - other) <= reach;
}

}  // namespace

bool spells_year(std::string_view text) {
    text = without_zero_fraction(text);
    return text.size() == 4 && std::ranges::all_of(text, is_digit) && text >= "1600" && text <= "2099";
}

bool spells_short_date(std::string_view text) {
    if (spells_year(text)) return true;
    text = without_zero_fraction(text);
    if ((text.size() != 6 && text.size() != 7) || !std::ranges::all_of(text, is_digit)) return false;
    const bool has_year = text.starts_with("19") || text.starts_with("20");
    const std::string_view last = text.substr(4);
    if (text.size() == 7) return has_year && last >= "001" && last <= "366";
    return (has_year && last >= "01" && last <= "12") || has_fields_of_stamp("20" + std::string(text));
}

Result<Time> TimeColumn::read(std::string_view text, Duration unit, std::string_view sensor, Time arrival) {
    DECANT_LET(instants, unit == 0 && is_undeclared_ ? read_undeclared(trim(text), arrival) : reader_.read(text, unit));
    if (!reader_.spelling().zone.is_utc()) note_direction(instants, sensor);
    return instants.first == instants.last ? instants.first : choose_in_repeated_hour(instants, sensor);
}

Result<Zone::Instants> TimeColumn::read_undeclared(std::string_view text, Time arrival) {
    const std::string_view digits = without_zero_fraction(text);
    if (may_be_stamp(digits)) {
        if (!is_date(digits, arrival)) return reader_.read(text);
        auto instants = reader_.read_stamp(digits);
        if (instants || TimeReader({}).read_stamp(digits)) return instants;
        return Error{"bad_time", "the time " + quote(text) + " stands among dates like 2024030122, and is none",
                     "if they count from 1970, declare UNIT s or UNIT ms"};
    }
    if (may_be_short_stamp(digits)) {
        const Time count = reader_.read_epoch(digits, 0);
        if (!has_fields_of_stamp("20" + std::string(digits)) || is_within(count, last_sure_, count / 100)) {
            stamps_ = Stamps::counts;
        } else if (!is_within(count, arrival, day)) {
            return Error{"bad_time", "the time " + quote(text) + " could be a date with a short year, or a count",
                         "declare its FORMAT, such as '%y%m%d%H%M', or its UNIT"};
        }
    }
    if (may_name_day(text)) settle_day_numbers();
    auto instants = reader_.read(text);
    if (!instants) return instants;
    if (may_name_day(text) && is_near_1970(instants->first)) {
        if (std::exchange(last_doubtful_, text) != text) refused_days_ = std::min(refused_days_ + 1, 2);
        if (!is_day_number(text))
            return Error{"bad_time", "the time " + quote(text) + " could be a date, or seconds",
                         "declare its FORMAT, such as '%Y', '%Y%m', '%y%m%d' or '%Y%j', or UNIT s"};
        return Error{"bad_time", "the time " + quote(text) + " could be a spreadsheet's day number, or seconds",
                     "write UNIT days or UNIT s after TIME"};
    }
    last_sure_ = instants->first;
    if (refused_days_ > 0) settle_day_numbers();
    if (counts_seconds_ || !is_near_1970(last_sure_)) refused_days_ = 0;
    return instants;
}

// They are seconds if small numbers lead up to them or follow on. A stray 0 among them shows nothing.
void TimeColumn::settle_day_numbers() {
    const Time close_below = (spells_year(last_doubtful_) ? 1'000 : 20'000) * second;
    counts_seconds_ =
        counts_seconds_ || (is_near_1970(last_sure_) && (refused_days_ == 0 || last_sure_ >= close_below));
}

bool TimeColumn::is_date(std::string_view digits, Time arrival) {
    // As a count it would be centuries away.
    if (digits.size() >= 14) return true;
    const Time count = reader_.read_epoch(digits, 0);
    if (stamps_ != Stamps::dates && (is_within(count, last_sure_, count / 100) || is_within(count, arrival, day)))
        stamps_ = Stamps::counts;
    if (stamps_ == Stamps::unsettled && std::exchange(last_doubtful_, digits) != digits) weigh_stamp(digits);
    return stamps_ == Stamps::unsettled ? stamp_score_ >= 0 : stamps_ == Stamps::dates;
}

// Unix times from 2030 on pass through at most 31 dates in a row. One miss may be a slip, and a run of them is not.
void TimeColumn::weigh_stamp(std::string_view digits) {
    constexpr int surely_dates = 50;
    constexpr int surely_counts = -20;
    const bool fits = has_fields_of_stamp(digits);
    stamp_score_ += fits ? 1 : -miss_weight_;
    miss_weight_ = fits ? 1 : 4 * miss_weight_;
    if (stamp_score_ >= surely_dates) stamps_ = Stamps::dates;
    if (stamp_score_ <= surely_counts) stamps_ = Stamps::counts;
}

void TimeColumn::note_direction(const Zone::Instants& instants, std::string_view sensor) {
    constexpr int surest = 3;
    const bool is_repeated = instants.first != instants.last;
    if (!starts_in_repeated_hour_) starts_in_repeated_hour_ = is_repeated;
    const Zone::Instants last = followed_.last;
    if (last.first == min_time || followed_.rows_since > limits::batch_rows) {
        followed_ = {std::string(sensor), instants};
    } else if (sensor != followed_.sensor) {
        ++followed_.rows_since;
    } else {
        // Inside the repeated hour a step may go either way.
        if (instants.first != last.first && (!is_repeated || last.first == last.last))
            direction_ = std::clamp(direction_ + (instants.first > last.first ? 1 : -1), -surest, surest);
        followed_.last = instants;
        followed_.rows_since = 0;
    }
}

// A sensor's readings come in order, so one that does not move on is in the hour's other run.
Time TimeColumn::choose_in_repeated_hour(const Zone::Instants& instants, std::string_view sensor) {
    if (last_in_repeated_hour_.size() >= limits::sensors) last_in_repeated_hour_.clear();
    Time& last = last_in_repeated_hour_.try_emplace(std::string(sensor), min_time).first->second;
    const bool is_new = last == min_time || std::abs(last - instants.first) > day;
    if (direction_ >= 0)
        last = is_new || instants.first > last ? instants.first : instants.last;
    else
        last = is_new || instants.last < last ? instants.last : instants.first;
    return last;
}

void TimeColumn::start_file(const TimeColumn& preview) {
    expect_file();
    stamps_ = preview.stamps_;
    // One date alone could be a count that goes on from the file before.
    if (stamps_ == Stamps::unsettled && preview.stamp_score_ < 0) stamps_ = Stamps::counts;
    if (stamps_ == Stamps::unsettled && preview.stamp_score_ > 1) stamps_ = Stamps::dates;
    stamp_score_ = 0;
    miss_weight_ = 1;
    last_doubtful_.clear();
    counts_seconds_ = counts_seconds_ || preview.counts_seconds_;
    refused_days_ = 0;
    if (preview.direction_ != 0) direction_ = preview.direction_;
    followed_ = {};
    // Otherwise the file goes on where the last one stopped.
    if (!preview.starts_in_repeated_hour_.value_or(false)) last_in_repeated_hour_.clear();
}

}  // namespace decant
