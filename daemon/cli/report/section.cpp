#include "daemon/cli/report/section.h"

#include <algorithm>
#include <cmath>

#include "daemon/cli/report/report_limits.h"
#include "engine/base/printable.h"

namespace decant {
namespace {

// [time, offset from then on], in milliseconds. A browser's own rules for the zone may differ from this machine's.
Json zone_offsets(const Zone& zone, Time from, Time to) {
    const auto offset_at = [&](Time time) { return zone.to_local(time) - time; };
    Json offsets = Json::array();
    for (Time time = floor_to(from, day); time < to + day; time += day) {
        if (offsets.empty()) offsets.push_back({milliseconds_of(time), milliseconds_of(offset_at(time))});
        if (offset_at(time + day) == offset_at(time)) continue;
        Time change = time;
        while (offset_at(change) == offset_at(time)) change += minute;
        offsets.push_back({milliseconds_of(change), milliseconds_of(offset_at(time + day))});
    }
    return offsets;
}

std::string unit_of_raw(const RawColumn& raw) {
    const Field& field = raw.stream->schema.fields[raw.field];
    return field.unit.empty() ? raw.stream->units->all()[field.name] : field.unit;
}

}  // namespace

std::shared_ptr<const Plan> plan_behind(const Catalog& catalog, const std::string& name) {
    return catalog.streams.contains(name) ? plain_plan(*catalog.streams.at(name)) : catalog.queries.at(name)->plan;
}

std::string shown_name(std::string_view text) {
    return printable(text.substr(0, report_limits::name_bytes)) + (text.size() > report_limits::name_bytes ? "…" : "");
}

Json causes_as_json(const CauseTally& tally) {
    Json causes = Json::object();
    for (const auto& [cause, count] : tally.occurred()) causes[std::string(cause)] = count;
    return causes;
}

ReportSection::ReportSection(Dataflow& dataflow, const std::string& name, ByName<RawReadings>& raws, size_t sections)
    : dataflow_(dataflow),
      name_(name),
      raws_(raws),
      sections_(sections),
      plan_(plan_behind(dataflow.catalog(), name)),
      recorder_(plan_, report_limits::counted_series / sections) {
    const Catalog& catalog = dataflow.catalog();
    const bool is_stream = catalog.streams.contains(name);
    zone_ = catalog.streams.at(is_stream ? name : catalog.stream_of(*catalog.queries.at(name)))->time_spelling.zone;
    if (is_stream) {
        measuring_ = std::move(*Pipeline::instantiate(plan_, {}, {}, recorder_, ignored_rejects_));
        tap_.emplace(dataflow.readers_of(name), *measuring_);
        return;
    }
    tap_.emplace(dataflow.readers_of(name), recorder_);
    for (const SeriesRecorder::Watched& column : recorder_.columns) {
        const std::optional<RawColumn> raw = raw_column_of(catalog, schema(), schema().fields[column.field]);
        if (!raw) continue;
        raw_columns_.emplace(column.field, *raw);
        const std::string& stream = raw->stream->name;
        if (raw->is_traceable)
            raws.try_emplace(stream, dataflow.readers_of(stream)).first->second.fields.insert(raw->field);
    }
}

std::string_view ReportSection::key_of(const SeriesTotals& series) const {
    return recorder_.keys.table()->key(series.sensor);
}

// A window has no cause of its own. It gets those that the queries gave to the sensor's readings.
void ReportSection::add_causes_of_readings(SeriesTotals& series) const {
    const auto raw = raw_columns_.find(series.field);
    if (!plan_->output.summarised || series.causes.total() > 0 || raw == raw_columns_.end() ||
        raw->second.stream->schema.keys != schema().keys)
        return;
    const std::string& column = raw->second.stream->schema.fields[raw->second.field].name;
    const auto& queries = dataflow_.queries();
    for (auto query = queries.find(name_); query != queries.end(); query = queries.find(query->second->spec->source))
        for (const CauseCounts::OfColumn& its : query->second->reject_counts.causes.columns_of(key_of(series)))
            if (same_name(its.column, column)) series.causes += its.tally;
}

// Without the series of which the query wanted no row.
std::vector<uint32_t> ReportSection::worst_first() const {
    std::vector<uint32_t> ranked;
    for (uint32_t number = 0; number < recorder_.series.size(); ++number)
        if (const SeriesTotals& series = recorder_.series[number]; series.count(ValueFate::omitted) < series.points())
            ranked.push_back(number);
    std::ranges::sort(ranked, {}, [this](uint32_t number) {
        const SeriesTotals& series = recorder_.series[number];
        return std::tuple(!series.is_in_trouble(), -series.trouble(), key_of(series), series.field);
    });
    return ranked;
}

ReportSection::Details ReportSection::blank_details(std::span<const uint32_t> plotted) const {
    Details details;
    DayNumbers numbers(zone_, plan_->output.marks_end);
    const size_t shares = sections_ * plotted.size();
    for (const uint32_t number : plotted) {
        const SeriesTotals& series = recorder_.series[number];
        const size_t slices = std::clamp<size_t>(report_limits::slices / shares, 1, report_limits::slices_of_a_plot);
        // A window has the time of its start, and its readings come after that.
        const Time to = series.last + (plan_->output.summarised ? plan_->output.longest_window : 0);
        const int64_t last_day = numbers.day_of(recorder_.last);
        const auto most_days = static_cast<int64_t>(report_limits::days / shares);
        const int64_t first_day = std::max(numbers.day_of(series.first), last_day - most_days + 1);
        details.try_emplace(number, recorder_.new_gap_finder(), ThinnedPlot(series.first, to, slices),
                            DailyCompleteness(numbers, first_day, last_day, series.is_planned));
    }
    return details;
}

Status ReportSection::add_raw_readings(const std::string& stream, Details& details) const {
    // All the columns of one stream are matched by the same keys.
    const RawColumn* matching = nullptr;
    std::map<std::string, std::vector<std::pair<uint32_t, SeriesDetail*>>> by_key;
    for (auto& [number, detail] : details) {
        const SeriesTotals& series = recorder_.series[number];
        const auto raw = raw_columns_.find(series.field);
        if (raw == raw_columns_.end() || !raw->second.is_traceable || raw->second.stream->name != stream) continue;
        matching = &raw->second;
        by_key[key_of_parts(key_of(series), matching->own_keys)].emplace_back(matching->field, &detail);
    }
    if (matching == nullptr) return Ok{};
    const RawReadings& readings = raws_.at(stream);
    const KeyTable& keys = *readings.keys.table();
    std::vector<decltype(by_key)::const_iterator> by_sensor;
    by_sensor.reserve(keys.id_bound());
    for (SensorId sensor = 0; sensor < keys.id_bound(); ++sensor)
        by_sensor.emplace_back(by_key.find(key_of_parts(keys.key(sensor), matching->raw_keys)));
    return readings.points.for_each([&](const RawPoint& point) {
        if (by_sensor[point.sensor] == by_key.end()) return;
        for (const auto& [field, detail] : by_sensor[point.sensor]->second)
            if (field == point.field) detail->add_raw(point.time, point.value);
    });
}

Json ReportSection::describe(const SeriesTotals& series) const {
    Json key = Json::array();
    for (size_t i = 0; i < schema().keys.size(); ++i) key.push_back(shown_name(key_part(key_of(series), i)));
    return {{"key", key},
            {"column", series.field},
            {"trouble", series.is_in_trouble()},
            {"silent", series.is_silent},
            {"planned", series.is_planned},
            {"first", milliseconds_of(series.first)},
            {"last", milliseconds_of(series.last)},
            {"completeness", std::round(1e6 * series.completeness()) / 1e6},
            {"values", series.count(ValueFate::measured) + series.count(ValueFate::repaired)},
            {"repaired", series.count(ValueFate::repaired)},
            {"blanked", series.count(ValueFate::blanked)},
            {"rejected", series.count(ValueFate::rejected)},
            {"suspect", series.count(Alarm::suspect)},
            {"fail", series.count(Alarm::fail)},
            {"causes", causes_as_json(series.causes)},
            {"gap_count", series.gaps},
            {"gap_s", series.gap_s}};
}

Json ReportSection::describe_columns() const {
    Json columns = Json::object();
    for (const SeriesRecorder::Watched& column : recorder_.columns) {
        const Field& field = schema().fields[column.field];
        Json& its = columns[std::to_string(column.field)] = {{"name", shown_name(field.name)}, {"unit", field.unit}};
        const auto found = raw_columns_.find(column.field);
        if (found == raw_columns_.end()) continue;
        const RawColumn& raw = found->second;
        its["raw"] = {{"stream", shown_name(raw.stream->name)},
                      {"name", shown_name(raw.stream->schema.fields[raw.field].name)},
                      {"unit", shown_name(unit_of_raw(raw))},
                      {"traceable", raw.is_traceable},
                      {"merged", !raw.is_one_sensor}};
    }
    return columns;
}

// It covers all series, also those that are not listed.
Json ReportSection::overview(std::span<const uint32_t> ranked) const {
    std::vector<bool> is_seen(recorder_.keys.table()->id_bound());
    std::vector<bool> is_in_trouble(is_seen.size());
    double measured = 0;
    double expected = 0;
    uint64_t values = 0;
    uint64_t gaps = 0;
    for (const uint32_t number : ranked) {
        const SeriesTotals& series = recorder_.series[number];
        is_seen[series.sensor] = true;
        if (series.is_in_trouble()) is_in_trouble[series.sensor] = true;
        measured += series.measured;
        expected += series.expected;
        values += series.count(ValueFate::measured) + series.count(ValueFate::repaired);
        gaps += series.gaps;
    }
    Json keys = Json::array();
    for (const std::string& key : schema().keys) keys.push_back(shown_name(key));
    return {{"name", shown_name(name_)},
            {"kind", measuring_ ? "stream" : "query"},
            {"keys", keys},
            {"columns", describe_columns()},
            {"zone", zone_.name()},
            {"level", plan_->level.probability()},
            {"rows", measuring_ ? recorder_.rows : dataflow_.queries().at(name_)->publisher.rows()},
            {"rows_taken", recorder_.rows},
            {"sensors", std::ranges::count(is_seen, true)},
            {"in_trouble", std::ranges::count(is_in_trouble, true)},
            {"series_count", ranked.size()},
            {"values", values},
            {"values_left_out", recorder_.values_left_out},
            {"gap_count", gaps},
            {"completeness", expected > 0 ? Json(measured / expected) : Json()},
            {"series", Json::array()}};
}

Result<Json> ReportSection::finish() {
    for (SeriesTotals& series : recorder_.series) {
        series.finish(recorder_.last);
        add_causes_of_readings(series);
    }
    const std::vector<uint32_t> ranked = worst_first();
    Json section = overview(ranked);
    if (ranked.empty()) return section;
    section["from"] = milliseconds_of(recorder_.first);
    section["to"] = milliseconds_of(recorder_.last);
    section["offsets"] = zone_offsets(zone_, recorder_.first, recorder_.last);

    const auto worst = [&](size_t limit) {
        return std::span(ranked).first(std::min(ranked.size(), limit / sections_));
    };
    Details details = blank_details(worst(report_limits::plotted_series));
    std::vector<SeriesDetail*> by_series(recorder_.series.size());
    for (auto& [number, detail] : details) by_series[number] = &detail;
    DECANT_TRY(recorder_.points.for_each([&](const CleanPoint& point) {
        if (SeriesDetail* detail = by_series[point.series]) detail->add(point);
    }));
    for (const auto& [stream, readings] : raws_) DECANT_TRY(add_raw_readings(stream, details));
    for (const uint32_t number : worst(report_limits::listed_series)) {
        Json series = describe(recorder_.series[number]);
        if (by_series[number] != nullptr) series["detail"] = by_series[number]->finish(recorder_.last);
        section["series"].push_back(std::move(series));
    }
    return section;
}

}  // namespace decant
