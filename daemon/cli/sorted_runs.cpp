#include "daemon/cli/sorted_runs.h"

#include <fmt/format.h>
#include <numeric>

#include "daemon/cli/temporary_file.h"
#include "daemon/io/files.h"

namespace decant {
namespace {

Error cannot_sort() {
    return {"cannot_write", fmt::format("cannot sort the readings in {}: {}", temporary_folder(), errno_text()),
            "set TMPDIR to a folder with room, or use decant run --as-arrived"};
}

}  // namespace

SortedRuns::SortedRuns(const Schema& schema) : keys_(limits::sorted_sensors), rows_(schema, keys_.table()) {}

Status SortedRuns::add(const Batch& batch) {
    keys_.follow(batch.keys);
    if (std::ranges::any_of(batch.sensors, [&](SensorId sensor) { return keys_.map(sensor) == no_sensor; }))
        return Error{"limit", fmt::format("more than {} sensors cannot be put in order", limits::sorted_sensors),
                     "split the input, or use decant run --as-arrived"};
    const size_t first = rows_.size();
    rows_.append(batch, 0, batch.size());
    for (SensorId& sensor : std::span(rows_.sensors).subspan(first)) sensor = keys_.map(sensor);
    constexpr size_t bytes_to_sort_a_row = 20;
    const size_t bytes = Archive::measure(rows_) + (rows_.size() * bytes_to_sort_a_row);
    return bytes < limits::sorted_bytes ? Ok{} : spill();
}

void SortedRuns::rank_keys() {
    if (ranks_.size() == keys()->id_bound()) return;
    std::vector<SensorId> by_key(keys()->id_bound());
    std::iota(by_key.begin(), by_key.end(), 0);
    keys()->sort(by_key);
    ranks_.resize(by_key.size());
    for (uint32_t i = 0; i < by_key.size(); ++i) ranks_[by_key[i]] = i;
}

void SortedRuns::sort_rows() {
    rank_keys();
    taken_ = 0;
    order_.resize(rows_.size());
    std::iota(order_.begin(), order_.end(), 0);
    if (std::ranges::is_sorted(order_, {}, [&](uint32_t row) { return place_of(rows_, row); })) return;
    // All in one number, so that a comparison is one step and reads no other memory.
    __extension__ using Entry = __int128;
    std::vector<Entry> entries(rows_.size());
    for (const uint32_t row : order_)
        entries[row] =
            (Entry{rows_.times[row]} * (Entry{1} << 64U)) + ((uint64_t{ranks_[rows_.sensors[row]]} << 32U) | row);
    std::ranges::sort(entries);
    std::ranges::transform(entries, order_.begin(), [](Entry entry) { return static_cast<uint32_t>(entry); });
}

Status SortedRuns::spill() {
    constexpr size_t block_bytes = 65'536;
    if (!file_.is_open()) file_ = temporary_file();
    if (!file_.is_open()) return cannot_sort();
    sort_rows();
    Run& run = runs_.emplace_back(Run{file_bytes_});
    const size_t block_rows = 1 + (rows_.size() * block_bytes / Archive::measure(rows_));
    Batch block = rows_.blank();
    for (size_t first = 0; first < order_.size(); first += block_rows) {
        block.clear();
        block.append(rows_, std::span(order_).subspan(first, std::min(block_rows, order_.size() - first)));
        const std::string bytes = snapshot_of({"block"}, block);
        if (!write_all(file_.number(), bytes)) return cannot_sort();
        run.block_bytes.push_back(bytes.size());
        file_bytes_ += bytes.size();
    }
    rows_.clear();
    order_.clear();
    return Ok{};
}

Status SortedRuns::finish() {
    if (runs_.empty()) {
        sort_rows();
        return Ok{};
    }
    DECANT_TRY(spill());
    rows_ = rows_.blank();
    return Ok{};
}

Status SortedRuns::read_block(Run& run) const {
    if (run.next < run.block.size() || run.block_bytes.empty()) return Ok{};
    const std::string bytes = file_.read_at(run.offset, run.block_bytes.front());
    if (bytes.size() != run.block_bytes.front()) return cannot_sort();
    DECANT_TRY(restore_from(bytes, {"block"}, run.block));
    run.offset += bytes.size();
    run.block_bytes.pop_front();
    run.next = 0;
    return Ok{};
}

// Takes the rows up to the end of the block that ends first, so no row that is still in the file belongs among them.
Status SortedRuns::gather_from_runs() {
    for (Run& run : runs_) DECANT_TRY(read_block(run));
    std::erase_if(runs_, [](const Run& run) { return run.next == run.block.size(); });
    std::pair<Place, size_t> bound{{max_time, 0}, 0};
    for (size_t i = 0; i < runs_.size(); ++i)
        bound = std::min(bound, {place_of(runs_[i].block, runs_[i].block.size() - 1), i});
    rows_.clear();
    for (size_t i = 0; i < runs_.size(); ++i) {
        Run& run = runs_[i];
        const size_t first = run.next;
        while (run.next < run.block.size() && std::pair(place_of(run.block, run.next), i) <= bound) ++run.next;
        rows_.append(run.block, first, run.next);
    }
    sort_rows();
    return Ok{};
}

Status SortedRuns::take(Batch& out) {
    if (taken_ == order_.size() && !runs_.empty()) DECANT_TRY(gather_from_runs());
    const size_t count = std::min(limits::batch_rows, order_.size() - taken_);
    out.append(rows_, std::span(order_).subspan(taken_, count));
    taken_ += count;
    return Ok{};
}

}  // namespace decant
