// decant tail
#include <fmt/format.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/io/files.h"
#include "engine/formats/line_syntax.h"
#include "lang/lexis.h"

namespace decant {
namespace {

// Tells rows from headers and notices, and lets only so many through.
class RowCounter {
public:
    RowCounter(Format format, uint64_t limit)
        : format_(format_spec(format)), left_(limit), header_due_(format_.has_header) {}

    [[nodiscard]] bool done() const { return left_ == 0; }

    void take(std::string_view line, std::string& out) {
        if (!in_quotes_ && line.starts_with(R"({"_gap":)") && !format_.is_json) return print_note(line);
        out += line;
        if (format_.quotes_newlines && !is_quality_record(line) && std::ranges::count(line, '"') % 2 == 1)
            in_quotes_ = !in_quotes_;
        if (format_.id == Format::line)
            in_quotes_ =
                (in_quotes_ ? shape_of_continuation(line) : shape_of_point(line)).end == PointShape::End::in_string;
        const bool notice = line.starts_with(R"({"_gap":)") || is_quality_record(line);
        if (!in_quotes_ && !notice && !std::exchange(header_due_, false)) --left_;
    }

private:
    const FormatSpec& format_;
    uint64_t left_;
    bool header_due_;
    bool in_quotes_ = false;
};

}  // namespace

std::string zone_clause(const Zone& zone) {
    return zone.is_utc() ? "" : " ZONE " + string_literal(zone.name());
}

Status tail(const Server& server, const TailOptions& options) {
    const Format format = output_format(options.format);
    DECANT_LET(client, Client::connect(server));
    DECANT_LET(reply, client.ask(fmt::format("TAIL {} FORMAT {} QUALITY {}{}{}{};", quoted_name(options.name),
                                             format_name(format), quality_form_name(options.quality),
                                             zone_clause(options.zone), since_clause(options.since),
                                             options.revisions ? " WITH REVISIONS" : "")));
    if (!reply.value("complete", true)) print_note("some of the rows since then are no longer kept\n");
    RowCounter counter(format, options.limit.value_or(UINT64_MAX));
    while (!counter.done()) {
        DECANT_LET(lines, client.read_lines());
        if (lines.empty()) break;
        std::string out;
        while (!lines.empty() && !counter.done()) {
            const std::string_view line = lines.substr(0, lines.find('\n') + 1);
            counter.take(line, out);
            lines.remove_prefix(line.size());
        }
        if (!print(out)) return cannot_write("standard output");
    }
    return Ok{};
}

}  // namespace decant
