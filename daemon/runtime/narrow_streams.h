// State from before sys.rejects had the columns `sensor` and `seen`, and sys.tuning `sensor` and `period`. Fingerprints
// and held rows depend on a query's columns, so a query that was stored then goes on without those, until it is
// defined anew.
#pragma once

#include <memory>

#include "engine/data/stream_spec.h"

namespace decant {

using StreamSpecs = std::vector<std::shared_ptr<const StreamSpec>>;

// The streams as they were then.
StreamSpecs narrow_streams();
// Those of them that the query with this snapshot read.
StreamSpecs narrow_streams_read_by(const std::string& statement, std::string_view snapshot);

}  // namespace decant
