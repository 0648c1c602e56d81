// Reads the times of one stream in their order, so that its other readings settle what one alone leaves open:
// whether a number is a date or a count, and which run of the repeated hour a local time is in.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/data/time_reader.h"

namespace decant {

// 2024 is a year, 202403 a month, 240301 a day, and 2024061 a day of the year. As seconds, each is in January 1970.
bool spells_short_date(std::string_view text);
bool spells_year(std::string_view text);

class TimeColumn {
public:
    explicit TimeColumn(TimeSpelling spelling)
        : is_undeclared_(spelling.unit == 0 && spelling.format.empty()), reader_(std::move(spelling)) {}

    // `unit` is that which the format or the source gives to a number, or 0. `arrival` may be `min_time`.
    Result<Time> read(std::string_view text, Duration unit, std::string_view sensor, Time arrival);

    // The usual case of `read`, and much faster. Gives `min_time` for any other.
    [[nodiscard]] Time read_epoch(std::string_view text, Duration unit) const {
        if (unit != 0 || !is_undeclared_) return reader_.read_epoch(text, unit);
        if (refused_days_ > 0 || may_name_day(text) || may_be_stamp(text) || may_be_short_stamp(text)) [[unlikely]]
            return min_time;
        const Time time = reader_.read_epoch(text, 0);
        // A caller may read ahead and drop the result, so this must change nothing. `read` notes a leap.
        const bool is_near = time != min_time && last_sure_ != min_time &&
                             std::abs(time - last_sure_) <= (std::abs(last_sure_) / 1024) + hour;
        return is_near ? time : min_time;
    }

    // After a restart, the stream's clock stands in for the readings before it.
    void resume_at(Time clock) {
        if (last_sure_ == min_time) last_sure_ = clock;
    }

    // Only in a file can 2024 be a year. In a live feed it counts seconds, and refusing it would lose the reading.
    void expect_file() { reads_file_ = true; }

    // Call before a new file, with a column that has read the file's start. Then its first rows have neighbours too.
    void start_file(const TimeColumn& preview);

private:
    enum class Stamps : uint8_t { unsettled, dates, counts };

    // From 1982 to 2091.
    static bool is_day_number(std::string_view text) {
        return text.size() >= 5 && (text.size() == 5 || text[5] == '.' || text[5] == ',') && text[0] >= '3' &&
               text[0] <= '6' && std::ranges::all_of(text.substr(1, 4), is_digit);
    }
    [[nodiscard]] bool may_name_day(std::string_view text) const {
        constexpr size_t longest_short_date = 9;  // With ".0" at its end.
        if (counts_seconds_) return false;
        if (is_day_number(text)) return true;
        return text.size() <= longest_short_date && spells_short_date(text) && (reads_file_ || !spells_year(text));
    }
    [[nodiscard]] bool may_be_stamp(std::string_view text) const {
        return has_shape_of_stamp(text) && (stamps_ != Stamps::counts || text.size() >= 14);
    }
    // From the year 22 on. As a count it would be after 2039, or in the 1970s.
    [[nodiscard]] bool may_be_short_stamp(std::string_view text) const {
        return (text.size() == 10 || text.size() == 12) && text[0] == '2' && text[1] >= '2' &&
               stamps_ != Stamps::counts && std::ranges::all_of(text, is_digit);
    }
    Result<Zone::Instants> read_undeclared(std::string_view text, Time arrival);
    bool is_date(std::string_view digits, Time arrival);
    void weigh_stamp(std::string_view digits);
    void settle_day_numbers();
    void note_direction(const Zone::Instants& instants, std::string_view sensor);
    Time choose_in_repeated_hour(const Zone::Instants& instants, std::string_view sensor);

    bool is_undeclared_;
    TimeReader reader_;
    Time last_sure_ = min_time;  // A recent time that had only one meaning.
    std::string last_doubtful_;  // Sensors that share a timestamp are only one piece of evidence.

    Stamps stamps_ = Stamps::unsettled;
    int stamp_score_ = 0;  // Above 0 for dates, and below for counts.
    int miss_weight_ = 1;

    bool reads_file_ = false;
    bool counts_seconds_ = false;
    int refused_days_ = 0;

    // One sensor shows which way time runs, since the order among sensors may be any.
    struct Followed {
        std::string sensor{};
        Zone::Instants last{min_time, min_time, false};
        size_t rows_since = 0;
    };
    Followed followed_;
    int direction_ = 0;  // Below 0 if the newest come first.
    std::optional<bool> starts_in_repeated_hour_;
    std::map<std::string, Time> last_in_repeated_hour_;
};

}  // namespace decant
