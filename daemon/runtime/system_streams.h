// sys.rejects, sys.tuning and sys.health: adds them to a dataflow, and turns its queued events into their rows.
#pragma once

#include "daemon/runtime/dataflow.h"
#include "daemon/runtime/health_board.h"

namespace decant {

class SystemStreams final : public DataflowObserver {
public:
    // The dataflow must outlive it.
    explicit SystemStreams(Dataflow& dataflow);

    HealthBoard health;

private:
    friend struct Runtime;  // Saves and restores it.

    void on_publish() override;
    void publish_health();
    void publish_tuning();
    void publish_rejects();
    [[nodiscard]] Time now() const;

    Dataflow& dataflow_;
    RunningStream& health_;
    RunningStream& tuning_;
    RunningStream& rejects_;
    Time newest_change_ = min_time;  // The time of the last row of sys.tuning, which must never go back.
};

}  // namespace decant
