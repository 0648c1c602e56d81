#include "optimizer/mirror.h"

namespace decant {

Mirror::Mirror(Pipeline& live, size_t most_rows) : plan_(live.plan()), start_(live.snapshot()), room_(most_rows) {}

void Mirror::push(const Batch& batch) {
    full_ = full_ || batch.size() > room_;
    if (full_) return;
    Batch copy(plan_->input.schema, keys_.table());
    copy.append(batch, 0, batch.size());
    keys_.follow(batch.keys);
    for (SensorId& sensor : copy.sensors) sensor = keys_.map(sensor);
    full_ = std::ranges::count(copy.sensors, no_sensor) > 0;
    if (full_) return;
    room_ -= batch.size();
    events_.emplace_back(std::move(copy));
}

void Mirror::advance(const Progress& progress) {
    full_ = full_ || room_ == 0;
    if (full_) return;
    --room_;
    events_.emplace_back(progress);
}

Status Mirror::replay(const Parameters& parameters, Receiver& output, RowRejects& rejects) const {
    DECANT_LET(copy, Pipeline::instantiate(plan_, parameters, start_, output, rejects));
    for (const auto& event : events_) {
        if (const auto* batch = std::get_if<Batch>(&event))
            copy->push(*batch);
        else
            copy->advance(std::get<Progress>(event));
    }
    return Ok{};
}

}  // namespace decant
