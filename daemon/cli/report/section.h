// The part of a report that shows the sensors of one query or stream.
#pragma once

#include "daemon/cli/report/lineage.h"
#include "daemon/cli/report/raw_readings.h"
#include "daemon/cli/report/series_detail.h"
#include "daemon/cli/report/series_recorder.h"
#include "daemon/runtime/dataflow.h"

namespace decant {

// The plan of a query, or the one that gives a stream's readings their quality.
std::shared_ptr<const Plan> plan_behind(const Catalog& catalog, const std::string& name);
// A name from data, short and on one line.
std::string shown_name(std::string_view text);
Json causes_as_json(const CauseTally& tally);

class ReportSection {
public:
    // The dataflow and `raws` must outlive it. It adds to `raws` what it needs. The limits are shared by `sections`.
    ReportSection(Dataflow& dataflow, const std::string& name, ByName<RawReadings>& raws, size_t sections);

    // Call once, after the last row.
    Result<Json> finish();

private:
    using Details = std::map<uint32_t, SeriesDetail>;  // By the number of the series.

    [[nodiscard]] const Schema& schema() const { return plan_->output.schema; }
    [[nodiscard]] std::string_view key_of(const SeriesTotals& series) const;
    void add_causes_of_readings(SeriesTotals& series) const;
    [[nodiscard]] std::vector<uint32_t> worst_first() const;
    [[nodiscard]] Details blank_details(std::span<const uint32_t> plotted) const;
    Status add_raw_readings(const std::string& stream, Details& details) const;
    [[nodiscard]] Json describe(const SeriesTotals& series) const;
    [[nodiscard]] Json describe_columns() const;
    [[nodiscard]] Json overview(std::span<const uint32_t> ranked) const;

    const Dataflow& dataflow_;
    std::string name_;
    const ByName<RawReadings>& raws_;
    size_t sections_;
    std::shared_ptr<const Plan> plan_;
    Zone zone_;
    std::map<uint32_t, RawColumn> raw_columns_;  // By field.
    SeriesRecorder recorder_;
    RejectCounts ignored_rejects_{"", "", nullptr};
    std::unique_ptr<Pipeline> measuring_;  // Only for a stream.
    std::optional<RowTap> tap_;
};

}  // namespace decant
