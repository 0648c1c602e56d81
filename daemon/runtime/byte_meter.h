// The bytes that a query's sinks would write for a row, told before it is handed to them.
#pragma once

#include "daemon/runtime/subscriber.h"
#include "engine/exec/flow.h"
#include "engine/formats/encoder.h"
#include "engine/plan/plan.h"

namespace decant {

class ByteMeter {
public:
    void add(const std::shared_ptr<Subscriber>& sink, const EncodeOptions& options) {
        sinks_.push_back({sink, options});
    }
    // With null, it removes the sinks that have been destroyed.
    void remove(const std::shared_ptr<Subscriber>& sink);
    void forget_columns();
    void resize_windows(const Schema& schema);
    [[nodiscard]] bool takes_revisions() const;

    // Give it every row. The first has the headers too. With no sink, a row counts as a line of JSON.
    double size_of(const Plan& plan, const Schema& schema, const Batch& batch, size_t row, Time now);
    // The bytes of the quality records that are due.
    double advance(const Progress& progress);

private:
    struct Sink {
        std::weak_ptr<Subscriber> subscriber;
        EncodeOptions options;
        std::unique_ptr<Encoder> encoder{};
    };

    std::vector<Sink> sinks_;
    Sink stand_in_{};
    std::string text_;
};

}  // namespace decant
