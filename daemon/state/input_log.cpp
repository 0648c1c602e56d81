#include "daemon/state/input_log.h"

#include <cstring>

namespace decant {
namespace {

// The kinds of record. Their numbers are stored, so add to the end only.
enum RecordKind : uint8_t {
    log_readings,
    log_bad_line,
    log_create,
    log_drop,
    log_flush,
    log_swap,
    log_offsets,
    log_transaction,
    log_unmatched
};

constexpr std::string_view record_mark = "DREC";
using RecordSize = uint32_t;

// The records inside a transaction have another seal, or those of a torn one would be found and replayed.
std::string inner_seal(const std::string& seal) {
    return seal + " inner";
}

bool is_possible(Time time) {
    return time >= earliest_time && time < latest_time;
}

Status replay_readings(Archive& archive, const std::string& stream, Dataflow& dataflow) {
    std::string keys;
    Batch rows;
    archive(keys, rows);
    DECANT_TRY(archive.finish());
    const Error misfit{"bad_state", "the readings do not fit " + stream};
    if (dataflow.builder(stream) == nullptr) return misfit;
    const Schema& schema = dataflow.builder(stream)->spec()->schema;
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
    dataflow.push(stream, rows);
    return Ok{};
}

Status replay_bad_line(Archive& archive, const std::string& stream, Dataflow& dataflow) {
    std::string reason;
    std::string detail;
    std::string raw;
    archive(reason, detail, raw);
    DECANT_TRY(archive.finish());
    const auto* const known = std::ranges::find(reason_names, reason);
    if (known == reason_names.end()) return Error{"bad_state", "a reason is unknown"};
    dataflow.reject_line(stream, {static_cast<Reason>(known - reason_names.begin()), detail}, raw);
    dataflow.publish_events();
    return Ok{};
}

Status replay_swap(Archive& archive, const std::string& name, Dataflow& dataflow) {
    std::vector<double> values;
    archive(values);
    DECANT_TRY(archive.finish());
    if (!dataflow.queries().contains(name)) return Ok{};
    RunningQuery& query = *dataflow.queries().at(name);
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
        runtime.dataflow.tick(input_waiting);
    }
    wall = time;
    if (kind == log_readings) return replay_readings(archive, name, runtime.dataflow);
    if (kind == log_bad_line) return replay_bad_line(archive, name, runtime.dataflow);
    if (kind == log_swap) return replay_swap(archive, name, runtime.dataflow);
    if (kind == log_transaction) {
        std::string inner;
        archive(inner);
        return replay_log(inner, inner_seal(seal), runtime, wall).damaged == 0 ? archive.finish() : misfit;
    }
    if (kind == log_unmatched) {
        Unmatched messages;
        archive(messages);
        DECANT_TRY(archive.finish());
        runtime.dataflow.pass_on(name, messages);
        return Ok{};
    }
    if (kind == log_offsets) {
        SourceOffsets changes;
        archive(changes);
        runtime.dataflow.commit_offsets(changes);
        return archive.finish();
    }
    if (kind == log_create) {
        Definition definition;
        archive(definition);
        DECANT_TRY(archive.finish());
        return runtime.executor.define(definition);
    }
    const Catalog& catalog = runtime.dataflow.catalog();
    if (kind == log_flush && catalog.streams.contains(name))
        runtime.executor.apply(command::Flush{name});
    else if (kind == log_drop && !is_built_in(name) && catalog.readers_of(name).empty())
        runtime.executor.apply(command::Drop{name});
    else
        return misfit;
    return Ok{};
}

}  // namespace

LogWriter::LogWriter(Runtime& runtime, std::string seal, std::function<void()> on_full)
    : runtime_(runtime), seal_(std::move(seal)), on_full_(std::move(on_full)) {
    runtime.dataflow.observers.push_back(this);
    runtime.executor.observers.push_back(this);
}

LogWriter::~LogWriter() {
    std::erase(runtime_.dataflow.observers, static_cast<DataflowObserver*>(this));
    std::erase(runtime_.executor.observers, static_cast<ExecutorObserver*>(this));
}

template <class... Parts>
void LogWriter::add(uint8_t kind, std::string_view name, Time wall, Parts&... parts) {
    constexpr size_t full_bytes = 524'288;
    std::string subject(name);
    const size_t start = records_.append(record_mark).append(sizeof(RecordSize), '\0').size();
    Archive::append_sealed(records_, transaction_start_ ? inner_seal(seal_) : seal_, ticks_, kind, subject, wall,
                           parts...);
    ticks_.clear();
    const auto size = static_cast<RecordSize>(records_.size() - start);
    std::memcpy(&records_[start - sizeof size], &size, sizeof size);
    if (records_.size() >= full_bytes && !transaction_start_) on_full_();
}

void LogWriter::on_readings(std::string_view stream, const Batch& batch, Time wall) {
    constexpr size_t room_for_many = 720'000;
    // Growing would copy the records again and again.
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
    add(log_readings, stream, wall, keys_, rows_);
}

void LogWriter::on_bad_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    std::tuple parts{std::string(reason_name(problem.reason)), problem.detail.substr(0, limits::reject_text_bytes),
                     std::string(raw)};
    add(log_bad_line, stream.substr(0, limits::key_bytes), now(), parts);
}

void LogWriter::on_unmatched(const std::string& sink, const Unmatched& messages) {
    Unmatched copy = messages;
    add(log_unmatched, sink, now(), copy);
}

void LogWriter::on_offsets(const SourceOffsets& changes) {
    SourceOffsets copy = changes;
    add(log_offsets, "", now(), copy);
}

void LogWriter::on_transaction_end() {
    const size_t start = std::exchange(transaction_start_, std::nullopt).value_or(0);
    std::string inner = records_.substr(start);
    records_.resize(start);
    if (!inner.empty()) add(log_transaction, "", now(), inner);
}

void LogWriter::on_tick(Time wall, bool input_waiting) {
    std::erase_if(ticks_, [&](const auto& earlier) { return std::get<bool>(earlier) == input_waiting; });
    ticks_.emplace_back(wall, input_waiting);
}

void LogWriter::after(const Command& command) {
    const auto add_definition = [&](const std::string& name) {
        Definition definition = runtime_.dataflow.catalog().definition_of(name);
        add(log_create, definition.name, now(), definition);
    };
    if (const auto* create = std::get_if<command::CreateStream>(&command)) add_definition(create->stream->name);
    if (const auto* create = std::get_if<command::CreateTable>(&command)) add_definition(create->table->name);
    if (const auto* create = std::get_if<command::CreateModel>(&command)) add_definition(create->model->model->name);
    if (const auto* create = std::get_if<command::CreateQueries>(&command)) add_definition(create->queries[0]->name);
    if (const auto* drop = std::get_if<command::Drop>(&command)) add(log_drop, drop->name, now());
    if (const auto* flush = std::get_if<command::Flush>(&command)) add(log_flush, flush->stream, now());
}

void LogWriter::on_swap(std::string_view query, const std::vector<double>& parameters) {
    std::vector<double> copy = parameters;
    add(log_swap, query, now(), copy);
}

LogTally replay_log(std::string_view log, const std::string& seal, Runtime& runtime, Time& wall) {
    constexpr size_t head_bytes = record_mark.size() + sizeof(RecordSize);
    LogTally replayed;
    bool is_skipping = false;
    while (log.size() > head_bytes) {
        RecordSize size = 0;
        std::memcpy(&size, &log[record_mark.size()], sizeof size);
        auto archive = Archive::open(log.starts_with(record_mark) ? log.substr(head_bytes, size) : "", seal);
        if (!archive) {
            is_skipping = true;
            log.remove_prefix(std::min(log.find(record_mark, 1), log.size()));
            continue;
        }
        replayed.damaged += std::exchange(is_skipping, false) ? 1U : 0U;
        ++(replay_record(*archive, seal, runtime, wall) ? replayed.records : replayed.damaged);
        log.remove_prefix(std::min(head_bytes + size, log.size()));
    }
    return replayed;
}

}  // namespace decant
