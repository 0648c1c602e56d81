// The answers to SHOW and EXPLAIN. Reports only read.
#pragma once

#include <nlohmann/json.hpp>

#include "daemon/runtime/dataflow.h"
#include "daemon/runtime/health_board.h"

namespace decant {

using Json = nlohmann::ordered_json;

// One line. Bytes that are not UTF-8 are replaced.
std::string line_of(const Json& json);

// As Graphviz and Prometheus read it: with a backslash before a quote, a backslash or a line break.
std::string double_quoted(std::string_view text);
// Adds to the row's `reasons` and `examples`.
void add_reasons(Json& row, const RejectCounts& reject_counts);
// The unit of each column that has one.
Json units_of(const Schema& schema);
// The kind of signal of each column that has one, as it is declared.
Json kinds_of(const Schema& schema);
Json number_or_null(double number);
inline Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

// What reports ask of the daemon around a dataflow. The defaults are for a dataflow with no daemon.
class DaemonStatus {
public:
    virtual ~DaemonStatus() = default;

    // The dataflows of the partitions that run this stream or query.
    [[nodiscard]] virtual std::vector<const Dataflow*> parts_with(const std::string& /*name*/) const { return {}; }
    [[nodiscard]] virtual Json source_rows() const { return Json::array(); }
    [[nodiscard]] virtual Json sink_rows() const { return Json::array(); }
    // How many readings of each stream are `synced` to the state folder, and any `fault` of that folder.
    [[nodiscard]] virtual Json durability() const { return {{"synced", Json::object()}}; }
};

Json show_streams(const Dataflow& dataflow, const DaemonStatus& daemon = {});
Json show_queries(const Dataflow& dataflow, const DaemonStatus& daemon = {});
Json show_tables(const Catalog& catalog);
Json show_table(const command::ShowTable& show);
// What `decant send` needs of the tables that a stream joins, to shift its readings before it sorts them.
Json tables_of(const StreamSpec& stream, const Catalog& catalog);
// The reply to an edit that has been made.
Json show_edit(const Dataflow& dataflow, const command::EditTable& edit);
Json show_models(const Dataflow& dataflow);
Json show_model(const Dataflow& dataflow, const std::string& name);
// Lists the sensors of one stream, or of all if the name is empty.
Json show_sensors(const Dataflow& dataflow, const HealthBoard& board, const DaemonStatus& daemon,
                  const std::string& stream);

// Of a query that runs in parts: the part that stands worst, and of those the busiest. Else the query itself.
const RunningQuery& worst_part_of(const Dataflow& dataflow, const DaemonStatus& daemon, const std::string& name);
Json show_quality(const RunningQuery& query);
Json show_calibration(const Dataflow& dataflow, const DaemonStatus& daemon, const std::string& name);
Json show_front(const RunningQuery& query);
Json parameters_of(const Plan& plan, const ParameterValues& values);
// A point of a front with its parameters, and the figure of each of the goal's terms.
Json point_of(const Plan& plan, const Goal& goal, const Trial& trial);

Json explain_stream(const StreamSpec& stream);
Json explain_query(const RunningQuery& query);

}  // namespace decant
