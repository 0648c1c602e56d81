// Blanks the values that sys.marks calls bad, before any stage sees them.
#pragma once

#include "engine/data/review_marks.h"
#include "engine/exec/operator.h"

namespace decant {

class MarkBlanker final : public Operator {
public:
    // The arguments must outlive it.
    MarkBlanker(const ReviewMarks& marks, const Schema& schema, RowRejects& rejects)
        : source_(marks), schema_(schema), rejects_(rejects) {}

    void push(Batch& batch) override {
        const auto marks = source_.now();
        if (marks != marks_ || generation_ != batch.keys->generation()) by_sensor_.clear();
        marks_ = marks;
        generation_ = batch.keys->generation();
        if (marks) by_sensor_.resize(batch.keys->id_bound());
        for (size_t row = 0; marks && row < batch.size(); ++row) {
            Sensor& sensor = by_sensor_[batch.sensors[row]];
            if (!sensor.is_known) sensor = {source_.find(*marks, batch.keys->key(batch.sensors[row])), true};
            if (sensor.marks != nullptr && batch.kept(row)) blank(*sensor.marks, batch, row);
        }
        next().push(batch);
    }

private:
    struct Sensor {
        const ReviewMarks::OfSensor* marks = nullptr;
        bool is_known = false;
    };

    void blank(const ReviewMarks::OfSensor& marks, Batch& batch, size_t row) {
        for (size_t i = 0; i < schema_.fields.size(); ++i) {
            const Field& field = schema_.fields[i];
            Column& column = batch.columns[i];
            if (!field.measured || column.null_at(row) ||
                marks.at(field.name, batch.times[row]) != ReviewMarks::Verdict::bad)
                continue;
            rejects_.count({batch.keys->key(batch.sensors[row]), field.name, Cause::none, Cause::marked});
            column.reals[row] = null_real;
            column.quality.cause.set(row, batch.size(), Cause::marked);
        }
    }

    const ReviewMarks& source_;
    const Schema& schema_;
    RowRejects& rejects_;
    std::shared_ptr<const ReviewMarks::BySensor> marks_;  // Those that `by_sensor_` points into.
    std::vector<Sensor> by_sensor_;
    uint64_t generation_ = 0;
};

}  // namespace decant
