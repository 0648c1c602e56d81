// When a group may overrule a member that has left it, and how wrong its estimate may be.
#pragma once

#include "cleaning/merge/group_sensor.h"

namespace decant {

// Its neighbours have foretold most of its changes.
bool has_skill_on(const GroupSensor& sensor);
// True if the sensor is at fault, and not merely seeing something that the others do not. It keeps track of a jump.
bool is_at_fault(const SensorWindow& window, bool among_twins);
// How long a departure is doubted before it is learned as the usual.
uint32_t windows_to_be_usual(const GroupSensor& sensor);
double variance_of_repair(const SensorWindow& window);

}  // namespace decant
