#include "daemon/runtime/repeat_filter.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace decant {
namespace {

constexpr uint64_t no_run = 0;
constexpr uint64_t new_run = 1;
constexpr uint32_t most_ties = 10'000;

uint64_t mixed(uint64_t print, uint64_t word) {
    return XXH3_64bits_withSeed(&word, sizeof word, print);
}

// Equal for rows of equal keys, time, revision and values. All nulls are equal, and so are 0 and -0.
uint64_t print_of(const Batch& rows, size_t row) {
    const std::string_view key = rows.keys->key(rows.sensors[row]);
    uint64_t print = mixed(XXH3_64bits_withSeed(key.data(), key.size(), static_cast<uint64_t>(rows.times[row])),
                           static_cast<uint64_t>(rows.revisions[row]));
    for (const Column& column : rows.columns) {
        if (column.null_at(row))
            print = XXH3_64bits_withSeed(nullptr, 0, print + 1);
        else if (column.type == Type::text)
            print = XXH3_64bits_withSeed(column.texts[row].data(), column.texts[row].size(), print);
        else if (column.type == Type::real)
            print = mixed(print, std::bit_cast<uint64_t>(column.reals[row] + 0.0));
        else
            print = mixed(print, static_cast<uint64_t>(column.ints[row]));
    }
    return print;
}

bool drops_repeats(const StreamSpec& spec) {
    const std::vector<Field>& fields = spec.schema.fields;
    const bool counts_pulses =
        spec.timing.every == 0 && std::ranges::count(fields, SignalKind::pulses, &Field::kind) > 0;
    return !spec.keeps_repeats && !spec.timing.stamped_on_arrival && !counts_pulses &&
           std::ranges::count(fields, Type::real, &Field::type) > 0;
}

}  // namespace

void LastReadings::add(const Batch& readings) {
    constexpr size_t rows_for_a_sensor = 8;
    constexpr size_t most_bytes = 4'194'304;
    const size_t wanted = std::max(rows_, rows_for_a_sensor * newer_.rows().keys->size());
    if (newer_.rows().size() >= wanted || newer_.bytes() >= most_bytes) {
        std::swap(older_, newer_);
        newer_.clear();
    }
    newer_.add(readings);
}

void LastReadings::scan_at(std::span<const Time> times, KeyFilter& /*keys*/, const RowVisitor& visit) {
    for (const RowBuffer* buffer : {&older_, &newer_}) buffer->scan(std::bind_front(has_time_within, times), visit);
}

void LastReadings::persist(Archive& archive) {
    for (RowBuffer* buffer : {&older_, &newer_})
        archive.framed({"readings"}, [&] { buffer->persist(archive, schema_); });
}

// The readings that share their time and keys with a suspect.
class RepeatFilter::Kin {
public:
    struct Family {
        int64_t revision = 0;  // The highest.
        uint32_t size = 0;     // Of that revision.
    };

    Kin(const Batch& readings, std::span<const Suspect> suspects)
        : keys_(*readings.keys), is_suspected_(keys_.id_bound()) {
        for (const Suspect& suspect : suspects) {
            families_[{readings.times[suspect.row], readings.sensors[suspect.row]}];
            is_suspected_[readings.sensors[suspect.row]] = true;
            times_.push_back(readings.times[suspect.row]);
        }
        std::ranges::sort(times_);
    }

    void look_in(KeptRows& kept) {
        KeyFilter filter{[&](std::string_view key) { return own_id(key) != no_sensor; }};
        kept.scan_at(times_, filter, std::bind_front(&Kin::take, this));
    }

    void take(const Batch& rows, size_t begin, size_t end) {
        if (rows.keys != table_) {
            table_ = rows.keys;
            ids_.assign(table_->id_bound(), not_looked_up);
        }
        for (size_t row = begin; row < end; ++row) {
            if (rows.times[row] < times_.front() || rows.times[row] > times_.back()) continue;
            SensorId& id = ids_[rows.sensors[row]];
            if (id == not_looked_up) id = own_id(table_->key(rows.sensors[row]));
            if (id == no_sensor) continue;
            if (families_.contains({rows.times[row], id})) add(rows, row, id, print_of(rows, row));
        }
    }

    void add(const Batch& rows, size_t row, SensorId id, uint64_t print) {
        Family& family = family_of(rows.times[row], id);
        const int64_t revision = std::abs(rows.revisions[row]);
        if (revision > family.revision) family = {revision};
        ++family.size;
        ++counts_[print];
        ++counts_[mixed(print, rows.deliveries[row] & ~delivery::verdicts)];
    }

    Family& family_of(Time time, SensorId id) { return families_[{time, id}]; }
    // The kin with this print, or with its mix with a delivery.
    [[nodiscard]] uint32_t count(uint64_t print) const {
        const auto found = counts_.find(print);
        return found == counts_.end() ? 0 : found->second;
    }

private:
    static constexpr SensorId not_looked_up = no_sensor - 1;

    [[nodiscard]] SensorId own_id(std::string_view key) const {
        const SensorId id = keys_.find(key);
        return id != no_sensor && is_suspected_[id] ? id : no_sensor;
    }

    const KeyTable& keys_;
    std::vector<bool> is_suspected_;
    std::vector<Time> times_;
    boost::unordered_flat_map<std::pair<Time, SensorId>, Family> families_;
    boost::unordered_flat_map<uint64_t, uint32_t> counts_;
    std::shared_ptr<KeyTable> table_;
    std::vector<SensorId> ids_;  // By the ids of `table_`.
};

RepeatFilter::RepeatFilter(const StreamSpec& spec) : spec_(spec), is_on_(drops_repeats(spec)) {}

const Batch& RepeatFilter::judge(const Batch& readings, KeptRows* kept, const Batch& held) {
    if (!is_on_ && !spec_.timing.clock_per_sensor && readings.revisions.is_all(0)) return readings;
    find_suspects(readings);
    if (suspects_.empty() || kept == nullptr) return readings;

    Kin kin(readings, suspects_);
    kin.look_in(*kept);
    kin.take(held, 0, held.size());
    judged_ = readings;
    size_t next = 0;
    for (const Suspect& suspect : suspects_) {
        kin.take(readings, std::exchange(next, suspect.row + 1), suspect.row);
        const Delivery verdict = verdict_on(readings, suspect, kin) | (suspect.is_behind ? delivery::behind : 0);
        judged_.deliveries.set(suspect.row, readings.size(), readings.deliveries[suspect.row] | verdict);
    }
    return judged_;
}

void RepeatFilter::find_suspects(const Batch& readings) {
    suspects_.clear();
    keys_.follow(readings.keys);
    const auto deliveries = readings.deliveries.view();
    const auto revisions = readings.revisions.view();
    const bool has_revisions = !readings.revisions.is_all(0);
    const Duration every = spec_.timing.every > 0 ? spec_.timing.every : max_time;
    for (uint32_t row = 0; row < readings.size(); ++row) {
        const SensorId sensor = keys_.map(readings.sensors[row]);
        const Time time = readings.times[row];
        if (sensor >= newest_.size()) [[unlikely]]
            newest_.resize(sensor + 1, {{floor_}});
        if (resolution_ > every) [[unlikely]]
            note_resolution(time);
        Sensor& newest = newest_[sensor];
        newest.first = std::min(newest.first, time);
        // Behind a clock that stands still, each reading would be compared with ever more.
        const bool is_frozen = time == newest.time && (newest.ties = std::min(newest.ties + 1, most_ties)) == most_ties;
        if ((time <= newest.time && !is_frozen) || (has_revisions && revisions[row] != 0)) [[unlikely]]
            suspects_.push_back(suspect(readings, row, sensor));
        if (time > newest.time) newest = {{time, deliveries[row] & ~delivery::verdicts}, newest.first};
    }
}

RepeatFilter::Suspect RepeatFilter::suspect(const Batch& readings, uint32_t row, SensorId sensor) {
    const Newest newest = newest_[sensor];
    const Newest own{readings.times[row], readings.deliveries[row] & ~delivery::verdicts};
    Suspect suspect{row, no_run, own.time + spec_.timing.lateness < newest.time, has_two_times_ ? resolution_ : 0};
    if ((own.delivery & delivery::connection) == 0) return suspect;
    Run& run = runs_[sensor];
    const bool follows_suspect = run.number != no_run && run.newest.time == newest.time;
    const Newest before = follows_suspect ? run.own : newest;
    const bool goes_on = before.time == own.time && before.delivery == own.delivery;
    const uint64_t number = follows_suspect ? run.number : new_run;
    run = {newest, own, goes_on ? number : ++last_run_};
    suspect.run = run.number;
    return suspect;
}

void RepeatFilter::note_resolution(Time time) {
    if (first_time_ == min_time) first_time_ = time;
    has_two_times_ = has_two_times_ || time != first_time_;
    if (time % resolution_ != 0) resolution_ = time % second == 0 ? second : 0;
}

Delivery RepeatFilter::verdict_on(const Batch& readings, const Suspect& suspect, Kin& kin) {
    const size_t row = suspect.row;
    const Delivery own = readings.deliveries[row];
    const int64_t revision = std::abs(readings.revisions[row]);
    const Kin::Family family = kin.family_of(readings.times[row], readings.sensors[row]);
    if (revision < family.revision) return delivery::repeat;

    const uint64_t print = print_of(readings, row);
    const uint32_t equal = kin.count(print);
    if (revision > 0 || (is_on_ && own != delivery::unchecked)) {
        const uint32_t of_others = equal - kin.count(mixed(print, own));
        const bool has_room_for_one = spec_.timing.every > 0 && suspect.resolution <= spec_.timing.every;
        if ((equal > 0 && has_room_for_one) ||
            (suspect.run == no_run && of_others > 0 && count_sighting(mixed(print, own)) <= of_others) ||
            (suspect.run > new_run && count_sighting(mixed(print, suspect.run)) <= equal))
            return delivery::repeat;
    }
    kin.add(readings, row, readings.sensors[row], print);
    return is_on_ && revision == 0 && equal == 0 && family.size > 0 ? delivery::conflict : 0;
}

uint32_t RepeatFilter::count_sighting(uint64_t print) {
    constexpr size_t most = 65'536;
    auto& [newer, older] = sightings_;
    if (newer.size() >= most) older = std::exchange(newer, {});
    const auto [count, is_new] = newer.try_emplace(print, 0);
    if (const auto earlier = is_new ? older.find(print) : older.end(); earlier != older.end())
        count->second = earlier->second;
    return ++count->second;
}

Time RepeatFilter::first_time_of(std::string_view key) const {
    const SensorId sensor = keys_.table()->find(key);
    return sensor < newest_.size() ? newest_[sensor].first : max_time;
}

void RepeatFilter::retract(std::string_view key, Time time) {
    if (const SensorId sensor = keys_.table()->find(key); sensor < newest_.size() && time < newest_[sensor].time)
        newest_[sensor] = {{std::max(time, floor_)}, newest_[sensor].first};
}

void RepeatFilter::shrink_to(size_t sensors, Time newest) {
    constexpr size_t spare = 65'536;
    if (newest_.size() <= (2 * sensors) + spare) return;
    for (const Newest& one : newest_) expect_readings_until(std::min(one.time, newest));
    keys_ = KeyMapper(SIZE_MAX);
    newest_ = {};
    runs_ = {};
    sightings_ = {};
}

void RepeatFilter::persist(Archive& archive) {
    archive(1, keys_, 2, newest_, 3, floor_, 4, first_time_, 5, has_two_times_, 6, resolution_);
}

}  // namespace decant
