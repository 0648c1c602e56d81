// Turns a script into commands that cannot fail. All checking happens here, before anything runs.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <variant>

#include "engine/formats/encoder.h"
#include "engine/plan/registry.h"
#include "lang/catalog.h"

namespace decant {

// What statements can reach outside the catalog.
struct Environment {
    const Registry& registry;
    std::function<Result<std::string>(const std::string& path)> read_file;
    std::optional<ByName<EncodeOptions>> sinks{};  // Without them, INTO is ignored.
    bool replay = false;                           // Treats every stream as a REPLAY.
    // Fails if the clauses do not suit the plan, or no parameters can ever meet the limits.
    std::function<Status(const Plan&, const GoalClauses&)> check_goal{};
    // The parameters of each point that SHOW FRONT has listed.
    std::function<std::vector<std::vector<double>>(const QuerySpec&)> front_of{};
    std::function<std::shared_ptr<FitStore>()> make_fit_store{};
    std::function<std::shared_ptr<ColumnUnits>()> make_column_units = [] { return std::make_shared<ColumnUnits>(); };
};

namespace command {

struct CreateStream {
    std::shared_ptr<const StreamSpec> stream;
};
struct CreateTable {
    std::shared_ptr<Table> table;
};
// An INSERT or a DELETE.
struct EditTable {
    std::string table;
    TableChange change{};
};
struct ShowTable {
    std::shared_ptr<const Table> table;
    std::vector<TableRow> rows;
    size_t total = 0;  // Of those that were asked for.
};
// The new query comes first. If it replaces one, the queries that read it follow, each after its source.
struct CreateQueries {
    std::vector<std::shared_ptr<const QuerySpec>> queries;
};
struct CreateModel {
    std::shared_ptr<const ModelSpec> model;
};
struct SaveModel {
    std::string model;
    std::string path;
};
struct Alter {
    std::string query;
    GoalClauses goal;
    std::map<size_t, double> pinned{};  // The values to fix, by the index of their parameter.
    bool picked = false;                // `pinned` is a point of the Pareto front, from PICK.
    std::vector<size_t> freed{};        // The parameters that RESET hands back to the tuner.
    std::optional<bool> paused{};
};
struct Drop {
    std::string name;
};
struct Show {
    enum class Subject : uint8_t {
        streams,
        queries,
        tables,
        sources,
        sinks,
        models,
        model,
        sensors,
        quality,
        front,
        calibration
    };
    // In the order of Subject.
    static constexpr std::array<std::string_view, 11> keywords{"STREAMS", "QUERIES", "TABLES",     "SOURCES",
                                                               "SINKS",   "MODELS",  "MODEL",      "SENSORS",
                                                               "QUALITY", "FRONT",   "CALIBRATION"};

    Subject subject;
    std::string name{};  // The query, stream or model that is asked about, if any.
};
struct Explain {
    std::string name;
};
struct Flush {
    std::string stream;
};
struct Checkpoint {};
// The object exists already, exactly as the statement has it.
struct Nothing {};

// A time, or a distance back from now on the stream's clock.
struct Moment {
    Time time = min_time;
    std::optional<Duration> ago{};
};
// It includes its start, and not its end.
struct Period {
    Moment from{min_time};
    Moment to{max_time};
};
struct Reprocess {
    std::string query;
    Period period{};
};

// TAIL, EXPORT, BACKUP, FEED, SCRIPT and TUNER take over a connection, so they cannot be part of a script.
struct Tail {
    std::string name;
    EncodeOptions options;
    std::optional<Time> since{};
    std::optional<Duration> since_ago{};  // Counted back from now on the stream's clock.
};
struct Export {
    std::string name;
    EncodeOptions options;
    Period period{};
    std::map<size_t, std::string> keys{};  // The values that are wanted, by the place of their key.
};
struct Backup {};
struct Feed {
    std::string stream;
};
struct Script {
    std::string text;
};
struct Tuner {
    std::string message;
};

}  // namespace command

using Command = std::variant<command::CreateStream, command::CreateTable, command::CreateQueries, command::CreateModel,
                             command::SaveModel, command::Alter, command::Drop, command::Show, command::Explain,
                             command::Flush, command::Checkpoint, command::Nothing, command::Reprocess, command::Tail,
                             command::Export, command::Backup, command::Feed, command::Script, command::Tuner,
                             command::EditTable, command::ShowTable>;

enum class Sender : uint8_t { script, connection };
// Gives one command for each statement, or the first error. The caller's catalog is not changed.
Result<std::vector<Command>> bind_script(std::string_view script, Catalog catalog, const Environment& environment,
                                         Sender sender);

// Binds the `where` setting of a source.
Result<std::shared_ptr<const FilterSpec>> bind_filter(const std::string& text);

// Binds the CREATE STREAM of a sys. stream, whose name users may not take. The statement must be valid.
std::shared_ptr<const StreamSpec> bind_built_in_stream(std::string_view statement);
// Makes sys.marks, with no rows.
std::shared_ptr<Table> make_marks_table();

}  // namespace decant
