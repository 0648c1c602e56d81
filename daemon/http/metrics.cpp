#include "daemon/http/metrics.h"

#include <fmt/format.h>
#include <fstream>
#include <unistd.h>

#include "daemon/reports/report.h"

namespace decant {
namespace {

using MetricLabels = std::vector<std::pair<std::string_view, Json>>;

class Exposition {
public:
    // A name that ends in _total is a counter's. A null is left out.
    void add(const std::string& name, std::string_view help, const MetricLabels& labels, const Json& value) {
        if (value.is_null()) return;
        std::string series;
        for (const auto& [label, text] : labels) {
            std::string valid;
            append_as_utf8(valid, text.is_null() ? "" : text.get<std::string>());
            series += fmt::format("{}{}={}", series.empty() ? '{' : ',', label, double_quoted(valid));
        }
        Family& family = families_[name];
        family.help = help;
        // Things that no label tells apart are numbered, from the second on.
        if (const size_t number = ++family.uses[series]; number > 1)
            series += fmt::format("{}number=\"{}\"", series.empty() ? '{' : ',', number);
        family.values[series.empty() ? "" : series + '}'] = value.dump();
    }

    [[nodiscard]] std::string text() const {
        std::string all;
        for (const auto& [name, family] : families_) {
            all += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help,
                               name.ends_with("_total") ? "counter" : "gauge");
            for (const auto& [series, value] : family.values) all += fmt::format("{}{} {}\n", name, series, value);
        }
        return all;
    }

private:
    struct Family {
        std::string help;
        std::map<std::string, std::string> values;
        std::map<std::string, size_t> uses;
    };

    std::map<std::string, Family> families_;
};

void add_streams(const ControlContext& context, Exposition& out) {
    Json reply = show_streams(context.runtime.dataflow, context.host);
    for (const Json& row : reply["rows"]) {
        const MetricLabels stream{{"stream", row["name"]}};
        out.add("decant_readings_received_total", "Readings that came for a stream.", stream, row["received"]);
        out.add("decant_readings_accepted_total", "Readings that a stream let in.", stream, row["accepted"]);
        out.add("decant_readings_synced_total", "Readings that are on the disk.", stream, row["synced"]);
        out.add("decant_sensors", "Sensors that a stream knows.", stream, row["sensors"]);
    }
    if (reply.contains("unclaimed"))
        reply["rows"].push_back({{"name", ""}, {"reasons", reply["unclaimed"]["reasons"]}});
    for (const Json& row : reply["rows"])
        for (const auto& [reason, count] : row["reasons"].items())
            out.add("decant_readings_rejected_total", "Readings turned away at the door.",
                    {{"stream", row["name"]}, {"reason", reason}}, count);
    out.add("decant_state_fault", "1 while the state folder cannot be written.", {},
            reply.contains("state_fault") ? 1 : 0);
}

// Gauges, since a count falls when a later stage gives the value another cause.
void add_sensor_causes(const Json& sensor, size_t& room, Exposition& out) {
    for (const auto& [query, columns] : sensor["causes_by_query"].items()) {
        for (const auto& [column, counts] : columns.items()) {
            for (const auto& [cause, count] : counts.items()) {
                if (room == 0) return;
                --room;
                out.add("decant_sensor_causes", "Values of a sensor to which a query gave a cause.",
                        {{"stream", sensor["stream"]},
                         {"sensor", sensor["sensor"]},
                         {"query", query},
                         {"column", column},
                         {"cause", cause}},
                        count);
            }
        }
    }
}

void add_sensors(const ControlContext& context, Exposition& out) {
    size_t room = limits::cause_series;
    const Json sensors = show_sensors(context.runtime.dataflow, context.runtime.system.health, context.host, "");
    for (const Json& row : sensors["rows"]) {
        if (row["state"] != "ok")
            out.add("decant_sensor_trouble", "1 for a sensor that is silent, stuck, spiking or outvoted.",
                    {{"stream", row["stream"]}, {"sensor", row["sensor"]}, {"state", row["state"]}}, 1);
        out.add("decant_sensor_recent_causes", "The share of a sensor's recent readings that have a cause.",
                {{"stream", row["stream"]}, {"sensor", row["sensor"]}}, row["recent_causes"]);
        add_sensor_causes(row, room, out);
    }
}

void add_query_causes(const ControlContext& context, const std::string& query, Exposition& out) {
    std::vector<const Dataflow*> parts = context.host.parts_with(query);
    parts.push_back(&context.runtime.dataflow);
    std::map<std::string, CauseTally> by_column;
    for (const Dataflow* part : parts)
        for (const auto& [column, tally] : part->queries().at(query)->reject_counts.causes.totals())
            by_column[column] += tally;
    for (const auto& [column, tally] : by_column)
        for (const auto& [cause, count] : tally.occurred())
            out.add("decant_query_causes", "Values to which a query gave a cause.",
                    {{"query", query}, {"column", column}, {"cause", cause}}, count);
}

void add_quality(const ControlContext& context, const std::string& query, Exposition& out) {
    const Json quality = show_quality(worst_part_of(context.runtime.dataflow, context.host, query));
    out.add("decant_query_swaps_total", "Changes of a query's parameters.", {{"query", query}},
            quality["tuning"]["swaps"]);
    for (const Json& row : quality["rows"])
        out.add("decant_requirement_met", "1 while a requirement is met.",
                {{"query", query}, {"requirement", row["requirement"]}}, row["status"] == "met" ? 1 : 0);
    for (const Json& row : quality["measures"])
        out.add("decant_query_quality", "A measure of SHOW QUALITY, over a query's last rows.",
                {{"query", query}, {"measure", row["measure"]}, {"column", row["column"]}}, row["value"]);
}

void add_calibration(const ControlContext& context, const std::string& query, Exposition& out) {
    const Json calibration = show_calibration(context.runtime.dataflow, context.host, query);
    for (const Json& row : calibration["rows"]) {
        const MetricLabels labels{{"query", query}, {"column", row["column"]}, {"test", row["test"]}};
        out.add("decant_calibration_coverage", "The share of recent tests in which the error bar held.", labels,
                row["coverage"]);
        out.add("decant_calibration_tests_total", "Tests of a query's error bars.", labels, row["tests"]);
        out.add("decant_calibration_held_total", "Tests in which the error bar held.", labels, row["held"]);
    }
}

void add_queries(const ControlContext& context, Exposition& out) {
    const Json reply = show_queries(context.runtime.dataflow, context.host);
    for (const Json& row : reply["rows"]) {
        const Json& name = row["name"];
        out.add("decant_rows_emitted_total", "Rows that left a query.", {{"query", name}}, row["emitted"]);
        out.add("decant_rows_missed_total", "Rows that a slow tail or sink missed.", {{"query", name}}, row["missed"]);
        for (const auto& [reason, count] : row["reasons"].items())
            out.add("decant_rows_rejected_total", "Rows that a query rejected.", {{"query", name}, {"reason", reason}},
                    count);
        add_query_causes(context, name, out);
        add_quality(context, name, out);
        add_calibration(context, name, out);
    }
}

void add_connectors(const ControlContext& context, Exposition& out) {
    for (const Json& row : context.host.sink_rows()) {
        const MetricLabels sink{{"sink", row["name"]}};
        out.add("decant_sink_rows_written_total", "Rows that reached a sink.", sink, row["written"]);
        out.add("decant_sink_bytes_total", "Bytes of the rows that were sent to a sink.", sink, row["bytes"]);
        out.add("decant_sink_rows_lost_total", "Rows that a sink refused, or had no room for.", sink, row["lost"]);
        out.add("decant_sink_rows_withdrawn_total", "Withdrawn rows that a sink could not erase.", sink,
                row["withdrawn"]);
        out.add("decant_sink_rows_blanked_total", "Rows whose blanked values a sink could not erase.", sink,
                row["blanked"]);
        out.add("decant_sink_rows_withheld_total", "Changed rows kept from a hub that has not asked for them.", sink,
                row["withheld"]);
        out.add("decant_sink_rows_queued", "Rows that wait for a sink.", sink, row["queued"]);
        out.add("decant_sink_up", "0 while a sink cannot be written.", sink, row["fault"].is_null() ? 1 : 0);
    }
    for (Json& row : context.host.source_rows()) {
        MetricLabels source{{"source", row.front()}, {"topic", row["topic"]}, {"stream", row["stream"]}};
        for (const char* name : {"group", "where"})
            if (!row[name].is_null()) source.emplace_back(name, row[name]);
        out.add("decant_source_bytes_total", "Bytes that came from a source.", source, row["bytes"]);
        out.add("decant_source_connections", "Open connections; for a broker, 1 while it is there.", source,
                row["connections"]);
        out.add("decant_source_refused_total", "Connections over a limit.", source, row["refused"]);
        out.add("decant_source_denied_total", "Those turned away for their token, origin, TLS or protocol.", source,
                row["denied"]);
        out.add("decant_source_passed_over_total", "Messages that were not picked, or were passed on.", source,
                row["passed_over"]);
        out.add("decant_source_lag", "Messages that wait in the Kafka partitions that are read here.", source,
                row["lag"]);
        out.add("decant_source_skipped_total", "Messages that Kafka deleted before they were read.", source,
                row["skipped"]);
        out.add("decant_source_dropped_total", "Datagrams that the kernel dropped.", source, row["dropped"]);
    }
}

}  // namespace

std::string metrics_of(const ControlContext& context) {
    Exposition out;
    add_streams(context, out);
    add_sensors(context, out);
    add_queries(context, out);
    add_connectors(context, out);
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    out.add("process_resident_memory_bytes", "Resident memory.", {}, pages * sysconf(_SC_PAGESIZE));
    out.add("process_cpu_seconds_total", "User and system time.", {}, static_cast<double>(clock()) / CLOCKS_PER_SEC);
    return out.text();
}

}  // namespace decant
