// All that a daemon holds at one moment. See docs/internals/stored-formats.md.
#pragma once

#include "daemon/connectors/spool/spooled_sink.h"
#include "daemon/runtime/saved.h"

namespace decant {

struct Checkpoint {
    static constexpr FrameId id{"checkpoint"};

    std::string seal;  // The secret that the records of its log are sealed with.
    SavedRuntime runtime{};
    ByName<SavedSink> sinks{};

    void persist(Archive& archive) { archive(1, seal, 2, runtime, 3, sinks); }
};

}  // namespace decant
