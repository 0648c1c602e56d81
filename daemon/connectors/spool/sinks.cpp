#include "daemon/connectors/spool/sinks.h"

#include <spdlog/spdlog.h>

namespace decant {
namespace {

void report_loss(const SpooledSink& sink, bool spool_is_kept) {
    const SpooledSink::Counts counts = sink.counts();
    if (const uint64_t lost = counts.lost + (spool_is_kept ? 0 : counts.queued); lost > 0)
        spdlog::error("{} rows never reached {}", lost, sink.config().place());
}

}  // namespace

ByName<Sink> stand_ins_for(const std::vector<SinkConfig>& configs) {
    ByName<Sink> sinks;
    for (const SinkConfig& sink : configs) sinks[sink.name] = {sink.encode, std::make_shared<NoSink>()};
    return sinks;
}

void Sinks::add(const std::vector<SinkConfig>& configs) {
    for (const SinkConfig& config : configs) {
        std::shared_ptr<SpooledSink>& sink = sinks_[config.name];
        if (!sink) sink = std::make_shared<SpooledSink>(config, state_, catalog_);
        sink->follow(config);
    }
}

void Sinks::keep_only(const std::vector<SinkConfig>& configs) {
    std::erase_if(sinks_, [&](const auto& named) {
        const auto is_it = [&](const SinkConfig& config) { return same_name(config.name, named.first); };
        if (std::ranges::any_of(configs, is_it)) return false;
        named.second->stop(2 * second);
        report_loss(*named.second, false);
        named.second->files().remove_before(UINT64_MAX);
        return true;
    });
}

void Sinks::start() const {
    for (const auto& [name, sink] : sinks_) sink->start();
}

void Sinks::stop() const {
    // With no state folder, what stays behind is lost.
    for (const auto& [name, sink] : sinks_) sink->stop((state_.empty() ? 30 : 2) * second);
}

void Sinks::report_losses(bool spools_are_kept) const {
    for (const auto& [name, sink] : sinks_) report_loss(*sink, spools_are_kept);
}

ByName<Sink> Sinks::for_runtime() const {
    ByName<Sink> sinks;
    for (const auto& [name, sink] : sinks_) sinks[name] = {sink->config().encode, sink, sink->config().is_keyed};
    return sinks;
}

Json Sinks::report() const {
    Json rows = Json::array();
    for (const auto& [name, sink] : sinks_) {
        const SpooledSink::Counts counts = sink->counts();
        rows.push_back(
            {{"name", name},
             {"to", sink->config().file.empty() ? sink->config().address : "file:" + sink->config().file.string()},
             {"written", counts.written},
             {"bytes", counts.bytes},
             {"queued", counts.queued},
             {"lost", counts.lost},
             {"withdrawn", counts.unrevised.withdrawn},
             {"blanked", counts.unrevised.blanked},
             {"withheld", counts.unrevised.withheld},
             {"overwritten", counts.overwritten},
             {"fault", text_or_null(counts.fault)},
             {"refusal", text_or_null(counts.refusal)}});
    }
    return rows;
}

}  // namespace decant
