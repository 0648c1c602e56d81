#include "daemon/connectors/kafka/sources.h"

#include "daemon/connectors/kafka/source.h"

namespace decant {

void KafkaSources::keep_only(const std::vector<KafkaSourceConfig>& configs) {
    std::erase_if(sources_, [&](const auto& source) {
        if (std::ranges::any_of(configs, [&](const auto& wanted) { return source->is_as(wanted); })) return false;
        source->close();
        return true;
    });
}

void KafkaSources::add(const std::vector<KafkaSourceConfig>& configs) {
    for (const KafkaSourceConfig& wanted : configs)
        if (std::ranges::none_of(sources_, [&](const auto& source) { return source->is_as(wanted); }))
            sources_.push_back(wanted.group.empty() ? make_lone_source(wanted, context_)
                                                    : make_group_source(wanted, context_));
}

void KafkaSources::tick() {
    for (const auto& source : sources_) source->tick();
}

void KafkaSources::catch_up() {
    for (const auto& source : sources_) source->read(std::chrono::seconds(1));
}

bool KafkaSources::readings_waiting() const {
    return std::ranges::any_of(sources_, &KafkaSource::readings_waiting);
}

Json KafkaSources::report() const {
    Json rows = Json::array();
    for (const auto& source : sources_) rows.push_back(source->report());
    return rows;
}

}  // namespace decant
