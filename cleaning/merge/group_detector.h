// Judges the sensors of a group by each other, window by window.
#pragma once

#include "cleaning/repair/marks.h"
#include "engine/exec/operator.h"

namespace decant {

// One sensor's column in one window.
struct Observation {
    SensorId id;
    double value = null_real;
    double variance = unknown;
    double accuracy = 0;
    bool is_measured = false;  // The value was neither repaired nor filled.
    bool is_suspect = false;   // An earlier stage has kept it as doubtful.
    std::array<double, 3> place{null_real, null_real, null_real};

    // The verdict.
    bool is_outvoted = false;
    bool is_doubted = false;      // It is kept, with a bar that reaches the estimate.
    bool may_be_right = false;    // It is outvoted, but the bar of its repair is to reach it.
    bool may_fill = true;         // The estimate is good enough to stand in for a null.
    double estimate = null_real;  // The other sensors' estimate. Null if they cannot give one.
    double estimate_variance = unknown;
    double estimate_accuracy = 0;

    double disagreement = 0;  // Half the distance to the only other one, if that is too far.
};

class GroupDetector {
public:
    virtual ~GroupDetector() = default;

    // Fills in the verdicts. The sensors come in the order of their keys.
    virtual void judge(std::span<Observation> group) = 0;
    virtual void forget(const std::vector<SensorId>& /*ids*/) {}
    // A detector that remembers anything gives it a frame of its own.
    virtual void persist(Archive& /*archive*/) {}
};

// The columns that say where a sensor is.
struct Position {
    size_t first;
    size_t second;
    bool is_on_globe;  // Latitude and longitude, which become metres.
};

// The windows running in which a sensor is outvoted or rejected, before sys.health hears of it.
constexpr uint16_t windows_to_tell = 3;

struct GroupRepairRequest {
    std::string text;
    std::vector<RepairedColumn> columns;  // They have no marks if the stage rejects.
    std::vector<NamedColumn> by;
    std::optional<WindowSpec> window;
    std::function<std::unique_ptr<GroupDetector>(const Level&)> make_detector;
    bool rejects = false;  // An outvoted value is dropped, and not repaired.
    bool reports_health = true;
    std::optional<Position> position{};
    uint16_t windows_to_alert = windows_to_tell;
};

Status add_group_repair(Plan& plan, GroupRepairRequest request);

Status add_merge_auto(Plan& plan, const MergeMethodRequest& request);
Status add_buddy(Plan& plan, const MergeMethodRequest& request);
// Adds REJECT, for rows that are windows already. `sigmas` is 0 for REJECT OUTLIERS.
Status add_rejection(Plan& plan, const std::set<size_t>& fields, const std::vector<NamedColumn>& by, double sigmas);

}  // namespace decant
