#include "daemon/state/input_log.h"

#include <cstring>

#include "daemon/compat/v1.h"

namespace decant {
namespace {

constexpr std::string_view record_mark = "DREC";
using RecordSize = uint32_t;

// The records inside a transaction have another seal, or those of a torn one would be found and replayed.
std::string inner_seal(const std::string& seal) {
    return seal + " inner";
}

bool is_possible(Time time) {
    return time >= earliest_time && time < latest_time;
}

Status replay_readings(LogRecord& record, Dataflow& dataflow) {
    const std::string& stream = record.name;
    const std::string& keys = record.keys;
    Batch& rows = record.rows;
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
    dataflow.builder(stream)->spec()->units->restore(record.units);
    dataflow.push(stream, rows);
    return Ok{};
}

Status replay_bad_line(const LogRecord& record, Dataflow& dataflow) {
    const auto* const known = std::ranges::find(reason_names, record.reason);
    if (known == reason_names.end()) return Error{"bad_state", "a reason is unknown"};
    const auto reason = static_cast<Reason>(known - reason_names.begin());
    const Time seen = is_possible(record.seen) ? record.seen : min_time;
    dataflow.reject_line(record.name, {reason, record.detail, record.keeps_row, record.key, seen}, record.raw);
    dataflow.publish_events();
    return Ok{};
}

Status replay_swap(const LogRecord& record, Dataflow& dataflow) {
    if (!dataflow.queries().contains(record.name)) return Ok{};
    RunningQuery& query = *dataflow.queries().at(record.name);
    DECANT_TRY(query.spec->plan->validate(record.swap.changed));
    query.set_parameters(record.swap.changed, {});
    for (const Caps& caps : record.swap.caps) query.publisher.allowance.follow(caps);
    return Ok{};
}

Status replay_record(LogRecord& record, const std::string& seal, Runtime& runtime, Time& wall) {
    const Error misfit{"bad_state", "a record does not fit"};
    Dataflow& dataflow = runtime.dataflow;
    const std::string& name = record.name;
    if (!is_possible(record.time)) return misfit;
    for (const auto& [ticked, input_waiting] : record.ticks) {
        if (!is_possible(ticked)) return misfit;
        wall = ticked;
        dataflow.tick(input_waiting);
    }
    wall = record.time;
    if (record.kind == RecordKind::readings) return replay_readings(record, dataflow);
    if (record.kind == RecordKind::bad_line) return replay_bad_line(record, dataflow);
    if (record.kind == RecordKind::swap) return replay_swap(record, dataflow);
    if (record.kind == RecordKind::create) return runtime.executor.define(record.definition);
    if (record.kind == RecordKind::edit) return runtime.executor.redo({name, record.change});
    if (record.kind == RecordKind::transaction) {
        DECANT_LET(inner, replay_log(record.inner, inner_seal(seal), runtime, wall));
        return inner.damaged == 0 ? Status(Ok{}) : misfit;
    }
    if (record.kind == RecordKind::unmatched)
        dataflow.pass_on(name, record.messages);
    else if (record.kind == RecordKind::past && dataflow.past != nullptr)
        dataflow.past->redo(record.event);
    else if (record.kind == RecordKind::offsets)
        dataflow.commit_offsets(record.offsets);
    else if (record.kind == RecordKind::flush && dataflow.catalog().streams.contains(name))
        runtime.executor.apply(command::Flush{name});
    else if (record.kind == RecordKind::drop && !is_built_in(name) && dataflow.catalog().readers_of(name).empty())
        runtime.executor.apply(command::Drop{name});
    else
        return misfit;
    return Ok{};
}

}  // namespace

void LogRecord::persist(Archive& archive) {
    archive(1, ticks, 2, kind, 3, name, 4, time);
    if (kind == RecordKind::readings) archive(5, keys, 6, rows, 15, units);
    if (kind == RecordKind::bad_line) archive(7, reason, 8, detail, 9, raw, 16, keeps_row, 17, key, 18, seen);
    if (kind == RecordKind::create) archive(10, definition);
    if (kind == RecordKind::swap) archive(11, swap.changed.values, 20, swap.changed.own, 21, swap.caps);
    if (kind == RecordKind::offsets) archive(12, offsets);
    if (kind == RecordKind::transaction) archive(13, inner);
    if (kind == RecordKind::unmatched) archive(14, messages);
    if (kind == RecordKind::past) archive(19, event);
    if (kind == RecordKind::edit) archive(22, change);
}

LogWriter::LogWriter(Runtime& runtime, const std::string& seal, std::function<void()> on_full)
    : runtime_(runtime), archive_({seal}), inner_archive_({inner_seal(seal)}), on_full_(std::move(on_full)) {
    runtime.dataflow.observers.push_back(this);
    runtime.executor.observers.push_back(this);
}

LogWriter::~LogWriter() {
    std::erase(runtime_.dataflow.observers, static_cast<DataflowObserver*>(this));
    std::erase(runtime_.executor.observers, static_cast<ExecutorObserver*>(this));
}

void LogWriter::add(RecordKind kind, std::string_view name, Time wall) {
    constexpr size_t full_bytes = 524'288;
    next_.kind = kind;
    next_.name = name;
    next_.time = wall;
    const size_t start = records_.append(record_mark).append(sizeof(RecordSize), '\0').size();
    Archive& archive = transaction_start_ ? inner_archive_ : archive_;
    archive(next_);
    archive.seal_into(records_);
    next_.ticks.clear();
    const auto size = static_cast<RecordSize>(records_.size() - start);
    std::memcpy(&records_[start - sizeof size], &size, sizeof size);
    if (records_.size() >= full_bytes && !transaction_start_) on_full_();
}

void LogWriter::on_readings(std::string_view stream, const Batch& batch, Time wall) {
    constexpr size_t room_for_many = 720'000;
    // Growing would copy the records again and again.
    if (batch.size() >= limits::batch_rows / 16) records_.reserve(std::max(room_for_many, records_.capacity()));
    next_.rows = batch;
    const RowBuilder* builder = runtime_.dataflow.builder(stream);
    next_.units = builder != nullptr ? builder->spec()->units->all() : ColumnUnits::ByField();
    places_.resize(std::max(places_.size(), batch.keys->id_bound()), no_sensor);
    SensorId count = 0;
    next_.keys.clear();
    for (SensorId& sensor : next_.rows.sensors) {
        if (places_[sensor] == no_sensor) {
            places_[sensor] = count++;
            next_.keys += batch.keys->key(sensor);
        }
        sensor = places_[sensor];
    }
    for (const SensorId sensor : batch.sensors) places_[sensor] = no_sensor;
    next_.rows.keys.reset();
    add(RecordKind::readings, stream, wall);
}

void LogWriter::on_bad_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    next_.reason = reason_name(problem.reason);
    next_.detail = problem.detail.substr(0, limits::reject_text_bytes);
    next_.raw = raw;
    next_.keeps_row = problem.keeps_row;
    next_.key = problem.key;
    next_.seen = problem.time;
    add(RecordKind::bad_line, stream.substr(0, limits::key_bytes), now());
}

void LogWriter::on_unmatched(const std::string& sink, const Unmatched& messages) {
    next_.messages = messages;
    add(RecordKind::unmatched, sink, now());
}

void LogWriter::on_offsets(const SourceOffsets& changes) {
    next_.offsets = changes;
    add(RecordKind::offsets, "", now());
}

void LogWriter::on_transaction_end() {
    const size_t start = std::exchange(transaction_start_, std::nullopt).value_or(0);
    next_.inner = records_.substr(start);
    records_.resize(start);
    if (!next_.inner.empty()) add(RecordKind::transaction, "", now());
}

void LogWriter::on_tick(Time wall, bool input_waiting) {
    std::erase_if(next_.ticks, [&](const auto& earlier) { return std::get<bool>(earlier) == input_waiting; });
    next_.ticks.emplace_back(wall, input_waiting);
}

void LogWriter::after(const Command& command) {
    const auto add_definition = [&](const std::string& name) {
        next_.definition = runtime_.dataflow.catalog().definition_of(name);
        add(RecordKind::create, next_.definition.name, now());
    };
    if (const auto* create = std::get_if<command::CreateStream>(&command)) add_definition(create->stream->name);
    if (const auto* create = std::get_if<command::CreateTable>(&command)) add_definition(create->table->name);
    if (const auto* create = std::get_if<command::CreateModel>(&command)) add_definition(create->model->model->name);
    if (const auto* create = std::get_if<command::CreateQueries>(&command)) add_definition(create->queries[0]->name);
    if (const auto* edit = std::get_if<command::EditTable>(&command)) {
        next_.change = edit->change;
        add(RecordKind::edit, edit->table, now());
        next_.change = {};
    }
    if (const auto* drop = std::get_if<command::Drop>(&command)) add(RecordKind::drop, drop->name, now());
    if (const auto* flush = std::get_if<command::Flush>(&command)) add(RecordKind::flush, flush->stream, now());
}

void LogWriter::on_past(const PastEvent& event) {
    next_.event = event;
    add(RecordKind::past, "", now());
}

void LogWriter::on_swap(std::string_view query, const Swap& swap) {
    next_.swap = swap;
    add(RecordKind::swap, query, now());
}

Result<LogTally> replay_log(std::string_view log, const std::string& seal, Runtime& runtime, Time& wall) {
    constexpr size_t head_bytes = record_mark.size() + sizeof(RecordSize);
    LogTally replayed;
    bool is_skipping = false;
    while (log.size() > head_bytes) {
        RecordSize size = 0;
        std::memcpy(&size, &log[record_mark.size()], sizeof size);
        LogRecord record;
        const Status read =
            restore_stored(log.starts_with(record_mark) ? log.substr(head_bytes, size) : "", {seal}, record);
        // The reader's own message would show the seal.
        if (!read && read.error().code == "later_version")
            return Error{"later_version", "a later version of Decant wrote it"};
        if (!read) {
            is_skipping = true;
            log.remove_prefix(std::min(log.find(record_mark, 1), log.size()));
            continue;
        }
        replayed.damaged += std::exchange(is_skipping, false) ? 1U : 0U;
        ++(replay_record(record, seal, runtime, wall) ? replayed.records : replayed.damaged);
        log.remove_prefix(std::min(head_bytes + size, log.size()));
    }
    return replayed;
}

}  // namespace decant
