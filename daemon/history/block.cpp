#include "daemon/history/block.h"

#include <numeric>
#include <zstd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/base/text.h"

namespace decant::history {
namespace {

constexpr FrameId block_id{"block"};
constexpr std::array<double, 10> powers_of_ten{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

// Sensors write decimals, which as whole numbers differ from each other by a byte or so.
struct Decimals {
    uint8_t places = 0;
    std::vector<int64_t> whole;
    std::vector<uint32_t> odd_rows;  // Those whose values are not such decimals: nulls, and computed numbers.
    std::vector<double> odd_values;

    void persist(Archive& archive) { archive(1, places, 2, whole, 3, odd_rows, 4, odd_values); }
};

bool is_decimal(double value, double scale, int64_t& whole) {
    constexpr double largest = 1e15;
    const double scaled = value * scale;
    if (!(std::abs(scaled) < largest)) return false;
    const auto nearest = static_cast<int64_t>(scaled + std::copysign(0.5, scaled));
    if (std::bit_cast<uint64_t>(static_cast<double>(nearest) / scale) != std::bit_cast<uint64_t>(value)) return false;
    whole = nearest;
    return true;
}

uint8_t places_of(std::span<const double> values) {
    constexpr size_t looked_at = 16;
    uint8_t most = 0;
    int64_t whole = 0;
    for (size_t row = 0; row < values.size(); row += (values.size() / looked_at) + 1) {
        uint8_t places = most;
        while (places < powers_of_ten.size() && !is_decimal(values[row], powers_of_ten.at(places), whole)) ++places;
        if (places < powers_of_ten.size()) most = places;
    }
    return most;
}

Decimals decimals_of(std::span<const double> values) {
    Decimals decimals{places_of(values), std::vector<int64_t>(values.size()), {}, {}};
    const double scale = powers_of_ten.at(decimals.places);
    int64_t whole = 0;
    for (uint32_t row = 0; row < values.size(); ++row) {
        if (!is_decimal(values[row], scale, whole)) [[unlikely]] {
            decimals.odd_rows.push_back(row);
            decimals.odd_values.push_back(values[row]);
        }
        decimals.whole[row] = whole;
    }
    return decimals;
}

bool restore_reals(const Decimals& decimals, std::vector<double>& reals) {
    if (decimals.places >= powers_of_ten.size() || decimals.odd_rows.size() != decimals.odd_values.size()) return false;
    const double scale = powers_of_ten.at(decimals.places);
    reals.resize(decimals.whole.size());
    std::ranges::transform(decimals.whole, reals.begin(),
                           [&](int64_t one) { return static_cast<double>(one) / scale; });
    for (size_t i = 0; i < decimals.odd_rows.size(); ++i) {
        if (decimals.odd_rows[i] >= reals.size()) return false;
        reals[decimals.odd_rows[i]] = decimals.odd_values[i];
    }
    return true;
}

// The unit is a constant here, which spares a division for each row.
template <Duration unit>
bool count_in(std::vector<Time>& times, Duration& chosen) {
    if (!std::ranges::all_of(times, [](Time time) { return time % unit == 0; })) return false;
    for (Time& time : times) time /= unit;
    chosen = unit;
    return true;
}

struct StoredBlock {
    std::vector<std::string> names;
    std::vector<std::string> keys;
    std::vector<uint32_t> runs;  // The rows of each key, which lie together.
    Duration unit = 1;           // Of the times.
    std::vector<Decimals> reals;
    Batch rest;  // With no sensors, states or reals.

    void persist(Archive& archive) { archive(1, names, 2, keys, 3, runs, 4, unit, 5, reals, 6, rest); }
};

std::string compressed(std::string_view bytes) {
    static thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                           ZSTD_freeCCtx);
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    const size_t size = ZSTD_compressCCtx(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size(), 1);
    check(ZSTD_isError(size) == 0, "a block fits the bound of its size");
    packed.resize(size);
    return packed;
}

// Empty if the bytes are damaged.
std::string decompressed(std::string_view packed) {
    constexpr size_t largest = 1'073'741'824;
    const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    std::string bytes(size <= largest ? size : 0, '\0');
    return ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) == size ? bytes : "";
}

// `picked` has each sensor's rows together.
PackedBlock pack(const Schema& schema, const Batch& rows, std::span<const uint32_t> picked) {
    StoredBlock block{.names{}, .keys{}, .runs{}, .reals{}, .rest = rows.blank()};
    Batch& rest = block.rest;
    rest.append(rows, picked);
    const auto [first, last] = std::ranges::minmax(rest.times);
    BlockInfo info{.first = first, .last = last, .rows = static_cast<uint32_t>(picked.size())};
    for (auto start = rest.sensors.begin(); start != rest.sensors.end();) {
        const auto end = std::find_if(start, rest.sensors.end(), [&](SensorId sensor) { return sensor != *start; });
        const std::string& key = block.keys.emplace_back(rows.keys->key(*start));
        info.key_list = XXH3_64bits_withSeed(key.data(), key.size(), info.key_list);
        block.runs.push_back(static_cast<uint32_t>(end - start));
        start = end;
    }
    std::ignore = count_in<second>(rest.times, block.unit) || count_in<millisecond>(rest.times, block.unit) ||
                  count_in<microsecond>(rest.times, block.unit);
    rest.sensors.clear();
    rest.states.clear();
    for (size_t i = 0; i < rest.columns.size(); ++i) {
        block.names.push_back(schema.fields[i].name);
        block.reals.push_back(decimals_of(std::exchange(rest.columns[i].reals, {})));
    }
    std::string bytes = compressed(snapshot_of(block_id, block));
    info.bytes = static_cast<uint32_t>(bytes.size());
    return {info, std::move(bytes)};
}

// A counting sort, which leaves each sensor's rows in their order. Gives where each sensor's rows end.
std::vector<size_t> sort_by_key(const Batch& rows, std::vector<uint32_t>& picked) {
    std::vector<uint32_t> places(rows.keys->id_bound());
    std::vector<SensorId> sensors;
    for (const uint32_t row : picked)
        if (places[rows.sensors[row]]++ == 0) sensors.push_back(rows.sensors[row]);
    rows.keys->sort(sensors);
    std::vector<size_t> ends;
    uint32_t end = 0;
    for (const SensorId sensor : sensors) {
        end += std::exchange(places[sensor], end);
        ends.push_back(end);
    }
    std::vector<uint32_t> sorted(picked.size());
    for (const uint32_t row : picked) sorted[places[rows.sensors[row]]++] = row;
    picked = std::move(sorted);
    return ends;
}

// The same sensors make the same blocks each time, so a reader soon knows which to leave alone.
void pack_by_keys(const Schema& schema, const Batch& rows, std::vector<uint32_t> picked,
                  std::vector<PackedBlock>& blocks) {
    constexpr size_t least_rows = 2'048;
    constexpr size_t most_parts = 16;
    const std::vector<size_t> ends = sort_by_key(rows, picked);
    const size_t parts =
        std::min(ends.size(), std::bit_floor(std::clamp<size_t>(picked.size() / least_rows, 1, most_parts)));
    for (size_t part = 1, start = 0; part <= parts; ++part) {
        const size_t end = ends[(ends.size() * part / parts) - 1];
        // A reader in order of time decodes a block of each sensor at once, so one sensor's rows make short blocks.
        const bool is_one_sensor = rows.sensors[picked[start]] == rows.sensors[picked[end - 1]];
        const size_t pieces = is_one_sensor ? std::max<size_t>(1, (end - start) / least_rows) : 1;
        for (size_t left = pieces; left > 0; --left) {
            const size_t size = (end - start) / left;
            blocks.push_back(pack(schema, rows, std::span(picked).subspan(std::exchange(start, start + size), size)));
        }
    }
}

void pack_by_times(const Schema& schema, const Batch& rows, std::vector<uint32_t> picked,
                   std::vector<PackedBlock>& blocks) {
    constexpr size_t block_rows = 8'192;
    std::ranges::stable_sort(picked, {}, [&](uint32_t row) { return rows.times[row]; });
    for (size_t start = 0; start < picked.size(); start += block_rows) {
        const auto part = std::span(picked).subspan(start, std::min(block_rows, picked.size() - start));
        std::vector<uint32_t> own(part.begin(), part.end());
        sort_by_key(rows, own);
        blocks.push_back(pack(schema, rows, own));
    }
}

Column null_column(Type type, size_t rows) {
    Column column{.type = type};
    for (size_t row = 0; row < rows; ++row) column.push(Value{.real = absent_real});
    return column;
}

Column as_reals(const Column& whole, size_t rows) {
    Column column{.type = Type::real};
    for (size_t row = 0; row < std::min(rows, whole.ints.size()); ++row)
        column.push(Value{.real = whole.null_at(row) ? absent_real : static_cast<double>(whole.ints[row])});
    return column;
}

}  // namespace

bool reads_as(const Field& stored, const Field& field) {
    return same_name(stored.name, field.name) &&
           (stored.type == field.type || (stored.type == Type::integer && field.type == Type::real));
}

std::vector<PackedBlock> pack_blocks(const Schema& schema, const Batch& rows, TimeRange usual) {
    std::vector<uint32_t> fresh(rows.size());
    std::vector<uint32_t> before;
    std::vector<uint32_t> after;
    size_t count = 0;
    for (uint32_t row = 0; row < rows.size(); ++row) {
        if (usual.contains(rows.times[row])) [[likely]]
            fresh[count++] = row;
        else
            (rows.times[row] < usual.from ? before : after).push_back(row);
    }
    fresh.resize(count);
    std::vector<PackedBlock> blocks;
    pack_by_times(schema, rows, std::move(before), blocks);
    pack_by_keys(schema, rows, std::move(fresh), blocks);
    pack_by_times(schema, rows, std::move(after), blocks);
    return blocks;
}

Result<Batch> unpack_block(std::string_view bytes, const Schema& schema) {
    const Error misfit{"bad_state", "a block does not fit together"};
    StoredBlock block;
    DECANT_TRY(restore_from(decompressed(bytes), block_id, block));
    Batch rows = std::move(block.rest);
    std::vector<Column> stored = std::exchange(rows.columns, {});
    if (block.runs.size() != block.keys.size() || block.names.size() != stored.size() ||
        block.reals.size() != stored.size() ||
        std::reduce(block.runs.begin(), block.runs.end(), size_t{0}) != rows.size())
        return misfit;
    rows.keys = std::make_shared<KeyTable>(SIZE_MAX);
    for (size_t i = 0; i < block.keys.size(); ++i)
        rows.sensors.insert(rows.sensors.end(), block.runs[i], rows.keys->intern(block.keys[i]));
    rows.states.resize(rows.size(), RowState::kept);
    for (Time& time : rows.times) time *= block.unit;
    for (const Field& field : schema.fields) {
        const auto name =
            std::ranges::find_if(block.names, [&](const auto& one) { return same_name(one, field.name); });
        const auto place = static_cast<size_t>(name - block.names.begin());
        if (place < stored.size() && stored[place].type == Type::integer && field.type == Type::real) {
            rows.columns.push_back(as_reals(stored[place], rows.size()));
            continue;
        }
        const bool is_stored = place < stored.size() && stored[place].type == field.type;
        Column& column =
            rows.columns.emplace_back(is_stored ? std::move(stored[place]) : null_column(field.type, rows.size()));
        if (is_stored && !restore_reals(block.reals[place], column.reals)) return misfit;
    }
    if (!rows.fits(schema)) return misfit;
    return rows;
}

}  // namespace decant::history
