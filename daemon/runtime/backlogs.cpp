#include "daemon/runtime/backlogs.h"

#include <boost/container_hash/hash.hpp>
#include <numeric>

namespace decant {
namespace {

// Senders that write in batches, as Telegraf does every ten seconds, are not silent in between.
constexpr Duration least_silence = 15 * second;
constexpr int64_t least_silent_periods = 3;
// A device that wakes may send a few readings in quick succession.
constexpr int64_t periods_of_ordinary_burst = 3;

}  // namespace

bool has_stamped_rows(const Batch& rows) {
    for (size_t row = 0; row < rows.size() && (row == 0 || !rows.deliveries.uniform()); ++row)
        if (is_stamped(rows, row)) return true;
    return false;
}

bool has_steps(const StreamSpec& stream) {
    return std::ranges::count(stream.schema.fields, SignalKind::steps, &Field::kind) > 0;
}

bool has_level(const StreamSpec& stream, const Batch& rows, size_t row) {
    for (size_t i = 0; i < rows.columns.size(); ++i)
        if (stream.schema.fields[i].kind == SignalKind::steps && !is_absent(rows.columns[i].reals[row])) return true;
    return false;
}

size_t hash_of_sensor(const StreamSpec& stream, const Batch& rows, size_t row) {
    size_t hash = std::hash<std::string_view>()(rows.keys->key(rows.sensors[row]));
    boost::hash_combine(hash, stream.name);
    return hash;
}

int64_t PeriodCount::add(const Batch& rows, size_t row) {
    uint64_t filled = 0;
    for (size_t field = 0; field < rows.columns.size(); ++field) {
        const Column& column = rows.columns[field];
        if (column.type == Type::real && !is_absent(column.reals[row])) filled |= uint64_t{1} << (field % 64);
    }
    if (filled == 0) filled = UINT64_MAX;
    const bool starts_period = (filled & filled_) != 0;
    filled_ = starts_period ? filled : filled_ | filled;
    place_ = starts_period ? 0 : place_ + 1;
    periods_ += starts_period ? 1 : 0;
    return periods_ - 1;
}

Time Backlogs::last_heard(const StreamSpec& stream, const Batch& rows, size_t row) const {
    const auto running = dataflow_.streams().find(stream.name);
    if (running == dataflow_.streams().end()) return min_time;
    return running->second->health.last_reading_of(rows.keys->key(rows.sensors[row]));
}

bool Backlogs::follows_silence(const StreamSpec& stream, const Batch& rows, size_t row) const {
    if (stream.timing.every == 0 || !is_stamped(rows, row)) return false;
    const Time last = last_heard(stream, rows, row);
    return last != min_time && rows.times[row] - last > least_silence &&
           (rows.times[row] - last) / least_silent_periods > stream.timing.every;
}

void Backlogs::take(const StreamRef& stream, const Batch& rows) {
    if (stream->timing.every == 0 || !has_stamped_rows(rows)) return pass(stream, rows);
    std::vector<uint32_t> returning;
    std::vector<uint32_t> undated;
    for (uint32_t row = 0; row < rows.size(); ++row) {
        if (follows_silence(*stream, rows, row))
            returning.push_back(row);
        else if (is_stamped(rows, row) && is_past_usable(*stream, rows, row))
            undated.push_back(row);
    }
    if (returning.empty() && undated.empty() && rows.size() <= limits::batch_rows) return pass(stream, rows);
    start_bursts(*stream, rows, returning);
    Batch dated = rows;
    spread(*stream, dated, dataflow_.arrival(), [&](size_t row) {
        return std::ranges::binary_search(returning, row) ? std::optional(last_heard(*stream, rows, row))
                                                          : std::nullopt;
    });
    push(stream, dated, undated,
         "it has no timestamp, and is of a backlog that came in pieces, so its age is unknown; send timestamps");
}

void Backlogs::start_bursts(const StreamSpec& stream, const Batch& rows, std::span<const uint32_t> returning) {
    if (bursts_.size() + returning.size() > limits::sensors) bursts_.clear();
    for (const uint32_t row : returning) bursts_.erase(hash_of_sensor(stream, rows, row));
    for (const uint32_t row : returning) {
        Burst& burst = bursts_[hash_of_sensor(stream, rows, row)];
        burst.last = rows.times[row];
        burst.usable = burst.count.add(rows, row) + 1 + periods_of_ordinary_burst;
        burst.silence = (burst.last - last_heard(stream, rows, row)) / stream.timing.every;
    }
}

// The first piece of a buffer has taken the latest times, so those that follow it have no place.
bool Backlogs::is_past_usable(const StreamSpec& stream, const Batch& rows, size_t row) {
    const auto found = bursts_.empty() ? bursts_.end() : bursts_.find(hash_of_sensor(stream, rows, row));
    if (found == bursts_.end()) return false;
    Burst& burst = found->second;
    const Duration pause = rows.times[row] - std::exchange(burst.last, rows.times[row]);
    const int64_t period = burst.count.add(rows, row);
    if (pause < std::min(stream.timing.every / 4, second) && period <= burst.silence) return period >= burst.usable;
    bursts_.erase(found);
    return false;
}

void Backlogs::spread(const StreamSpec& stream, Batch& rows, Time end, const FloorOf& floor_of) {
    struct Sensor {
        std::optional<Time> floor;
        PeriodCount all{};
        PeriodCount done{};
    };
    boost::unordered_flat_map<SensorId, Sensor> sensors;
    for (size_t row = 0; row < rows.size(); ++row) {
        if (!is_stamped(rows, row)) continue;
        const auto [sensor, is_new] = sensors.try_emplace(rows.sensors[row]);
        if (is_new) sensor->second.floor = floor_of(row);
        sensor->second.all.add(rows, row);
    }
    for (size_t row = 0; row < rows.size(); ++row) {
        if (!is_stamped(rows, row)) continue;
        Sensor& sensor = sensors.at(rows.sensors[row]);
        if (!sensor.floor) continue;
        const int64_t periods = sensor.all.periods();
        const Duration room = end - std::max(*sensor.floor, Time{0});
        const Duration step = std::clamp<Duration>(room / periods, 1, stream.timing.every);
        const int64_t later_periods = periods - 1 - sensor.done.add(rows, row);
        rows.times[row] = end - (later_periods * step) + sensor.done.place();
    }
}

void Backlogs::add_levels(const StreamSpec& stream, const Batch& rows, size_t row, const Problem& problem,
                          std::string_view raw, Batch& out) {
    if (!has_level(stream, rows, row)) return dataflow_.reject_line(stream.name, problem, raw);
    const std::vector<Field>& fields = stream.schema.fields;
    StoredRow levels;
    levels.take(rows, row);
    size_t blanked = 0;
    for (size_t i = 0; i < fields.size(); ++i) {
        if (fields[i].kind == SignalKind::steps || rows.columns[i].null_at(row)) continue;
        levels.cells[i].plain = {};
        levels.cells[i].measurement.value = absent_real;
        ++blanked;
    }
    levels.write(out, rows.sensors[row]);
    Problem of_value = problem;
    of_value.keeps_row = true;
    for (; blanked > 0; --blanked) dataflow_.reject_line(stream.name, of_value, raw);
}

void Backlogs::push(const StreamRef& stream, const Batch& rows, std::span<const uint32_t> undated,
                    const std::string& why) {
    Batch usable = rows.blank();
    const std::unique_ptr<Encoder> encoder =
        undated.empty() ? nullptr
                        : Encoder::make(stream->schema, Level(), {.quality = QualityForm::none, .omit_absent = true});
    size_t next = 0;
    for (const uint32_t row : undated) {
        usable.append(rows, std::exchange(next, row + 1), row);
        std::string raw;
        encoder->encode_row(rows, row, min_time, raw);
        add_levels(*stream, rows, row, {Reason::bad_time, why, false, std::string(rows.keys->key(rows.sensors[row]))},
                   trim(raw).substr(0, limits::reject_text_bytes), usable);
    }
    usable.append(rows, next, rows.size());

    std::vector<uint32_t> order(usable.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t row) { return usable.times[row]; });
    Batch part = usable.blank();
    for (size_t first = 0; first < order.size(); first += limits::batch_rows) {
        part.clear();
        part.append(usable, std::span(order).subspan(first, std::min(limits::batch_rows, order.size() - first)));
        pass(stream, part);
    }
}

void Backlogs::pass(const StreamRef& stream, const Batch& rows) {
    const auto running = dataflow_.streams().find(stream->name);
    if (running != dataflow_.streams().end() && running->second->spec() == stream)
        dataflow_.push(stream->name, rows);
    else
        dataflow_.push_if_current(stream, rows);
}

}  // namespace decant
