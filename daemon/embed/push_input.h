// Where the bytes that a program pushes become one stream's readings.
#pragma once

#include <fmt/format.h>

#include "daemon/embed/own_limits.h"
#include "daemon/embed/waiting_rows.h"
#include "daemon/runtime/dataflow.h"
#include "engine/formats/format.h"

namespace decant {

class PushInput final : private DataflowProxy {
public:
    // The dataflow and the stream must outlive the input.
    PushInput(Dataflow& dataflow, RunningStream& running, bool sorts)
        : DataflowProxy(dataflow),
          stream(running),
          waiting(running.spec()->schema),
          sorts_(sorts),
          declared_(as_pushed(*running.spec(), false)),
          plain_(as_pushed(*running.spec(), true)) {}

    void push(Format format, std::string_view bytes, bool has_plain_time) {
        has_plain_time_ = has_plain_time;
        const std::unique_ptr<Decoder> decoder = make_decoder({.format = format, .stream = stream.spec()->name}, *this);
        decoder->feed(bytes);
        decoder->finish(Decoder::Ending::whole);
        dataflow().publish_events();
    }

    // Lets the waiting readings go on, up to and including `time`.
    void play_through(Time time) {
        while (waiting.size() > 0 && waiting.upcoming() <= time)
            dataflow().push(stream.spec()->name, waiting.take_through(time));
    }

    // The names that were pushed, and are not declared.
    [[nodiscard]] std::set<std::string> ignored() const {
        std::set<std::string> names(declared_.ignored().begin(), declared_.ignored().end());
        names.insert(plain_.ignored().begin(), plain_.ignored().end());
        return names;
    }

    RunningStream& stream;
    WaitingRows waiting;

private:
    static std::shared_ptr<const StreamSpec> as_pushed(StreamSpec spec, bool has_plain_time) {
        if (has_plain_time) spec.time_spelling.format.clear();
        for (InputColumn& input : spec.inputs) {
            // There is no file, so a KEY FROM FILE is a column like any other.
            if (std::exchange(input.from_file, false) || (has_plain_time && input.column.kind == ColumnRef::Kind::time))
                input.sources = {spec.schema.name_of(input.column)};
        }
        return std::make_shared<StreamSpec>(std::move(spec));
    }

    RowBuilder* builder(std::string_view /*stream*/) override { return has_plain_time_ ? &plain_ : &declared_; }

    void take(const RowBuilder& /*builder*/, const Batch& rows) override {
        if (!sorts_) return dataflow().push(stream.spec()->name, rows);
        const auto detail = [] { return fmt::format("{} readings are waiting already", limits::waiting_readings); };
        for (size_t row = waiting.add(rows); row < rows.size(); ++row)
            stream.reject_counts.reject(Reason::limit, detail, stream.spec()->schema, rows, row);
    }

    bool sorts_;
    RowBuilder declared_;
    RowBuilder plain_;
    bool has_plain_time_ = false;
};

}  // namespace decant
