// The page that `decant run --report` writes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/runtime/dataflow.h"

namespace decant {

// What only the run knows.
struct RunFacts {
    struct File {
        std::string stream;
        std::string path;
        uint64_t rows;
    };

    std::vector<std::string> command;
    std::string script_path;
    std::string script{};
    std::vector<File> files{};
    std::string summary{};
};

class RunReport {
public:
    // Follows these queries and streams, and the readings behind them. The dataflow must outlive the report.
    static std::unique_ptr<RunReport> make(Dataflow& dataflow, const std::vector<std::string>& outputs);

    virtual ~RunReport() = default;
    // Call once, after the last row.
    virtual Result<std::string> page(const RunFacts& facts) = 0;
};

}  // namespace decant
