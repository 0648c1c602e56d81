// Who gets the rows of a dataflow: the sinks that its queries name, and those who tail a query or a stream.
#pragma once

#include "daemon/runtime/dataflow.h"

namespace decant {

struct Sink {
    EncodeOptions options;
    std::shared_ptr<Subscriber> subscriber;
    bool is_keyed = false;  // In place of its topic, each message has the planner's keys.

    bool operator==(const Sink&) const = default;
};

class Subscriptions final : public DataflowObserver {
public:
    // The dataflow must outlive it.
    explicit Subscriptions(Dataflow& dataflow) : dataflow_(dataflow) { dataflow.observers.push_back(this); }

    // Every sink that a query names must be among them. Until the first call, INTO is ignored.
    void set_sinks(ByName<Sink> sinks);
    [[nodiscard]] const std::optional<ByName<Sink>>& sinks() const { return sinks_; }
    // Null if there is no such sink.
    [[nodiscard]] const Sink* find_sink(const std::string& name) const {
        return sinks_ && sinks_->contains(name) ? &sinks_->at(name) : nullptr;
    }

    // `name` is a stream or a query. The subscriber leaves by being destroyed.
    void subscribe(const std::string& name, const std::shared_ptr<Subscriber>& subscriber, EncodeOptions options,
                   bool is_sink = false);
    // With SINCE the subscriber first gets the rows that are still kept.
    void subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber);
    // The time that the tail's SINCE stands for now, if it has one.
    [[nodiscard]] std::optional<Time> start_of(const command::Tail& tail) const;

    // For the executor. The tails of a query that is replaced wait between `park` and `take_publisher`.
    void park(RunningQuery& query);
    [[nodiscard]] Publisher take_publisher(const QuerySpec& spec);
    void attach_sinks(RunningQuery& query) const;
    // Ends the tails that no new query has taken.
    void end_parked();

private:
    void on_unmatched(const std::string& sink, const Unmatched& messages) override;
    void detach_sinks(RunningQuery& query) const;

    Dataflow& dataflow_;
    std::optional<ByName<Sink>> sinks_;
    ByName<Publisher> parked_;
};

}  // namespace decant
