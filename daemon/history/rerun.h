// A private copy of a chain's pipelines, to which kept readings are played as if they had all come in order.
#pragma once

#include <deque>

#include "daemon/history/chain.h"
#include "daemon/runtime/fanout.h"
#include "engine/exec/pipeline.h"

namespace decant::history {

// A query has had these parameters since this time on its stream.
struct Tuning {
    Time at = min_time;
    std::vector<double> values;
    OwnValues own{};  // Only the sensors that have changed since the one before it.

    void persist(Archive& archive) { archive(1, at, 2, values, 3, own); }
};

// The one in force at this time, or else the first, with all sensors' values.
Tuning tuning_at(const std::deque<Tuning>& tunings, Time time);

class Rerun {
public:
    struct Saved {
        std::vector<Tuning> tunings;         // By query: the one in force, with all sensors' values.
        std::vector<std::string> snapshots;  // By query. Empty for a start.
        std::vector<Time> watermarks;        // By stream.
        std::vector<Time> next_sweeps;
        Time newest = min_time;  // The last reading that it was played.

        void persist(Archive& archive) { archive(1, tunings, 2, snapshots, 3, watermarks, 4, next_sweeps, 5, newest); }
    };
    // Where the live streams and queries of the chain stand.
    struct Present {
        std::vector<Time> watermarks;
        std::vector<const std::deque<Tuning>*> tunings;
        bool uses_hindsight = true;  // False: the stages wait no longer than the live ones.
    };

    // The arguments must outlive it. `rejects` are those of the last query, and `others` those of the rest.
    static Result<std::unique_ptr<Rerun>> make(const Chain& chain, Saved saved, Receiver& output, RowRejects& rejects,
                                               RowRejects& others);

    // `readings` are all of each stream since the last call and before `to`, in order. Time runs on to `to`, but not
    // beyond the present.
    void play(const std::vector<Batch>& readings, Time to, const Present& present);
    // For following the live streams.
    void push(size_t stream, const Batch& readings) { sources_[stream].push(readings); }
    void advance(size_t stream, const Progress& progress) { sources_[stream].advance(progress); }
    void retune(const Present& present);

    [[nodiscard]] Pipeline& last() { return *pipelines_.back(); }
    [[nodiscard]] Saved save();

private:
    Rerun(const Chain& chain, Saved saved) : chain_(chain), saved_(std::move(saved)) {}

    Fanout& source(const std::string& name);
    [[nodiscard]] const Tuning* next_tuning(size_t query, const Present& present) const;
    void take_tuning(size_t query, const Tuning& tuning);
    // The next time at which something happens that must come between two readings.
    [[nodiscard]] Time next_stop(const Present& present) const;
    void run_clock_to(Time time, const Present& present);
    void announce(Time time, bool waits, const Present& present);

    const Chain& chain_;
    Saved saved_;
    std::deque<Fanout> sources_;  // The streams, and then the queries.
    std::vector<std::unique_ptr<Pipeline>> pipelines_;
};

}  // namespace decant::history
