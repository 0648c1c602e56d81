// Feeds a partition to the inputs of a plan's tail, in the order in which the live query got them.
#include "optimizer/replay/replay.h"

namespace decant {
namespace {

class Track {
public:
    Track(const Slices& slices, Pipeline& input) : input_(&input) {
        for (const auto& slice : slices)
            for (const auto& event : slice->events) events_.push_back(&event);
    }

    // Null at the end.
    [[nodiscard]] const Progress* next_progress() const {
        for (const Event* event : std::span(events_).subspan(next_))
            if (const auto* progress = std::get_if<Progress>(event)) return progress;
        return nullptr;
    }

    // Plays the events up to and including the next progress.
    void step() {
        while (next_ < events_.size()) {
            const Event& event = *events_[next_++];
            if (const auto* progress = std::get_if<Progress>(&event)) return input_->advance(progress_ = *progress);
            input_->push(std::get<Batch>(event));
        }
    }

    void catch_up_with(const Progress& trunk) {
        progress_.flush = false;
        while (const Progress* next = next_progress()) {
            // A branch hears of a FLUSH from its own stream, and then at once from the trunk.
            const bool flushes_again = next->flush && std::holds_alternative<Progress>(*events_[next_]);
            const bool awaits_flush =
                trunk.flush && (!progress_.flush || flushes_again) && next->stream_watermark <= trunk.stream_watermark;
            if (progress_.stream_watermark >= trunk.stream_watermark && !awaits_flush) return;
            step();
        }
        step();
    }

private:
    using Event = std::variant<Batch, Progress>;

    Pipeline* input_;
    std::vector<const Event*> events_;
    size_t next_ = 0;
    Progress progress_;
};

}  // namespace

// Branches keep just ahead, so that no JOIN gives up waiting for one, and a FLUSH finds them where it did.
void play(const Graph& graph, const Partition& partition, Pipeline& tail) {
    std::vector<Track> tracks;
    tracks.reserve(partition.taps.size());
    for (const size_t tap : graph.taps())
        tracks.emplace_back(partition.taps[tracks.size()], graph.in_tail(tail, tap).pipeline);
    while (const Progress* progress = tracks.front().next_progress()) {
        for (size_t branch = tracks.size() - 1; branch > 0; --branch) tracks[branch].catch_up_with(*progress);
        tracks.front().step();
    }
    tracks.front().step();
}

}  // namespace decant
