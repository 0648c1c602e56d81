#include "daemon/history/stream_history.h"

namespace decant::history {

Time clock_of(const RunningStream& stream) {
    const Time watermark = stream.gate.progress().watermark;
    return std::max(stream.gate.clock(), watermark == min_time ? min_time : watermark + stream.spec()->timing.lateness);
}

Time start_of_history(const RunningStream& stream, Duration length, Time wall) {
    const Time now = std::min(clock_of(stream), wall);
    return now == min_time ? min_time : now - length;
}

StreamHistory::StreamHistory(Store& store, RunningStream& stream, WallClock wall)
    : shelf(store, stream.spec()->schema, [this] { return stream_->gate.clock(); }),
      stream_(&stream),
      wall_(std::move(wall)) {
    attach(stream);
}

void StreamHistory::attach(RunningStream& stream) {
    stream_ = &stream;
    for (const std::string& name : renamed_in(stream.spec()->schema)) renamed[name] = after_newest();
    shelf.follow(stream.spec()->schema);
    stream.recorder = this;
    stream.readers.keep_no_recent_rows();
    stream.gate.can_revise = [this](Time time) {
        return std::ranges::any_of(followers, [&](const auto& follower) { return follower.first->can_revise(time); });
    };
}

std::vector<std::string> StreamHistory::renamed_in(const Schema& next) const {
    const std::vector<Field>& fields = shelf.schema().fields;
    const auto stays = [&](const Field& field) {
        return std::ranges::any_of(next.fields, std::bind_front(reads_as, std::cref(field)));
    };
    std::vector<std::string> names;
    if (shelf.last() == min_time || std::ranges::all_of(fields, stays)) return names;
    for (const Field& field : next.fields)
        if (std::ranges::none_of(fields, [&](const Field& stored) { return reads_as(stored, field); }))
            names.push_back(field.name);
    return names;
}

Time StreamHistory::after_newest() const {
    const Time clock = stream_->gate.clock();
    Time newest = std::max(clock, shelf.last());
    for (const SensorId sensor : stream_->health.known())
        newest = std::max(newest, stream_->health.sensor(sensor).last);
    return (clock == min_time ? newest : std::min(newest, clock + stream_->spec()->timing.max_ahead)) + 1;
}

void StreamHistory::start_now() {
    if (stream_->gate.clock() != min_time) shelf.start_at(after_newest());
}

void StreamHistory::push(const Batch& batch) {
    const bool is_plain = batch.deliveries.uniform() && (batch.deliveries[0] & delivery::verdicts) == 0;
    if (!is_plain) {
        copy_ = batch;
        copy_.deliveries.fill(delivery::unchecked);
        for (size_t row = 0; row < batch.size(); ++row)
            copy_.deliveries.push(row, batch.deliveries[row] & ~delivery::verdicts);
    }
    shelf.add(is_plain ? batch : copy_);
    if (std::ranges::any_of(batch.columns, [](const Column& column) { return !column.quality.line.is_all({}); }))
        for (size_t row = 0; row < batch.size(); ++row)
            longest_line = std::max(longest_line, batch.times[row] - batch.line_start(row));
    if (!followers.empty()) {
        const Time oldest = std::ranges::min(batch.times);
        for (const auto& [follower, place] : followers) follower->foresee(place, batch, oldest);
    }
    // A revision replaces a reading that the live queries have had, so only a rerun can use it.
    const bool has_revisions = !batch.revisions.is_all(0);
    if (has_revisions) {
        std::vector<uint32_t> firsts;
        for (uint32_t row = 0; row < batch.size(); ++row)
            if (batch.revisions[row] == 0) firsts.push_back(row);
        if (firsts.empty()) return;
        copy_ = batch;
        copy_.retain(firsts);
    }
    const Batch& live = has_revisions ? copy_ : batch;
    stream_->health.push(live);
    for (const auto& [follower, place] : followers) follower->follow(place, live);
}

void StreamHistory::advance(const Progress& progress) {
    stream_->health.advance(progress);
    for (const auto& [follower, place] : followers) follower->follow(place, progress);
}

Time StreamHistory::reach() const {
    return std::max(shelf.lost_until(), start_of_history(*stream_, stream_->spec()->history, wall_()));
}

Duration StreamHistory::period_at(Time time) const {
    if (const Duration every = stream_->spec()->timing.every; every > 0) return every;
    constexpr int64_t readings = 16;
    const auto wanted = static_cast<double>(readings * std::max<size_t>(1, stream_->gate.sensors()));
    Duration around = millisecond;
    while (around < stream_->spec()->history && shelf.estimate({time - around, time + around}) < wanted) around *= 4;
    return around / (readings / 2);
}

}  // namespace decant::history
