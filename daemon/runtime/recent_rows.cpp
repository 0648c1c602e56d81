#include "daemon/runtime/recent_rows.h"

#include <algorithm>
#include <numeric>

namespace decant {

void RecentRows::add(const Batch& batch) {
    constexpr size_t piece_bytes = limits::recent_bytes / 16;
    if (batch.empty()) return;
    if (dropped_until_ == max_time) dropped_until_ = batch.times.front() - 1;
    if (pieces_.empty() || pieces_.back().rows.keys != batch.keys || pieces_.back().bytes >= piece_bytes) {
        spare_.rows = batch;
        pieces_.push_back({std::exchange(spare_.rows, {})});
    } else {
        pieces_.back().rows.append(batch, 0, batch.size());
    }
    Piece& piece = pieces_.back();
    bytes_ -= piece.bytes;
    while ((piece.bytes = Archive::measure(piece.rows)) > limits::recent_bytes && !piece.rows.empty()) {
        const size_t half = (piece.rows.size() + 1) / 2;
        dropped_until_ = std::max(dropped_until_, std::ranges::max(std::span(piece.rows.times).first(half)));
        piece.rows.retain(half, piece.rows.size());
    }
    bytes_ += piece.bytes;
    while (bytes_ > limits::recent_bytes) drop_oldest();
}

void RecentRows::drop_oldest() {
    spare_ = std::move(pieces_.front());
    pieces_.pop_front();
    bytes_ -= spare_.bytes;
    const std::vector<Time>& times = spare_.rows.times;
    dropped_until_ =
        std::reduce(times.begin(), times.end(), dropped_until_, [](Time a, Time b) { return std::max(a, b); });
}

void RecentRows::take_own_keys() {
    std::shared_ptr<KeyTable> keys;
    for (auto piece = pieces_.rbegin(); piece != pieces_.rend() && !piece->has_own_keys; ++piece) {
        if (!keys) keys = std::make_shared<KeyTable>(limits::recent_bytes);
        piece->rows.move_keys_to(keys);
        piece->has_own_keys = true;
    }
}

void RecentRows::replay(Time since, const std::function<void(const Batch&)>& take) const {
    for (const Piece& piece : pieces_) {
        std::vector<uint32_t> wanted;
        for (uint32_t row = 0; row < piece.rows.size(); ++row)
            if (piece.rows.times[row] >= since) wanted.push_back(row);
        if (wanted.empty()) continue;
        Batch rows = piece.rows;
        rows.retain(wanted);
        take(rows);
    }
}

}  // namespace decant
