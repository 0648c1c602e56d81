// The messages that a broker has kept while the daemon was not reading. MQTT marks neither their age nor their end.
#pragma once

#include <chrono>
#include <fmt/format.h>

#include "daemon/runtime/backlogs.h"

namespace decant {

// A connection may have been dead for so long before that showed.
constexpr Duration time_to_notice = 2 * minute;

// Tells from the sizes of the parts in which messages come whether they are still those that were queued.
class QueueWatch {
public:
    using Clock = std::chrono::steady_clock;

    // A broker sends a backlog in parts of 20 or more.
    static bool is_large(size_t messages) { return messages >= 10; }

    // The messages of the last part were published after this.
    [[nodiscard]] Clock::time_point since() const { return since_; }
    void start_at(Clock::time_point since) {
        since_ = since;
        is_draining_ = false;
    }

    // A broker starts on the queue before it grants the subscription.
    void note_part(size_t messages, bool was_granted) {
        using namespace std::chrono_literals;
        const Clock::time_point now = Clock::now();
        if (!is_draining_ && now - since_ > std::chrono::nanoseconds(least_wait)) {
            is_draining_ = true;
            large_at_ = was_granted ? std::optional(now) : std::nullopt;
            // Live messages too may come in large parts, and must not pass for the queue for long.
            deadline_ = now + 2s + std::min<Clock::duration>((now - since_) / 10, 2min);
        }
        // A small part after a large one is the queue's last, unless a large one follows.
        const bool follows_large = large_at_ && now - *large_at_ < 500ms;
        is_draining_ = is_draining_ && now < deadline_ && (!was_granted || follows_large || is_large(messages));
        if (messages > 0) large_at_ = is_large(messages) ? std::optional(now) : std::nullopt;
        if (!is_draining_) since_ = now;
    }

    // The last part has been taken in. The time that this took is no pause between parts.
    void note_taken() {
        if (large_at_) large_at_ = Clock::now();
    }

private:
    Clock::time_point since_ = Clock::now();
    bool is_draining_ = false;
    std::optional<Clock::time_point> large_at_;  // Set if the last part with messages was large.
    Clock::time_point deadline_;
};

// Dates queued readings that have no timestamp. Their number is not known before the last, so each sensor goes on from
// where it was last heard, a period at a time.
class QueueDates {
public:
    QueueDates(Backlogs& backlogs, Time since) : backlogs_(backlogs), since_(since), reached_(since) {}

    // What is still queued was published after this.
    [[nodiscard]] Time reached() const { return reached_; }

    void take(const StreamRef& stream, Batch rows, const std::string& topic) {
        const Duration wait = backlogs_.dataflow().arrival() - since_;
        std::vector<uint32_t> undated;
        for (uint32_t row = 0; row < rows.size(); ++row)
            if (is_stamped(rows, row) && !date(*stream, rows, row) && is_too_vague(*stream, wait))
                undated.push_back(row);
        const auto why = [&] {
            return fmt::format("{}: it has no timestamp, and has waited at the broker for up to {}{}", topic,
                               duration_text(floor_to(wait, second)),
                               stream->timing.every > 0 ? ", with more readings than EVERY has room for"
                                                        : "; send timestamps, or declare EVERY");
        };
        backlogs_.push(stream, rows, undated, undated.empty() ? "" : why());
    }

private:
    struct Sensor {
        Time first = min_time;
        PeriodCount count{};
    };

    bool date(const StreamSpec& stream, Batch& rows, size_t row) {
        const Duration every = stream.timing.every;
        const size_t hash = hash_of_sensor(stream, rows, row);
        if (every == 0 || (sensors_.size() >= limits::sensors && !sensors_.contains(hash))) return false;
        Sensor& sensor = sensors_[hash];
        if (sensor.first == min_time) {
            const Time last = backlogs_.last_heard(stream, rows, row);
            const bool was_in_step = last >= since_ - every - time_to_notice && last <= since_ + every;
            sensor.first = was_in_step ? last + every : since_ + (every / 2);
        }
        const int64_t period = sensor.count.add(rows, row);
        // Live messages follow the queue, and keep their time of arrival.
        if (period > ((rows.times[row] - sensor.first) / every) + 2) return false;
        rows.times[row] = std::min(rows.times[row], sensor.first + (period * every) + sensor.count.place());
        reached_ = std::max(reached_, rows.times[row]);
        return true;
    }

    Backlogs& backlogs_;
    Time since_;
    Time reached_;
    boost::unordered_flat_map<size_t, Sensor> sensors_;
};

}  // namespace decant
