// How the parts of a runtime, the input log and the sharing of streams hear what happens, with no need for the dataflow
// or the executor to know them. Every call comes on the runtime's thread.
#pragma once

#include <map>
#include <vector>

#include "daemon/runtime/event_queue.h"
#include "daemon/runtime/past.h"
#include "engine/ingest/decoder.h"

namespace decant {

// The places that sources have reached, each under a key of the source's choosing. They are stored in step with the
// readings.
using SourceOffsets = std::map<std::string, std::string>;

// Hears of each input before it takes effect. To play these again, in order, gives the same dataflow.
class DataflowObserver {
public:
    virtual ~DataflowObserver() = default;

    virtual void on_readings(std::string_view /*stream*/, const Batch& /*batch*/, Time /*wall*/) {}
    virtual void on_bad_line(std::string_view /*stream*/, const Problem& /*problem*/, std::string_view /*raw*/) {}
    virtual void on_unmatched(const std::string& /*sink*/, const Unmatched& /*messages*/) {}
    virtual void on_offsets(const SourceOffsets& /*changes*/) {}
    virtual void on_tick(Time /*wall*/, bool /*input_waiting*/) {}
    virtual void on_past(const PastEvent& /*event*/) {}
    // A tuner has changed the query's parameters. This one is heard afterwards.
    virtual void on_swap(std::string_view /*query*/, const Swap& /*swap*/) {}
    // The inputs between these two calls must survive a crash all together, or not at all.
    virtual void on_transaction_begin() {}
    virtual void on_transaction_end() {}
    // No pipeline is running, so the queued events may enter the system streams.
    virtual void on_publish() {}
};

class ExecutorObserver {
public:
    virtual ~ExecutorObserver() = default;

    // May refuse a script that the binder has accepted.
    [[nodiscard]] virtual Status check(const std::vector<Command>& /*commands*/) const { return Ok{}; }
    virtual void before(const Command& /*command*/) {}
    virtual void after(const Command& /*command*/) {}
    // The commands between these two calls are one change of the definitions, as at a reload.
    virtual void on_reshape_begin() {}
    virtual void on_reshape_end() {}
};

// An observer must be removed before it is destroyed, unless nothing more happens.
template <class Observer>
struct Observers : std::vector<Observer*> {
    void notify(auto member, const auto&... arguments) const {
        for (Observer* observer : *this) (observer->*member)(arguments...);
    }
};

}  // namespace decant
