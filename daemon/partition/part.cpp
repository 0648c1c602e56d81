#include "daemon/partition/part.h"

#include <spdlog/spdlog.h>

#include "daemon/partition/split.h"

namespace decant {
namespace {

// The stream, and the queries and models that read it.
std::vector<std::string> objects_after(const Catalog& catalog, const std::string& stream) {
    if (!catalog.streams.contains(stream)) return {};
    std::vector<std::string> names{stream};
    for (const auto& [name, query] : catalog.queries)
        if (catalog.upstream_of(*query).contains(stream)) names.push_back(name);
    for (const auto& [name, model] : catalog.models)
        if (model->training && catalog.upstream_of(*model->training).contains(stream)) names.push_back(name);
    return names;
}

Status check_needs_no_other_readings(const Catalog& catalog, const std::string& name, const std::string& stream) {
    if (catalog.models.contains(name))
        return Error{"cannot_split", name + " would be trained on each partition apart",
                     "train it first, and use CREATE MODEL ... FROM 'file'"};
    for (const std::string& source : objects_behind(catalog, name))
        if (catalog.streams.contains(source) && !same_name(source, stream))
            return Error{"cannot_split", fmt::format("{} also reads {}, which is not split with it", name, source)};
    return Ok{};
}

RuntimeOptions options_of_part(RuntimeOptions options) {
    options.sinks.emplace();
    options.workers = 1;
    return options;
}

}  // namespace

Result<std::vector<std::string>> keys_of_parts(const Catalog& catalog, const std::string& stream) {
    std::vector<std::string> keys = catalog.streams.at(stream)->schema.keys;
    for (const std::string& name : objects_after(catalog, stream)) {
        DECANT_TRY(check_needs_no_other_readings(catalog, name, stream));
        DECANT_LET(own, split_keys(catalog, name, {}));
        const std::string before = join(keys);
        const Names kept(own.begin(), own.end());
        std::erase_if(keys, [&](const std::string& key) { return !kept.contains(key); });
        if (keys.empty())
            return Error{"cannot_split", fmt::format("{} can be split only by {}, and its other queries by {}", name,
                                                     join(own), before)};
    }
    return keys;
}

// To the sink that has this name in the whole, if there is one.
class Part::SinkRelay final : public Subscriber {
public:
    SinkRelay(Part& part, std::string name) : part_(part), name_(std::move(name)) {}

    [[nodiscard]] bool has_room() const override { return sink() != nullptr && sink()->subscriber->has_room(); }

    void write(const std::string& header, std::string_view lines, size_t rows) override {
        if (sink() == nullptr || lines.empty()) return;
        ++part_.changes_;
        part_.written_sinks_.insert(name_);
        if (!sink()->options.topic.empty()) return sink()->subscriber->write(header, lines, rows);
        // By way of the input log, since after a crash a file is cut back and written anew from that.
        part_.whole_.pass_on(name_, {header, std::string(lines), rows, {}});
    }

    void miss(size_t rows) override {
        if (sink() != nullptr) return sink()->subscriber->miss(rows);
        spdlog::error("{} rows of a partition were for the sink {}, which this daemon does not have", rows, name_);
    }

private:
    [[nodiscard]] const Sink* sink() const {
        const std::optional<ByName<Sink>>& sinks = part_.whole_.options().sinks;
        return sinks && sinks->contains(name_) ? &sinks->at(name_) : nullptr;
    }

    Part& part_;
    std::string name_;
};

// It does not pass on the end, which is for the whole to say.
class Part::TailRelay final : public Subscriber {
public:
    explicit TailRelay(Follower target) : follower(std::move(target)) {}

    [[nodiscard]] bool has_room() const override {
        const auto tail = follower.subscriber.lock();
        return !tail || tail->has_room();
    }
    void write(const std::string& header, std::string_view lines, size_t rows) override {
        if (const auto tail = follower.subscriber.lock()) tail->write(header, lines, rows);
    }
    void miss(size_t rows) override {
        if (const auto tail = follower.subscriber.lock()) tail->miss(rows);
    }

    Follower follower;
};

Part::Part(Runtime& whole, std::string stream, const SavedPart* saved)
    : whole_(whole), stream_(std::move(stream)), runtime_(options_of_part(whole.options())) {
    runtime_.report_to(whole);
    runtime_.set_sinks(relays_for(saved != nullptr ? saved->sinks : std::vector<std::string>()));
    if (saved == nullptr) return;
    for (const std::string& fault : runtime_.restore(saved->runtime))
        spdlog::warn("a partition starts afresh with {}", fault);
    // The time for which nobody had it is no silence of the feed.
    runtime_.tick(true);
}

// A relay stays for as long as its form does, so that an encoder's state does too.
ByName<Sink> Part::relays_for(const std::vector<std::string>& more_names) {
    const ByName<Sink> before = runtime_.options().sinks.value_or(ByName<Sink>());
    ByName<Sink> sinks = whole_.options().sinks.value_or(ByName<Sink>());
    for (const std::string& name : more_names) sinks.try_emplace(name);
    for (auto& [name, sink] : sinks)
        sink.subscriber = before.contains(name) ? before.at(name).subscriber : std::make_shared<SinkRelay>(*this, name);
    return sinks;
}

void Part::follow_sinks() {
    runtime_.set_sinks(relays_for({}));
}

void Part::follow_definitions(const std::vector<Follower>& followers) {
    Catalog wanted = whole_.catalog();
    Names needed;
    for (const std::string& name : objects_after(wanted, stream_))
        for (const std::string& source : objects_behind(wanted, name)) needed.insert(source);
    for (const std::string& name : wanted.names())
        if (!needed.contains(name)) wanted.erase(name);

    const size_t objects = runtime_.catalog().names().size();
    const Names fresh = reshape(runtime_, wanted);
    if (!fresh.empty() || objects != needed.size()) ++changes_;
    keys_.clear();
    if (has(stream_))
        if (const auto keys = keys_of_parts(wanted, stream_)) keys_ = *keys;

    std::erase_if(tails_, [&](const auto& tail) { return fresh.contains(tail->follower.name); });
    for (const Follower& follower : followers)
        if (is_new_ || fresh.contains(follower.name)) add_tail(follower, std::nullopt);
    is_new_ = false;
}

void Part::add_tail(const Follower& follower, std::optional<Time> since) {
    if (!has(follower.name)) return;
    tails_.push_back(std::make_shared<TailRelay>(follower));
    runtime_.subscribe(command::Tail{follower.name, follower.options, since}, tails_.back());
}

void Part::apply(const Command& command) {
    ++changes_;
    runtime_.apply(command);
}

void Part::tick(bool input_waiting) {
    std::erase_if(tails_, [](const auto& tail) { return tail->follower.subscriber.expired(); });
    runtime_.tick(input_waiting);
}

SavedPart Part::save() {
    SavedPart saved{{}, runtime_.save()};
    for (const auto& [name, query] : runtime_.queries())
        std::ranges::copy(query->spec->sinks, std::back_inserter(saved.sinks));
    return saved;
}

}  // namespace decant
