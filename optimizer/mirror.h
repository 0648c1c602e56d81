// A recording of what a pipeline was given, from a snapshot on. Replaying it through copies of the plan shows what
// other parameters would have given; with the live parameters it gives the live output.
//
// It shares nothing with the pipeline, so a finished recording can be moved to another thread.
#pragma once

#include <variant>

#include "engine/exec/pipeline.h"

namespace decant {

class Mirror final : public Receiver {
public:
    // Starts from the pipeline's present state, and stops recording when it has `most_rows` rows or events.
    Mirror(Pipeline& live, size_t most_rows);

    void push(const Batch& batch) override;
    void advance(const Progress& progress) override;
    [[nodiscard]] bool full() const { return full_; }

    Status replay(const Parameters& parameters, Receiver& output, RowRejects& rejects) const;

private:
    std::shared_ptr<const Plan> plan_;
    std::string start_;
    size_t room_;
    bool full_ = false;
    KeyMapper keys_;
    std::vector<std::variant<Batch, Progress>> events_;
};

}  // namespace decant
