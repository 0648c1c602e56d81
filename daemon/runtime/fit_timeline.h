// Where a model's fits are made and kept.
#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>

#include "daemon/runtime/job_thread.h"
#include "engine/plan/model.h"

namespace decant {

class FitTimeline final : public FitStore {
public:
    struct State {
        std::shared_ptr<const Fit> fit;
        Time from = min_time;  // The time from which `fit` is in force.
        std::string failure;   // Why the newest attempt failed, in which case `fit` is an older one.
        uint64_t fits = 0;
        uint64_t failures = 0;
    };

    // With no thread, a fit is made at once. A job weighs as many cells as it is fitted on.
    explicit FitTimeline(JobThread* thread) : thread_(thread) {}

    void add(const std::string& key, Time from, size_t cells, std::function<FitOrError()> make) override;
    Found find(const std::string& key, Time time, bool waits) override;
    void settle(Time time) override { settled_ = time; }
    [[nodiscard]] Time settled() const override { return settled_; }
    Reader add_reader() override;

    // The newest state of each key. Unless it `waits`, fits that are under way are left out.
    [[nodiscard]] std::map<std::string, State> newest(bool waits) const;
    // How many fits are under way.
    [[nodiscard]] size_t waiting() const;
    // Every fit that is kept, a key's in order of time. It waits for those that are under way.
    void for_each_fit(
        const std::function<void(const std::string& key, Time from, const std::shared_ptr<const Fit>&)>& take) const;

private:
    struct Entry {
        Time from;
        std::shared_future<State> state;

        [[nodiscard]] bool is_ready() const {
            return state.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        }
    };

    void drop_unneeded(std::deque<Entry>& entries);

    JobThread* thread_;
    std::atomic<Time> settled_ = min_time;
    mutable std::mutex mutex_;
    std::map<std::string, std::deque<Entry>> entries_;
    size_t superseded_ = 0;
    std::vector<std::weak_ptr<std::atomic<Time>>> readers_;
};

}  // namespace decant
