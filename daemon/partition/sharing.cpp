#include "daemon/partition/sharing.h"

#include <fmt/format.h>

namespace decant {
namespace {

// Adds what the command creates to the catalog. False if it creates nothing.
bool add_creation(const Command& command, Catalog& catalog) {
    if (const auto* stream = std::get_if<command::CreateStream>(&command))
        catalog.streams[stream->stream->name] = stream->stream;
    else if (const auto* table = std::get_if<command::CreateTable>(&command))
        catalog.tables[table->table->name] = table->table;
    else if (const auto* model = std::get_if<command::CreateModel>(&command))
        catalog.models[model->model->model->name] = model->model;
    else if (const auto* create = std::get_if<command::CreateQueries>(&command))
        for (const auto& query : create->queries) catalog.queries[query->name] = query;
    else
        return false;
    return true;
}

}  // namespace

void Sharing::set_streams(const ByName<std::string>& sharers) {
    ByName<SharedStream> before = std::exchange(streams_, {});
    whole_.dataflow.closed_streams.clear();
    for (const auto& [name, sharer] : sharers) {
        streams_[name] = {sharer, before[name].check};
        whole_.dataflow.closed_streams[name] = sharer + " shares this stream, and is its only source";
    }
}

Error Sharing::refusal(const std::string& stream, const Error& why) const {
    return {"cannot_split", fmt::format("{} shares {}, and {}", streams_.at(stream).sharer, stream, why.message),
            why.hint};
}

Result<std::shared_ptr<Part>> Sharing::make_part(const std::string& stream, const SavedPart* saved) {
    auto part = std::make_shared<Part>(whole_, stream);
    if (saved != nullptr) DECANT_TRY(part->restore(*saved));
    part->follow_definitions(tails_);
    std::erase_if(parts_, [](const auto& other) { return other.expired(); });
    parts_.push_back(part);
    return part;
}

std::vector<std::shared_ptr<Part>> Sharing::parts() const {
    std::vector<std::shared_ptr<Part>> alive;
    for (const auto& part : parts_)
        if (!part.expired()) alive.push_back(part.lock());
    return alive;
}

std::vector<const Dataflow*> Sharing::parts_with(const std::string& name) const {
    std::vector<const Dataflow*> dataflows;
    for (const auto& part : parts())
        if (part->has(name)) dataflows.push_back(&part->dataflow());
    return dataflows;
}

Status Sharing::memory_status() const {
    for (const auto& part : parts()) DECANT_TRY(part->dataflow().memory_status());
    return Ok{};
}

Status Sharing::check_sinks(const Command& command, const Catalog& catalog) const {
    const auto* create = std::get_if<command::CreateQueries>(&command);
    if (create == nullptr) return Ok{};
    for (const auto& query : create->queries) {
        const std::string& stream = catalog.stream_of(*query);
        for (const std::string& name : query->sinks) {
            const Sink* sink = whole_.subscriptions.find_sink(name);
            if (streams_.contains(stream) && sink != nullptr && sink->options.revisions == Revisions::marked)
                return refusal(stream,
                               {"", "so its rows are never revised", "set revisions: false on the sink " + name});
        }
    }
    return Ok{};
}

Status Sharing::check(const std::vector<Command>& commands) const {
    if (streams_.empty()) return Ok{};
    Catalog catalog = whole_.dataflow.catalog();
    for (const Command& command : commands) {
        if (const auto* drop = std::get_if<command::Drop>(&command)) catalog.erase(drop->name);
        if (const auto* alter = std::get_if<command::Alter>(&command))
            if (const std::string& stream = catalog.stream_of(*catalog.queries.at(alter->query));
                streams_.contains(stream))
                return refusal(stream, {"", "an ALTER would not move with a partition", "say it in CREATE QUERY"});
        if (!add_creation(command, catalog)) continue;
        DECANT_TRY(check_sinks(command, catalog));
        for (const auto& [stream, shared] : streams_) {
            if (!catalog.streams.contains(stream)) continue;
            const auto keys = keys_of_parts(catalog, stream);
            if (!keys) return refusal(stream, keys.error());
            if (const Status fits = shared.check ? shared.check(*keys) : Ok{}; !fits)
                return refusal(stream, fits.error());
        }
    }
    return Ok{};
}

// The parts go first, so that a tail gets the last rows of the parts before it is closed.
void Sharing::before(const Command& command) {
    const auto* drop = is_reshaping_ ? nullptr : std::get_if<command::Drop>(&command);
    const auto* flush = std::get_if<command::Flush>(&command);
    if (drop == nullptr && flush == nullptr) return;
    const std::string& name = drop != nullptr ? drop->name : flush->stream;
    for (const auto& part : parts())
        if (part->has(name)) part->apply(command);
}

void Sharing::after(const Command& command) {
    if (Catalog scratch; add_creation(command, scratch) || std::holds_alternative<command::Drop>(command) ||
                         std::holds_alternative<command::EditTable>(command))
        follow_definitions();
}

void Sharing::on_reshape_end() {
    is_reshaping_ = false;
    follow_definitions();
}

void Sharing::follow_definitions() {
    if (is_reshaping_) return;
    std::erase_if(tails_,
                  [&](const SharedTail& shared) { return whole_.dataflow.catalog().kind_of(shared.name).empty(); });
    for (const auto& part : parts()) part->follow_definitions(tails_);
}

void Sharing::set_sinks(ByName<Sink> sinks) {
    whole_.subscriptions.set_sinks(std::move(sinks));
    for (const auto& part : parts()) part->follow_sinks();
}

std::optional<Time> Sharing::start_of(const command::Tail& tail) const {
    std::optional<Time> latest;
    for (const auto& part : parts())
        if (part->has(tail.name)) latest = std::max(latest, part->subscriptions().start_of(tail));
    return latest ? latest : whole_.subscriptions.start_of(tail);
}

bool Sharing::has_rows_since(const std::string& name, Time time) const {
    const Catalog& catalog = whole_.dataflow.catalog();
    if (const Past* past = whole_.dataflow.past; past != nullptr && past->keeps(name))
        return time >= past->figures(name).whole_from;
    // Other daemons may have some rows of a shared stream.
    return !streams_.contains(catalog.queries.contains(name) ? catalog.stream_of(*catalog.queries.at(name)) : name) &&
           whole_.dataflow.readers_of(name).recent().has_all_since(time);
}

void Sharing::subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber) {
    const std::optional<Time> since = start_of(tail);
    whole_.subscriptions.subscribe({tail.name, tail.options, since}, subscriber);
    std::erase_if(tails_, [](const SharedTail& shared) { return shared.subscriber.expired(); });
    tails_.push_back({tail.name, tail.options, subscriber});
    for (const auto& part : parts()) part->add_tail(tails_.back(), since);
}

}  // namespace decant
