// The four parts that run streams and queries. The daemon, `run`, `test` and libdecant all use them, so they cannot
// disagree. They belong to one thread, and refer to each other, so a runtime never moves.
#pragma once

#include "daemon/runtime/executor.h"
#include "daemon/runtime/narrow_streams.h"
#include "daemon/runtime/system_streams.h"

namespace decant {

struct Runtime {
    explicit Runtime(RuntimeOptions options) : dataflow(std::move(options)) {}

    // Only between inputs. It waits for fits that are under way.
    [[nodiscard]] SavedRuntime save();
    // Only for a runtime that has seen nothing yet. Gives a line for each object that is lost or starts afresh.
    // Fails if a later Decant wrote any of it, since to go on would overwrite that.
    Result<std::vector<std::string>> restore(const SavedRuntime& saved);
    // Defines an object on the columns that the built-in streams had when it was stored.
    Status define_on(StreamSpecs streams, const Definition& definition, const SavedObject* saved = nullptr);
    // The state that belongs to no object.
    void persist(Archive& archive);

    Dataflow dataflow;
    SystemStreams system{dataflow};
    Subscriptions subscriptions{dataflow};
    Executor executor{dataflow, subscriptions, system.health};
};

}  // namespace decant
