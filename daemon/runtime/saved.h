// What a runtime holds, as a checkpoint has it.
#pragma once

#include "lang/catalog.h"

namespace decant {

struct SavedFit {
    std::string key;
    Time from = min_time;
    std::string model;  // As SAVE MODEL writes it.

    void persist(Archive& archive) { archive(key, from, model); }
};

struct SavedObject {
    Definition definition;
    std::vector<double> parameters{};
    std::string snapshot{};      // The state of a stream's gate, or of a query's pipeline.
    std::string surroundings{};  // The state of its reject counts, its fanout, and its health or publisher.
    bool is_stopped = false;
    std::vector<SavedFit> fits{};
    Time fits_settled = min_time;

    void persist(Archive& archive) {
        archive(definition, parameters, snapshot, surroundings, is_stopped, fits, fits_settled);
    }
};

struct SavedRuntime {
    std::vector<SavedObject> objects;  // Each after those that it reads.
    std::string own;  // The state that belongs to no object: sys.health, unclaimed lines and source offsets.

    void persist(Archive& archive) { archive(objects, own); }
};

// To bytes and back, for parts that have a `persist`.
template <class... Parts>
std::string snapshot_of(std::string_view owner, Parts&... parts) {
    Archive archive;  // NOLINT(misc-const-correctness): it misses the call with a pack.
    archive(parts...);
    return archive.seal(owner);
}

template <class... Parts>
Status restore_from(std::string_view snapshot, std::string_view owner, Parts&... parts) {
    DECANT_LET(archive, Archive::open(snapshot, owner));
    archive(parts...);
    return archive.finish();
}

}  // namespace decant
