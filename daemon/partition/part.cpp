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
    options.workers = 1;
    options.last_readings = 0;  // The topic is the history, and each message is read once.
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

// Passes rows on to the sink that has this name in the whole, if there is one.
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
        part_.whole_.dataflow.pass_on(name_, {header, std::string(lines), rows, {}});
    }

    void miss(size_t rows) override {
        if (sink() != nullptr) return sink()->subscriber->miss(rows);
        spdlog::error("{} rows of a partition were for the sink {}, which this daemon does not have", rows, name_);
    }

private:
    [[nodiscard]] const Sink* sink() const { return part_.whole_.subscriptions.find_sink(name_); }

    Part& part_;
    std::string name_;
};

// Passes rows on to a tail of the whole. It does not pass on the end, which is for the whole to say.
class Part::TailRelay final : public Subscriber {
public:
    explicit TailRelay(SharedTail target) : shared(std::move(target)) {}

    [[nodiscard]] bool has_room() const override {
        const auto tail = shared.subscriber.lock();
        return !tail || tail->has_room();
    }
    void write(const std::string& header, std::string_view lines, size_t rows) override {
        if (const auto tail = shared.subscriber.lock()) tail->write(header, lines, rows);
    }
    void miss(size_t rows) override {
        if (const auto tail = shared.subscriber.lock()) tail->miss(rows);
    }

    SharedTail shared;
};

Part::Part(Runtime& whole, std::string stream)
    : whole_(whole), stream_(std::move(stream)), runtime_(options_of_part(whole.dataflow.options())) {
    // Its events go to the system streams of the whole, in place of its own.
    std::ranges::replace(dataflow().observers, &runtime_.system, static_cast<DataflowObserver*>(this));
    runtime_.subscriptions.set_sinks(relays_for({}));
}

Status Part::restore(const SavedPart& saved) {
    runtime_.subscriptions.set_sinks(relays_for(saved.sinks));
    DECANT_LET(faults, runtime_.restore(saved.runtime));
    for (const std::string& fault : faults) spdlog::warn("a partition starts afresh with {}", fault);
    // The time for which no daemon ran this partition is no silence of the feed.
    dataflow().tick(true);
    return Ok{};
}

void Part::on_publish() {
    EventQueue& own = dataflow().events();
    EventQueue& all = whole_.dataflow.events();
    std::ranges::move(std::exchange(own.rejects, {}), std::back_inserter(all.rejects));
    std::ranges::move(std::exchange(own.notices, {}), std::back_inserter(all.notices));
    whole_.dataflow.publish_events();
    own.wants_rejects = all.wants_rejects;
}

// A relay stays for as long as its form does, so that an encoder's state does too.
ByName<Sink> Part::relays_for(const std::vector<std::string>& more_names) {
    const ByName<Sink> before = runtime_.subscriptions.sinks().value_or(ByName<Sink>());
    ByName<Sink> sinks = whole_.subscriptions.sinks().value_or(ByName<Sink>());
    for (const std::string& name : more_names) sinks.try_emplace(name);
    for (auto& [name, sink] : sinks)
        sink.subscriber = before.contains(name) ? before.at(name).subscriber : std::make_shared<SinkRelay>(*this, name);
    return sinks;
}

void Part::follow_sinks() {
    runtime_.subscriptions.set_sinks(relays_for({}));
}

void Part::follow_definitions(const std::vector<SharedTail>& tails) {
    Catalog wanted = whole_.dataflow.catalog();
    Names needed;
    for (const std::string& name : objects_after(wanted, stream_))
        for (const std::string& source : objects_behind(wanted, name)) needed.insert(source);
    for (const std::string& name : wanted.names())
        if (!needed.contains(name)) wanted.erase(name);

    const size_t objects = dataflow().catalog().names().size();
    const Names fresh = runtime_.executor.reshape(wanted);
    if (!fresh.empty() || objects != needed.size()) ++changes_;
    keys_.clear();
    if (has(stream_))
        if (const auto keys = keys_of_parts(wanted, stream_)) keys_ = *keys;

    std::erase_if(tail_relays_, [&](const auto& tail) { return fresh.contains(tail->shared.name); });
    for (const SharedTail& shared : tails)
        if (is_new_ || fresh.contains(shared.name)) add_tail(shared, std::nullopt);
    is_new_ = false;
}

void Part::add_tail(const SharedTail& shared, std::optional<Time> since) {
    if (!has(shared.name)) return;
    tail_relays_.push_back(std::make_shared<TailRelay>(shared));
    runtime_.subscriptions.subscribe(command::Tail{shared.name, shared.options, since}, tail_relays_.back());
}

void Part::apply(const Command& command) {
    ++changes_;
    runtime_.executor.apply(command);
}

void Part::tick(bool input_waiting) {
    std::erase_if(tail_relays_, [](const auto& tail) { return tail->shared.subscriber.expired(); });
    dataflow().tick(input_waiting);
}

SavedPart Part::save() {
    SavedPart saved{{}, runtime_.save()};
    for (const auto& [name, query] : dataflow().queries())
        std::ranges::copy(query->spec->sinks, std::back_inserter(saved.sinks));
    return saved;
}

}  // namespace decant
