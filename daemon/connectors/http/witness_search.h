// A server that refuses a row may be refusing all rows. Only a later row that it takes, a witness, shows that the first
// is bad. This picks the later rows to try: the next ones in order, and after those one for each retry.
#pragma once

#include <optional>

#include "daemon/connectors/outlet.h"

namespace decant {

struct SpoolPlace {
    uint64_t chunk = 0;
    uint64_t row = 0;

    auto operator<=>(const SpoolPlace&) const = default;
};

class WitnessSearch {
public:
    struct Candidate {
        Chunk chunk;
        uint64_t row;
    };

    // `start` follows the rows that were refused.
    explicit WitnessSearch(SpoolPlace start) : start_(start), next_(start) {}

    // The first rows have been refused again.
    void start_round() { is_round_over_ = false; }
    void end_round() { is_round_over_ = true; }
    [[nodiscard]] bool is_round_over() const { return is_round_over_; }
    // Nothing if no other row waits.
    std::optional<Candidate> pick(const Backlog& backlog);
    // The rows from the candidate up to `end` were refused too.
    void pass(SpoolPlace end) { next_ = end; }

private:
    std::optional<Candidate> pick_far(const Backlog& backlog);

    SpoolPlace start_;
    SpoolPlace next_;
    size_t near_picks_ = 0;
    size_t far_picks_ = 0;
    bool is_round_over_ = false;
};

}  // namespace decant
