// Listens to the rows of a stream or a query, and has no say in what is late.
#pragma once

#include "daemon/runtime/fanout.h"

namespace decant {

class RowTap final : public Receiver {
public:
    // Both must outlive it. The source must already have all its other readers.
    RowTap(Fanout& source, Receiver& listener)
        : source_(source), listener_(listener), is_alone_(!source.has_readers()) {
        source.add(*this, false);
    }
    RowTap(const RowTap&) = delete;
    RowTap& operator=(const RowTap&) = delete;
    ~RowTap() override { source_.remove(*this); }

    void push(const Batch& batch) override { listener_.push(batch); }
    void advance(const Progress& progress) override { listener_.advance(progress); }
    // What the source would say without it.
    [[nodiscard]] Time oldest_usable() const override { return is_alone_ ? min_time : max_time; }

private:
    Fanout& source_;
    Receiver& listener_;
    bool is_alone_;
};

}  // namespace decant
