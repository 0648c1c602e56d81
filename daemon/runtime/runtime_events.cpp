// The rows of sys.rejects, sys.tuning and sys.health.
#include "daemon/runtime/runtime.h"

namespace decant {

// With no wall clock, the readings say what time it is.
Time Runtime::reject_time() const {
    const Time wall = options_.wall();
    if (wall != min_time) return wall;
    return newest_reading_ != min_time ? newest_reading_ : 0;
}

void Runtime::publish_changes() {
    RunningStream& stream = *streams_.find(tuning_stream)->second;
    Batch batch(stream.spec()->schema, std::make_shared<KeyTable>());
    const Time wall = options_.wall();
    for (const auto& [query, change] : std::exchange(context_.changes, {})) {
        const auto running = queries_.find(query->name);
        if (recorder_ != nullptr && running != queries_.end())
            recorder_->swap_of(query->name, running->second->pipeline->parameters().values, wall);
        const Tunable& tunable = query->plan->tunables[change.parameter];
        const Time on_stream =
            change.time != min_time ? change.time + query->plan->input.timing.lateness : reject_time();
        newest_change_ = wall != min_time ? wall : std::max(newest_change_, on_stream);
        std::string key;
        append_key_part(key, query->name);
        append_key_part(key, tunable.name);
        batch.start_row(newest_change_, batch.keys->intern(key), RowState::kept, {});
        batch.columns[0].texts.push_back(tunable.text(change.from));
        batch.columns[1].texts.push_back(tunable.text(change.to));
        batch.columns[2].reals.push_back(tunable.unit == Tunable::Unit::nanoseconds ? change.to / second : change.to);
        batch.columns[3].texts.push_back(change.cause);
        batch.columns[4].texts.push_back(change.detail);
    }
    stream.gate.push(batch, wall);
}

void Runtime::publish_health() {
    RunningStream& stream = *streams_.find(health_stream)->second;
    Batch batch(stream.spec()->schema, std::make_shared<KeyTable>());
    std::vector<RejectQueue::Notice> notices = std::exchange(rejects_.notices, {});
    std::erase_if(notices, [](const RejectQueue::Notice& notice) { return is_built_in(notice.stream); });
    health_.post(std::move(notices), options_.wall(), batch);
    if (batch.empty()) return;
    // With no reader it is only kept among the recent rows.
    if (stream.is_read())
        stream.gate.push(batch, options_.wall());
    else
        stream.readers.push(batch);
}

void Runtime::hand_events_to(Runtime& whole) {
    std::ranges::move(std::exchange(rejects_.entries, {}), std::back_inserter(whole.rejects_.entries));
    std::ranges::move(std::exchange(rejects_.notices, {}), std::back_inserter(whole.rejects_.notices));
    whole.publish_events();
    rejects_.wanted = whole.rejects_.wanted;
}

void Runtime::publish_events() {
    if (whole_ != nullptr) return hand_events_to(*whole_);
    if (!rejects_.notices.empty()) publish_health();
    if (!context_.changes.empty()) publish_changes();
    rejects_.wanted = reject_stream_->is_read();
    if (rejects_.entries.empty()) return;
    const Time now = reject_time();
    Batch batch(reject_stream_->spec()->schema, std::make_shared<KeyTable>());
    // Names of streams that do not exist come from outside, and must not fill the table of keys.
    const bool crowded = reject_stream_->gate.sensors() >= limits::sensors / 2;
    for (const RejectQueue::Entry& entry : std::exchange(rejects_.entries, {})) {
        constexpr size_t longest_name = 100;
        std::string key;
        if (!crowded || streams_.contains(entry.stream)) append_as_utf8(key, entry.stream.substr(0, longest_name));
        std::ranges::replace(key, '\0', ' ');
        append_key_part(key += '\0', reason_name(entry.reason));
        batch.start_row(now, batch.keys->intern(key), RowState::kept, {});
        batch.columns[0].texts.push_back(entry.query.empty() ? std::string_view() : entry.query);
        batch.columns[1].texts.push_back(entry.detail);
        batch.columns[2].texts.push_back(entry.raw);
    }
    reject_stream_->gate.push(batch, options_.wall());
}

}  // namespace decant
