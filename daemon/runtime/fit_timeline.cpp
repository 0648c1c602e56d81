#include "daemon/runtime/fit_timeline.h"

#include <algorithm>

#include "engine/base/limits.h"

namespace decant {

void FitTimeline::add(const std::string& key, Time from, size_t cells, std::function<FitOrError()> make) {
    std::unique_lock lock(mutex_);
    if (entries_.size() >= limits::sensors && !entries_.contains(key)) return;
    std::deque<Entry>& entries = entries_[key];
    // Fits that start later were dated by a wrong clock, which the stream has since dropped.
    for (auto entry = entries.rbegin(); entry != entries.rend() && entry->from > from; ++entry) entry->from = from;
    const auto promise = std::make_shared<std::promise<State>>();
    const auto job = [promise, before = entries.empty() ? std::shared_future<State>() : entries.back().state, from,
                      make = std::move(make)] {
        State state = before.valid() ? before.get() : State();
        const FitOrError made = make();
        state.failure = made ? "" : made.error().message;
        ++(made ? state.fits : state.failures);
        if (made) std::tie(state.fit, state.from) = std::pair(*made, from);
        promise->set_value(state);
    };
    superseded_ += entries.empty() ? 0U : 1U;
    entries.push_back({from, promise->get_future().share()});
    drop_unneeded(entries);
    lock.unlock();
    // A fit that was read from a file takes no work.
    if (thread_ != nullptr && from != min_time)
        thread_->submit(cells, job);
    else
        job();
}

void FitTimeline::drop_unneeded(std::deque<Entry>& entries) {
    Time needed = settled_;
    std::erase_if(readers_, [](const auto& reader) { return reader.expired(); });
    for (const auto& reader : readers_)
        if (const auto time = reader.lock()) needed = std::min<Time>(needed, *time);
    const auto is_unneeded = [&] {
        return entries[1].from <= needed || (entries.size() > 2 && superseded_ > limits::kept_fits);
    };
    while (entries.size() > 1 && is_unneeded() && entries[1].is_ready()) {
        entries.pop_front();
        --superseded_;
    }
}

FitStore::Found FitTimeline::find(const std::string& key, Time time, bool waits) {
    std::unique_lock lock(mutex_);
    const auto its = entries_.find(key);
    if (its == entries_.end()) return {};
    const std::deque<Entry>& entries = its->second;
    const auto later = std::ranges::upper_bound(entries, time, {}, &Entry::from);
    const Entry entry = later == entries.begin() ? *later : *std::prev(later);
    const bool is_early = later == entries.begin();
    lock.unlock();
    // A row from before the oldest kept fit gets that fit, unless it is the model's very first.
    if (is_early && (!entry.is_ready() || entry.state.get().fits + entry.state.get().failures == 1)) return {};
    if (!waits && !entry.is_ready()) return {.is_ready = false};
    return {true, entry.state.get().fit};
}

FitStore::Reader FitTimeline::add_reader() {
    const auto time = std::make_shared<std::atomic<Time>>(min_time);
    const std::scoped_lock lock(mutex_);
    std::erase_if(readers_, [](const auto& reader) { return reader.expired(); });
    readers_.push_back(time);
    return [time](Time now) { *time = now; };
}

std::map<std::string, FitTimeline::State> FitTimeline::newest(bool waits) const {
    std::map<std::string, State> states;
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, entries] : entries_) {
        size_t made = entries.size();
        while (made > 0 && !waits && !entries[made - 1].is_ready()) --made;
        if (made > 0) states[key] = entries[made - 1].state.get();
    }
    return states;
}

void FitTimeline::for_each_fit(
    const std::function<void(const std::string& key, Time from, const std::shared_ptr<const Fit>&)>& take) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [key, entries] : entries_)
        for (const Entry& entry : entries)
            if (const State& state = entry.state.get(); state.fit) take(key, entry.from, state.fit);
}

size_t FitTimeline::waiting() const {
    const std::scoped_lock lock(mutex_);
    size_t count = 0;
    for (const auto& [key, entries] : entries_)
        count += static_cast<size_t>(std::ranges::count(entries, false, &Entry::is_ready));
    return count;
}

}  // namespace decant
