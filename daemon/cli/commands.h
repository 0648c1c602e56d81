// The commands of the program.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/control/client.h"
#include "engine/formats/encoder.h"

namespace decant {

struct InputOptions {
    std::optional<Format> format;  // Not set: detected.
    std::vector<std::string> columns;
    Duration precision = 1;
};

// One --input.
struct InputArgument {
    std::string stream;
    std::vector<std::string> words;  // Files, folders and patterns.
};

struct RunOptions {
    std::string script;
    std::vector<InputArgument> inputs;
    std::vector<std::string> outputs;  // NAME or NAME=FILE
    InputOptions input;
    std::optional<Format> format;
    QualityForm quality = QualityForm::inline_columns;
    Zone zone;
    bool as_arrived = false;
    size_t workers = 1;
    std::optional<std::string> report;
    std::vector<std::string> command;  // As it was typed, for the report.
};

struct SendOptions {
    std::string stream;
    std::vector<std::string> files;  // Also folders and patterns.
    InputOptions input;
    double speed = 0;  // 0: as fast as the daemon reads.
};

struct TailOptions {
    std::string name;
    std::optional<Format> format;
    QualityForm quality = QualityForm::inline_columns;
    Zone zone;
    std::optional<uint64_t> limit;
    std::string since;  // A duration or a time.
    bool revisions = false;
};

struct ExportOptions {
    std::string name;
    std::optional<std::string> from;  // A duration or a time.
    std::optional<std::string> to;
    std::vector<std::string> keys;  // NAME=VALUE
    std::optional<Format> format;
    QualityForm quality = QualityForm::inline_columns;
    Zone zone;
    std::string output;  // Empty: standard output.
};

// For TAIL and EXPORT. Empty for UTC.
std::string zone_clause(const Zone& zone);

// With an empty path: the default config.
Status serve(const std::string& config_path);
Status check_files(const std::vector<std::string>& paths);
// One of `path` and `text` is empty.
Status submit(const Server& server, const std::string& path, const std::string& text);
// Gives the reply to each statement. An error names `path` as its place.
Result<Json> send_script(const Server& server, const std::string& script, const std::string& path);
Status shell(const Server& server);
Status tail(const Server& server, const TailOptions& options);
Status export_rows(const Server& server, const ExportOptions& options);
// Sends an EXPORT, and writes its rows to `path`, or with none to standard output. `has_start`: it has a FROM.
Status receive_export(const Server& server, const std::string& statement, bool has_start, const std::string& path = {},
                      bool is_gzip = false);
Status backup(const Server& server, const std::string& path);
Status send_files(const Server& server, const SendOptions& options);
Status run_script(const RunOptions& options);
// Its `outputs` name the queries.
Status tune_script(const RunOptions& options);
// Searches for these queries of a daemon, or with none for all, until the connection ends.
Status follow_daemon(const Server& server, const std::vector<std::string>& queries);
Status infer(const std::string& path, const InputOptions& options);
Status run_tests(const std::vector<std::string>& paths);
// With 0 seconds: until it is stopped.
Status demo(int seconds, uint16_t port);

}  // namespace decant
