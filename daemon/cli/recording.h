// The readings of one stream's files, held so that they can be played in order of time, then key.
#pragma once

#include "daemon/cli/input_reader.h"
#include "daemon/cli/sorted_runs.h"
#include "engine/data/unset_clock.h"
#include "engine/formats/encoder.h"

namespace decant {

class Recording final : public Destination {
public:
    // What becomes of revisions. A daemon needs them as they are, since it may hold the rows that they replace.
    enum class Revised : uint8_t { resolve, pass_on };

    // `output` must outlive the recording.
    Recording(const Schema& schema, Destination& output, Revised revised);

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
    Status take_sorted();
    Status reject_unset();
    void reject_row(const Batch& rows, size_t row, Reason reason, std::string detail);
    void play_rejects_through(Time time);

    Destination& output_;
    Revised revised_;
    bool has_revisions_ = false;
    SortedRuns sorted_;
    EraTally eras_;
    std::unique_ptr<Encoder> reject_encoder_;
    Batch ahead_;
    Batch part_;
    Batch unsettled_;    // The last rows from `sorted_`, of one time and key. A revision of them may follow.
    size_t played_ = 0;  // How many rows of `ahead_` have been played.
    std::vector<Reject> rejects_;
    size_t rejects_played_ = 0;
    Status status_ = Ok{};
};

}  // namespace decant
