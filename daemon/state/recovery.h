// From the files of the state folder back to a runtime and its sinks.
#pragma once

#include "daemon/connectors/spool/sinks.h"
#include "daemon/runtime/runtime.h"

namespace decant {

struct Recovered {
    uint64_t checkpoint = 0;  // The number of the checkpoint that was used; 0 if there was none.
    std::string seal;
};

// Brings a new runtime to where it was. `wall` is what it takes for the time of day, unless that is `min_time`.
// The sinks must not have been started. It starts them only if there is a log to replay.
Result<Recovered> recover_from(const std::filesystem::path& folder, Runtime& runtime, const Sinks& sinks, Time& wall);

}  // namespace decant
