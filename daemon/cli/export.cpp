// decant export
#include <fmt/format.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/cli/output.h"
#include "daemon/io/output_name.h"
#include "lang/lexis.h"

namespace decant {
namespace {

std::string bound_clause(std::string_view keyword, const std::optional<std::string>& moment) {
    if (!moment) return {};
    const bool is_duration = !moment->empty() && duration_length(*moment) == moment->size();
    return fmt::format(" {} {}", keyword, is_duration ? *moment : string_literal(*moment));
}

Result<std::string> export_statement(const ExportOptions& options, Format format) {
    std::vector<std::string> keys;
    for (const std::string& key : options.keys) {
        const size_t equals = key.find('=');
        if (equals == 0 || equals == std::string::npos)
            return Error{"usage", "--key takes NAME=VALUE, and not " + quote(key)};
        keys.push_back(quoted_name(key.substr(0, equals)) + " = " + string_literal(key.substr(equals + 1)));
    }
    return fmt::format("EXPORT {}{}{}{}{} FORMAT {} QUALITY {}{};", quoted_name(options.name),
                       bound_clause("FROM", options.from), bound_clause("TO", options.to),
                       keys.empty() ? "" : " WHERE ", join(keys, " AND "), format_name(format),
                       quality_form_name(options.quality), zone_clause(options.zone));
}

// Null if the line is a row, which never is an object with only one of these members.
Json export_ending_in(std::string_view line) {
    if (!line.starts_with(R"({"_end":)") && !line.starts_with(R"({"_error":)")) return {};
    const Json ending = Json::parse(line, nullptr, false);
    return ending.is_object() && ending.size() == 1 ? ending : Json();
}

Status copy_exported_rows(Client& client, Output& output) {
    while (true) {
        DECANT_LET(lines, client.read_lines());
        if (lines.empty()) return Error{"connection_lost", "the connection ended before the export was whole"};
        const size_t last = lines.substr(0, lines.size() - 1).rfind('\n') + 1;
        const Json ending = export_ending_in(lines.substr(last));
        output.write("", ending.is_null() ? lines : lines.substr(0, last), 0);
        DECANT_TRY(output.flush());
        if (ending.contains("_end")) return Ok{};
        if (ending.contains("_error"))
            return Error{"export_failed",
                         "the export is not whole: " + diagnostic_of({{"error", ending["_error"]}}).message};
    }
}

}  // namespace

Status receive_export(const Server& server, const std::string& statement, bool has_start, const std::string& path,
                      bool is_gzip) {
    DECANT_LET(client, Client::connect(server));
    std::error_code ignored;
    const bool is_new = !path.empty() && !std::filesystem::exists(path, ignored);
    DECANT_LET(output, Output::open(path, {.is_gzip = is_gzip}));
    DECANT_LET(reply, client.ask(statement));
    if (has_start && reply.value("complete", Json(true)) == false) {
        const Json start = reply.value("history_from", Json());
        print_note(start.is_string() ? fmt::format("warning: the history reaches back only to {}\n",
                                                   printable(start.get<std::string>()))
                                     : "warning: the history does not reach back so far\n");
    }
    Status written = copy_exported_rows(client, *output);
    if (written) written = output->finish();
    if (written) return output->publish();
    // Part of the rows would pass for all of them.
    if (is_new) std::filesystem::remove(follow_links(path), ignored);
    return written;
}

Status export_rows(const Server& server, const ExportOptions& options) {
    const std::string path = options.output == "-" ? "" : options.output;
    DECANT_LET(kind, path.empty() ? Result<OutputKind>(OutputKind{output_format(options.format)})
                                  : output_kind_of(path, options.format));
    DECANT_LET(statement, export_statement(options, kind.format));
    return receive_export(server, statement, options.from.has_value(), path, kind.is_gzip);
}

}  // namespace decant
