// From text to commands that cannot fail. All checking happens here, before anything runs.
#pragma once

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
    std::optional<ByName<EncodeOptions>> sinks{};  // Not set: INTO is ignored.
    bool replay = false;                           // Every stream is a REPLAY.
    // Fails if no parameters can ever meet the limits.
    std::function<Status(const Plan&, const std::vector<Limit>&)> check_limits{};
    // The parameters of each point that SHOW FRONT has listed.
    std::function<std::vector<std::vector<double>>(const QuerySpec&)> front_of{};
    std::function<std::shared_ptr<FitStore>()> make_fit_store{};
};

namespace command {

struct CreateStream {
    std::shared_ptr<const StreamSpec> stream;
};
struct CreateTable {
    std::shared_ptr<const Table> table;
};
// If it replaces a query, those that read it follow, each after its source.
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
    std::map<size_t, double> pinned{};  // By parameter.
    bool picked = false;                // They are a point of the front.
    std::vector<size_t> freed{};
    std::optional<bool> paused{};
};
struct Drop {
    std::string name;
};
struct Show {
    std::string subject;  // In capitals.
    std::string name{};   // Of the query or stream that is asked about.
};
struct Explain {
    std::string name;
};
struct Flush {
    std::string stream;
};
struct Checkpoint {};

// These three belong to a connection, and must come alone.
struct Tail {
    std::string name;
    EncodeOptions options;
    std::optional<Time> since{};
    std::optional<Duration> since_ago{};  // On the stream's clock.
};
struct Feed {
    std::string stream;
};
struct Script {
    std::string text;
};

}  // namespace command

using Command = std::variant<command::CreateStream, command::CreateTable, command::CreateQueries, command::CreateModel,
                             command::SaveModel, command::Alter, command::Drop, command::Show, command::Explain,
                             command::Flush, command::Checkpoint, command::Tail, command::Feed, command::Script>;

enum class Sender : uint8_t { script, connection };
// One command for each statement.
Result<std::vector<Command>> bind_script(std::string_view script, Catalog catalog, const Environment& environment,
                                         Sender sender);

// The `where` of a source.
Result<std::shared_ptr<const FilterSpec>> bind_filter(const std::string& text);

// A stream of the daemon's own, whose name users may not take.
std::shared_ptr<const StreamSpec> bind_built_in_stream(std::string_view statement);

}  // namespace decant
