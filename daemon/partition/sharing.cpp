#include "daemon/partition/sharing.h"

#include <fmt/format.h>

namespace decant {
namespace {

// False if it creates nothing.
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

Error cannot_share(const std::string& stream, const Error& why) {
    return {"cannot_split", fmt::format("a Kafka group shares {}, and {}", stream, why.message), why.hint};
}

}  // namespace

void Sharing::set_streams(const std::vector<std::string>& names) {
    ByName<KeyCheck> before = std::exchange(streams_, {});
    for (const std::string& name : names) streams_[name] = before[name];
}

bool Sharing::runs_in_parts(const std::string& name) const {
    const Catalog& catalog = whole_.catalog();
    return is_shared(catalog.queries.contains(name) ? catalog.stream_of(*catalog.queries.at(name)) : name);
}

std::shared_ptr<Part> Sharing::make_part(const std::string& stream, const SavedPart* saved) {
    auto part = std::make_shared<Part>(whole_, stream, saved);
    part->follow_definitions(followers_);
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

std::vector<const Runtime*> Sharing::runtimes_with(const std::string& name) const {
    std::vector<const Runtime*> runtimes;
    for (const auto& part : parts())
        if (part->has(name)) runtimes.push_back(&part->runtime());
    return runtimes;
}

Status Sharing::allows(const std::vector<Command>& commands) const {
    if (streams_.empty()) return Ok{};
    Catalog catalog = whole_.catalog();
    for (const Command& command : commands) {
        if (const auto* drop = std::get_if<command::Drop>(&command)) catalog.erase(drop->name);
        if (const auto* alter = std::get_if<command::Alter>(&command))
            if (const std::string& stream = catalog.stream_of(*catalog.queries.at(alter->query)); is_shared(stream))
                return cannot_share(stream, {"", "an ALTER would not move with a partition", "say it in CREATE QUERY"});
        if (!add_creation(command, catalog)) continue;
        for (const auto& [stream, check] : streams_) {
            if (!catalog.streams.contains(stream)) continue;
            const auto keys = keys_of_parts(catalog, stream);
            if (!keys) return cannot_share(stream, keys.error());
            if (const Status fits = check ? check(*keys) : Ok{}; !fits) return cannot_share(stream, fits.error());
        }
    }
    return Ok{};
}

// So that a tail gets the last rows of the parts before it is closed.
void Sharing::before(const Command& command) {
    const auto* drop = is_reshaping_ ? nullptr : std::get_if<command::Drop>(&command);
    const auto* flush = std::get_if<command::Flush>(&command);
    if (drop == nullptr && flush == nullptr) return;
    const std::string& name = drop != nullptr ? drop->name : flush->stream;
    for (const auto& part : parts())
        if (part->has(name)) part->apply(command);
}

void Sharing::after(const Command& command) {
    if (Catalog scratch; add_creation(command, scratch) || std::holds_alternative<command::Drop>(command))
        follow_definitions();
}

void Sharing::end_reshaping() {
    is_reshaping_ = false;
    follow_definitions();
}

void Sharing::follow_definitions() {
    if (is_reshaping_) return;
    std::erase_if(followers_,
                  [&](const Follower& follower) { return whole_.catalog().kind_of(follower.name).empty(); });
    for (const auto& part : parts()) part->follow_definitions(followers_);
}

void Sharing::follow_sinks() {
    for (const auto& part : parts()) part->follow_sinks();
}

void Sharing::subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber) {
    std::erase_if(followers_, [](const Follower& follower) { return follower.subscriber.expired(); });
    followers_.push_back({tail.name, tail.options, subscriber});
    const std::optional<Time> since = whole_.start_of(tail);
    for (const auto& part : parts()) part->add_tail(followers_.back(), since);
}

}  // namespace decant
