// How the keeper follows the definitions: objects that come, go, and take each other's place.
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "daemon/history/keeper.h"

namespace decant::history {
namespace {

constexpr FrameId clock_id{"clock"};
constexpr FrameId health_id{"health"};

bool has_same_keys(const StreamSpec& one, const StreamSpec& other) {
    return std::ranges::equal(one.schema.keys, other.schema.keys, same_name);
}

bool has_same_clock(const Timing& one, const Timing& other) {
    return one.replay == other.replay && one.clock_per_sensor == other.clock_per_sensor &&
           one.stamped_on_arrival == other.stamped_on_arrival;
}

// Applies what the command creates or drops.
void note_in(Catalog& catalog, const Command& command) {
    if (const auto* create = std::get_if<command::CreateStream>(&command))
        catalog.streams[create->stream->name] = create->stream;
    if (const auto* create = std::get_if<command::CreateTable>(&command))
        catalog.tables[create->table->name] = create->table;
    if (const auto* create = std::get_if<command::CreateModel>(&command))
        catalog.models[create->model->model->name] = create->model;
    if (const auto* create = std::get_if<command::CreateQueries>(&command))
        for (const auto& query : create->queries) catalog.queries[query->name] = query;
    if (const auto* drop = std::get_if<command::Drop>(&command)) catalog.erase(drop->name);
}

}  // namespace

Status Keeper::check(const std::vector<Command>& commands) const {
    const auto reprocesses = [](const Command& command) { return std::holds_alternative<command::Reprocess>(command); };
    if (std::ranges::none_of(commands, reprocesses)) return Ok{};
    Catalog catalog = dataflow_.catalog();
    for (const Command& command : commands) {
        note_in(catalog, command);
        const auto* request = std::get_if<command::Reprocess>(&command);
        if (request == nullptr) continue;
        const auto& query = catalog.queries.at(request->query);
        std::string obstacle = query->history == 0 ? "it has HISTORY NONE" : Chain(catalog, query).obstacle;
        if (dataflow_.closed_streams.contains(catalog.stream_of(*query))) obstacle = "a Kafka group shares its stream";
        if (!obstacle.empty())
            return Error{"no_history", fmt::format("{} cannot be reprocessed: {}", query->name, obstacle)};
    }
    return Ok{};
}

void Keeper::before(const Command& command) {
    if (const auto* drop = std::get_if<command::Drop>(&command))
        if (queries_.contains(drop->name) && !staying_.contains(drop->name))
            queries_.at(drop->name)->retire(Succession::none);
    const auto* create = std::get_if<command::CreateQueries>(&command);
    if (create == nullptr) return;
    const auto running = dataflow_.queries().find(create->queries.front()->name);
    if (running == dataflow_.queries().end() || running->second->spec->statement == create->queries.front()->statement)
        return;
    Catalog wanted = dataflow_.catalog();
    note_in(wanted, command);
    ByName<Succession> decided;
    Names unlike;
    for (const auto& query : create->queries) {
        const Succession succession = succession_to(query, wanted, decided, unlike);
        queries_.at(query->name)->retire(decided[query->name] = succession);
    }
}

void Keeper::after(const Command& command) {
    if (const auto* create = std::get_if<command::CreateStream>(&command)) add_stream(create->stream->name);
    if (const auto* create = std::get_if<command::CreateQueries>(&command)) add_queries(*create);
    if (const auto* dropped = std::get_if<command::Drop>(&command)) drop(dropped->name);
    if (const auto* edit = std::get_if<command::EditTable>(&command))
        for (const auto& [name, query] : queries_)
            query->revise_for(*edit, *dataflow_.catalog().tables.at(edit->table));
    if (const auto* request = std::get_if<command::Reprocess>(&command))
        record({PastEvent::Kind::reprocess, request->query, dataflow_.time_of(request->period.from, request->query),
                dataflow_.time_of(request->period.to, request->query)});
}

std::vector<std::string> Keeper::beyond_reach(const command::EditTable& edit) const {
    std::vector<std::string> names;
    for (const auto& [name, query] : queries_)
        if (query->is_beyond_reach(edit, *dataflow_.catalog().tables.at(edit.table))) names.push_back(name);
    return names;
}

QueryHistory::Succession Keeper::succession_to(const std::shared_ptr<const QuerySpec>& next, const Catalog& wanted,
                                               const ByName<Succession>& decided, Names& unlike) const {
    const RunningQuery& running = *dataflow_.queries().at(next->name);
    bool is_like = is_alike(*running.spec->plan, *next->plan) && same_name(running.spec->source, next->source);
    for (const auto& [name, distance] : wanted.upstream_of(*next)) {
        if (decided.contains(name) && decided.at(name) == Succession::none) return Succession::none;
        is_like = is_like && !unlike.contains(name);
    }
    if (!is_like) unlike.insert(next->name);
    if (running.is_stopped() || running.is_suspended()) return Succession::none;
    const Chain chain(wanted, next);
    const auto reads_renamed = [&](const auto& stream) {
        return streams_.contains(stream->name) &&
               std::ranges::any_of(streams_.at(stream->name)->renamed_in(stream->schema),
                                   std::bind_front(&Chain::may_read, &chain));
    };
    if (std::ranges::none_of(chain.streams, reads_renamed) &&
        queries_.at(next->name)->can_warm(chain, streams_of(chain)))
        return Succession::warm;
    // Rows that wait for a fit would wait for ever, if that model starts afresh.
    return is_like && running.spec->models.empty() ? Succession::carry_over : Succession::none;
}

std::optional<PastEvent::Kind> Keeper::succession_to(const StreamSpec& before, const Catalog& wanted) const {
    const std::string& name = before.name;
    if (!wanted.streams.contains(name)) return std::nullopt;
    const StreamSpec& next = *wanted.streams.at(name);
    if (!has_same_keys(next, before)) {
        if (streams_.contains(name)) spdlog::warn("{} has other keys, so its history starts afresh", name);
        return std::nullopt;
    }
    if (!has_same_clock(next.timing, before.timing) || dataflow_.streams().at(name)->gate.held() > 0 ||
        dataflow_.closed_streams.contains(name))
        return PastEvent::Kind::keep_rows;
    const auto is_same = [](const Field& one, const Field& other) {
        return one.name == other.name && one.type == other.type;
    };
    return std::ranges::equal(next.schema.fields, before.schema.fields, is_same) ? PastEvent::Kind::carry_over
                                                                                 : PastEvent::Kind::warm;
}

void Keeper::prepare_reshape(const Names& going, const Catalog& wanted) {
    const Catalog& before = dataflow_.catalog();
    ByName<Succession> decided;
    for (const std::string& name : going) {
        if (!before.streams.contains(name)) continue;
        const std::optional<PastEvent::Kind> kind = succession_to(*before.streams.at(name), wanted);
        if (!kind || kind == PastEvent::Kind::keep_rows) decided[name] = Succession::none;
        if (kind) record({*kind, name});
    }
    Names unlike;
    for (const std::string& name : wanted.names_in_order()) {
        if (!going.contains(name) || !before.queries.contains(name) || !wanted.queries.contains(name)) continue;
        constexpr std::array kinds{PastEvent::Kind::keep_rows, PastEvent::Kind::warm, PastEvent::Kind::carry_over};
        const Succession succession = succession_to(wanted.queries.at(name), wanted, decided, unlike);
        record({kinds.at(static_cast<size_t>(decided[name] = succession)), name});
    }
    // The executor would stop these before it drops them, with their jobs unfinished.
    for (const std::string& name : before.names_in_order())
        if (going.contains(name) && queries_.contains(name) && !staying_.contains(name))
            queries_.at(name)->retire(Succession::none);
}

bool Keeper::goes_on(const std::string& name) const {
    return clocks_.contains(name) || (queries_.contains(name) && queries_.at(name)->succession() != Succession::none);
}

void Keeper::record(const PastEvent& event) {
    dataflow_.observers.notify(&DataflowObserver::on_past, event);
    redo(event);
}

void Keeper::redo(const PastEvent& event) {
    using enum PastEvent::Kind;
    const std::string& name = event.name;
    if (event.kind == end_reshape) {
        clocks_.clear();
        healths_.clear();
        for (const std::string& left : std::exchange(staying_, {})) discard(left);
        return;
    }
    if (dataflow_.streams().contains(name)) {
        staying_.insert(name);
        if (event.kind == keep_rows) return;
        if (event.kind == carry_over) healths_[name] = snapshot_of(health_id, dataflow_.streams().at(name)->health);
        Archive archive(clock_id);
        dataflow_.streams().at(name)->gate.persist_clock(archive);
        return archive.seal_into(clocks_[name] = "");
    }
    if (!queries_.contains(name) || !queries_.at(name)->is_attached()) return;
    QueryHistory& query = *queries_.at(name);
    if (event.kind == reprocess) return query.reprocess({event.from, event.to});
    if (event.kind == PastEvent::Kind::step) {
        if (!query.has_work(true)) return;
        query.prepare_step(1);
        query.step(event.to);
        return dataflow_.publish_events();
    }
    staying_.insert(name);
    if (event.kind == keep_rows) return query.retire(Succession::none);
    query.retire(event.kind == warm ? Succession::warm : Succession::carry_over);
}

void Keeper::add_stream(const std::string& name) {
    RunningStream& stream = *dataflow_.streams().at(name);
    staying_.erase(name);
    if (const auto clock = clocks_.extract(name))
        std::ignore =
            Archive::open(clock.mapped(), clock_id, [&](Archive& archive) { stream.gate.persist_clock(archive); });
    if (const auto health = healths_.extract(name))
        std::ignore = restore_from(health.mapped(), health_id, stream.health);
    // Its queries must start where its time stands.
    const Progress& now = stream.gate.progress();
    if (now.watermark != min_time)
        stream.health.advance({.watermark = now.watermark, .sealed = now.sealed, .stream_watermark = now.watermark});
    if (stream.spec()->history == 0) return discard(name);
    if (streams_.contains(name)) {
        streams_.at(name)->attach(stream);
        stream.repeats.expect_readings_until(std::min(streams_.at(name)->shelf.last(), dataflow_.arrival() + day));
    } else {
        streams_[name] = std::make_unique<StreamHistory>(store_, stream, dataflow_.options().wall);
        streams_[name]->start_now();
    }
}

void Keeper::add_queries(const command::CreateQueries& create) {
    // A statement that changes nothing leaves the query as it is.
    if (dataflow_.queries().at(create.queries.front()->name)->spec != create.queries.front()) return;
    for (const auto& spec : create.queries) {
        staying_.erase(spec->name);
        std::unique_ptr<QueryHistory>& query = queries_[spec->name];
        if (!query) query = std::make_unique<QueryHistory>(store_, dataflow_.options().wall);
        if (const auto before = dropped_.extract(spec->name)) query->revise_only_before(before.mapped());
        query->attach(*dataflow_.queries().at(spec->name),
                      *dataflow_.streams().at(dataflow_.catalog().stream_of(*spec)), Chain(dataflow_.catalog(), spec));
    }
    for (const auto& spec : create.queries) link(spec->name);
    for (const auto& spec : create.queries) queries_.at(spec->name)->start();
}

void Keeper::drop(const std::string& name) {
    if (queries_.contains(name)) queries_.at(name)->detach();
    if (staying_.contains(name)) return;
    if (queries_.contains(name) && queries_.at(name)->ledger().newest != min_time) {
        if (dropped_.size() >= limits::objects) dropped_.erase(dropped_.begin());
        dropped_[name] = queries_.at(name)->ledger().newest + 1;
    }
    discard(name);
}

void Keeper::discard(const std::string& name) {
    if (const auto stream = streams_.extract(name)) stream.mapped()->shelf.discard();
    if (const auto query = queries_.extract(name))
        if (std::optional<Shelf>& shelf = query.mapped()->ledger().shelf) shelf->discard();
    expiries_.erase(name);
}

Streams Keeper::streams_of(const Chain& chain) const {
    Streams found;
    for (const auto& stream : chain.streams) {
        if (!chain.obstacle.empty() || !streams_.contains(stream->name)) return {};
        found.push_back(streams_.at(stream->name).get());
    }
    return found;
}

void Keeper::link(const std::string& name) {
    QueryHistory& query = *queries_.at(name);
    std::vector<QueryHistory*> upstream;
    for (const auto& above : query.chain().queries) upstream.push_back(queries_.at(above->name).get());
    std::vector<QueryHistory*> sources;
    for (const std::string& source : dataflow_.catalog().sources_of(name))
        if (queries_.contains(source)) sources.push_back(queries_.at(source).get());
    query.link(streams_of(query.chain()), std::move(upstream), std::move(sources));
}

}  // namespace decant::history
