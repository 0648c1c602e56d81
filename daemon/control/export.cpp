#include "daemon/control/export.h"

namespace decant {
namespace {

class ExportedRows final : public Subscriber {
public:
    explicit ExportedRows(Link& link) : link_(link) {}

    [[nodiscard]] bool wants_more() const override { return link_.unsent() < limits::crowded_subscriber_bytes; }
    void write(const std::string& header, std::string_view lines, size_t rows) override {
        if (header != header_) link_.send(header_ = header);
        if (!lines.empty()) link_.send(lines);
        rows_ += rows;
    }
    void finish(const Status& outcome) {
        link_.send(line_of(outcome ? Json{{"_end", rows_}} : Json{{"_error", failure(outcome.error())["error"]}}));
        link_.finish();
    }

private:
    Link& link_;
    std::string header_;
    uint64_t rows_ = 0;
};

}  // namespace

std::shared_ptr<Subscriber> start_export(const Dataflow& dataflow, const command::Export& request, Link& link) {
    Past* const past = dataflow.past;
    if (past == nullptr || !past->keeps(request.name)) {
        const std::string why = past == nullptr ? "the daemon has `state: none`"
                                                : "it has HISTORY NONE, is built in, or is shared by a Kafka group";
        link.send(line_of(failure({"no_history", request.name + " keeps no history: " + why})));
        return nullptr;
    }
    const PastFigures figures = past->figures(request.name);
    link.send(line_of({{"ok", true},
                       {"complete", dataflow.time_of(request.period.from, request.name) >= figures.whole_from},
                       {"history_from", figures.oldest == max_time ? Json() : Json(time_text(figures.oldest))}}));
    const auto rows = std::make_shared<ExportedRows>(link);
    past->export_rows(request, rows, [exported = rows.get()](const Status& outcome) { exported->finish(outcome); });
    return rows;
}

}  // namespace decant
