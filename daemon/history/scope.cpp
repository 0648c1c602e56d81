#include "daemon/history/scope.h"

#include <boost/container_hash/hash.hpp>

namespace decant::history {
namespace {

// The readings of each sensor that a job plays beyond its own rows, and of all its sensors together.
constexpr size_t readings_for_nothing = 16;
constexpr size_t readings_around = 64;
constexpr size_t readings_for_noise = 2'000;
constexpr size_t readings_for_learning = 20'000;
constexpr size_t readings_for_lasting = 200'000;
constexpr size_t least_readings = 500;
constexpr size_t all_readings = 4'000'000;

Duration periods(size_t count, Duration period) {
    return static_cast<Duration>(
        std::min(static_cast<double>(count) * static_cast<double>(period), static_cast<double>(longest_duration)));
}

size_t share_of(size_t wanted, size_t sensors) {
    return std::min(wanted, std::max(least_readings, all_readings / std::max<size_t>(1, sensors)));
}

// The sensors that have a reading in the last few periods before this time.
std::set<std::string, std::less<>> heard_before(Time time, Duration period, StreamHistory& stream, KeyFilter keys) {
    const TimeRange range{time - periods(4, period), time};
    std::set<std::string, std::less<>> heard;
    SensorMemo seen;
    stream.shelf.scan(range, keys, [&](const Batch& rows, size_t begin, size_t end) {
        seen.follow(rows.keys);
        const auto note = [&](std::string_view key) { return keys.takes(key) && heard.emplace(key).second; };
        for (size_t row = begin; row < end; ++row)
            if (range.contains(rows.times[row]) && rows.revisions[row] >= 0) seen.holds_for(rows.sensors[row], note);
    });
    return heard;
}

void align_starts(Lead& lead, Time before, Shelf& given, KeyFilter keys) {
    constexpr size_t looked_at = 65'536;
    const Time to = std::min(before, given.end_of_step(lead.all_from, looked_at, keys));
    Batch rows = given.read({lead.all_from, to}, keys);
    keep_standing(rows);
    for (size_t row = 0; row < rows.size(); ++row)
        lead.starts.emplace(rows.keys->key(rows.sensors[row]), rows.times[row]);
}

}  // namespace

uint64_t print_of_place(const Batch& rows, size_t row) {
    size_t print = boost::hash_value(rows.keys->key(rows.sensors[row]));
    boost::hash_combine(print, rows.times[row]);
    return print;
}

Time whole_from(const Chain& chain, const Streams& streams) {
    Time from = min_time;
    for (const StreamHistory* stream : streams) {
        // The reading before a row is part of its input too, as long as the stage would remember it.
        const Duration before =
            chain.lasts || chain.bridges ? std::min(chain.forget_after, stream->stream().spec()->history / 4) : 0;
        if (!stream->is_whole()) from = std::max(from, stream->reach() + before);
    }
    return from;
}

KeyFilter filter_for(const Chain& chain, const Schema& schema, const Partitions& partitions) {
    if (partitions.is_all_but && partitions.named.empty()) return {};
    return {[&](std::string_view key) { return partitions.contains(chain.partition_of(schema, key).value_or("")); }};
}

Time first_row_for(const Order& order, const Chain& chain, const Streams& streams) {
    const Time time = order.late.from;
    const Duration period = streams.back()->period_at(time);
    Duration back = chain.learns ? periods(readings_around, period) : 0;
    if (chain.lasts || chain.bridges) {
        const bool is_few =
            !order.partitions.is_all_but && chain.keys.size() == chain.streams.back()->schema.keys.size();
        const size_t sensors = is_few ? order.partitions.named.size() : streams.back()->stream().gate.sensors();
        back = std::min(chain.forget_after + chain.span, periods(share_of(readings_for_lasting, sensors), period));
    }
    return std::max({chain.first_affected(time - back), whole_from(chain, streams), order.rows.from});
}

Duration memory_of(const Chain& chain, const Streams& streams, Time time) {
    const size_t readings = chain.learns ? readings_for_noise : chain.bridges ? readings_around : 0;
    return periods(readings, streams.back()->period_at(time));
}

bool has_gone_past(const Order& order, const Chain& chain, const Streams& streams) {
    const RunningStream& stream = streams.back()->stream();
    const KeyFilter keys = filter_for(chain, stream.spec()->schema, order.partitions);
    return std::ranges::any_of(stream.health.known(), [&](SensorId sensor) {
        return stream.health.sensor(sensor).last >= order.late.to && keys.takes(stream.gate.keys()->key(sensor));
    });
}

Lead lead_before(Time time, const Partitions& partitions, const Chain& chain, const Streams& streams, Shelf* given) {
    Lead lead;
    Time first = max_time;
    Time lost_until = min_time;
    for (const StreamHistory* stream : streams) {
        first = std::min(first, stream->shelf.first());
        lost_until = std::max(lost_until, stream->shelf.lost_until());
    }
    const Time start = std::min(std::max(first, lost_until), latest_time);
    time = std::max(time, start);
    const Duration period = streams.back()->period_at(time);
    size_t sensors = 0;
    for (StreamHistory* stream : streams) {
        lead.present.push_back(
            heard_before(time, period, *stream, filter_for(chain, stream->shelf.schema(), partitions)));
        sensors += lead.present.back().size();
    }
    const size_t wanted = chain.learns || chain.lasts                 ? readings_for_learning
                          : chain.learns_noise || !chain.is_pointwise ? readings_for_noise
                                                                      : readings_for_nothing;
    lead.all_from = std::max(
        start, time - periods(share_of(wanted, sensors), period) - (chain.lasts || chain.bridges ? chain.span : 0));
    lead.from = chain.is_pointwise ? lead.all_from : std::max(start, lead.all_from - (2 * chain.forget_after));
    if (chain.conserves) lead.from = start;
    lead.is_whole = lead.all_from == start && lost_until == min_time;
    const Schema& output = chain.plan().output.schema;
    if (chain.moves && !lead.is_whole && given != nullptr && streams.size() == 1 &&
        output.keys == chain.streams.back()->schema.keys)
        align_starts(lead, time + 1, *given, filter_for(chain, output, partitions));
    return lead;
}

}  // namespace decant::history
