// What a daemon and `decant tune --follow` say to each other. Both must be of one version, so none of it is a format
// that has to last.
#pragma once

#include "lang/catalog.h"
#include "optimizer/search/round.h"

namespace decant::follow {

// A round's input. Its slices are named by number, since most of them were in the last round too.
struct Task {
    uint64_t id = 0;
    std::string query;
    std::vector<Definition> definitions;        // What it takes to create the query, unless that has been sent.
    std::vector<std::vector<uint64_t>> slices;  // By tap.
    RoundInput input;                           // With no graph, and no slices.

    void persist(Archive& archive);
};

struct SentSlice {
    std::string query;
    uint64_t id = 0;
    Slice slice;

    void persist(Archive& archive);
};

// The daemon's side. A task comes after its slices, or with the last of them.
struct Reply {
    static constexpr FrameId id{"tuner reply"};

    std::vector<SentSlice> slices;
    std::vector<Task> tasks;
    std::vector<uint64_t> wanted;  // The tasks whose results it still waits for.

    void persist(Archive& archive) { archive(1, slices, 2, tasks, 3, wanted); }
};

struct Answer {
    uint64_t task = 0;
    RoundResult result;

    void persist(Archive& archive);
    // False if the result could not have come from a round with this input.
    [[nodiscard]] bool fits(const RoundInput& input) const;
};

struct Request {
    static constexpr FrameId id{"tuner request"};

    std::string version;
    std::vector<std::string> queries;  // Empty: all.
    std::vector<Answer> answers;

    void persist(Archive& archive) { archive(1, version, 2, queries, 3, answers); }
};

}  // namespace decant::follow
