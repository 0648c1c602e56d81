// Remembers which rows a limit has kept from a stage, until the windows that they belong to have closed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/exec/window_grid.h"

namespace decant {

class LossLedger {
public:
    // `keys` are those of the sensors or groups that have the stage's windows.
    explicit LossLedger(std::shared_ptr<KeyTable> keys) : keys_(std::move(keys)) {}

    [[nodiscard]] bool empty() const { return by_key_.empty() && of_anyone_.empty() && !has_strangers(); }
    // Losses that start in the same `pane` are kept as one. False if the key has had one there before.
    bool add(const Loss& loss, Window pane);
    // The pane for a stage whose windows lie on no grid.
    static Window minute_at(Time time) { return {floor_to(time, minute), floor_to(time, minute) + minute}; }
    // For a sensor that the stage hears for the first time: it may be one of those that there was no room to note.
    void admit(SensorId id);

    // The rows that the window has lost, or 0 if their number is not known. Nothing if it has lost none.
    // Forgets the owner's losses from before `next_start`.
    std::optional<double> close(SensorId owner, Window window, Time next_start) {
        return empty() ? std::nullopt : settle(owner, window, next_start);
    }
    // Forgets the losses from before `time` that belong to no known key.
    void forget_before(Time time);

    void persist(Archive& archive) { archive(1, by_key_, 2, of_anyone_, 3, of_strangers_, 4, stretches_); }

private:
    struct Stretch {
        Window span{max_time, min_time};
        double rows = 0;

        void add(const Loss& loss);
        void persist(Archive& archive) { archive(1, span, 2, rows); }
    };
    using Stretches = std::vector<Stretch>;

    [[nodiscard]] bool has_strangers() const { return of_strangers_.span.end != min_time; }
    [[nodiscard]] bool is_full() const { return stretches_ >= limits::noted_losses; }
    bool add_to(Stretches& stretches, const Loss& loss, Window pane);
    void drop_before(Stretches& stretches, Time time);
    std::optional<double> settle(SensorId owner, Window window, Time next_start);

    std::shared_ptr<KeyTable> keys_;
    std::map<std::string, Stretches, std::less<>> by_key_;
    Stretches of_anyone_;
    Stretch of_strangers_;  // Of unknown keys that came while the ledger was full.
    uint64_t stretches_ = 0;
};

}  // namespace decant
