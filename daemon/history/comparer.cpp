#include "daemon/history/comparer.h"

#include "daemon/history/line_stubs.h"

namespace decant::history {
namespace {

// Sums in another order differ in their last digits.
bool is_near(double one, double other, double share = 0) {
    constexpr double rounding = 1e-11;
    return one == other || (std::isfinite(one) && std::isfinite(other) &&
                            std::abs(one - other) <= (rounding + share) * std::max(std::abs(one), std::abs(other)));
}

bool is_same(const Measurement& given, const Measurement& now, const Comparer::Tolerance& tolerance) {
    if (given.cause != now.cause || is_null(given.value) != is_null(now.value)) return false;
    if (is_null(now.value)) return true;
    const double deviation = std::sqrt(std::min(given.total_variance(), now.total_variance()));
    const bool has_same_value =
        is_near(given.value, now.value) ||
        (std::isfinite(deviation) && std::abs(given.value - now.value) < tolerance.value * deviation);
    const bool has_same_bar =
        (tolerance.accuracy >= 1 || is_near(given.accuracy, now.accuracy, tolerance.accuracy)) &&
        (tolerance.bar >= 1 || is_near(given.total_variance(), now.total_variance(), tolerance.bar));
    return has_same_value && has_same_bar && is_near(given.completeness, now.completeness) &&
           is_near(given.amount, now.amount) && is_near(given.weight, now.weight);
}

bool is_same(const LineSegment& given, const LineSegment& now, const Comparer::Tolerance& tolerance) {
    return given.lies_with(now) && (tolerance.value > 0 || is_near(given.from, now.from));
}

bool is_same(const Batch& given, size_t given_row, const Batch& now, size_t row, const Comparer::Tolerance& tolerance) {
    if (!is_near(given.span_ns[given_row], now.span_ns[row]) || !is_near(given.centre_s[given_row], now.centre_s[row]))
        return false;
    // The period of windows tells how much they overlap.
    if (now.span_ns[row] > 0 && !is_near(given.period_ns[given_row], now.period_ns[row])) return false;
    for (size_t i = 0; i < now.columns.size(); ++i) {
        const Column& one = given.columns[i];
        const Column& other = now.columns[i];
        if (one.null_at(given_row) != other.null_at(row)) return false;
        if (one.type == Type::real) {
            if (!is_same(one.measurement(given_row), other.measurement(row), tolerance) ||
                !is_same(one.quality.line[given_row], other.quality.line[row], tolerance))
                return false;
        } else if (one.type == Type::text ? one.texts[given_row] != other.texts[row]
                                          : one.ints[given_row] != other.ints[row]) {
            return false;
        }
    }
    return true;
}

bool loses_a_value(const Batch& given, size_t given_row, const Batch& now, size_t row) {
    for (size_t i = 0; i < now.columns.size(); ++i)
        if (now.columns[i].null_at(row) && !given.columns[i].null_at(given_row)) return true;
    return false;
}

std::strong_ordering compare(const Batch& one, size_t one_row, const Batch& other, size_t other_row) {
    if (one_row == one.size()) return std::strong_ordering::greater;
    if (other_row == other.size()) return std::strong_ordering::less;
    if (one.times[one_row] != other.times[other_row]) return one.times[one_row] <=> other.times[other_row];
    return one.keys->key(one.sensors[one_row]) <=> other.keys->key(other.sensors[other_row]);
}

}  // namespace

// The rows that have been given for one time and keys.
struct Comparer::Given {
    Given(const Batch& all, size_t start) : rows(all), begin(start), end(end_of_group(all, start)) {
        for (size_t row = begin; row < end; ++row) revision = std::max(revision, std::abs(rows.revisions[row]));
        while (begin < end && rows.revisions[begin] < 0) ++begin;
    }

    const Batch& rows;
    size_t begin;  // Of those that stand.
    size_t end;
    int64_t revision = 0;
};

// The rows to publish.
class Comparer::Difference {
public:
    explicit Difference(const Batch& like) : firsts_(like.blank()), revisions_(like.blank()) {}

    void add_first(const Batch& rows, size_t begin, size_t end) { firsts_.append(rows, begin, end); }
    void add_revision(const Batch& rows, size_t begin, size_t end, int64_t revision) {
        revisions_.append(rows, begin, end);
        numbers_.resize(revisions_.size(), revision);
    }
    bool add_if_changed(const Given& given, const Batch& rows, size_t begin, size_t end, const Tolerance& tolerance) {
        bool is_changed = given.end - given.begin != end - begin;
        for (size_t i = 0; !is_changed && i < end - begin; ++i)
            is_changed = !is_same(given.rows, given.begin + i, rows, begin + i, tolerance);
        if (!is_changed) return false;
        add_revision(rows, begin, end, given.revision + 1);
        if (given.begin < given.end && loses_a_value(given.rows, given.end - 1, rows, end - 1)) ++blanked_;
        return true;
    }
    void withdraw(const Given& given) {
        add_withdrawal(revisions_, given.rows, given.begin);
        numbers_.push_back(-(given.revision + 1));
    }

    void publish(Ledger& ledger) {
        if (!numbers_.empty()) std::ranges::copy(numbers_, revisions_.revisions.spread(numbers_.size()).begin());
        ledger.amend(firsts_, revisions_, blanked_);
    }

private:
    Batch firsts_;
    Batch revisions_;
    std::vector<int64_t> numbers_;
    size_t blanked_ = 0;
};

Comparer::Sensor& Comparer::sensor_of(const Batch& rows, size_t row) {
    const std::string_view key = rows.keys->key(rows.sensors[row]);
    const auto found = sensors_.find(key);
    return found != sensors_.end() ? found->second : sensors_[std::string(key)];
}

Batch Comparer::take(Batch rows, Ledger& ledger) {
    Batch stale = rows.blank();
    // By sensor: the times from its last row before, to its last row now.
    std::vector<TimeRange> due(rows.keys->id_bound(), {max_time, min_time});
    std::vector<uint32_t> taken;
    TimeRange hull{max_time, min_time};
    for (uint32_t row = 0; row < rows.size(); ++row) {
        const Time time = rows.times[row];
        TimeRange& own = due[rows.sensors[row]];
        Sensor& sensor = sensor_of(rows, row);
        if (own.from == max_time) own.from = std::max(sensor.done == min_time ? min_time : sensor.done + 1, settled_);
        if (sensor.done == min_time) sensor.first = time;
        sensor.done = std::max(sensor.done, time);
        own.to = time + 1;
        hull = {std::min({hull.from, own.from, time}), time + 1};
        if (!range.contains(time)) continue;
        if (time < own.from && is_following())
            stale.append(rows, row, row + 1);
        else
            taken.push_back(row);
    }
    KeyFilter keys = keys_of(rows);
    Batch given = rows.blank();
    if (ledger.shelf) {
        given =
            ledger.shelf->read({std::max(hull.from, range.from), std::min({hull.to, range.to, given_until_})}, keys);
        // Rows that cannot be read any more may have been given.
        revisions_before = std::max(revisions_before, ledger.shelf->lost_until());
    }
    rows.retain(taken);
    publish_difference(rows, given, due, ledger);
    publish_stubs(rows, given, sends_stubs ? revisions_before : max_time, ledger);
    return stale;
}

void Comparer::publish_difference(const Batch& rows, const Batch& given, std::span<const TimeRange> due,
                                  Ledger& ledger) {
    Difference difference(rows);
    for (size_t row = 0, given_row = 0; row < rows.size() || given_row < given.size();) {
        const std::strong_ordering order = compare(rows, row, given, given_row);
        const size_t begin = std::exchange(row, order <= 0 ? end_of_group(rows, row) : row);
        if (order < 0) {
            if (!skips(rows, begin)) add_new(rows, begin, row, difference);
            continue;
        }
        const Given group(given, given_row);
        const TimeRange own = due[rows.keys->find(given.keys->key(given.sensors[given_row]))];
        const size_t first = std::exchange(given_row, group.end);
        if (skips(given, first)) continue;
        if (order == 0) {
            add_given(group, rows, begin, row, difference);
        } else if (group.begin < group.end && own.contains(given.times[first])) {
            sensor_of(given, first).has_moved = true;
            difference.withdraw(group);
        }
    }
    difference.publish(ledger);
}

void Comparer::add_given(const Given& given, const Batch& rows, size_t begin, size_t end, Difference& difference) {
    if (bridged_until == min_time && !distrusts_first_rows) {
        difference.add_if_changed(given, rows, begin, end, tolerance);
        return;
    }
    Sensor& sensor = sensor_of(rows, begin);
    sensor.was_given = true;
    if (distrusts_first_rows && rows.times[begin] == sensor.first) return;
    if (difference.add_if_changed(given, rows, begin, end, tolerance)) sensor.has_moved = true;
}

bool Comparer::has_passed(const Batch& rows, size_t row) const {
    const auto sensor = sensors_.find(rows.keys->key(rows.sensors[row]));
    return sensor != sensors_.end() && rows.times[row] <= sensor->second.done && range.contains(rows.times[row]);
}

bool Comparer::lets_pass(const Batch& rows, size_t row) {
    if (bridged_until == min_time) return false;
    const Sensor& sensor = sensor_of(rows, row);
    if (!sensor.has_moved || rows.times[row] <= sensor.done || rows.times[row] < settled_) return false;
    given_until_ = std::max(given_until_, rows.times[row] + 1);
    return true;
}

void Comparer::add_new(const Batch& rows, size_t begin, size_t end, Difference& difference) {
    const Time time = rows.times[begin];
    bool has_moved = false;
    if (moves) {
        Sensor& sensor = sensor_of(rows, begin);
        sensor.has_moved = sensor.has_moved || !is_following();
        has_moved = sensor.has_moved && time < following_since_;
    } else if (time < bridged_until) {
        Sensor& sensor = sensor_of(rows, begin);
        has_moved = sensor.has_moved = sensor.has_moved || sensor.was_given;
    }
    const bool is_revision = has_moved || (time < revisions_before && !is_owed(rows, begin));
    return is_revision ? difference.add_revision(rows, begin, end, 1) : difference.add_first(rows, begin, end);
}

void Comparer::settle(Time time, KeyFilter& keys, Ledger& ledger) {
    if (time <= settled_) return;
    withdraw(time, keys, ledger);
    settled_ = time;
}

void Comparer::withdraw(Time before, KeyFilter& keys, Ledger& ledger) {
    const TimeRange due{std::max(settled_, range.from), std::min({before, range.to, given_until_})};
    if (due.from >= due.to || !ledger.shelf) return;
    constexpr size_t step_rows = 16'384;
    for (Time from = due.from; from < due.to;) {
        const Time to = std::min(due.to, ledger.shelf->end_of_step(from, step_rows, keys));
        const Batch given = ledger.shelf->read({std::exchange(from, to), to}, keys);
        Difference difference(given);
        for (size_t row = 0; row < given.size(); row = end_of_group(given, row)) {
            const Given group(given, row);
            Sensor& sensor = sensor_of(given, row);
            if (group.begin == group.end || given.times[row] <= sensor.done || skips(given, row)) continue;
            sensor.has_moved = true;
            difference.withdraw(group);
        }
        difference.publish(ledger);
    }
}

void Comparer::follow(Time watermark, const Ledger& ledger) {
    given_until_ = ledger.newest == min_time ? min_time : ledger.newest + 1;
    following_since_ = watermark;
}

void Comparer::persist(Archive& archive) {
    archive(1, range, 2, tolerance, 3, revisions_before, 4, moves, 5, sensors_, 6, settled_, 7, given_until_, 8,
            following_since_, 9, bridged_until, 10, distrusts_first_rows);
}

}  // namespace decant::history
