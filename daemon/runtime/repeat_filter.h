// Finds the readings that an earlier delivery has brought already. docs/reference/history.md has the rules.
#pragma once

#include "daemon/runtime/row_buffer.h"
#include "engine/data/stream_spec.h"

namespace decant {

namespace delivery {
// The verdict that a reading is further behind its own sensor than the stream's lateness.
constexpr Delivery behind = Delivery{1} << 63U;
constexpr Delivery verdicts = conflict | repeat | behind;
}  // namespace delivery

// Stands in for a history: the last readings that a stream has accepted.
class LastReadings final : public KeptRows {
public:
    // It has at least the last `rows`, or 8 for each sensor. The schema must outlive it.
    LastReadings(const Schema& schema, size_t rows) : schema_(schema), rows_(rows), older_(schema), newer_(schema) {}

    void add(const Batch& readings);
    void scan_at(std::span<const Time> times, KeyFilter& keys, const RowVisitor& visit) override;
    void persist(Archive& archive);

private:
    const Schema& schema_;
    size_t rows_;
    RowBuffer older_;
    RowBuffer newer_;
};

class RepeatFilter {
public:
    // The spec must outlive it.
    explicit RepeatFilter(const StreamSpec& spec);

    // Gives the readings with the verdicts in their deliveries, good until the next call. `held` are those that are
    // neither kept nor rejected yet. With no `kept`, the readings have their verdicts already, as in a log.
    const Batch& judge(const Batch& readings, KeptRows* kept, const Batch& held);
    const Batch& judge(const Batch&& readings, KeptRows* kept, const Batch& held) = delete;
    // False if only revisions are looked up.
    [[nodiscard]] bool is_on() const { return is_on_; }
    // Sensors that it does not know may have readings up to this time.
    void expect_readings_until(Time time) { floor_ = std::max(floor_, time); }
    // `max_time` for a sensor that it does not know.
    [[nodiscard]] Time first_time_of(std::string_view key) const;
    // The sensor's readings after this time have been rejected.
    void retract(std::string_view key, Time time);
    // Forgets its sensors if they are far more than those of the stream, whose readings go up to `newest`.
    void shrink_to(size_t sensors, Time newest);
    void persist(Archive& archive);

private:
    struct Newest {
        Time time = min_time;
        Delivery delivery = delivery::unchecked;

        void persist(Archive& archive) { archive(1, time, 2, delivery); }
    };
    struct Sensor : Newest {
        Time first = max_time;
        uint32_t ties = 0;  // The further readings that have had the newest time.

        void persist(Archive& archive) { archive(1, time, 2, delivery, 3, first, 4, ties); }
    };
    // A sensor's readings of one time, one after another on a connection. It counts as a delivery of its own.
    struct Run {
        Newest newest;  // As it was during the run.
        Newest own;
        uint64_t number = 0;
    };
    // A reading that is not its sensor's newest.
    struct Suspect {
        uint32_t row;
        uint64_t run;  // `no_run` outside a connection. `new_run` if nothing of its time came before the run.
        bool is_behind;
        Duration resolution;
    };
    class Kin;

    void find_suspects(const Batch& readings);
    Suspect suspect(const Batch& readings, uint32_t row, SensorId sensor);
    void note_resolution(Time time);
    Delivery verdict_on(const Batch& readings, const Suspect& suspect, Kin& kin);
    uint32_t count_sighting(uint64_t print);

    const StreamSpec& spec_;
    bool is_on_;
    KeyMapper keys_{SIZE_MAX};
    std::vector<Sensor> newest_;
    Time floor_ = min_time;
    Time first_time_ = min_time;
    bool has_two_times_ = false;
    Duration resolution_ = minute;  // All times so far are multiples of it.

    boost::unordered_flat_map<SensorId, Run> runs_;
    uint64_t last_run_ = 1;
    // How often a delivery has brought a reading, where the kept ones do not tell. The second is the older.
    std::array<boost::unordered_flat_map<uint64_t, uint32_t>, 2> sightings_;
    std::vector<Suspect> suspects_;
    Batch judged_;
};

}  // namespace decant
