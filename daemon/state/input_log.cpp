#include "daemon/state/input_log.h"

#include <cstring>

namespace decant {
namespace {

// Stored: add to the end only.
enum Event : uint8_t { rows_came, line_was_bad, created, dropped, flushed, swapped, noted, gathered, passed_on };

constexpr std::string_view record_mark = "DREC";
using RecordSize = uint32_t;

// Or the parts of a record that is torn would be found, and pass for records.
std::string inner_seal(const std::string& seal) {
    return seal + " inner";
}

bool is_possible(Time time) {
    return time >= earliest_time && time < latest_time;
}

Status replay_readings(Archive& archive, const std::string& stream, Runtime& runtime) {
    std::string keys;
    Batch rows;
    archive(keys, rows);
    DECANT_TRY(archive.finish());
    const Error misfit{"bad_state", "the readings do not fit " + stream};
    if (runtime.builder(stream) == nullptr) return misfit;
    const Schema& schema = runtime.builder(stream)->spec()->schema;
    rows.keys = std::make_shared<KeyTable>(SIZE_MAX);
    if (schema.keys.empty()) rows.keys->intern("");
    size_t start = 0;
    for (size_t end = 0, parts = 0; end < keys.size() && !schema.keys.empty(); ++end) {
        if (keys[end] != '\0' || ++parts % schema.keys.size() != 0) continue;
        rows.keys->intern(std::string_view(keys).substr(start, end + 1 - start));
        start = end + 1;
    }
    const auto is_listed = [&](SensorId id) { return id < rows.keys->size(); };
    if (!rows.fits(schema) || start != keys.size() || !std::ranges::all_of(rows.sensors, is_listed) ||
        !std::ranges::all_of(rows.times, is_possible))
        return misfit;
    runtime.push(stream, rows);
    return Ok{};
}

Status replay_bad_line(Archive& archive, const std::string& stream, Runtime& runtime) {
    std::string reason;
    std::string detail;
    std::string raw;
    archive(reason, detail, raw);
    DECANT_TRY(archive.finish());
    const auto* const known = std::ranges::find(reason_names, reason);
    if (known == reason_names.end()) return Error{"bad_state", "a reason is unknown"};
    runtime.reject_line(stream, {static_cast<Reason>(known - reason_names.begin()), detail}, raw);
    runtime.publish_events();
    return Ok{};
}

Status replay_swap(Archive& archive, const std::string& name, Runtime& runtime) {
    std::vector<double> values;
    archive(values);
    DECANT_TRY(archive.finish());
    if (!runtime.queries().contains(name)) return Ok{};
    RunningQuery& query = *runtime.queries().at(name);
    DECANT_TRY(query.spec->plan->validate({0, values}));
    query.set_parameters(values, {});
    return Ok{};
}

Status replay_record(Archive& archive, const std::string& seal, Runtime& runtime, Time& wall) {
    std::vector<std::tuple<Time, bool>> ticks;
    uint8_t kind = 0;
    std::string name;
    Time time = min_time;
    archive(ticks, kind, name, time);
    const Error misfit{"bad_state", "a record does not fit"};
    if (!is_possible(time)) return misfit;
    for (const auto& [ticked, input_waiting] : ticks) {
        if (!is_possible(ticked)) return misfit;
        wall = ticked;
        runtime.tick(input_waiting);
    }
    wall = time;
    if (kind == rows_came) return replay_readings(archive, name, runtime);
    if (kind == line_was_bad) return replay_bad_line(archive, name, runtime);
    if (kind == swapped) return replay_swap(archive, name, runtime);
    if (kind == gathered) {
        std::string inner;
        archive(inner);
        return replay_log(inner, inner_seal(seal), runtime, wall).damaged == 0 ? archive.finish() : misfit;
    }
    if (kind == passed_on) {
        Unmatched messages;
        archive(messages);
        DECANT_TRY(archive.finish());
        runtime.pass_on(name, messages);
        return Ok{};
    }
    if (kind == noted) {
        SourceOffsets changes;
        archive(changes);
        runtime.note(changes);
        return archive.finish();
    }
    if (kind == created) {
        Definition definition;
        archive(definition);
        DECANT_TRY(archive.finish());
        return runtime.define(definition);
    }
    const Catalog& catalog = runtime.catalog();
    if (kind == flushed && catalog.streams.contains(name))
        runtime.apply(command::Flush{name});
    else if (kind == dropped && !is_built_in(name) && catalog.readers_of(name).empty())
        runtime.apply(command::Drop{name});
    else
        return misfit;
    return Ok{};
}

}  // namespace

template <class... Parts>
void LogWriter::add(uint8_t kind, std::string_view name, Time wall, Parts&... parts) {
    constexpr size_t full_bytes = 524'288;
    std::string subject(name);
    const size_t start = records_.append(record_mark).append(sizeof(RecordSize), '\0').size();
    Archive::append_sealed(records_, is_gathering_ ? inner_seal(seal_) : seal_, ticks_, kind, subject, wall, parts...);
    ticks_.clear();
    const auto size = static_cast<RecordSize>(records_.size() - start);
    std::memcpy(&records_[start - sizeof size], &size, sizeof size);
    if (records_.size() >= full_bytes && !is_gathering_) on_full_();
}

void LogWriter::readings(std::string_view stream, const Batch& batch, Time wall) {
    constexpr size_t room_for_many = 720'000;
    // Growing would copy them again and again.
    if (batch.size() >= limits::batch_rows / 16) records_.reserve(std::max(room_for_many, records_.capacity()));
    rows_ = batch;
    places_.resize(std::max(places_.size(), batch.keys->id_bound()), no_sensor);
    SensorId count = 0;
    keys_.clear();
    for (SensorId& sensor : rows_.sensors) {
        if (places_[sensor] == no_sensor) {
            places_[sensor] = count++;
            keys_ += batch.keys->key(sensor);
        }
        sensor = places_[sensor];
    }
    for (const SensorId sensor : batch.sensors) places_[sensor] = no_sensor;
    rows_.keys.reset();
    add(rows_came, stream, wall, keys_, rows_);
}

void LogWriter::bad_line(std::string_view stream, const Problem& problem, std::string_view raw, Time wall) {
    std::tuple parts{std::string(reason_name(problem.reason)), problem.detail.substr(0, limits::reject_text_bytes),
                     std::string(raw)};
    add(line_was_bad, stream.substr(0, limits::key_bytes), wall, parts);
}

void LogWriter::passing_on(std::string_view sink, const Unmatched& messages, Time wall) {
    Unmatched copy = messages;
    add(passed_on, sink, wall, copy);
}

void LogWriter::notes(const SourceOffsets& changes, Time wall) {
    SourceOffsets copy = changes;
    add(noted, "", wall, copy);
}

void LogWriter::together(const std::function<void()>& action, Time wall) {
    const size_t start = records_.size();
    is_gathering_ = true;
    action();
    is_gathering_ = false;
    std::string inner = records_.substr(start);
    records_.resize(start);
    if (!inner.empty()) add(gathered, "", wall, inner);
}

void LogWriter::tick(Time wall, bool input_waiting) {
    std::erase_if(ticks_, [&](const auto& earlier) { return std::get<bool>(earlier) == input_waiting; });
    ticks_.emplace_back(wall, input_waiting);
}

void LogWriter::creation(const Definition& definition, Time wall) {
    Definition copy = definition;
    add(created, definition.name, wall, copy);
}

void LogWriter::drop(std::string_view name, Time wall) {
    add(dropped, name, wall);
}

void LogWriter::flush(std::string_view stream, Time wall) {
    add(flushed, stream, wall);
}

void LogWriter::swap_of(std::string_view query, const std::vector<double>& parameters, Time wall) {
    std::vector<double> copy = parameters;
    add(swapped, query, wall, copy);
}

LogTally replay_log(std::string_view log, const std::string& seal, Runtime& runtime, Time& wall) {
    constexpr size_t head_bytes = record_mark.size() + sizeof(RecordSize);
    LogTally replayed;
    bool is_astray = false;
    while (log.size() > head_bytes) {
        RecordSize size = 0;
        std::memcpy(&size, &log[record_mark.size()], sizeof size);
        auto archive = Archive::open(log.starts_with(record_mark) ? log.substr(head_bytes, size) : "", seal);
        if (!archive) {
            is_astray = true;
            log.remove_prefix(std::min(log.find(record_mark, 1), log.size()));
            continue;
        }
        replayed.damaged += std::exchange(is_astray, false) ? 1U : 0U;
        ++(replay_record(*archive, seal, runtime, wall) ? replayed.records : replayed.damaged);
        log.remove_prefix(std::min(head_bytes + size, log.size()));
    }
    return replayed;
}

}  // namespace decant
