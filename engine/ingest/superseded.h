// Resolves revisions where all the input is at hand, so that no history is needed.
#pragma once

#include <functional>

#include "engine/data/batch.h"

namespace decant {

using SupersededAction = std::function<void(const Batch& rows, size_t row, std::string_view why)>;

// For rows in order of time, then key. Where a time and key have revisions, it leaves only the highest, as a first row,
// or none if that withdraws. `on_dropped` gets each of the others.
void drop_superseded(Batch& rows, const SupersededAction& on_dropped);

}  // namespace decant
