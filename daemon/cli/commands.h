// The commands of the program. Each returns the exit status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "engine/formats/encoder.h"

namespace decant {

struct Server;

constexpr int exit_done = 0;
constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

struct InputOptions {
    std::optional<Format> format;  // Not set: detected.
    std::vector<std::string> columns;
    Duration precision = 1;
};

struct RunOptions {
    std::string script;
    std::vector<std::string> inputs;   // STREAM=FILE
    std::vector<std::string> outputs;  // NAME or NAME=FILE
    InputOptions input;
    std::optional<Format> format;
    QualityForm quality = QualityForm::inline_columns;
    bool as_arrived = false;
    size_t workers = 1;
};

struct SendOptions {
    std::string stream;
    std::vector<std::string> files;
    InputOptions input;
    double speed = 0;  // 0: as fast as the daemon reads.
};

struct TailOptions {
    std::string name;
    std::optional<Format> format;
    QualityForm quality = QualityForm::inline_columns;
    std::optional<uint64_t> limit;
    std::string since;  // A duration or a time.
};

// With an empty path: the default config.
int serve(const std::string& config_path);
int check_files(const std::vector<std::string>& paths);
// One of `path` and `text` is empty.
int submit(const Server& server, const std::string& path, const std::string& text);
int shell(const Server& server);
int tail(const Server& server, const TailOptions& options);
int send_files(const Server& server, const SendOptions& options);
int run_script(const RunOptions& options);
// Its `outputs` name the queries.
int tune_script(const RunOptions& options);
int infer(const std::string& path, const InputOptions& options);
int run_tests(const std::vector<std::string>& paths);
// With 0 seconds: until it is stopped.
int demo(int seconds, uint16_t port);

}  // namespace decant
