// State from before sys.rejects had the columns `sensor` and `seen`. Fingerprints and held rows depend on a query's
// columns, so a query that was stored then goes on without those two, until it is defined anew.
#pragma once

#include <memory>

#include "engine/data/stream_spec.h"

namespace decant {

// The stream as it was then.
std::shared_ptr<const StreamSpec> narrow_rejects_spec();
// Is this the snapshot of a query that read that stream?
bool reads_narrow_rejects(const std::string& statement, std::string_view snapshot);

}  // namespace decant
