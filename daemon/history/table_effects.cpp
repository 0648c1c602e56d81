#include "daemon/history/table_effects.h"

namespace decant::history {
namespace {

void add_effect(Effects& effects, const std::optional<std::string>& partition, Period period) {
    if (period.empty()) return;
    TimeRange& times = effects.try_emplace(partition, TimeRange{max_time, min_time}).first->second;
    times = {std::min(times.from, period.since), std::max(times.to, period.until)};
}

// A row stands for one partition if the join matches all the keys that make one.
std::optional<std::string> partition_of_row(const TableRow& row, const Table& table, const TableUse& use,
                                            const Chain& chain) {
    std::string partition;
    for (const std::string& key : chain.keys) {
        if (std::ranges::none_of(use.keys, [&](const std::string& matched) { return same_name(matched, key); }))
            return std::nullopt;
        append_key_part(partition, row[table.find(key)].text);
    }
    return partition;
}

void add_mark_effect(Effects& effects, const TableRow& mark, const Table& table, const Chain& chain) {
    for (const auto& stream : chain.streams) {
        if (!same_name(stream->name, mark[ReviewMarks::stream_column].text)) continue;
        const std::vector<std::string_view> parts = split(mark[ReviewMarks::sensor_column].text, ',');
        std::string key;
        for (const std::string_view part : parts) append_key_part(key, part);
        // Where a key has a comma in it, the name does not show where the keys part.
        add_effect(effects,
                   parts.size() == stream->schema.keys.size() ? chain.partition_of(stream->schema, key) : std::nullopt,
                   table.period_of(mark, stream->time_spelling.zone));
    }
}

// The table's 1 also matches the sensor 1.0, and the other way round.
void add_other_spellings(Effects& effects, const Chain& chain, const Streams& streams) {
    Effects plain;
    for (const auto& [partition, times] : effects)
        if (partition) add_effect(plain, with_plain_integers(*partition), {times.from, times.to});
    for (const auto& [partition, times] : plain) add_effect(effects, partition, {times.from, times.to});
    for (const StreamHistory* history : streams) {
        const RunningStream& stream = history->stream();
        for (const SensorId sensor : stream.health.known()) {
            const std::string_view key = stream.gate.keys()->key(sensor);
            if (key.find_first_of(".,") == std::string_view::npos) continue;
            const std::string own = chain.partition_of(stream.spec()->schema, key).value_or("");
            if (const auto found = plain.find(with_plain_integers(own)); found != plain.end())
                add_effect(effects, own, {found->second.from, found->second.to});
        }
    }
}

}  // namespace

bool moves_readings_before(Time time, const command::EditTable& edit, const Table& table, const Chain& chain) {
    const auto shifts_by_it = [&](const auto& stream) {
        return stream->shift && std::ranges::count(stream->tables, table.name, &TableUse::table) > 0;
    };
    const auto starts_before = [&, utc = Zone()](const TableRow& row) {
        return table.period_of(row, utc).since < time;
    };
    return std::ranges::any_of(chain.streams, shifts_by_it) &&
           (std::ranges::any_of(edit.change.added, starts_before) ||
            std::ranges::any_of(edit.change.removed, starts_before));
}

Effects effects_of(const command::EditTable& edit, const Table& table, const Chain& chain, const Streams& streams) {
    std::vector<TableUse> uses;
    for (const auto& query : chain.queries) std::ranges::copy(query->plan->tables, std::back_inserter(uses));
    // Readings are kept as they were shifted, so only a PERIOD can be worked out again.
    for (const auto& stream : chain.streams)
        if (stream->period) std::ranges::copy(stream->tables, std::back_inserter(uses));
    std::erase_if(uses, [&](const TableUse& use) { return !same_name(use.table, table.name); });

    Effects effects;
    for (const std::vector<TableRow>* rows : {&edit.change.removed, &edit.change.added}) {
        for (const TableRow& row : *rows) {
            for (const TableUse& use : uses)
                add_effect(effects, partition_of_row(row, table, use, chain), table.period_of(row, use.zone));
            if (table.name == marks_table) add_mark_effect(effects, row, table, chain);
        }
    }
    if (!uses.empty()) add_other_spellings(effects, chain, streams);
    return effects;
}

}  // namespace decant::history
