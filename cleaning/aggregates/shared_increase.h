// `increase` of a COUNTER over windows of time. A step before the windows shares each rise out over the panes that it
// spans, in rows of its own that no other aggregate sees. The aggregate then adds the shares up.
#pragma once

#include "cleaning/aggregates/aggregate.h"
#include "engine/plan/plan.h"

namespace decant {

// Adds that step if any of the aggregates needs it, and points those at its columns.
void add_counter_sharing(Plan& plan, const WindowSpec& window, std::vector<AggregateSpec>& aggregates);

// The columns that the step adds for each counter, from `AggregateSpec::second_field` on.
enum class SharePart : uint8_t {
    rise,     // Its variance is that of not knowing when, and its lasting error that of not knowing whether.
    seconds,  // The time that the share covers.
    pace,     // The fastest that the counter is known to rise, per second.
};

const AggregateKind& shared_increase();

}  // namespace decant
