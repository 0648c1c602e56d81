// The figures that the rows of a replay have for each term of a goal, with their sensors and times.
#pragma once

#include <deque>

#include "optimizer/replay/error_meter.h"
#include "optimizer/replay/figures.h"

namespace decant {

class RowFigures final : public Receiver, public RowRejects {
public:
    struct Entry {
        Time time;
        double figure;
        SensorId sensor;  // In `keys`.
    };

    // Rows before `from` do not count. The arguments must outlive it.
    RowFigures(const Graph& graph, const Goal& goal, Time from);
    // Call before the tail, whose output this is, gets rows. Call `end` before the tail is destroyed.
    void begin(Pipeline& tail);
    void end() { meters_.clear(); }

    void push(const Batch& batch) override;
    void advance(const Progress& /*progress*/) override {}
    void reject(Reason /*reason*/, const std::function<std::string()>& /*detail*/, const Schema& /*schema*/,
                const Batch& /*batch*/, size_t /*row*/) override {}

    // Over all sensors. The quantiles are no better than those of the worst sensor.
    [[nodiscard]] Figure summary(size_t term) const;

    const std::vector<Term> terms;
    std::vector<std::vector<Entry>> entries;  // By term.
    KeyMapper keys{SIZE_MAX};
    double rows = 0;

private:
    [[nodiscard]] double figure_of(size_t term, const Batch& batch, size_t row) const;
    [[nodiscard]] double worst_sensor(size_t term, double share) const;

    const Graph& graph_;
    size_t limits_;
    Time from_;
    const Parameters* parameters_ = nullptr;
    std::vector<ErrorPath> paths_;  // By term.
    std::deque<ErrorMeter> meters_;
};

}  // namespace decant
