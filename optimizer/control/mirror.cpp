#include "optimizer/control/mirror.h"

#include <bit>
#include <deque>

#include "optimizer/control/mirror_keys.h"

namespace decant {
namespace {

// With fewer groups than this, a sample of them would not represent the rest.
constexpr size_t fewest_groups = 16;

}  // namespace

class Mirror::Tap final : public Receiver {
public:
    Tap(Mirror& mirror, const Node& node, Graph::Place place)
        : mirror_(mirror), node_(node), place_(place), row_bytes_(row_bytes()) {
        for (const std::string& name : mirror.graph_.plan().partition_keys) {
            if (const auto column = node.schema->find(name); column && column->kind == ColumnRef::Kind::key)
                keys_.group_parts.push_back(column->index);
            else
                mirror.splits_ = false;
        }
        place_.pipeline.watch(place_.gauge, *this);
    }
    ~Tap() override { place_.pipeline.unwatch(place_.gauge, *this); }

    void push(const Batch& batch) override {
        // Time stands still, so no slice can be cut.
        if (open_bytes() > mirror_.most_bytes_) clear();
        keys_.follow(*batch.keys, mirror_.one_in_);
        open_.rows_seen += static_cast<double>(batch.size());
        const std::span<const SensorId> sensors = batch.sensors;
        for (uint32_t row = 0; row < sensors.size(); ++row) {
            if (!keys_.admit(sensors[row], [&] { append_picked(batch); })) continue;
            // Progress is kept only where a row needs it, since a replay is much faster in long batches.
            if (batch.times[row] < pending_progress_.watermark) [[unlikely]] {
                append_picked(batch);
                record_progress();
            }
            picked_.push_back(row);
        }
        append_picked(batch);
    }

    void advance(const Progress& progress) override {
        if (progress.watermark < latest_.watermark) record_progress();
        // The stream has dropped a wrong clock.
        if (!slices.empty() && progress.stream_watermark < cut_at_) clear();
        pending_progress_ = latest_ = progress;
        if (progress.flush || progress.sweep) record_progress();
        if (open_.rows == 0 && progress_events_ > limits::batch_rows) reopen();
        const bool is_on_beat = progress.stream_watermark != min_time && progress.stream_watermark >= next_cut_;
        if (is_on_beat || open_bytes() > mirror_.most_bytes_ / 8) cut();
    }

    [[nodiscard]] Time next_call() const override { return next_cut_; }

    void cut() {
        if (latest_.watermark == min_time) return;
        step_ = std::max(mirror_.cut_interval_, next_cut_ != min_time && next_cut_ > cut_at_ ? next_cut_ - cut_at_ : 0);
        cut_at_ = latest_.stream_watermark;
        next_cut_ = floor_to(cut_at_, mirror_.cut_interval_) + mirror_.cut_interval_;
        const Time start = slices.empty() ? oldest_ : slices.back()->end;
        if (open_.rows_seen == 0 || latest_.watermark <= start) return;
        record_progress();
        open_.start = start;
        open_.end = latest_.watermark;
        open_.busy = std::min(open_.end - start, longest_slice());
        busy += open_.busy;
        open_.sensors = static_cast<double>(keys_.active());
        open_.bytes = open_bytes();
        bytes += open_.bytes;
        groups = keys_.count_groups(2 * fewest_groups);
        slices.push_back(std::make_shared<Slice>(std::move(open_)));
        reopen();
        mirror_.was_cut_ = mirror_.was_cut_ || this == mirror_.taps_.front().get();
    }

    void drop_oldest() {
        bytes -= slices.front()->bytes;
        busy -= slices.front()->busy;
        slices.pop_front();
    }

    void clear() {
        while (!slices.empty()) drop_oldest();
        reopen();
        keys_.forget();
        next_cut_ = min_time;
    }

    std::deque<std::shared_ptr<const Slice>> slices;
    size_t bytes = 0;
    Duration busy = 0;
    size_t groups = 0;  // The groups of sensors in the last slice.

private:
    static constexpr size_t bytes_per_key = 128;  // A key's text and its entries in the tables.

    // What a slice lasts beyond this counts as an outage.
    [[nodiscard]] Duration longest_slice() const {
        if (slices.empty() && open_.period_ns == 0) return longest_duration;
        const Duration planned = step_ + (2 * static_cast<Duration>(open_.period_ns));
        return std::max(planned, open_.period_ns == 0 ? ten_times(slices.back()->busy) : 0);
    }

    [[nodiscard]] size_t row_bytes() const {
        // Room for growth; timing that differs from row to row; and quality, with the spectrum of correlated errors.
        size_t total =
            sizeof(Time) + sizeof(SensorId) + 1 + (node_.schema->sampled ? sizeof(RowTiming) : 2 * sizeof(double));
        for (const Field& field : node_.schema->fields)
            total += (field.measured ? (4 * sizeof(double)) + sizeof(Colour) : 2 * sizeof(double)) +
                     (field.correlated ? sizeof(Bands) : 0);
        return total;
    }

    // An estimate, since the true size depends on the batches.
    [[nodiscard]] size_t open_bytes() const {
        const size_t batch_bytes = sizeof(Batch) + (node_.schema->fields.size() * sizeof(Column));
        return ((1 + progress_events_) * batch_bytes) + (keys_.added() * bytes_per_key) +
               (static_cast<size_t>(open_.rows) * row_bytes_) + text_bytes_;
    }

    void append_picked(const Batch& batch) {
        const std::span<const uint32_t> rows = picked_;
        if (rows.empty()) return;
        const Batch* last = open_.events.empty() ? nullptr : std::get_if<Batch>(&open_.events.back());
        if (last != nullptr && (last->size() + rows.size() > limits::batch_rows || last->keys != keys_.table()))
            last = nullptr;
        if (last == nullptr) open_.events.emplace_back(Batch(*node_.schema, keys_.table()));
        auto& copy = std::get<Batch>(open_.events.back());
        const size_t first = copy.size();
        if (rows.size() == batch.size())
            copy.append(batch, 0, batch.size());
        else
            copy.append(batch, rows);
        for (size_t row = first; row < copy.size(); ++row) {
            copy.sensors[row] = keys_.id_of(copy.sensors[row]);
            open_.newest = std::max(open_.newest, copy.times[row]);
        }
        for (const Column& column : copy.columns)
            for (size_t row = first; row < column.texts.size(); ++row) text_bytes_ += column.texts[row].size();
        if (oldest_ == max_time) oldest_ = copy.times[first];
        open_.rows += static_cast<double>(rows.size());
        mirror_.rows_copied_ += rows.size();
        open_.period_ns = batch.period_ns[rows.back()];
        picked_.clear();
    }

    void record_progress() {
        if (pending_progress_.watermark == min_time && !pending_progress_.flush) return;
        open_.events.emplace_back(std::exchange(pending_progress_, {}));
        ++progress_events_;
    }

    void reopen() {
        open_ = {};
        keys_.start_slice();
        oldest_ = max_time;
        text_bytes_ = progress_events_ = 0;
    }

    Mirror& mirror_;
    const Node& node_;
    Graph::Place place_;
    size_t row_bytes_;
    size_t progress_events_ = 0;  // Times that progress was kept, each of which ends a batch.
    Slice open_;
    MirrorKeys keys_;
    Time oldest_ = max_time;
    size_t text_bytes_ = 0;
    Progress latest_;
    Progress pending_progress_;
    Duration step_ = 0;  // The beat that the open slice was cut on.
    Time cut_at_ = min_time;
    Time next_cut_ = min_time;

    std::vector<uint32_t> picked_;
};

Mirror::Mirror(const Graph& graph, Pipeline& live) : graph_(graph) {
    for (const size_t node : graph.taps())
        taps_.push_back(std::make_unique<Tap>(*this, graph.nodes()[node], graph.in_whole(live, node)));
}

Mirror::~Mirror() = default;

// A power of two, so that the grids of different beats fit each other.
void Mirror::set_cut_interval(Duration interval) {
    cut_interval_ = static_cast<Duration>(
        std::bit_floor(static_cast<uint64_t>(std::clamp(interval, millisecond, longest_duration))));
}

void Mirror::cut() {
    for (const auto& tap : taps_) tap->cut();
}

void Mirror::change_share(uint64_t one_in) {
    one_in_ = one_in;
    for (const auto& tap : taps_) tap->clear();
}

bool Mirror::halve() {
    const Tap& trunk = *taps_.front();
    if (!splits_ || trunk.slices.empty() || trunk.groups < 2 * fewest_groups) return false;
    change_share(2 * one_in_);
    return true;
}

void Mirror::trim(Duration needed, Duration wanted, size_t most_bytes) {
    most_bytes_ = most_bytes;
    Tap& trunk = *taps_.front();
    if (trunk.slices.empty()) return;
    if (one_in_ > 1 && trunk.groups < fewest_groups / 4) return change_share(one_in_ / 2);
    const double needed_bytes = static_cast<double>(bytes()) * to_seconds(needed) / to_seconds(length());
    if (needed_bytes > static_cast<double>(most_bytes) && halve()) return;

    while (trunk.busy - trunk.slices.front()->busy > wanted) trunk.drop_oldest();
    const Time from = trunk.slices.front()->start;
    for (const auto& tap : taps_)
        while (!tap->slices.empty() && (tap->slices.front()->end < from || tap->slices.size() > limits::mirror_pieces))
            tap->drop_oldest();
    full_ = full_ && length() < needed;
    while (bytes() > most_bytes) {
        const auto age = [](const auto& tap) { return tap->slices.empty() ? max_time : tap->slices.front()->start; };
        (*std::ranges::min_element(taps_, {}, age))->drop_oldest();
        full_ = true;
    }
}

Time Mirror::end() const {
    const auto& slices = taps_.front()->slices;
    return slices.empty() ? min_time : slices.back()->end;
}

Duration Mirror::length() const {
    return taps_.front()->busy;
}

size_t Mirror::bytes() const {
    size_t total = 0;
    for (const auto& tap : taps_) total += tap->bytes;
    return total;
}

History Mirror::history(size_t newest) const {
    History history;
    for (size_t i = 0; i < taps_.size(); ++i) {
        const auto& slices = taps_[i]->slices;
        history.taps.emplace_back(slices.end() - static_cast<ptrdiff_t>(std::min(newest, slices.size())), slices.end());
        history.lateness.push_back(graph_.nodes()[graph_.taps()[i]].source->timing.lateness);
    }
    return history;
}

}  // namespace decant
