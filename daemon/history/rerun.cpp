#include "daemon/history/rerun.h"

namespace decant::history {

Tuning tuning_at(const std::deque<Tuning>& tunings, Time time) {
    Tuning whole = tunings.front();
    for (auto next = tunings.begin() + 1; next != tunings.end() && next->at <= time; ++next) {
        std::tie(whole.at, whole.values) = std::tie(next->at, next->values);
        update_own(whole.own, next->own);
    }
    return whole;
}

Result<std::unique_ptr<Rerun>> Rerun::make(const Chain& chain, Saved saved, Receiver& output, RowRejects& rejects,
                                           RowRejects& others) {
    if (saved.tunings.size() != chain.queries.size()) return Error{"bad_state", "a revision is of other queries"};
    saved.snapshots.resize(chain.queries.size());
    saved.watermarks.resize(chain.streams.size(), min_time);
    saved.next_sweeps.resize(chain.streams.size(), min_time);
    std::unique_ptr<Rerun> rerun(new Rerun(chain, std::move(saved)));
    for (size_t stream = 0; stream < chain.streams.size(); ++stream) rerun->sources_.emplace_back(false);
    for (size_t i = 0; i < chain.queries.size(); ++i) {
        const QuerySpec& query = *chain.queries[i];
        const bool is_last = i + 1 == chain.queries.size();
        Receiver& next = is_last ? output : rerun->sources_.emplace_back(false);
        DECANT_LET(pipeline, Pipeline::instantiate(
                                 query.plan, {0, rerun->saved_.tunings[i].values, rerun->saved_.tunings[i].own},
                                 std::exchange(rerun->saved_.snapshots[i], {}), next, is_last ? rejects : others));
        for (const Pipeline::Input& input : pipeline->branch_inputs())
            rerun->source(input.source).add(*input.receiver, false);
        rerun->source(query.source).add(*pipeline, false);
        rerun->pipelines_.push_back(std::move(pipeline));
    }
    return rerun;
}

Fanout& Rerun::source(const std::string& name) {
    const auto place_in = [&](const auto& specs) {
        const auto found = std::ranges::find_if(specs, [&](const auto& spec) { return same_name(spec->name, name); });
        return static_cast<size_t>(found - specs.begin());
    };
    const size_t stream = place_in(chain_.streams);
    return sources_.at(stream < chain_.streams.size() ? stream : stream + place_in(chain_.queries));
}

Rerun::Saved Rerun::save() {
    Saved saved = saved_;
    for (size_t i = 0; i < pipelines_.size(); ++i) saved.snapshots[i] = pipelines_[i]->snapshot();
    return saved;
}

void Rerun::play(const std::vector<Batch>& readings, Time to, const Present& present) {
    std::vector<size_t> next(readings.size());
    const auto earliest_at = [&](size_t ahead) {
        Time earliest = max_time;
        for (size_t i = 0; i < readings.size(); ++i)
            if (next[i] + ahead < readings[i].size()) earliest = std::min(earliest, readings[i].times[next[i] + ahead]);
        return earliest;
    };
    for (Time time = earliest_at(0); time != max_time; time = earliest_at(0)) {
        run_clock_to(time, present);
        const Time end = std::max(time + 1, std::min(next_stop(present), earliest_at(limits::batch_rows)));
        for (size_t i = 0; i < readings.size(); ++i) {
            const std::vector<Time>& times = readings[i].times;
            const auto until = static_cast<size_t>(std::ranges::lower_bound(times, end) - times.begin());
            if (until == next[i]) continue;
            Batch part = readings[i].blank();
            part.append(readings[i], std::exchange(next[i], until), until);
            chain_.streams[i]->set_periods(part);
            saved_.newest = std::max(saved_.newest, part.times.back());
            push(i, part);
        }
    }
    run_clock_to(std::min(to, latest_time + longest_duration), present);
}

const Tuning* Rerun::next_tuning(size_t query, const Present& present) const {
    const std::deque<Tuning>& tunings = *present.tunings[query];
    const auto next = std::ranges::upper_bound(tunings, saved_.tunings[query].at, {}, &Tuning::at);
    return next == tunings.end() ? nullptr : &*next;
}

void Rerun::take_tuning(size_t query, const Tuning& tuning) {
    Pipeline& pipeline = *pipelines_[query];
    saved_.tunings[query].at = tuning.at;
    if (!pipeline.apply({pipeline.parameters().epoch, tuning.values, tuning.own})) return;
    saved_.tunings[query].values = tuning.values;
    update_own(saved_.tunings[query].own, tuning.own);
}

void Rerun::retune(const Present& present) {
    for (size_t query = 0; query < pipelines_.size(); ++query) {
        const std::deque<Tuning>& tunings = *present.tunings[query];
        const Tuning& own = saved_.tunings[query];
        Tuning missed{tunings.back().at, tunings.back().values};
        // The one that it has may have grown since.
        for (auto next = std::ranges::lower_bound(tunings, own.at, {}, &Tuning::at); next != tunings.end(); ++next)
            for (const auto& [key, values] : next->own) missed.own[key] = values;
        std::erase_if(missed.own, [&](const auto& change) {
            const auto had = own.own.find(change.first);
            return had == own.own.end() ? change.second.empty() : had->second == change.second;
        });
        if (missed.values != own.values || !missed.own.empty()) take_tuning(query, missed);
    }
}

Time Rerun::next_stop(const Present& present) const {
    Time stop = max_time;
    for (size_t i = 0; i < chain_.streams.size(); ++i)
        if (saved_.next_sweeps[i] != min_time && saved_.next_sweeps[i] <= present.watermarks[i])
            stop = std::min(stop, saved_.next_sweeps[i] + chain_.streams[i]->timing.lateness);
    for (size_t query = 0; query < pipelines_.size(); ++query)
        if (const Tuning* tuning = next_tuning(query, present)) stop = std::min(stop, tuning->at + 1);
    return stop;
}

void Rerun::run_clock_to(Time time, const Present& present) {
    for (Time stop = next_stop(present); stop <= time; stop = next_stop(present)) {
        // In a long silence all is forgotten, and further sweeps change nothing.
        const bool is_idle =
            saved_.newest == min_time || stop - saved_.newest > 2 * (chain_.forget_after + chain_.span);
        announce(stop, true, present);
        for (size_t query = 0; query < pipelines_.size(); ++query) {
            const Tuning* tuning = next_tuning(query, present);
            if (tuning == nullptr || tuning->at >= stop) continue;
            // A new size starts after the window that was open then, even for sensors that had no reading in it.
            announce(tuning->at, false, present);
            take_tuning(query, *tuning);
        }
        if (is_idle) std::ranges::fill(saved_.next_sweeps, min_time);
    }
    announce(time, true, present);
}

void Rerun::announce(Time time, bool waits, const Present& present) {
    for (size_t i = 0; i < chain_.streams.size(); ++i) {
        const Timing& timing = chain_.streams[i]->timing;
        const Time watermark = std::min(time - (waits ? timing.lateness : 0), present.watermarks[i]);
        const bool sweep = watermark != min_time && watermark >= saved_.next_sweeps[i];
        if (watermark <= saved_.watermarks[i] && !sweep) continue;
        const Time told = saved_.watermarks[i] = std::max(saved_.watermarks[i], watermark);
        saved_.next_sweeps[i] = floor_to(told, timing.sweep_period()) + timing.sweep_period();
        const Time known =
            present.uses_hindsight && told != min_time ? present.watermarks[i] + timing.lateness : min_time;
        advance(i, {.watermark = told, .stream_watermark = told, .sweep = sweep, .known_until = known});
    }
}

}  // namespace decant::history
