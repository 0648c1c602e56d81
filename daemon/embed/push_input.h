// Where the bytes that a program pushes become one stream's readings.
#pragma once

#include <array>
#include <fmt/format.h>

#include "daemon/embed/decant.h"
#include "daemon/embed/own_limits.h"
#include "daemon/embed/waiting_rows.h"
#include "daemon/runtime/dataflow.h"
#include "engine/data/unset_clock.h"
#include "engine/formats/format.h"

namespace decant {

// Where pushed readings have their time. Only a time `as_declared` follows the column's FORMAT and FROM.
enum class TimeSource : uint8_t { as_declared, own_name, apart };

class PushInput final : private DataflowProxy {
public:
    // The dataflow and the stream must outlive the input.
    PushInput(Dataflow& dataflow, RunningStream& running, bool sorts)
        : DataflowProxy(dataflow),
          stream(running),
          waiting(running.spec()->schema),
          sorts_(sorts),
          builders_{builder_for(*running.spec(), TimeSource::as_declared),
                    builder_for(*running.spec(), TimeSource::own_name),
                    builder_for(*running.spec(), TimeSource::apart)} {}

    void push(Format format, std::string_view bytes, TimeSource time_source, bool is_continued) {
        time_source_ = time_source;
        if (!is_continued || delivery_ == delivery::unchecked) delivery_ = new_delivery();
        builder(stream.spec()->name)->times().resume_at(stream.gate.clock());
        const std::unique_ptr<Decoder> decoder = make_decoder(
            {.format = format, .stream = stream.spec()->name, .is_bounded = true, .delivery = delivery_}, *this);
        decoder->feed(bytes);
        decoder->finish(Decoder::Ending::whole);
        dataflow().publish_events();
    }

    // Sorting puts the readings of an unset clock first, where the stream would have nothing to judge them by.
    void sort() {
        waiting.sort();
        waiting.resolve_revisions([&](const Batch& rows, size_t row, std::string_view why) {
            stream.reject_counts.reject(
                Reason::repeat, [&] { return std::string(why); }, stream.spec()->schema, rows, row);
        });
        if (!is_near_1970(waiting.upcoming())) return;
        EraTally eras;
        eras.add(waiting.times());
        while (eras.shows_unset_clock() && is_near_1970(waiting.upcoming())) {
            const Batch& rows = waiting.take_through(end_of_1970 - 1);
            for (size_t row = 0; row < rows.size(); ++row) {
                const auto detail = [&] { return unset_clock_detail(rows.times[row]); };
                stream.reject_counts.reject(Reason::bad_time, detail, stream.spec()->schema, rows, row);
            }
        }
        dataflow().publish_events();
    }

    // Lets the waiting readings go on, up to and including `time`.
    void play_through(Time time) {
        while (waiting.size() > 0 && waiting.upcoming() <= time)
            dataflow().push(stream.spec()->name, waiting.take_through(time));
    }

    // The names that were pushed, and are not declared.
    [[nodiscard]] std::set<std::string> ignored() const {
        std::set<std::string> names;
        for (const RowBuilder& one : builders_) names.insert(one.ignored().begin(), one.ignored().end());
        return names;
    }

    RunningStream& stream;
    WaitingRows waiting;

private:
    static RowBuilder builder_for(StreamSpec spec, TimeSource time_source) {
        const bool has_plain_time = time_source != TimeSource::as_declared;
        if (has_plain_time) spec.time_spelling.format.clear();
        for (InputColumn& input : spec.inputs) {
            const bool is_time = input.column.kind == ColumnRef::Kind::time;
            // There is no file, so a KEY FROM FILE is a column like any other.
            if (std::exchange(input.from_file, false) || (has_plain_time && is_time))
                input.sources = {spec.schema.name_of(input.column)};
            if (is_time && time_source == TimeSource::apart) input.sources = {DECANT_TIME_NAME};
        }
        return RowBuilder(std::make_shared<StreamSpec>(std::move(spec)));
    }

    RowBuilder* builder(std::string_view /*stream*/) override {
        return &builders_.at(static_cast<size_t>(time_source_));
    }

    void take(const RowBuilder& /*builder*/, const Batch& rows) override {
        if (!sorts_) return dataflow().push(stream.spec()->name, rows);
        const auto detail = [] { return fmt::format("{} readings are waiting already", limits::waiting_readings); };
        for (size_t row = waiting.add(rows); row < rows.size(); ++row)
            LossReporter(stream.reject_counts, stream.readers)
                .reject(Reason::limit, detail, stream.spec()->schema, rows, row);
    }

    bool sorts_;
    std::array<RowBuilder, 3> builders_;  // By TimeSource.
    TimeSource time_source_ = TimeSource::as_declared;
    Delivery delivery_ = delivery::unchecked;  // That of the last push.
};

}  // namespace decant
