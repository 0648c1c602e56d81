// From text to commands that cannot fail. All checking happens here, before anything runs.
#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "engine/format/encoder.h"
#include "engine/plan/registry.h"
#include "lang/catalog.h"

namespace decant {

// What statements can reach outside the catalog.
struct Environment {
    const Registry& registry;
    std::function<Result<std::string>(const std::string& path)> read_file;
    std::optional<ByName<Format>> sinks{};  // Not set: INTO is ignored.
    bool replay = false;                    // Every stream is a REPLAY.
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
struct SetParameter {
    std::string query;
    size_t parameter;
    double value;
};
struct Drop {
    std::string name;
};
struct Show {
    std::string subject;  // In capitals.
    std::string query{};  // For QUALITY.
};
struct Explain {
    std::string name;
};
struct Flush {
    std::string stream;
};
// These three belong to a connection, and must come alone.
struct Tail {
    std::string name;
    EncodeOptions options;
};
struct Feed {
    std::string stream;
};
struct Script {
    std::string text;
};

}  // namespace command

using Command = std::variant<command::CreateStream, command::CreateTable, command::CreateQueries, command::SetParameter,
                             command::Drop, command::Show, command::Explain, command::Flush, command::Tail,
                             command::Feed, command::Script>;

enum class Sender : uint8_t { script, connection };
// One command for each statement.
Result<std::vector<Command>> bind_script(std::string_view script, Catalog catalog, const Environment& environment,
                                         Sender sender);

// A stream of the daemon's own, whose name users may not take.
std::shared_ptr<const StreamSpec> bind_built_in_stream(std::string_view statement);

}  // namespace decant
