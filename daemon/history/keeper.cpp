// The keeper's daily work: revising, reading, and letting old rows go.
#include "daemon/history/keeper.h"

#include <spdlog/spdlog.h>

namespace decant::history {
namespace {

using namespace std::chrono_literals;

constexpr FrameId keeper_id{"history"};
constexpr FrameId part_id{"object history"};

// Only a later version stops a recovery.
Status keep_first_error(Status& first, const Status& next) {
    if (!next && next.error().code == "later_version") return next;
    if (first) first = next;
    return Ok{};
}

}  // namespace

Keeper::Keeper(const std::filesystem::path& folder, Runtime& runtime)
    : dataflow_(runtime.dataflow), executor_(runtime.executor), store_(folder) {
    dataflow_.past = this;
    executor_.observers.push_back(this);
}

Keeper::~Keeper() {
    dataflow_.past = nullptr;
    std::erase(executor_.observers, static_cast<ExecutorObserver*>(this));
}

void Keeper::for_each_shelf(const std::function<void(Shelf&)>& action) {
    for (const auto& [name, stream] : streams_)
        if (!staying_.contains(name)) action(stream->shelf);
    for (const auto& [name, query] : queries_)
        if (std::optional<Shelf>& shelf = query->ledger().shelf) action(*shelf);
}

size_t Keeper::bytes_in_memory() {
    size_t bytes = 0;
    for_each_shelf([&](const Shelf& shelf) { bytes += shelf.bytes_in_memory(); });
    return bytes;
}

std::string Keeper::save() {
    // Fewer rows make poor blocks, and stay in the checkpoint.
    constexpr size_t least_bytes = 65'536;
    age();
    for_each_shelf([&](Shelf& shelf) {
        if (shelf.bytes_in_memory() >= std::min(least_bytes, Store::gathered_bytes())) shelf.seal();
    });
    store_.tend();
    // Only a checkpoint frees the logs, so the history must not keep it from fitting.
    if (store_.is_choked(bytes_in_memory())) {
        store_.start_afresh("the disk is too small");
        for_each_shelf(&Shelf::give_up);
    }
    ByName<std::string> parts;
    for (const auto& [name, stream] : streams_)
        if (!staying_.contains(name)) parts[name] = snapshot_of(part_id, *stream);
    for (const auto& [name, query] : queries_)
        if (query->is_attached()) parts[name] = snapshot_of(part_id, *query);
    return snapshot_of(keeper_id, 1, store_, 2, parts, 3, dropped_);
}

Status Keeper::restore(std::string_view saved) {
    ByName<std::string> parts;
    // A state folder from before the history has none.
    Status restored = saved.empty() ? Ok{} : restore_from(saved, keeper_id, 1, store_, 2, parts, 3, dropped_);
    if (!restored && restored.error().code == "later_version") return restored;
    for_each_shelf(&Shelf::delist);
    for (const auto& [name, stream] : streams_)
        if (parts.contains(name))
            DECANT_TRY(keep_first_error(restored, restore_from(parts.at(name), part_id, *stream)));
    for (const auto& [name, query] : queries_)
        if (parts.contains(name)) DECANT_TRY(keep_first_error(restored, restore_from(parts.at(name), part_id, *query)));

    std::set<uint64_t> listed;
    std::set<const Shelf*> fresh;
    for_each_shelf([&](Shelf& shelf) {
        if (shelf.enlist()) fresh.insert(&shelf);
        listed.insert(shelf.id());
    });
    store_.keep_only(listed);
    for (const auto& [name, stream] : streams_)
        if (fresh.contains(&stream->shelf)) stream->start_now();
    for (const auto& [name, query] : queries_)
        if (const std::optional<Shelf>& shelf = query->ledger().shelf;
            !parts.contains(name) || (shelf && fresh.contains(&*shelf)))
            query->start_now();
    DECANT_TRY(store_.open());
    return restored;
}

void Keeper::tick() {
    const auto is_awaited = [&](const auto& query) {
        return query.second->is_warming() || has_waiting_reader(query.first);
    };
    const Clock::duration share = std::ranges::any_of(queries_, is_awaited) ? 40ms : 12ms;
    // A step that takes too long is paid for in the ticks after it.
    const Clock::time_point start = Clock::now();
    if (overrun_ < share) revise_for(share - overrun_);
    overrun_ = std::clamp<Clock::duration>(overrun_ + (Clock::now() - start) - share, {}, 1s);
    if (!readers_.empty() && on_reader) on_reader();
    if (Clock::now() - tended_at_ >= 1s) tend();
}

bool Keeper::has_waiting_reader(const std::string& name) const {
    return std::ranges::any_of(
        readers_, [&](const auto& reader) { return !reader->has_begun() && same_name(reader->request().name, name); });
}

void Keeper::step(const std::string& name, QueryHistory& query) {
    constexpr size_t least = 64;
    const Clock::time_point start = Clock::now();
    const Time to = query.prepare_step(query.step_readings);
    dataflow_.observers.notify(&DataflowObserver::on_past, PastEvent{PastEvent::Kind::step, name, min_time, to});
    query.step(to);
    dataflow_.publish_events();
    const Clock::duration taken = Clock::now() - start;
    if (taken > 10ms) query.step_readings = std::max(least, query.step_readings / 2);
    if (taken < 3ms && to != max_time) query.step_readings = std::min(Shelf::most_step_rows, query.step_readings * 2);
}

void Keeper::revise_for(Clock::duration time) {
    const Clock::time_point end = Clock::now() + time;
    auto next = queries_.upper_bound(last_served_);
    for (size_t idle = 0; idle < queries_.size() && Clock::now() < end; ++next) {
        if (next == queries_.end()) next = queries_.begin();
        if (!next->second->has_work(has_waiting_reader(next->first))) {
            ++idle;
            continue;
        }
        idle = 0;
        step(last_served_ = next->first, *next->second);
    }
}

void Keeper::catch_up(const std::string& object, Duration patience) {
    const Clock::time_point end = Clock::now() + std::chrono::nanoseconds(patience);
    const auto is_it = [&](const auto& spec) { return same_name(spec->name, object); };
    for (bool has_worked = true; std::exchange(has_worked, false);) {
        for (const auto& [name, query] : queries_) {
            if (Clock::now() >= end) return;
            if (!query->has_work(true)) continue;
            const Chain& chain = query->chain();
            if (object.empty()
                    ? !query->is_warming()
                    : std::ranges::none_of(chain.streams, is_it) && std::ranges::none_of(chain.queries, is_it))
                continue;
            step(name, *query);
            has_worked = true;
        }
    }
}

void Keeper::tend() {
    constexpr size_t all_in_memory = 16'777'216;
    tended_at_ = Clock::now();
    if (Clock::now() - aged_at_ >= 5min) age();
    const size_t bytes = bytes_in_memory();
    const size_t shelves = streams_.size() + queries_.size();
    for_each_shelf([&](Shelf& shelf) {
        if (bytes > all_in_memory && shelf.bytes_in_memory() > all_in_memory / shelves / 2) shelf.seal();
    });
    store_.tend();
    const auto is_busy = [](const auto& query) { return query.second->has_work(true); };
    if (readers_.empty() && std::ranges::none_of(queries_, is_busy)) store_.forget_reads();
}

// Rows go a checkpoint after they are too old, since a recovery must find all that its log has used.
void Keeper::age() {
    aged_at_ = Clock::now();
    const ByName<Time> due = std::exchange(expiries_, {});
    for (const auto& [name, stream] : streams_) {
        if (staying_.contains(name)) continue;
        Time expiry = due.contains(name) ? std::min(due.at(name), stream->reach()) : min_time;
        for (const auto& [other, query] : queries_)
            if (query->reads(*stream)) expiry = std::min(expiry, query->oldest_needed());
        stream->shelf.expire(expiry);
        expiries_[name] = stream->reach();
    }
    for (const auto& [name, query] : queries_) {
        std::optional<Shelf>& shelf = query->ledger().shelf;
        if (!shelf || !query->is_attached()) continue;
        if (due.contains(name) && !query->has_work(true)) shelf->expire(std::min(due.at(name), query->reach()));
        expiries_[name] = query->reach();
    }
}

bool Keeper::keeps(const std::string& name) const {
    const Catalog& catalog = dataflow_.catalog();
    const bool is_query = catalog.queries.contains(name);
    // In a Kafka group the topic is the history.
    if (dataflow_.closed_streams.contains(is_query ? catalog.stream_of(*catalog.queries.at(name)) : name)) return false;
    return is_query ? queries_.contains(name) && queries_.at(name)->ledger().shelf
                    : streams_.contains(name) && catalog.streams.contains(name);
}

PastFigures Keeper::figures(const std::string& name) const {
    if (queries_.contains(name)) return queries_.at(name)->figures();
    if (!keeps(name)) return {};
    const StreamHistory& stream = *streams_.at(name);
    return {.oldest = stream.shelf.first_from(stream.reach()),
            .whole_from = stream.is_whole() ? min_time : stream.reach(),
            .bytes = stream.shelf.stored_bytes()};
}

void Keeper::export_rows(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
                         std::function<void(const Status&)> done) {
    add_reader(request, subscriber, std::move(done), false);
}

void Keeper::tail(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
                  std::function<void(const Status&)> done) {
    add_reader(request, subscriber, std::move(done), true);
}

void Keeper::add_reader(const command::Export& request, const std::shared_ptr<Subscriber>& subscriber,
                        std::function<void(const Status&)> done, bool is_tail) {
    const std::string name = dataflow_.catalog().definition_of(request.name).name;
    const TimeRange range{std::max(dataflow_.time_of(request.period.from, name), figures(name).whole_from),
                          dataflow_.time_of(request.period.to, name)};
    EncodeOptions options = request.options;
    if (options.measurement.empty()) options.measurement = name;
    // An export tells how long a row waited, and not how old it is by now.
    const WallClock wall = is_tail ? dataflow_.options().wall : WallClock([] { return min_time; });
    const auto reader = std::make_shared<RowReader>(RowReader::Request{name, range, request.keys, options, is_tail},
                                                    subscriber, wall, std::move(done));
    readers_.push_back(reader);
    serve(*reader);
    if (on_reader) on_reader();
}

bool Keeper::serve(RowReader& reader) {
    const std::string& name = reader.request().name;
    if (!keeps(name)) reader.finish(Error{"no_history", name + " was dropped, or keeps its rows no longer"});
    if (!reader.has_room()) return false;
    if (streams_.contains(name)) {
        StreamHistory& stream = *streams_.at(name);
        reader.step({&stream.shelf, stream.stream().spec(), nullptr});
        return true;
    }
    // An export should show the readings that were acknowledged before it.
    QueryHistory& query = *queries_.at(name);
    std::optional<Shelf>& shelf = query.ledger().shelf;
    const bool waits = !reader.request().is_tail && !reader.has_begun() &&
                       query.has_work_from(reader.asked_at, Clock::now() - reader.asked_at < 5s);
    if (waits || !shelf) return false;
    reader.step({&*shelf, nullptr, query.chain().queries.back()->plan});
    return true;
}

bool Keeper::read_on() {
    bool goes_on = false;
    // A reader that ends may bring others.
    for (const std::shared_ptr<RowReader>& reader : std::vector(readers_)) goes_on = serve(*reader) || goes_on;
    std::erase_if(readers_, [](const auto& reader) { return reader->is_over(); });
    return goes_on && !readers_.empty();
}

}  // namespace decant::history
