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

size_t readings_to_warm(const Chain& chain) {
    if (chain.learns || chain.lasts) return readings_for_learning;
    return chain.learns_noise || !chain.is_pointwise ? readings_for_noise : readings_for_nothing;
}

// The sensors that have a reading in the last few periods before this time, or a line that ends after `lines_from`.
std::set<std::string, std::less<>> heard_before(Time time, Duration period, Time lines_from, StreamHistory& stream,
                                                KeyFilter keys) {
    const TimeRange range{time - periods(4, period), time};
    const TimeRange ends =
        stream.longest_line > 0 ? TimeRange{std::min(lines_from, range.from), time + stream.longest_line} : range;
    const auto is_heard = [&](const Batch& rows, size_t row) {
        if (range.contains(rows.times[row])) return true;
        return ends.contains(rows.times[row]) && rows.line_start(row) < std::min(time, rows.times[row]);
    };
    std::set<std::string, std::less<>> heard;
    SensorMemo seen;
    stream.shelf.scan(ends, keys, [&](const Batch& rows, size_t begin, size_t end) {
        seen.follow(rows.keys);
        const auto note = [&](std::string_view key) { return keys.takes(key) && heard.emplace(key).second; };
        for (size_t row = begin; row < end; ++row)
            if (is_heard(rows, row) && rows.revisions[row] >= 0) seen.holds_for(rows.sensors[row], note);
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

Time whole_from(const Chain& chain, const Streams& streams, Reach reach) {
    Time from = min_time;
    for (const StreamHistory* stream : streams) {
        // The reading before a row is part of its input too, as long as the stage would remember it.
        Duration before =
            chain.lasts || chain.bridges ? std::min(chain.forget_after, stream->stream().spec()->history / 4) : 0;
        if (stream != streams.back() || streams.size() == 1) before = std::max(before, chain.within);
        const Time start = reach == Reach::stored || stream->is_whole() ? stream->shelf.lost_until() : stream->reach();
        if (start != min_time) from = std::max(from, start + before);
        for (const auto& [column, since] : stream->renamed)
            if (chain.may_read(column)) from = std::max(from, since);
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
    // The live query may still hold a stale row, which the late readings would have closed.
    if (chain.lasts || chain.bridges || chain.is_stale) {
        const bool is_few =
            !order.partitions.is_all_but && chain.keys.size() == chain.streams.back()->schema.keys.size();
        const size_t sensors = is_few ? order.partitions.named.size() : streams.back()->stream().gate.sensors();
        back = std::min(chain.forget_after + chain.span, periods(share_of(readings_for_lasting, sensors), period));
    }
    // The clock may have moved on since the readings were accepted, and their input has been kept for them.
    const Time whole = std::min(whole_from(chain, streams),
                                std::max(chain.first_affected(time), whole_from(chain, streams, Reach::stored)));
    return std::max({chain.first_affected(time - back), whole, order.rows.from});
}

Duration memory_of(const Chain& chain, const Streams& streams, Time time) {
    if (!chain.learns && !chain.bridges) return 0;
    return periods(chain.learns ? readings_for_noise : readings_around, streams.back()->period_at(time));
}

bool has_gone_past(const Order& order, const Chain& chain, const Streams& streams) {
    const RunningStream& stream = streams.back()->stream();
    const KeyFilter keys = filter_for(chain, stream.spec()->schema, order.partitions);
    return std::ranges::any_of(stream.health.known(), [&](SensorId sensor) {
        return stream.health.sensor(sensor).last >= order.late.to && keys.takes(stream.gate.keys()->key(sensor));
    });
}

TimeRange widen_to_both_grids(TimeRange range, const Order& order, const Chain& chain, Time earliest, Duration old_span,
                              Shelf& given) {
    constexpr Duration windows_looked_at = 32;
    const Duration around =
        std::min(std::max(old_span, chain.span), longest_duration / windows_looked_at) * windows_looked_at;
    KeyFilter keys = filter_for(chain, given.schema(), order.partitions);
    // The times around this one at which a new window starts, and no given row is cut.
    const auto edges_around = [&](Time time) {
        Batch rows = given.read({std::max(earliest, time - around) - old_span, time + around}, keys);
        keep_standing(rows);
        std::vector<Time> edges;
        Time covered = min_time;
        const auto consider = [&](Time edge) {
            if (edge >= std::max(earliest, covered) && chain.first_affected(edge + 1) == edge) edges.push_back(edge);
        };
        for (size_t row = 0; row < rows.size(); ++row) {
            if (covered != min_time && covered < rows.times[row]) consider(covered);
            consider(rows.times[row]);
            covered = std::max<Time>(covered, rows.times[row] + std::llround(rows.span_ns[row]));
        }
        if (covered != min_time) consider(covered);
        return edges;
    };
    if (range.from > earliest_time) {
        const std::vector<Time> edges = edges_around(range.from);
        const auto later = std::ranges::upper_bound(edges, range.from);
        if (later != edges.begin())
            range.from = *std::prev(later);
        else if (!edges.empty() && range.from - old_span < earliest)
            range.from = edges.front();
    }
    if (range.to < latest_time) {
        const std::vector<Time> edges = edges_around(range.to);
        if (const auto end = std::ranges::lower_bound(edges, range.to); end != edges.end()) range.to = *end;
    }
    return range;
}

Lead lead_before(Time time, const Order& order, const Chain& chain, const Streams& streams, Shelf* given) {
    const Partitions& partitions = order.partitions;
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
            heard_before(time, period, time, *stream, filter_for(chain, stream->shelf.schema(), partitions)));
        sensors += lead.present.back().size();
    }
    const size_t wanted = order.is_hasty ? readings_for_nothing : readings_to_warm(chain);
    lead.all_from = std::max(
        start, time - periods(share_of(wanted, sensors), period) - (chain.lasts || chain.bridges ? chain.span : 0));
    for (size_t i = 0; i < streams.size(); ++i)
        if (streams[i]->longest_line > 0)
            lead.present[i] = heard_before(time, period, lead.all_from, *streams[i],
                                           filter_for(chain, streams[i]->shelf.schema(), partitions));
    lead.from = chain.is_pointwise ? lead.all_from
                                   : std::max(start, lead.all_from - std::max(2 * chain.forget_after, chain.within));
    if (chain.conserves) lead.from = start;
    lead.is_whole = lead.all_from == start && lost_until == min_time;
    const Schema& output = chain.plan().output.schema;
    if (chain.moves && !lead.is_whole && given != nullptr && streams.size() == 1 &&
        output.keys == chain.streams.back()->schema.keys)
        align_starts(lead, time + 1, *given, filter_for(chain, output, partitions));
    return lead;
}

}  // namespace decant::history
