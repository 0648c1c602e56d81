// What decant tune says of a query whose mirror holds the recorded data.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

// With no names: all queries that have something to tune.
Result<std::vector<RunningQuery*>> queries_to_tune(const Dataflow& dataflow, const std::vector<std::string>& names);
Result<Json> survey(RunningQuery& query);

}  // namespace decant
