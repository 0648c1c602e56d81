// Where the bytes that a program pushes become one stream's readings.
#pragma once

#include "daemon/embed/waiting_rows.h"
#include "daemon/runtime/dataflow.h"

namespace decant {

class PushInput final : private DataflowProxy {
public:
    // Both must outlive it.
    PushInput(Dataflow& dataflow, RunningStream& running, bool sorts);

    void push(Format format, std::string_view bytes, bool has_plain_time);
    // Lets the waiting readings go on, up to and including `time`.
    void play_through(Time time);
    // The names that were pushed, and are not declared.
    [[nodiscard]] std::set<std::string> ignored() const;

    RunningStream& stream;
    WaitingRows waiting;

private:
    RowBuilder* builder(std::string_view /*stream*/) override { return has_plain_time_ ? &plain_ : &declared_; }
    void take(const RowBuilder& builder, const Batch& rows) override;

    bool sorts_;
    RowBuilder declared_;
    RowBuilder plain_;
    bool has_plain_time_ = false;
};

}  // namespace decant
