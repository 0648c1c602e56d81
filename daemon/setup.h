// A config with its scripts, checked as far as can be done without touching a port or a file.
#pragma once

#include "config/config.h"
#include "daemon/partition/sharing.h"

namespace decant {

struct Setup {
    Config config;
    std::vector<std::string> scripts;
    std::unique_ptr<Runtime> draft;    // It has run them, and will see no reading.
    std::unique_ptr<Sharing> sharing;  // The draft's.

    explicit Setup(Config settings);

    Status add_script(const std::string& script);
};

}  // namespace decant
