// All that a daemon holds at one moment. docs/state.md has the format.
#pragma once

#include "daemon/connectors/spool/spooled_sink.h"
#include "daemon/runtime/saved.h"

namespace decant {

struct Checkpoint {
    std::string seal;  // The secret that the records of its log are sealed with.
    SavedRuntime runtime{};
    ByName<SavedSink> sinks{};

    // The code is `later_version` for one that a later Decant wrote.
    static Result<Checkpoint> decode(std::string_view bytes);
    std::string encode();

    void persist(Archive& archive) { archive(seal, runtime, sinks); }
};

}  // namespace decant
