// Events on their way to the system streams. They wait until the input that caused them has been dealt with, so that no
// pipeline is entered while it is running.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/data/reject.h"
#include "lang/catalog.h"
#include "optimizer/control/tuner.h"

namespace decant {

struct RejectEvent {
    std::string stream;
    Reason reason;
    std::string query;
    std::string detail;
    std::string raw;
    std::string key;  // The reading's own, and its time. Empty and `min_time` where they are not known.
    Time time;
};

struct SensorNotice : HealthNotice {
    std::string stream;
    std::string query;  // Empty if the stream itself found it.
};

// What a query's rows depend on from now on, beside its definition.
struct Swap {
    Parameters changed;        // `own` has only the sensors that change.
    std::vector<Caps> caps{};  // One, if they change.
};

struct EventQueue {
    bool wants_rejects = false;  // Somebody reads sys.rejects. Else they are only counted.
    std::vector<RejectEvent> rejects;
    std::vector<SensorNotice> notices;                                         // For sys.health.
    std::vector<std::pair<std::shared_ptr<const QuerySpec>, Change>> changes;  // For sys.tuning.
    std::vector<std::pair<std::string, Swap>> swaps;                           // For the log, by query.
};

}  // namespace decant
