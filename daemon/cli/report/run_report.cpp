#include "daemon/cli/run_report.h"

#include <algorithm>

#include "daemon/cli/report/html_page.h"
#include "daemon/cli/report/report_limits.h"
#include "daemon/cli/report/section.h"
#include "engine/base/printable.h"

namespace decant {
namespace {

// As it would be typed into a shell.
std::string command_line_of(const std::vector<std::string>& words) {
    const auto is_plain = [](char c) {
        return is_digit(c) || is_ascii_letter(c) || std::string_view("-_=./,:+@%").find(c) != std::string_view::npos;
    };
    std::string line;
    for (std::string word : words) {
        if (line.size() > report_limits::command_bytes) return printable(line) + "…";
        const bool is_quoted = word.empty() || !std::ranges::all_of(word, is_plain);
        replace_all(word, "'", "'\\''");
        line += is_quoted ? "'" + word + "' " : word + " ";
    }
    return printable(trim(line));
}

Json account_of(std::string_view kind, const std::string& name, const RejectCounts& counts) {
    Json rejects = Json::array();
    const auto add = [&](const std::string& reason, uint64_t count, const std::string& example) {
        rejects.push_back({{"reason", reason}, {"count", count}, {"example", printable(example)}});
    };
    for (const auto& [reason, tally] : counts.occurred()) {
        if (reason != reason_name(Reason::point))
            add(reason, tally.count, tally.example);
        else
            for (const auto& [rule, count] : counts.by_rule()) add(reason, count, rule);
    }
    Json causes = Json::array();
    for (const auto& [column, tally] : counts.causes.totals())
        if (tally.total() > 0) causes.push_back({{"column", shown_name(column)}, {"counts", causes_as_json(tally)}});
    return {{"kind", kind}, {"name", shown_name(name)}, {"rejects", rejects}, {"causes", causes}};
}

Json accounts_of(const Dataflow& dataflow) {
    Json accounts = Json::array();
    for (const auto& [name, stream] : dataflow.streams()) {
        if (is_built_in(name)) continue;
        accounts.push_back(account_of("stream", name, stream->reject_counts));
        accounts.back().update({{"received", stream->received()},
                                {"passed", stream->gate.accepted()},
                                {"rejected", stream->reject_counts.readings()}});
    }
    for (const auto& [name, query] : dataflow.queries()) {
        accounts.push_back(account_of("query", name, query->reject_counts));
        accounts.back().update({{"passed", query->publisher.rows()}, {"rejected", query->reject_counts.total()}});
    }
    for (const auto& [name, training] : dataflow.trainings())
        accounts.push_back(account_of("model", name, training->reject_counts));
    return accounts;
}

Json files_read(const std::vector<RunFacts::File>& files) {
    Json listed = Json::array();
    for (const auto& [stream, path, rows] :
         std::span(files).first(std::min(files.size(), report_limits::listed_files))) {
        std::error_code failure;
        const uintmax_t bytes = std::filesystem::file_size(path, failure);
        listed.push_back({{"stream", shown_name(stream)},
                          {"path", printable(path)},
                          {"bytes", failure ? Json() : Json(bytes)},
                          {"rows", rows}});
    }
    return listed;
}

Json tables_read(const Catalog& catalog) {
    Json tables = Json::array();
    for (const auto& [name, table] : catalog.tables)
        if (!is_built_in(name) || table->rows() > 0)
            tables.push_back({{"name", shown_name(name)},
                              {"rows", table->rows()},
                              {"statement", printable_lines(table->statement)}});
    return tables;
}

// The outputs, and then the streams whose sensors they merge or rename, since those would be nowhere else.
std::vector<std::string> names_of_sections(const Catalog& catalog, const std::vector<std::string>& outputs) {
    std::vector<std::string> names;
    const auto add = [&](const std::string& name) {
        if (std::ranges::none_of(names, [&](const std::string& known) { return same_name(known, name); }))
            names.push_back(name);
    };
    for (const std::string& output : outputs) add(output);
    for (const std::string& output : outputs) {
        const std::shared_ptr<const Plan> plan = plan_behind(catalog, output);
        for (const Field& field : plan->output.schema.fields)
            if (const auto raw = raw_column_of(catalog, plan->output.schema, field); raw && !raw->is_one_sensor)
                add(raw->stream->name);
    }
    return names;
}

class HtmlReport final : public RunReport {
public:
    HtmlReport(Dataflow& dataflow, const std::vector<std::string>& outputs) : dataflow_(dataflow) {
        const std::vector<std::string> names = names_of_sections(dataflow.catalog(), outputs);
        for (const std::string& name : names) sections_.emplace_back(dataflow, name, raws_, names.size());
    }

    Result<std::string> page(const RunFacts& facts) override {
        std::string script;
        append_as_utf8(script, facts.script);
        replace_all(script, "\r\n", "\n");
        Json data{{"version", DECANT_VERSION},
                  {"command", command_line_of(facts.command)},
                  {"script_path", printable(facts.script_path)},
                  {"script", printable_lines(script)},
                  {"summary", printable_lines(facts.summary)},
                  {"file_count", facts.files.size()},
                  {"files", files_read(facts.files)},
                  {"tables", tables_read(dataflow_.catalog())},
                  {"accounts", accounts_of(dataflow_)},
                  {"sections", Json::array()}};
        for (; !sections_.empty(); sections_.pop_front()) {
            DECANT_LET(section, sections_.front().finish());
            data["sections"].push_back(std::move(section));
        }
        return html_page_of(data);
    }

private:
    const Dataflow& dataflow_;
    ByName<RawReadings> raws_;
    std::deque<ReportSection> sections_;
};

}  // namespace

std::unique_ptr<RunReport> RunReport::make(Dataflow& dataflow, const std::vector<std::string>& outputs) {
    return std::make_unique<HtmlReport>(dataflow, outputs);
}

}  // namespace decant
