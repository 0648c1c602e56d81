// A config with its scripts, checked as far as can be done without touching a port or a file.
#pragma once

#include "daemon/connectors/registry.h"
#include "daemon/partition/sharing.h"

namespace decant {

struct Setup {
    DaemonConfig config;
    std::vector<std::string> scripts;
    std::unique_ptr<Runtime> draft;    // It has run the scripts, and will see no reading.
    std::unique_ptr<Sharing> sharing;  // Checks the draft's statements against the shared streams.

    explicit Setup(DaemonConfig settings);

    Status add_script(const std::string& script);
};

}  // namespace decant
