// Which readings of a query an edit of a table bears on.
#pragma once

#include "daemon/history/scope.h"
#include "lang/binder.h"

namespace decant::history {

// By partition. Those under none are of all partitions.
using Effects = std::map<std::optional<std::string>, TimeRange>;

// The streams are those of the chain, or none if it keeps no history.
Effects effects_of(const command::EditTable& edit, const Table& table, const Chain& chain, const Streams& streams);
// The edit may change the SHIFT of readings before this time. They are kept as they were shifted.
bool moves_readings_before(Time time, const command::EditTable& edit, const Table& table, const Chain& chain);

}  // namespace decant::history
