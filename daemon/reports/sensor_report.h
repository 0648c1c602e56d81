// The answer to SHOW SENSORS.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

// Of one stream, or of all if the name is empty.
Json show_sensors(const Runtime& runtime, const std::string& stream);

}  // namespace decant
