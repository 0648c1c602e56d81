#include "optimizer/mirror.h"

#include <algorithm>

namespace decant {

Mirror::Mirror(Pipeline& live, size_t most_rows) : plan_(live.plan()), start_(live.snapshot()), room_(most_rows) {
    const size_t branches = live.branch_inputs().size();
    for (size_t index = 0; index <= branches; ++index) taps_.emplace_back(*this, index);
}

bool Mirror::take_room(size_t rows) {
    full_ = full_ || rows > room_;
    if (!full_) room_ -= rows;
    return !full_;
}

void Mirror::Tap::push(const Batch& batch) {
    if (!mirror_.take_room(batch.size())) return;
    Batch copy = batch;
    copy.keys = keys_.table();
    keys_.follow(batch.keys);
    for (SensorId& sensor : copy.sensors) sensor = keys_.map(sensor);
    mirror_.full_ = std::ranges::count(copy.sensors, no_sensor) > 0;
    if (!mirror_.full_) mirror_.events_.emplace_back(index_, std::move(copy));
}

void Mirror::Tap::advance(const Progress& progress) {
    if (mirror_.take_room(1)) mirror_.events_.emplace_back(index_, progress);
}

Status Mirror::replay(const Parameters& parameters, Receiver& output, RowRejects& rejects) const {
    DECANT_LET(copy, Pipeline::instantiate(plan_, parameters, start_, output, rejects));
    const std::vector<Pipeline::Input> branches = copy->branch_inputs();
    for (const auto& [index, event] : events_) {
        Receiver& input = index < branches.size() ? *branches[index].receiver : *copy;
        if (const auto* batch = std::get_if<Batch>(&event))
            input.push(*batch);
        else
            input.advance(std::get<Progress>(event));
    }
    return Ok{};
}

}  // namespace decant
