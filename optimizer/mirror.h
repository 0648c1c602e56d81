// A recording of what a pipeline was given, from a snapshot on. Replaying it through copies of the plan shows what
// other parameters would have given; with the live parameters it gives the live output.
//
// It shares nothing with the pipeline, so a finished recording can be read by another thread.
#pragma once

#include <deque>
#include <variant>

#include "engine/exec/pipeline.h"

namespace decant {

class Mirror {
public:
    // Starts from the pipeline's present state, and stops recording when it has `most_rows` rows or events.
    Mirror(Pipeline& live, size_t most_rows);
    Mirror(const Mirror&) = delete;
    Mirror& operator=(const Mirror&) = delete;
    ~Mirror() = default;

    // One for each of the pipeline's branch inputs, in their order, and then one for the pipeline itself.
    [[nodiscard]] size_t inputs() const { return taps_.size(); }
    Receiver& input(size_t index) { return taps_[index]; }

    [[nodiscard]] bool full() const { return full_; }
    Status replay(const Parameters& parameters, Receiver& output, RowRejects& rejects) const;

private:
    class Tap final : public Receiver {
    public:
        Tap(Mirror& mirror, size_t index) : mirror_(mirror), index_(index) {}
        void push(const Batch& batch) override;
        void advance(const Progress& progress) override;

    private:
        Mirror& mirror_;
        size_t index_;
        KeyMapper keys_;
    };

    // False once it is full.
    bool take_room(size_t rows);

    std::shared_ptr<const Plan> plan_;
    std::string start_;
    size_t room_;
    bool full_ = false;
    std::deque<Tap> taps_;
    std::vector<std::pair<size_t, std::variant<Batch, Progress>>> events_;
};

}  // namespace decant
