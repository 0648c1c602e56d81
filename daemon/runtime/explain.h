// The answers to EXPLAIN and SHOW QUALITY: what a query does, and how well it has been doing it.
#pragma once

#include "daemon/runtime/report.h"

namespace decant {

Json explain_stream(const StreamSpec& stream);
Json explain_query(const RunningQuery& query);
Json show_quality(const RunningQuery& query);

}  // namespace decant
