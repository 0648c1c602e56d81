#include "daemon/runtime/runtime.h"

#include <algorithm>

#include "cleaning/registry.h"
#include "daemon/partition/sharing.h"
#include "engine/base/limits.h"
#include "engine/formats/topics.h"
#include "optimizer/proof/satisfiability.h"
#include "optimizer/search/front.h"

namespace decant {
namespace {

constexpr std::string_view rejects_statement =
    "CREATE STREAM sys.rejects (stream KEY, reason KEY, query TEXT, detail TEXT, raw TEXT) LATENESS 0;";

constexpr std::string_view tuning_statement =
    "CREATE STREAM sys.tuning (query KEY, parameter KEY, old TEXT, new TEXT, value REAL, cause TEXT, detail TEXT) "
    "LATENESS 0;";

bool may_hold_token(std::string_view line) {
    constexpr std::string_view keyword = "AUTH";
    line = trim(line);
    if (line.size() <= keyword.size() || !same_name(line.substr(0, keyword.size()), keyword)) return false;
    const char next = trim(line.substr(keyword.size())).front();
    return next == '\'' || next == '"' || (line.starts_with("AUTH ") && line.ends_with(';'));
}

EncodeOptions named(EncodeOptions options, const std::string& name) {
    if (options.measurement.empty()) options.measurement = name;
    return options;
}

EncodeOptions options_for(const Sink& sink, const QuerySpec& query) {
    EncodeOptions options = named(sink.options, query.name);
    const std::vector<std::string>& keys = query.plan->partition_keys;
    if (sink.is_keyed && !keys.empty()) options.topic = '{' + join(keys, "},{") + '}';
    return options;
}

}  // namespace

Runtime::Runtime(RuntimeOptions options)
    : options_(std::move(options)),
      context_{.thread = options_.tuning_thread, .is_daemon = options_.is_daemon, .workers = options_.workers} {
    StreamSpec health = *bind_built_in_stream(health_statement);
    health.schema.fields.back().type = Type::time;  // CREATE STREAM has no words for a second time.
    run(command::CreateStream{std::make_shared<StreamSpec>(health)});
    run(command::CreateStream{bind_built_in_stream(tuning_statement)});
    run(command::CreateStream{bind_built_in_stream(rejects_statement)});
    reject_stream_ = streams_.find(rejects_stream)->second.get();
}

Result<std::vector<Command>> Runtime::bind(std::string_view script, Sender sender) const {
    return bind(script, sender, options_.read_file);
}

Result<std::vector<Command>> Runtime::bind(
    std::string_view script, Sender sender,
    const std::function<Result<std::string>(const std::string& path)>& read_file) const {
    Environment environment{cleaning_registry(), read_file, std::nullopt, options_.replay, check_satisfiable};
    environment.make_fit_store = [this] { return std::make_shared<FitTimeline>(options_.fitting_thread); };
    environment.front_of = [this](const QuerySpec& spec) {
        const auto running = queries_.find(spec.name);
        if (running == queries_.end() || running->second->spec->statement != spec.statement)
            return std::vector<ParameterValues>();
        const RunningQuery& query = *running->second;
        return query.shown_front.empty() ? values_of(query.tuner.front()) : query.shown_front;
    };
    if (options_.sinks) {
        ByName<EncodeOptions>& formats = environment.sinks.emplace();
        for (const auto& [name, sink] : *options_.sinks) formats[name] = sink.options;
    }
    DECANT_LET(commands, bind_script(script, catalog_, environment, sender));
    if (sharing_ != nullptr) DECANT_TRY(sharing_->allows(commands));
    return std::move(commands);
}

void Runtime::apply(const Command& command) {
    if (sharing_ != nullptr) sharing_->before(command);
    std::visit([&](const auto& alternative) { run(alternative); }, command);
    if (sharing_ != nullptr) sharing_->after(command);
    if (recorder_ != nullptr) record(command);
    share_mirror_memory();
    publish_events();
}

void Runtime::record(const Command& command) {
    const Time wall = options_.wall();
    const auto created = [&](const std::string& name) { recorder_->creation(catalog_.definition_of(name), wall); };
    if (const auto* create = std::get_if<command::CreateStream>(&command)) created(create->stream->name);
    if (const auto* create = std::get_if<command::CreateTable>(&command)) created(create->table->name);
    if (const auto* create = std::get_if<command::CreateModel>(&command)) created(create->model->model->name);
    if (const auto* create = std::get_if<command::CreateQueries>(&command)) created(create->queries.front()->name);
    if (const auto* drop = std::get_if<command::Drop>(&command)) recorder_->drop(drop->name, wall);
    if (const auto* flush = std::get_if<command::Flush>(&command)) recorder_->flush(flush->stream, wall);
}

Status Runtime::define(const Definition& definition) {
    constexpr std::string_view plain = "CREATE QUERY";
    std::string statement = definition.statement;
    if (statement.starts_with(plain) && queries_.contains(definition.name))
        statement.replace(0, plain.size(), "CREATE OR REPLACE QUERY");
    DECANT_LET(commands, bind(statement, Sender::script, [&](const std::string& /*path*/) { return definition.file; }));
    for (const Command& command : commands) apply(command);
    return Ok{};
}

void Runtime::retire(const std::string& name) {
    if (sharing_ != nullptr) sharing_->start_reshaping();
    if (const auto found = queries_.find(name); found != queries_.end()) {
        RunningQuery& query = *found->second;
        query.stop();
        remove_sinks(query);
        retired_.emplace(name, std::exchange(query.publisher, Publisher(query.spec->plan, options_.wall)));
    }
    apply(command::Drop{name});
}

void Runtime::dismiss_subscribers() {
    if (sharing_ != nullptr) sharing_->end_reshaping();
    for (auto& [name, publisher] : std::exchange(retired_, {})) publisher.end();
}

void Runtime::set_sinks(ByName<Sink> sinks) {
    const auto stays = [&](const std::string& name) { return sinks.at(name) == options_.sinks->at(name); };
    std::vector<RunningQuery*> moved;
    for (const auto& [name, query] : queries_)
        if (!std::ranges::all_of(query->spec->sinks, stays)) remove_sinks(*moved.emplace_back(query.get()));
    options_.sinks = std::move(sinks);
    for (RunningQuery* query : moved) add_sinks(*query);
    if (sharing_ != nullptr) sharing_->follow_sinks();
}

void Runtime::set_mirror_bytes(size_t bytes) {
    options_.mirror_bytes = bytes;
    share_mirror_memory();
}

Result<std::vector<Command>> Runtime::execute(std::string_view script) {
    DECANT_LET(commands, bind(script));
    for (const Command& command : commands) apply(command);
    return commands;
}

void Runtime::run(const command::CreateStream& create) {
    const std::string& name = create.stream->name;
    catalog_.streams[name] = create.stream;
    streams_[name] = std::make_unique<RunningStream>(create.stream, options_.wall,
                                                     is_built_in(name) ? nullptr : &rejects_, options_.is_daemon);
    streams_[name]->health.use_workers(context_.pool);
}

void Runtime::run(const command::CreateTable& create) {
    catalog_.tables[create.table->name] = create.table;
}

void Runtime::run(const command::CreateQueries& create) {
    const auto running = queries_.find(create.queries.front()->name);
    if (running != queries_.end()) {
        if (running->second->spec->statement == create.queries.front()->statement && !running->second->is_suspended())
            return;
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
    RejectCounts reject_counts(catalog_.stream_of(*spec), name,
                               catalog_.upstream_of(*spec).contains(rejects_stream) ? nullptr : &rejects_);
    trainings_[name] = std::make_unique<RunningQuery>(spec, std::bind_front(&Runtime::readers_of, this),
                                                      Publisher(spec->plan, options_.wall), std::move(reject_counts),
                                                      context_, reviving_);
}

void Runtime::end_training(const std::string& model) {
    trainings_.at(model)->stop();
    catalog_.models.at(model)->model->fits->settle(max_time);
}

void Runtime::start_query(const std::shared_ptr<const QuerySpec>& spec) {
    std::unique_ptr<RunningQuery>& query = queries_[spec->name];
    if (query) remove_sinks(*query);
    Publisher publisher = query ? std::move(query->publisher) : Publisher(spec->plan, options_.wall);
    if (const auto retired = retired_.extract(spec->name)) publisher = std::move(retired.mapped());

    catalog_.queries[spec->name] = spec;

    // What a query on sys.rejects rejects is only counted, or it would feed itself.
    RejectCounts reject_counts(catalog_.stream_of(*spec), spec->name,
                               catalog_.upstream_of(*spec).contains(rejects_stream) ? nullptr : &rejects_);
    query = std::make_unique<RunningQuery>(spec, std::bind_front(&Runtime::readers_of, this), std::move(publisher),
                                           std::move(reject_counts), context_, reviving_);
    add_sinks(*query);
}

void Runtime::add_sinks(RunningQuery& query) const {
    if (!options_.sinks) return;
    for (const std::string& name : query.spec->sinks) {
        const Sink& sink = options_.sinks->at(name);
        query.publisher.add(sink.subscriber, options_for(sink, *query.spec));
    }
}

void Runtime::remove_sinks(RunningQuery& query) const {
    if (!options_.sinks) return;
    for (const std::string& name : query.spec->sinks) query.publisher.remove(options_.sinks->at(name).subscriber);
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
    context_.mirror_bytes =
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

std::vector<const Runtime*> Runtime::parts_with(const std::string& name) const {
    return sharing_ != nullptr ? sharing_->runtimes_with(name) : std::vector<const Runtime*>();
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

std::optional<Time> Runtime::start_of(const command::Tail& tail) const {
    if (!tail.since_ago) return tail.since;
    if (const auto parts = parts_with(tail.name); !parts.empty()) {
        std::optional<Time> latest;
        for (const Runtime* part : parts) latest = std::max(latest, part->start_of(tail));
        return latest;
    }
    const auto query = catalog_.queries.find(tail.name);
    const RunningStream& stream =
        *streams_.at(query != catalog_.queries.end() ? catalog_.stream_of(*query->second) : tail.name);
    const Time watermark = stream.gate.progress().watermark;
    if (watermark == min_time) return min_time + 1;
    return std::max(stream.gate.clock(), watermark + stream.spec()->timing.lateness) - *tail.since_ago;
}

bool Runtime::has_rows_since(const std::string& name, Time time) {
    // Other daemons may have some.
    if (sharing_ != nullptr && sharing_->runs_in_parts(name)) return false;
    return readers_of(name).recent().has_all_since(time);
}

void Runtime::subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber) {
    if (const std::optional<Time> since = start_of(tail)) {
        const bool is_query = queries_.contains(tail.name);
        const auto plan = is_query ? catalog_.queries.at(tail.name)->plan : plain_plan(*catalog_.streams.at(tail.name));
        Publisher publisher(plan, options_.wall);
        publisher.add(subscriber, named(tail.options, catalog_.definition_of(tail.name).name));
        RejectCounts unheard("", "", nullptr);
        // A stream's readings get their quality on the way out.
        const auto measuring = is_query ? nullptr : std::move(*Pipeline::instantiate(plan, {}, {}, publisher, unheard));
        Receiver& output = is_query ? static_cast<Receiver&>(publisher) : *measuring;
        readers_of(tail.name).recent().replay(*since, [&](const Batch& rows) { output.push(rows); });
        output.advance({.flush = true});
    }
    subscribe(tail.name, subscriber, tail.options);
    if (sharing_ != nullptr) sharing_->subscribe(tail, subscriber);
}

RowBuilder* Runtime::builder(std::string_view stream) {
    const auto found = streams_.find(stream);
    return found == streams_.end() || is_built_in(stream) ? nullptr : &found->second->builder;
}

void Runtime::push(std::string_view stream, const Batch& batch) {
    RunningStream& running = *streams_.find(stream)->second;
    if (sharing_ != nullptr && sharing_->is_shared(stream)) [[unlikely]] {
        const auto detail = [] { return "a Kafka group shares this stream, and is its only source"; };
        for (size_t row = 0; row < batch.size(); ++row)
            running.reject_counts.reject(Reason::unknown_stream, detail, running.spec()->schema, batch, row);
        return publish_events();
    }
    WatermarkGate& gate = running.gate;
    const Time wall = options_.wall();
    if (recorder_ != nullptr) recorder_->readings(stream, batch, wall);
    gate.push(batch, wall);
    newest_reading_ = std::max(newest_reading_, gate.clock());
    publish_events();
}

void Runtime::reject_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    if (may_hold_token(raw))
        return reject_line(stream, {problem.reason, "AUTH belongs on the first line of a TCP connection"}, "AUTH");
    if (recorder_ != nullptr) recorder_->bad_line(stream, problem, raw, options_.wall());
    RejectCounts& reject_counts =
        builder(stream) != nullptr ? streams_.find(stream)->second->reject_counts : unclaimed_;
    reject_counts.reject_line(stream, problem, raw);
    if (rejects_.entries.size() >= limits::batch_rows) publish_events();
}

void Runtime::pass_on(const std::string& sink, const Unmatched& messages) {
    if (!options_.sinks || !options_.sinks->contains(sink)) return;
    if (recorder_ != nullptr) recorder_->passing_on(sink, messages, options_.wall());
    const auto& [options, subscriber, is_keyed] = options_.sinks->at(sink);
    if (!subscriber->has_room()) return subscriber->miss(messages.rows);
    if (options.topic.empty()) return subscriber->write(messages.header, messages.lines, messages.rows);
    subscriber->write({}, as_messages(options.topic, messages), messages.rows);
}

void Runtime::note(const SourceOffsets& changes) {
    if (changes.empty()) return;
    if (recorder_ != nullptr) recorder_->notes(changes, options_.wall());
    for (const auto& [subject, text] : changes) {
        if (text.empty())
            notes_.erase(subject);
        else
            notes_[subject] = text;
    }
    while (notes_.size() > limits::notes) notes_.erase(std::prev(notes_.end()));
}

// Rows that wait for a fit.
void Runtime::poll() {
    if (catalog_.models.empty()) return;
    for (const auto* running : {&trainings_, &queries_})
        for (const auto& [name, query] : *running) query->poll();
}

void Runtime::tick(bool input_waiting) {
    const Time wall = options_.wall();
    if (recorder_ != nullptr) recorder_->tick(wall, input_waiting);
    for (const auto& [name, stream] : streams_) {
        stream->gate.tick(wall, input_waiting);
        stream->builder.shrink_to(stream->gate.sensors());
        stream->drop_idle_tail();
        stream->reject_counts.age_examples();
    }
    for (const auto& [name, query] : queries_) {
        query->reject_counts.age_examples();
        query->tune();
    }
    unclaimed_.age_examples();
    poll();
    publish_events();
}

Time Runtime::next_beat() const {
    Time beat = max_time;
    for (const auto& [name, query] : queries_) {
        const Time call = query->pipeline->next_call();
        if (call != max_time)
            beat = std::min(beat, call == min_time ? min_time : call + query->spec->plan->input.timing.lateness);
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
