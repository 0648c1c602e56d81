// What a runtime holds, as a checkpoint has it.
#pragma once

#include "lang/catalog.h"

namespace decant {

struct SavedFit {
    std::string key;
    Time from = min_time;
    std::string model;  // As SAVE MODEL writes it.

    void persist(Archive& archive) { archive(1, key, 2, from, 3, model); }
};

struct SavedObject {
    Definition definition;
    std::vector<double> parameters{};
    std::string snapshot{};      // The state of a stream's gate, or of a query's pipeline.
    std::string surroundings{};  // The state of its reject counts, its fanout, and its health or publisher.
    bool is_stopped = false;
    std::vector<SavedFit> fits{};
    Time fits_settled = min_time;
    OwnValues own_parameters{};

    void persist(Archive& archive) {
        archive(1, definition, 2, parameters, 3, snapshot, 4, surroundings, 5, is_stopped, 6, fits, 7, fits_settled, 8,
                own_parameters);
    }
};

struct SavedRuntime {
    std::vector<SavedObject> objects;  // Each after those that it reads.
    std::string own;     // What `Runtime::persist` writes: sys.health, unclaimed lines and source offsets.
    std::string past{};  // What the history has not put in its store.

    void persist(Archive& archive) { archive(1, objects, 2, own, 3, past); }
};

}  // namespace decant
