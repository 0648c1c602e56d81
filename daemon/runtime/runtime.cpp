#include "daemon/runtime/runtime.h"

#include <algorithm>

#include "cleaning/stages.h"
#include "engine/base/limits.h"
#include "optimizer/front.h"
#include "optimizer/satisfiability.h"

namespace decant {
namespace {

constexpr std::string_view rejects_statement =
    "CREATE STREAM sys.rejects (stream KEY, reason KEY, query TEXT, detail TEXT, raw TEXT) LATENESS 0;";

constexpr std::string_view tuning_statement =
    "CREATE STREAM sys.tuning (query KEY, parameter KEY, old TEXT, new TEXT, value REAL, cause TEXT, detail TEXT) "
    "LATENESS 0;";
// Names of streams that do not exist come from outside, and must not fill the table of keys.
constexpr size_t most_reject_keys = limits::sensors / 2;

EncodeOptions named(EncodeOptions options, const std::string& name) {
    if (options.measurement.empty()) options.measurement = name;
    return options;
}

}  // namespace

Runtime::Runtime(RuntimeOptions options) : options_(std::move(options)), tuning_{options_.tuning_thread} {
    StreamSpec health = *bind_built_in_stream(health_statement);
    health.schema.fields.back().type = Type::time;  // CREATE STREAM has no words for a second time.
    run(command::CreateStream{std::make_shared<StreamSpec>(health)});
    run(command::CreateStream{bind_built_in_stream(tuning_statement)});
    run(command::CreateStream{bind_built_in_stream(rejects_statement)});
    reject_stream_ = streams_.find(rejects_stream)->second.get();
}

Result<std::vector<Command>> Runtime::bind(std::string_view script, Sender sender) const {
    Environment environment{cleaning_registry(), options_.read_file, std::nullopt, options_.replay, check_satisfiable};
    environment.make_fit_store = [this] { return std::make_shared<FitTimeline>(options_.fitting_thread); };
    environment.front_of = [this](const QuerySpec& spec) {
        const auto running = queries_.find(spec.name);
        if (running == queries_.end() || running->second->spec->statement != spec.statement)
            return std::vector<ParameterValues>();
        const RunningQuery& query = *running->second;
        return query.shown_front.empty() ? values_of(query.tuner.front()) : query.shown_front;
    };
    if (options_.sinks) {
        ByName<Format>& formats = environment.sinks.emplace();
        for (const auto& [name, sink] : *options_.sinks) formats[name] = sink.options.format;
    }
    return bind_script(script, catalog_, environment, sender);
}

void Runtime::apply(const Command& command) {
    std::visit([&](const auto& alternative) { run(alternative); }, command);
    share_mirror_memory();
    publish_events();
}

Result<std::vector<Command>> Runtime::execute(std::string_view script) {
    DECANT_LET(commands, bind(script));
    for (const Command& command : commands) apply(command);
    return commands;
}

void Runtime::run(const command::CreateStream& create) {
    const std::string& name = create.stream->name;
    catalog_.streams[name] = create.stream;
    streams_[name] =
        std::make_unique<RunningStream>(create.stream, options_.wall, is_built_in(name) ? nullptr : &rejects_);
}

void Runtime::run(const command::CreateTable& create) {
    catalog_.tables[create.table->name] = create.table;
}

void Runtime::run(const command::CreateQueries& create) {
    const auto running = queries_.find(create.queries.front()->name);
    if (running != queries_.end()) {
        if (running->second->spec->statement == create.queries.front()->statement) return;
        for (const auto& query : create.queries) queries_.at(query->name)->stop();
        publish_events();
        for (const auto& query : create.queries) health_.withdraw(query->name);
    }
    for (const auto& query : create.queries) start_query(query);
}

void Runtime::run(const command::CreateModel& create) {
    const std::string& name = create.model->model->name;
    catalog_.models[name] = create.model;
    const std::shared_ptr<const QuerySpec>& spec = create.model->training;
    if (!spec) return;
    Ledger ledger(catalog_.stream_of(*spec), name,
                  catalog_.upstream_of(*spec).contains(rejects_stream) ? nullptr : &rejects_);
    trainings_[name] = std::make_unique<RunningQuery>(spec, std::bind_front(&Runtime::readers_of, this),
                                                      Publisher(spec->plan, options_.wall), std::move(ledger), tuning_);
}

void Runtime::end_training(const std::string& model) {
    trainings_.at(model)->stop();
    catalog_.models.at(model)->model->fits->settle(doomsday);
}

void Runtime::start_query(const std::shared_ptr<const QuerySpec>& spec) {
    std::unique_ptr<RunningQuery>& query = queries_[spec->name];
    Publisher publisher = query ? std::move(query->publisher) : Publisher(spec->plan, options_.wall);
    if (query && options_.sinks)
        for (const std::string& sink : query->spec->sinks) publisher.remove(options_.sinks->at(sink).subscriber);

    catalog_.queries[spec->name] = spec;

    // What a query on sys.rejects rejects is only counted, or it would feed itself.
    Ledger ledger(catalog_.stream_of(*spec), spec->name,
                  catalog_.upstream_of(*spec).contains(rejects_stream) ? nullptr : &rejects_);
    query = std::make_unique<RunningQuery>(spec, std::bind_front(&Runtime::readers_of, this), std::move(publisher),
                                           std::move(ledger), tuning_);
    if (!options_.sinks) return;
    for (const std::string& name : spec->sinks) {
        const Sink& sink = options_.sinks->at(name);
        query->publisher.add(sink.subscriber, named(sink.options, spec->name));
    }
}

Fanout& Runtime::readers_of(const std::string& name) {
    const auto stream = streams_.find(name);
    return stream != streams_.end() ? stream->second->readers : queries_.at(name)->readers;
}

void Runtime::run(const command::Alter& alter) {
    queries_.at(alter.query)->alter(alter);
}

void Runtime::share_mirror_memory() {
    const auto mirrors =
        std::ranges::count_if(queries_, [](const auto& query) { return query.second->tuner.mirror() != nullptr; });
    tuning_.mirror_bytes =
        std::min(limits::mirror_bytes, options_.mirror_bytes / std::max<size_t>(1, static_cast<size_t>(mirrors)));
}

void Runtime::run(const command::Drop& drop) {
    if (const auto query = queries_.extract(drop.name)) {
        query.mapped()->stop();
        query.mapped()->publisher.end();
    }
    if (const auto training = trainings_.extract(drop.name)) training.mapped()->stop();
    if (const auto stream = streams_.extract(drop.name)) {
        stream.mapped()->gate.flush();
        stream.mapped()->publisher.end();
    }
    publish_events();
    health_.withdraw(drop.name);
    catalog_.erase(drop.name);
}

void Runtime::run(const command::Flush& flush) {
    streams_.at(flush.stream)->gate.flush();
    for (const auto& [name, model] : catalog_.models) std::ignore = timeline_of(*model).newest(true);
    poll();
}

void Runtime::subscribe(const std::string& name, const std::shared_ptr<Subscriber>& subscriber, EncodeOptions options) {
    if (const auto stream = streams_.find(name); stream != streams_.end()) {
        stream->second->subscribe(subscriber, named(std::move(options), stream->first));
    } else {
        RunningQuery& query = *queries_.at(name);
        query.publisher.add(subscriber, named(std::move(options), query.spec->name));
    }
    publish_events();
}

Inlet* Runtime::inlet(std::string_view stream) {
    const auto found = streams_.find(stream);
    return found == streams_.end() || is_built_in(stream) ? nullptr : &found->second->inlet;
}

void Runtime::push(std::string_view stream, const Batch& batch) {
    Gate& gate = streams_.find(stream)->second->gate;
    gate.push(batch, options_.wall());
    newest_reading_ = std::max(newest_reading_, gate.clock());
    publish_events();
}

void Runtime::reject_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    Ledger& ledger = inlet(stream) != nullptr ? streams_.find(stream)->second->ledger : unclaimed_;
    ledger.reject_line(stream, problem, raw);
    if (rejects_.entries.size() >= limits::batch_rows) publish_events();
}

// With no wall clock, the readings say what time it is.
Time Runtime::reject_time() const {
    const Time wall = options_.wall();
    if (wall != dawn) return wall;
    return newest_reading_ != dawn ? newest_reading_ : 0;
}

void Runtime::publish_changes() {
    RunningStream& stream = *streams_.find(tuning_stream)->second;
    Batch batch(stream.spec()->schema, std::make_shared<KeyTable>());
    const Time wall = options_.wall();
    for (const auto& [query, change] : std::exchange(tuning_.changes, {})) {
        const Tunable& tunable = query->plan->tunables[change.parameter];
        const Time on_stream = change.time != dawn ? change.time + query->plan->input.timing.lateness : reject_time();
        newest_change_ = wall != dawn ? wall : std::max(newest_change_, on_stream);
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
    if (stream.is_read() && !batch.empty()) stream.gate.push(batch, options_.wall());
}

void Runtime::publish_events() {
    if (!rejects_.notices.empty()) publish_health();
    if (!tuning_.changes.empty()) publish_changes();
    rejects_.wanted = reject_stream_->is_read();
    if (rejects_.entries.empty()) return;
    const Time now = reject_time();
    Batch batch(reject_stream_->spec()->schema, std::make_shared<KeyTable>());
    const bool crowded = reject_stream_->gate.sensors() >= most_reject_keys;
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

// Rows that wait for a fit.
void Runtime::poll() {
    if (catalog_.models.empty()) return;
    for (const auto* running : {&trainings_, &queries_})
        for (const auto& [name, query] : *running) query->pipeline->poll();
}

void Runtime::tick(bool input_waiting) {
    const Time wall = options_.wall();
    for (const auto& [name, stream] : streams_) {
        stream->gate.tick(wall, input_waiting);
        stream->drop_idle_tail();
        stream->ledger.age_examples();
    }
    for (const auto& [name, query] : queries_) {
        query->ledger.age_examples();
        query->tune();
    }
    unclaimed_.age_examples();
    poll();
    publish_events();
}

Time Runtime::next_beat() const {
    Time beat = doomsday;
    for (const auto& [name, query] : queries_) {
        const Time call = query->pipeline->next_call();
        if (call != doomsday)
            beat = std::min(beat, call == dawn ? dawn : call + query->spec->plan->input.timing.lateness);
    }
    return beat;
}

void Runtime::flush_all() {
    for (const auto& [name, stream] : streams_)
        if (!is_built_in(name)) stream->gate.flush(true);
    // One model may be trained on the predictions of another.
    for (size_t pass = 0; pass < catalog_.models.size(); ++pass) poll();
    publish_events();
    streams_.find(health_stream)->second->gate.flush(true);
    streams_.find(tuning_stream)->second->gate.flush(true);
    publish_events();
    reject_stream_->gate.flush(true);
    poll();
}

}  // namespace decant
