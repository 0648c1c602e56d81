#include "daemon/connectors/file/watches.h"

namespace decant {

void Watches::follow(const std::vector<WatchConfig>& configs) {
    const auto are_alike = [](const WatchConfig& one, const WatchConfig& other) {
        return one.pattern == other.pattern && one.detects_format == other.detects_format &&
               reads_alike(one.decode, other.decode);
    };
    watches_.remove_if([&](const FolderWatch& watch) {
        return std::ranges::none_of(configs, std::bind_front(are_alike, watch.config()));
    });
    for (const WatchConfig& config : configs)
        if (std::ranges::none_of(watches_, std::bind_front(are_alike, config), &FolderWatch::config))
            watches_.emplace_back(config, dataflow_);
    scan();
}

void Watches::scan() {
    for (FolderWatch& watch : watches_) watch.scan();
    if (!is_turn_due_) read();
}

// A backlog takes turns with the sockets.
void Watches::read() {
    for (FolderWatch& watch : watches_)
        if (watch.has_more()) watch.read();
    is_turn_due_ = std::ranges::any_of(watches_, &FolderWatch::has_more);
    if (is_turn_due_) network_.post([this] { read(); });
}

Json Watches::report() const {
    Json rows = Json::array();
    for (const FolderWatch& watch : watches_) rows.push_back(watch.report());
    return rows;
}

}  // namespace decant
