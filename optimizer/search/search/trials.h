// The replays of one search: it counts them, never repeats one, and remembers the best.
#pragma once

#include <functional>

#include "optimizer/replay.h"
#include "optimizer/search/search/judge.h"

namespace decant {

struct Trial {
    Setting setting;
    std::vector<Figure> figures{};  // None if it could not be replayed, or gave no rows.
    Score score{};
    double rows_per_s = 0;  // Mirrored ones.
};

// Called between pieces of work, which it may delay. False gives up the search.
using YieldFn = std::function<bool()>;

// What all the searches of a round share.
struct Task {
    const Genome& genome;
    const Judge& judge;
    std::span<const double> head_shares;
    YieldFn yield;
    double room_s;  // The time of a partition that a setting can count on.
};

// How many times too long a setting is for the room, as a logarithm; 0 if it fits.
double overreach(const Setting& setting, double room_s);

class Trials {
public:
    // With several partitions, each generation takes the next. All must outlive this.
    Trials(const Task& task, std::vector<const Partition*> partitions, size_t budget);

    [[nodiscard]] const Task& task() const { return task_; }
    [[nodiscard]] const Partition& partition() const { return *partitions_[current_]; }
    // It stays valid. One that has been run before counts again, and costs nothing.
    const Trial& run(const Setting& setting);
    [[nodiscard]] bool has_run(const Setting& setting) const { return known_[current_].contains(setting.values); }
    // Of the last `run`; it has no edges if that needed no replay.
    [[nodiscard]] const Replayed& outcome() const { return outcome_; }
    // True if scores from before no longer compare.
    bool next_generation();
    bool yield() { return !(given_up_ = given_up_ || !task_.yield()); }
    [[nodiscard]] bool is_spent() const { return used_ >= budget_ || given_up_; }
    [[nodiscard]] size_t budget() const { return budget_; }
    [[nodiscard]] size_t used() const { return used_; }
    [[nodiscard]] size_t replays() const { return replays_; }

    // Of the partitions' best, the one whose worst score is the lowest. Call it after a `run`.
    const Trial& winner();
    // All on the first partition.
    [[nodiscard]] std::vector<const Trial*> all() const;

    std::function<void(const Trial&)> on_trial;

private:
    const Task& task_;
    std::vector<const Partition*> partitions_;
    std::vector<std::map<ParameterValues, Trial>> known_;
    std::vector<const Trial*> best_;
    Replayed outcome_;
    size_t current_ = 0;
    size_t budget_;
    size_t used_ = 0;
    size_t replays_ = 0;
    bool given_up_ = false;
};

}  // namespace decant
