// The window grid that a stage's sensors share, and the grids of those that TUNE PER SENSOR has given their own size.
#pragma once

#include <map>

#include "engine/exec/operator.h"
#include "engine/exec/window_grid.h"

namespace decant {

class SensorGrids {
public:
    SensorGrids(const WindowSpec& spec, const OperatorContext& context)
        : is_tuned_(spec.size.tuned()),
          parameters_(context.parameters),
          keys_(context.keys),
          shared_(spec, context.parameters) {}

    WindowGrid& shared() { return shared_; }
    [[nodiscard]] const WindowGrid& of(SensorId id) const {
        const auto found = own_.find(id);
        return found != own_.end() ? found->second : shared_;
    }

    // As those of `WindowGrid`, for all the grids together.
    [[nodiscard]] Time open_from(Time closed_end) const {
        Time from = shared_.open_from(closed_end);
        for (const auto& [id, grid] : own_) from = std::min(from, grid.open_from(closed_end));
        return from;
    }
    [[nodiscard]] Time closed_end_after(const Progress& progress, Time closed_end_before) const {
        Time end = shared_.closed_end_after(progress, closed_end_before);
        for (const auto& [id, grid] : own_) end = std::max(end, grid.closed_end_after(progress, closed_end_before));
        return end;
    }

    // A sensor's own grid starts as a copy of the shared one, so that its open window stays as it is.
    void resize_own(SensorId id, Time in_use) {
        if (!is_tuned_ || (!own_.contains(id) && !parameters_.own.contains(keys_->key(id)))) return;
        own_.try_emplace(id, shared_).first->second.resize(parameters_.of(keys_->key(id)), in_use);
    }
    void resize_shared(Time in_use) { shared_.resize(parameters_.values, in_use); }
    // For a sensor that has no open window, and may be new.
    void admit(SensorId id, Time closed_end) {
        if (!own_.contains(id)) resize_own(id, closed_end);
    }
    void forget(SensorId id) { own_.erase(id); }

    // Only the sensors' own grids.
    void persist(Archive& archive) {
        std::vector<SensorId> ids;
        ids.reserve(own_.size());
        for (const auto& [id, grid] : own_) ids.push_back(id);
        archive(1, ids);
        if (archive.reading()) own_.clear();
        for (const SensorId id : ids) archive(2, own_.try_emplace(id, shared_).first->second);
    }

private:
    bool is_tuned_;
    const Parameters& parameters_;
    std::shared_ptr<KeyTable> keys_;
    WindowGrid shared_;
    std::map<SensorId, WindowGrid> own_;
};

}  // namespace decant
