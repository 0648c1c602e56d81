#include "daemon/runtime/subscriptions.h"

#include <algorithm>

#include "engine/formats/topics.h"

namespace decant {
namespace {

EncodeOptions with_measurement(EncodeOptions options, const std::string& name) {
    if (options.measurement.empty()) options.measurement = name;
    return options;
}

}  // namespace

void Subscriptions::set_sinks(ByName<Sink> sinks) {
    const auto stays = [&](const std::string& name) { return sinks.at(name) == *find_sink(name); };
    std::vector<RunningQuery*> moved;
    for (const auto& [name, query] : dataflow_.queries())
        if (!std::ranges::all_of(query->spec->sinks, stays)) detach_sinks(*moved.emplace_back(query.get()));
    sinks_ = std::move(sinks);
    for (RunningQuery* query : moved) attach_sinks(*query);
}

void Subscriptions::attach_sinks(RunningQuery& query) const {
    if (!sinks_) return;
    const std::vector<std::string>& keys = query.spec->plan->partition_keys;
    for (const std::string& name : query.spec->sinks) {
        const Sink& sink = sinks_->at(name);
        EncodeOptions options = with_measurement(sink.options, query.spec->name);
        if (sink.is_keyed && !keys.empty()) options.topic = '{' + join(keys, "},{") + '}';
        query.publisher.add(sink.subscriber, options, true);
    }
}

void Subscriptions::detach_sinks(RunningQuery& query) const {
    if (!sinks_) return;
    for (const std::string& name : query.spec->sinks) query.publisher.remove(sinks_->at(name).subscriber);
}

void Subscriptions::on_unmatched(const std::string& sink, const Unmatched& messages) {
    const Sink* const found = find_sink(sink);
    if (found == nullptr) return;
    const auto& [options, subscriber, is_keyed] = *found;
    if (!subscriber->has_room()) return subscriber->miss(messages.rows);
    if (options.topic.empty()) return subscriber->write(messages.header, messages.lines, messages.rows);
    subscriber->write({}, as_messages(options.topic, messages), messages.rows);
}

void Subscriptions::park(RunningQuery& query) {
    detach_sinks(query);
    parked_.emplace(query.spec->name,
                    std::exchange(query.publisher, Publisher(query.spec->plan, dataflow_.options().wall)));
}

Publisher Subscriptions::take_publisher(const QuerySpec& spec) {
    const auto parked = parked_.extract(spec.name);
    return parked ? std::move(parked.mapped()) : Publisher(spec.plan, dataflow_.options().wall);
}

void Subscriptions::end_parked() {
    for (auto& [name, publisher] : std::exchange(parked_, {})) publisher.end();
}

void Subscriptions::subscribe(const std::string& name, const std::shared_ptr<Subscriber>& subscriber,
                              EncodeOptions options, bool is_sink) {
    if (const auto stream = dataflow_.streams().find(name); stream != dataflow_.streams().end()) {
        stream->second->subscribe(subscriber, with_measurement(std::move(options), stream->first));
    } else {
        RunningQuery& query = *dataflow_.queries().at(name);
        query.publisher.add(subscriber, with_measurement(std::move(options), query.spec->name), is_sink);
    }
    dataflow_.publish_events();
}

std::optional<Time> Subscriptions::start_of(const command::Tail& tail) const {
    if (!tail.since_ago) return tail.since;
    return dataflow_.time_of({.ago = tail.since_ago}, tail.name);
}

void Subscriptions::subscribe(const command::Tail& tail, const std::shared_ptr<Subscriber>& subscriber) {
    const std::optional<Time> since = start_of(tail);
    if (since && dataflow_.past != nullptr && dataflow_.past->keeps(tail.name)) {
        const auto go_on = [this, tail, weak = std::weak_ptr(subscriber)](const Status& read) {
            if (const auto alive = weak.lock()) read ? subscribe(tail.name, alive, tail.options) : alive->end();
        };
        return dataflow_.past->tail({tail.name, tail.options, {{*since}}}, subscriber, go_on);
    }
    if (since) {
        const Catalog& catalog = dataflow_.catalog();
        const bool is_query = catalog.queries.contains(tail.name);
        const auto plan = is_query ? catalog.queries.at(tail.name)->plan : plain_plan(*catalog.streams.at(tail.name));
        Publisher publisher(plan, dataflow_.options().wall);
        publisher.add(subscriber, with_measurement(tail.options, catalog.definition_of(tail.name).name));
        RejectCounts ignored("", "", nullptr);
        // A stream's readings get their quality on the way out.
        const auto measuring = is_query ? nullptr : std::move(*Pipeline::instantiate(plan, {}, {}, publisher, ignored));
        Receiver& output = is_query ? static_cast<Receiver&>(publisher) : *measuring;
        dataflow_.readers_of(tail.name).recent().replay(*since, [&](const Batch& rows) { output.push(rows); });
        output.advance({.flush = true});
    }
    subscribe(tail.name, subscriber, tail.options);
}

}  // namespace decant
