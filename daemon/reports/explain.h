// The answer to EXPLAIN: what a query does, and what each stage adds to its error bars.
#pragma once

#include "daemon/reports/report.h"

namespace decant {

Json explain_stream(const StreamSpec& stream);
Json explain_query(const RunningQuery& query);

}  // namespace decant
