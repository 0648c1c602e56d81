#include "daemon/history/shelf.h"

#include <numeric>
#include <ranges>

namespace decant::history {
namespace {

// Copies the wanted rows of many batches into one.
class Gatherer {
public:
    Gatherer(const Schema& schema, TimeRange range, const KeyFilter& keys)
        : rows(schema, std::make_shared<KeyTable>(SIZE_MAX)), range_(range), keys_(keys) {}

    void take(const Batch& from, size_t begin, size_t end) {
        if (from.keys != table_) {
            table_ = from.keys;
            ids_.assign(table_->id_bound(), not_looked_up);
        }
        picked_.clear();
        for (size_t row = begin; row < end; ++row) {
            if (!range_.contains(from.times[row])) continue;
            SensorId& id = ids_[from.sensors[row]];
            if (id == not_looked_up) {
                const std::string_view key = table_->key(from.sensors[row]);
                id = keys_.takes(key) ? rows.keys->intern(key) : no_sensor;
            }
            if (id != no_sensor) picked_.push_back(static_cast<uint32_t>(row));
        }
        rows.append(from, picked_);
        for (SensorId& sensor : std::span(rows.sensors).last(picked_.size())) sensor = ids_[sensor];
    }

    Batch rows;

private:
    static constexpr SensorId not_looked_up = no_sensor - 1;

    TimeRange range_;
    const KeyFilter& keys_;
    std::shared_ptr<KeyTable> table_;
    std::vector<SensorId> ids_;
    std::vector<uint32_t> picked_;
};

// `order` is that of `in_order`.
void drop_replaced(const Batch& rows, std::vector<uint32_t>& order) {
    size_t kept = 0;
    size_t group = 0;
    int64_t highest = 0;
    for (const uint32_t row : order) {
        const uint32_t before = order[group];
        if (kept == 0 || rows.times[row] != rows.times[before] || rows.sensors[row] != rows.sensors[before]) {
            group = kept;
            highest = 0;
        }
        const int64_t revision = std::abs(rows.revisions[row]);
        if (revision != 0 && revision < highest) continue;
        if (revision > highest) kept = group;
        highest = std::max(highest, revision);
        order[kept++] = row;
    }
    order.resize(kept);
}

}  // namespace

std::vector<uint32_t> in_order(const Batch& rows) {
    std::vector<SensorId> sensors;
    std::vector<uint32_t> ranks(rows.keys->id_bound());
    for (const SensorId sensor : rows.sensors)
        if (std::exchange(ranks[sensor], 1) == 0) sensors.push_back(sensor);
    rows.keys->sort(sensors);
    for (uint32_t rank = 0; rank < sensors.size(); ++rank) ranks[sensors[rank]] = rank;
    std::vector<std::pair<Time, uint64_t>> places(rows.size());
    for (uint32_t row = 0; row < rows.size(); ++row)
        places[row] = {rows.times[row], (uint64_t{ranks[rows.sensors[row]]} << 32U) | row};
    std::ranges::sort(places);
    std::vector<uint32_t> order(rows.size());
    std::ranges::transform(places, order.begin(),
                           [](const auto& place) { return static_cast<uint32_t>(place.second); });
    return order;
}

size_t end_of_group(const Batch& rows, size_t row) {
    size_t end = row + 1;
    while (end < rows.size() && rows.times[end] == rows.times[row] && rows.sensors[end] == rows.sensors[row]) ++end;
    return end;
}

void keep_standing(Batch& rows) {
    if (rows.revisions.is_all(0)) return;
    std::vector<uint32_t> standing;
    for (uint32_t row = 0; row < rows.size(); ++row)
        if (rows.revisions[row] >= 0) standing.push_back(row);
    rows.retain(standing);
}

Shelf::Shelf(Store& store, Schema schema, std::function<Time()> clock)
    : store_(store), id_(store.add_shelf()), schema_(std::move(schema)), clock_(std::move(clock)), newest_(schema_) {}

void Shelf::follow(const Schema& schema) {
    const auto stays = [&](const Field& field) {
        return std::ranges::any_of(schema.fields, std::bind_front(reads_as, std::cref(field)));
    };
    // Blocks keep the columns that go, so the edit can be undone.
    if (!std::ranges::all_of(schema_.fields, stays)) seal();
    RowBuffer converted(schema);
    for (const PackedBlock& block : pack_blocks(schema_, newest_.rows(), {}))
        converted.add(*unpack_block(block.bytes, schema));
    newest_ = std::move(converted);
    schema_ = schema;
    store_.forget_reads();
}

void Shelf::add(const Batch& rows) {
    if (rows.empty()) return;
    const size_t zone = newest_.rows().size() / RowBuffer::zone_rows;
    newest_.add(rows);
    for (const RowBuffer::Zone& times : std::span(newest_.zones()).subspan(zone)) {
        first_ = std::min(first_, times.first);
        last_ = std::max(last_, times.last);
    }
    if (newest_.bytes() >= failed_at_bytes_ + Store::gathered_bytes()) seal();
    std::erase_if(watchers_, [&](const std::weak_ptr<ShelfWatcher>& weak) {
        const auto watcher = weak.lock();
        if (watcher) watcher->on_added(rows);
        return !watcher;
    });
}

// The loss of a row from a wild clock must not be taken for the loss of all time before it.
Time Shelf::horizon_of(Time last) const {
    const Time now = clock_();
    return (now != min_time && last > now + day ? now : last) + 1;
}

void Shelf::seal() {
    constexpr size_t most_waiting = 8;
    const Batch& rows = newest_.rows();
    if (rows.empty()) return;
    const Time now = clock_();
    std::vector<PackedBlock> blocks = pack_blocks(schema_, rows, {usual_from_, now == min_time ? max_time : now + day});
    Time horizon = min_time;
    for (PackedBlock& block : blocks) horizon = std::max(horizon, block.info.horizon = horizon_of(block.info.last));
    if (!store_.add(id_, std::move(blocks))) {
        failed_at_bytes_ = newest_.bytes();
        if (failed_at_bytes_ < most_waiting * Store::gathered_bytes()) return;
        store_.lose_until(id_, horizon, "they could not be written");
    }
    const Time middle = newest_.zones()[newest_.zones().size() / 2].first;
    usual_from_ = std::min(std::max(usual_from_, middle), now);
    failed_at_bytes_ = 0;
    newest_.clear();
}

void Shelf::give_up() {
    if (newest_.rows().empty()) return;
    store_.lose_until(id_, horizon_of(std::ranges::max(newest_.rows().times)), "the disk is too small");
    failed_at_bytes_ = 0;
    newest_.clear();
}

void Shelf::expire(Time before) {
    store_.expire(id_, before);
    const auto is_old = [&](const RowBuffer::Zone& zone) { return zone.last < before; };
    if (newest_.rows().empty() || !std::ranges::all_of(newest_.zones(), is_old)) return;
    start_at(std::ranges::max(newest_.rows().times) + 1);
    newest_.clear();
}

void Shelf::scan_where(Time from, const std::function<bool(Time, Time)>& is_wanted, KeyFilter& keys,
                       const RowVisitor& visit) {
    // A copy, since a damaged block changes the listing.
    std::vector<BlockInfo> blocks;
    for (const Listing::Entry& block : std::views::reverse(store_.listing(id_).blocks)) {
        if (block.last_so_far < from) break;
        if (is_wanted(block.first, block.last)) blocks.push_back(block);
    }
    for (const BlockInfo& block : std::views::reverse(blocks)) {
        const auto known = keys.by_list.find(block.key_list);
        if (known != keys.by_list.end() && !known->second) continue;
        const std::shared_ptr<const Batch> rows = store_.read(block, schema_);
        if (!rows) continue;
        const auto is_taken = [&](SensorId id) { return keys.takes(rows->keys->key(id)); };
        if (keys.wants && known == keys.by_list.end()) {
            const auto sensors = std::views::iota(SensorId{0}, static_cast<SensorId>(rows->keys->size()));
            const bool has_any = std::ranges::any_of(sensors, is_taken);
            keys.by_list[block.key_list] = has_any;
            if (!has_any) continue;
        }
        visit(*rows, 0, rows->size());
    }
    newest_.scan(is_wanted, visit);
}

void Shelf::scan(TimeRange range, KeyFilter& keys, const RowVisitor& visit) {
    if (range.from >= range.to || range.from > last_) return;
    scan_where(range.from, std::bind_front(&TimeRange::meets, range), keys, visit);
}

void Shelf::scan_at(std::span<const Time> times, KeyFilter& keys, const RowVisitor& visit) {
    if (!times.empty()) scan_where(times.front(), std::bind_front(has_time_within, times), keys, visit);
}

Batch Shelf::read(TimeRange range, KeyFilter& keys) {
    Gatherer gatherer(schema_, range, keys);
    scan(range, keys, std::bind_front(&Gatherer::take, &gatherer));
    Batch& rows = gatherer.rows;
    rows.deliveries.fill(delivery::unchecked);
    std::vector<uint32_t> order = in_order(rows);
    if (!rows.revisions.is_all(0)) drop_replaced(rows, order);
    rows.retain(order);
    return std::move(rows);
}

double Shelf::Stretch::rows_in(TimeRange range) const {
    const Time from = std::max(range.from, first);
    const Time to = std::min(range.to, last + 1);
    return from < to ? rows * static_cast<double>(to - from) / static_cast<double>(last + 1 - first) : 0;
}

std::vector<Shelf::Stretch> Shelf::stretches(TimeRange range, const KeyFilter& keys) const {
    std::vector<Stretch> found;
    for (const Listing::Entry& block : std::views::reverse(store_.listing(id_).blocks)) {
        if (block.last_so_far < range.from) break;
        if (!range.meets(block.first, block.last)) continue;
        const auto known = keys.by_list.find(block.key_list);
        if (known == keys.by_list.end() || known->second)
            found.push_back({block.first, block.last, static_cast<double>(block.rows)});
    }
    size_t left = newest_.rows().size();
    for (const RowBuffer::Zone& zone : newest_.zones()) {
        const size_t rows = std::min(left, RowBuffer::zone_rows);
        left -= rows;
        if (range.meets(zone.first, zone.last)) found.push_back({zone.first, zone.last, static_cast<double>(rows)});
    }
    return found;
}

double Shelf::estimate(TimeRange range) const {
    double rows = 0;
    for (const Stretch& stretch : stretches(range, {})) rows += stretch.rows_in(range);
    return rows;
}

Time Shelf::first_from(Time from) const {
    Time first = max_time;
    for (const Stretch& stretch : stretches({from}, {})) first = std::min(first, stretch.first);
    return std::max(first, from);
}

Time Shelf::end_of_step(Time from, size_t rows, const KeyFilter& keys) const {
    std::vector<Stretch> ahead = stretches({from}, keys);
    // A step decodes all the blocks that it starts in, however little of them it takes.
    const auto later = std::ranges::partition(ahead, [&](const Stretch& stretch) { return stretch.first <= from; });
    double begun = 0;
    for (const Stretch& stretch : std::ranges::subrange(ahead.begin(), later.begin())) begun += stretch.rows;
    rows = std::max(rows, std::min(static_cast<size_t>(begun / 16), most_step_rows));
    // The stretches that start later than so many others have no part in a step.
    constexpr size_t most = 1'024;
    Time bound = max_time;
    if (later.size() > most) {
        std::ranges::nth_element(later, later.begin() + most, {}, &Stretch::first);
        bound = later[most].first + 1;
        std::erase_if(ahead, [&](const Stretch& stretch) { return stretch.first >= bound; });
    }
    const auto is_enough = [&](Time to) {
        double sum = 0;
        for (const Stretch& stretch : ahead) sum += stretch.rows_in({from, to});
        return sum >= static_cast<double>(rows);
    };
    if (!is_enough(bound)) return bound;
    Time low = std::max(from, earliest_time - (2 * longest_duration));
    Time high = std::min(bound, last_ + 1);
    while (high > low + 1) {
        const Time middle = std::midpoint(low, high);
        (is_enough(middle) ? high : low) = middle;
    }
    return std::max(high, from + 1);
}

bool Shelf::enlist() {
    if (store_.has_shelf(id_)) return false;
    id_ = store_.add_shelf();
    return true;
}

void Shelf::persist(Archive& archive) {
    archive(1, id_, 2, first_, 3, last_, 4, usual_from_);
    archive.framed({"newest"}, [&] { newest_.persist(archive, schema_); });
}

}  // namespace decant::history
