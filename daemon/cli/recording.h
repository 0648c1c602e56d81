// The readings of one stream's files, held so that they can be played in order of time, then key.
#pragma once

#include "daemon/cli/input_reader.h"
#include "daemon/cli/sorted_runs.h"
#include "engine/data/unset_clock.h"
#include "engine/formats/encoder.h"

namespace decant {

class Recording final : public Destination {
public:
    // `output` must outlive the recording.
    Recording(const Schema& schema, Destination& output);

    void push(const Batch& batch) override;
    void reject(const Problem& problem, std::string_view raw, Time after) override;
    [[nodiscard]] Status status() override;

    // Call once, when all has been read.
    Status sort();
    // The time of the row that is `ahead` rows after the next to be played; `max_time` if there is none.
    // It sees a batch ahead.
    [[nodiscard]] Time upcoming(size_t ahead = 0) const;
    // Plays what is left, up to and including `time`.
    Status play_through(Time time);

private:
    struct Reject {
        Time after;
        Problem problem;
        std::string raw;
    };

    Status look_ahead();
    Status reject_unset();
    void play_rejects_through(Time time);

    Destination& output_;
    SortedRuns sorted_;
    EraTally eras_;
    std::unique_ptr<Encoder> reject_encoder_;
    Batch ahead_;
    Batch part_;
    size_t played_ = 0;  // How many rows of `ahead_` have been played.
    std::vector<Reject> rejects_;
    size_t rejects_played_ = 0;
    Status status_ = Ok{};
};

}  // namespace decant
