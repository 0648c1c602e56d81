#include "daemon/runtime/dataflow.h"

#include <algorithm>
#include <spdlog/spdlog.h>

#include "daemon/runtime/locked_table_guard.h"
#include "daemon/runtime/slewed_clock.h"
#include "engine/base/limits.h"

namespace decant {
namespace {

bool may_hold_token(std::string_view line) {
    constexpr std::string_view keyword = "AUTH";
    line = trim(line);
    if (line.size() <= keyword.size() || !same_name(line.substr(0, keyword.size()), keyword)) return false;
    const char next = trim(line.substr(keyword.size())).front();
    return next == '\'' || next == '"' || (line.starts_with("AUTH ") && line.ends_with(';'));
}

}  // namespace

Dataflow::Dataflow(RuntimeOptions options)
    : options_(std::move(options)),
      context_{.thread = options_.tuning_thread,
               .is_daemon = options_.is_daemon,
               .workers = options_.workers,
               .keeps_causes = options_.keeps_causes} {
    options_.wall = slewed(options_.wall);
    add_table(make_marks_table());
}

void Dataflow::add_table(const std::shared_ptr<Table>& table) {
    table->guard = std::make_shared<LockedTableGuard>();
    catalog_.tables[table->name] = table;
}

void Dataflow::add_stream(const std::shared_ptr<const StreamSpec>& spec) {
    const std::string& name = spec->name;
    catalog_.streams[name] = spec;
    streams_[name] =
        std::make_unique<RunningStream>(spec, options_.wall, is_built_in(name) ? nullptr : &events(),
                                        options_.is_daemon, is_built_in(name) ? 0 : options_.last_readings);
    streams_[name]->health.use_workers(context_.pool);
}

void Dataflow::add_model(const std::shared_ptr<const ModelSpec>& spec, const SavedObject* saved) {
    const std::string& name = spec->model->name;
    catalog_.models[name] = spec;
    if (spec->training)
        trainings_[name] = start_query(spec->training, name, Publisher(spec->training->plan, options_.wall), saved);
}

RunningQuery& Dataflow::add_query(const std::shared_ptr<const QuerySpec>& spec, Publisher output,
                                  const SavedObject* saved) {
    catalog_.queries[spec->name] = spec;
    RunningQuery& query = *(queries_[spec->name] = start_query(spec, spec->name, std::move(output), saved));
    query.tuner.is_feed_silent = [this, stream = catalog_.stream_of(*spec)] {
        return streams_.at(stream)->health.is_feed_silent();
    };
    find_sleepers();
    return query;
}

// A silence that a query has asked for is no fault of the sensor's.
void Dataflow::find_sleepers() {
    for (const auto& [name, stream] : streams_) stream->health.asked_period = nullptr;
    sleepers_.clear();
    for (const auto& [name, query] : queries_) {
        const Graph& graph = query->tuner.graph();
        if (graph.sleep() == no_node) continue;
        sleepers_.push_back(query.get());
        auto& asked = streams_.at(query->spec->source)->health.asked_period;
        asked = [other = asked, &sleep = graph.nodes()[graph.sleep()].effect(),
                 &parameters = query->pipeline->parameters()](std::string_view key) {
            return std::max(duration_of(to_seconds(sleep.period) / sleep.rate.in(parameters.of(key))),
                            other ? other(key) : 0);
        };
    }
}

std::unique_ptr<RunningQuery> Dataflow::start_query(const std::shared_ptr<const QuerySpec>& spec,
                                                    const std::string& name, Publisher output,
                                                    const SavedObject* saved) {
    // What a query on sys.rejects rejects is only counted, or it would feed itself.
    RejectCounts reject_counts(catalog_.stream_of(*spec), name,
                               catalog_.upstream_of(*spec).contains(rejects_stream) ? nullptr : &events());
    if (options_.is_daemon) reject_counts.by_sensor.emplace();
    return std::make_unique<RunningQuery>(spec, std::bind_front(&Dataflow::readers_of, this), std::move(output),
                                          std::move(reject_counts), context_, saved);
}

void Dataflow::remove(const std::string& name) {
    if (const auto query = queries_.extract(name)) {
        query.mapped()->stop();
        query.mapped()->publisher.end();
        find_sleepers();
    }
    if (const auto training = trainings_.extract(name)) training.mapped()->stop();
    if (const auto stream = streams_.extract(name)) {
        stream.mapped()->gate.flush();
        stream.mapped()->publisher.end();
    }
    publish_events();
    catalog_.erase(name);
}

Fanout& Dataflow::readers_of(const std::string& name) const {
    const auto stream = streams_.find(name);
    return stream != streams_.end() ? stream->second->readers : queries_.at(name)->readers;
}

RowBuilder* Dataflow::builder(std::string_view stream) {
    const auto found = streams_.find(stream);
    if (found == streams_.end() || is_built_in(stream)) return nullptr;
    RunningStream& running = *found->second;
    running.builder.times().resume_at(running.gate.clock());
    return &running.builder;
}

void Dataflow::push(std::string_view stream, const Batch& batch) {
    RunningStream& running = *streams_.find(stream)->second;
    if (const auto closed = closed_streams.find(stream); closed != closed_streams.end()) [[unlikely]] {
        const auto detail = [&] { return closed->second; };
        for (size_t row = 0; row < batch.size(); ++row)
            running.reject_counts.reject(Reason::unknown_stream, detail, running.spec()->schema, batch, row);
        return publish_events();
    }
    const Time wall = read_wall();
    const Batch& judged = running.judge(batch, is_recovering());
    observers.notify(&DataflowObserver::on_readings, stream, judged, wall);
    running.admit(judged, wall);
    newest_reading_ = std::max(newest_reading_, running.gate.clock());
    // A device may stay awake only for a moment.
    for (RunningQuery* query : sleepers_) query->tune();
    publish_events();
}

void Dataflow::push_if_current(const std::shared_ptr<const StreamSpec>& stream, const Batch& rows) {
    const RowBuilder* current = builder(stream->name);
    if (current != nullptr && current->spec() == stream) return push(stream->name, rows);
    for (size_t row = 0; row < rows.size(); ++row)
        reject_line(stream->name, {Reason::unknown_stream, "the stream was dropped"}, {});
}

void Dataflow::reject_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    if (may_hold_token(raw))
        return reject_line(
            stream, {problem.reason, "AUTH belongs on the first line of a TCP connection", problem.keeps_row}, "AUTH");
    observers.notify(&DataflowObserver::on_bad_line, stream, problem, raw);
    RejectCounts& counts = builder(stream) != nullptr ? streams_.find(stream)->second->reject_counts : unclaimed_;
    counts.reject_line(stream, problem, raw);
    if (events().rejects.size() >= limits::batch_rows) publish_events();
}

void Dataflow::pass_on(const std::string& sink, const Unmatched& messages) {
    observers.notify(&DataflowObserver::on_unmatched, sink, messages);
}

void Dataflow::commit_offsets(const SourceOffsets& changes) {
    if (changes.empty()) return;
    observers.notify(&DataflowObserver::on_offsets, changes);
    for (const auto& [key, offset] : changes) {
        if (offset.empty())
            offsets_.erase(key);
        else
            offsets_[key] = offset;
    }
    while (offsets_.size() > limits::source_offsets) offsets_.erase(std::prev(offsets_.end()));
}

void Dataflow::transaction(const std::function<void()>& action) const {
    observers.notify(&DataflowObserver::on_transaction_begin);
    action();
    observers.notify(&DataflowObserver::on_transaction_end);
}

// Lets the rows go on that have waited for a fit.
void Dataflow::poll_fits() {
    if (catalog_.models.empty()) return;
    for (const auto* running : {&trainings_, &queries_})
        for (const auto& [name, query] : *running) query->poll();
}

// Tells the streams when the host's clock has stepped, before anything else happens at the new time.
Time Dataflow::read_wall() {
    // A daemon ticks twenty times a second, so in a longer leap it was not listening, or no time has passed.
    constexpr Duration longest_tick = second;
    const Time wall = options_.wall();
    const Time before = std::exchange(last_wall_, wall);
    if (before == min_time || wall == min_time) return wall;
    const bool is_live = options_.is_daemon && !context_.quota_pool.is_recovering;
    if (wall < before && is_live) spdlog::warn("the host's clock has stepped back by {}", duration_text(before - wall));
    if (wall < before || (is_live && wall - before > longest_tick)) tick_streams(wall, true);
    return wall;
}

void Dataflow::tick_streams(Time wall, bool input_waiting) {
    observers.notify(&DataflowObserver::on_tick, wall, input_waiting);
    for (const auto& [name, stream] : streams_) {
        stream->health.tick(wall, !input_waiting);
        stream->gate.tick(wall, input_waiting);
    }
}

void Dataflow::settle_rule_rejects() {
    constexpr uint64_t ticks_in_a_second = 20;
    if (++ticks_ % ticks_in_a_second != 0) return;
    for (const auto& [name, query] : queries_)
        if (std::optional<RuleRejects>& rejects = query->reject_counts.by_sensor)
            rejects->settle(streams_.at(catalog_.stream_of(*query->spec))->health);
}

void Dataflow::tick(bool input_waiting) {
    tick_streams(read_wall(), input_waiting);
    for (const auto& [name, stream] : streams_) {
        stream->builder.shrink_to(stream->gate.sensors());
        stream->drop_idle_tail();
        stream->reject_counts.age_examples();
    }
    for (const auto& [name, query] : queries_) query->tick();
    settle_rule_rejects();
    for (const auto& [name, training] : trainings_) training->tick();
    unclaimed_.age_examples();
    poll_fits();
    publish_events();
}

Time Dataflow::next_tuner_call() const {
    Time soonest = max_time;
    for (const auto& [name, query] : queries_) {
        const Time call = query->pipeline->next_call();
        if (call != max_time)
            soonest = std::min(soonest, call == min_time ? min_time : call + query->spec->plan->input.timing.lateness);
    }
    return soonest;
}

Time Dataflow::time_of(const command::Moment& moment, const std::string& name) const {
    if (!moment.ago) return moment.time;
    const auto query = catalog_.queries.find(name);
    const RunningStream& stream =
        *streams_.at(query != catalog_.queries.end() ? catalog_.stream_of(*query->second) : name);
    const Time watermark = stream.gate.progress().watermark;
    if (watermark == min_time) return min_time + 1;
    return std::max(stream.gate.clock(), watermark + stream.spec()->timing.lateness) - *moment.ago;
}

void Dataflow::flush(const std::string& stream) {
    streams_.at(stream)->gate.flush();
    for (const auto& [name, model] : catalog_.models) std::ignore = timeline_of(*model).newest(true);
    poll_fits();
}

void Dataflow::flush_all() {
    for (const auto& [name, stream] : streams_)
        if (!is_built_in(name)) stream->gate.flush(true);
    // One model may be trained on the predictions of another.
    for (size_t pass = 0; pass < catalog_.models.size(); ++pass) poll_fits();
    publish_events();
    streams_.find(health_stream)->second->gate.flush(true);
    streams_.find(tuning_stream)->second->gate.flush(true);
    publish_events();
    streams_.find(rejects_stream)->second->gate.flush(true);
    poll_fits();
}

void Dataflow::end_training(const std::string& model) {
    trainings_.at(model)->stop();
    catalog_.models.at(model)->model->fits->settle(max_time);
}

void Dataflow::share_mirror_bytes(size_t bytes) {
    options_.mirror_bytes = bytes;
    const auto mirrors =
        std::ranges::count_if(queries_, [](const auto& query) { return query.second->tuner.mirror() != nullptr; });
    context_.mirror_bytes = std::min(limits::mirror_bytes, bytes / std::max<size_t>(1, static_cast<size_t>(mirrors)));
}

}  // namespace decant
