#include "daemon/connectors/source_set.h"

#include <algorithm>

#include "engine/base/collect.h"

namespace decant {

Status SourceSet::match(const DaemonConfig& config, std::vector<Entry>& wanted, std::vector<Entry>& unwanted) {
    for (const auto& spec : config.sources) {
        const auto is_like = [&](const Entry& entry) { return spec->is_like(*entry.spec); };
        if (!spec->listens && std::ranges::any_of(wanted, is_like)) continue;
        if (const auto kept = std::ranges::find_if(unwanted, is_like); kept != unwanted.end()) {
            wanted.push_back({spec, kept->source, spec->listens ? ++serials_ : kept->serial, true});
            unwanted.erase(kept);
        } else {
            DECANT_LET(source, spec->open(host_));
            wanted.push_back({spec, source, ++serials_});
        }
    }
    return Ok{};
}

Status SourceSet::open(const DaemonConfig& config) {
    DECANT_TRY(config.load());
    std::vector<Entry> wanted;
    std::vector<Entry> unwanted = running_;
    if (Status matched = match(config, wanted, unwanted); !matched) {
        for (const Entry& entry : wanted)
            if (!entry.is_started) entry.source->close();
        return matched;
    }
    // What has arrived is read as the old settings say.
    if (!running_.empty()) host_.network.catch_up();
    host_.decoders.catch_up();
    for (const Entry& entry : wanted) entry.source->update(*entry.spec);
    std::ranges::sort(wanted, {},
                      [](const Entry& one) { return std::tuple(one.spec->listens, one.spec->rank, one.serial); });
    running_ = std::move(wanted);
    dropped_ = std::move(unwanted);
    host_.tokens.replace(config.tokens);
    host_.http.hosts = config.http ? config.http->hosts : std::vector<std::string>();
    host_.network.review_sessions();
    return Ok{};
}

void SourceSet::stop_dropped() {
    for (Entry& entry : std::exchange(dropped_, {})) {
        entry.source->stop();
        std::exchange(entry.source, nullptr)->close();
    }
}

void SourceSet::start_added() {
    for (Entry& entry : running_)
        if (!std::exchange(entry.is_started, true)) entry.source->start();
}

void SourceSet::tick() const {
    if (BacklogGatherer& gatherer = host_.decoders.gatherer; !gatherer.empty())
        gatherer.release_due(host_.decoders.is_busy() || host_.network.readings_waiting());
    for (const Entry& entry : running_) entry.source->tick();
}

void SourceSet::catch_up() const {
    host_.network.catch_up();
    host_.decoders.catch_up();
    for (const Entry& entry : running_) entry.source->catch_up();
}

bool SourceSet::has_backlog() const {
    return host_.decoders.is_busy() || host_.network.readings_waiting() ||
           std::ranges::any_of(running_, &Source::has_backlog, &Entry::source);
}

void SourceSet::stop() {
    for (Entry& entry : std::exchange(running_, {})) std::exchange(entry.source, nullptr)->stop();
    host_.network.close_sources();
    host_.decoders.gatherer.release_all();
}

Json SourceSet::report() const {
    return collect(running_, [](const Entry& entry) {
        Json row = entry.source->report();
        if (const Selection& selection = entry.spec->decode.selection; selection.where)
            row["where"] = selection.where_text();
        return row;
    });
}

}  // namespace decant
