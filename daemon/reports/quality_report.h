// The answers to SHOW QUALITY and SHOW FRONT: how well a query does, and what else it could do.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

Json number_or_null(double number);
Json parameters_of(const Plan& plan, const ParameterValues& values);
// A point with its parameters, and the figure of each of the goal's terms.
Json point_of(const Plan& plan, const Goal& goal, const Trial& trial);

// The worst of its limits'.
TuningStatus status_of(const Tuner& tuner);
Json show_quality(const RunningQuery& query);
// The numbers that it gives the points hold for PICK, until it is called again.
Json show_front(RunningQuery& query);

}  // namespace decant
