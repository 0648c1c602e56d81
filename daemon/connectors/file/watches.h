// The watches that a config asks for, on the daemon's thread.
#pragma once

#include "daemon/connectors/file/folder_watch.h"
#include "daemon/net/network.h"

namespace decant {

class Watches {
public:
    // Both must outlive it.
    Watches(Network& network, Dataflow& dataflow) : network_(network), dataflow_(dataflow) {}

    // Those that stay as they are keep their files open.
    void follow(const std::vector<WatchConfig>& configs);
    // Call often.
    void scan();

    [[nodiscard]] bool readings_waiting() const {
        return std::ranges::any_of(watches_, &FolderWatch::readings_waiting);
    }
    // Their rows of SHOW SOURCES.
    [[nodiscard]] Json report() const;

private:
    void read();

    Network& network_;
    Dataflow& dataflow_;
    std::list<FolderWatch> watches_;
    bool is_turn_due_ = false;
};

}  // namespace decant
