// One share of a stream's readings, with a clock and windows of its own for the stream and all that reads it. Its rows
// go to the sinks and tails of the whole.
#pragma once

#include "daemon/runtime/runtime.h"

namespace decant {

// The keys by which the stream's readings may be put into parts, or why there are none.
Result<std::vector<std::string>> keys_of_parts(const Catalog& catalog, const std::string& stream);

struct SavedPart {
    std::vector<std::string> sinks;  // The sinks that its definitions may name.
    SavedRuntime runtime;

    void persist(Archive& archive) { archive(1, sinks, 2, runtime); }
};

// A tail of the whole, which each part feeds.
struct SharedTail {
    std::string name;
    EncodeOptions options;
    std::weak_ptr<Subscriber> subscriber;
};

class Part final : private DataflowObserver {
public:
    // `whole` must outlive it.
    Part(Runtime& whole, std::string stream);

    // An object that the whole now defines otherwise closes its windows, and starts afresh.
    void follow_definitions(const std::vector<SharedTail>& tails);
    void follow_sinks();
    void add_tail(const SharedTail& shared, std::optional<Time> since);
    void apply(const Command& command);
    void tick(bool input_waiting);
    [[nodiscard]] SavedPart save();
    // Only for a new part. Fails like `Runtime::restore`.
    Status restore(const SavedPart& saved);

    [[nodiscard]] Dataflow& dataflow() { return runtime_.dataflow; }
    [[nodiscard]] const Subscriptions& subscriptions() const { return runtime_.subscriptions; }
    // Does it run this stream or query?
    [[nodiscard]] bool has(const std::string& name) const {
        return !is_built_in(name) &&
               (runtime_.dataflow.streams().contains(name) || runtime_.dataflow.queries().contains(name));
    }
    // The keys by which its stream is split. Empty while the stream is not there.
    [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
    // Goes up with each statement that changes it, and whenever a sink gets rows.
    [[nodiscard]] uint64_t changes() const { return changes_; }
    // The sinks that have had rows from it since the last call.
    Names take_written_sinks() { return std::exchange(written_sinks_, {}); }

private:
    class SinkRelay;
    class TailRelay;

    void on_publish() override;
    ByName<Sink> relays_for(const std::vector<std::string>& more_names);

    Runtime& whole_;
    std::string stream_;
    Runtime runtime_;
    std::vector<std::string> keys_;
    std::vector<std::shared_ptr<TailRelay>> tail_relays_;
    Names written_sinks_;
    uint64_t changes_ = 0;
    bool is_new_ = true;
};

}  // namespace decant
