// Takes the rows of a query apart into series, and keeps their points and their totals.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "daemon/cli/report/record_file.h"
#include "daemon/cli/report/totals.h"
#include "engine/plan/plan.h"

namespace decant {

class SeriesRecorder final : public Receiver {
public:
    // A column that has series, and the columns that judge it.
    struct Watched {
        uint32_t field;
        std::optional<size_t> flag;
        std::optional<size_t> repaired;
    };

    SeriesRecorder(std::shared_ptr<const Plan> plan, size_t most_series);

    void push(const Batch& batch) override;
    void advance(const Progress& /*progress*/) override {}
    [[nodiscard]] GapFinder new_gap_finder() const;

    std::vector<Watched> columns;
    KeyMapper keys;
    std::deque<SeriesTotals> series;
    RecordFile<CleanPoint> points;
    uint64_t rows = 0;
    uint64_t values_left_out = 0;  // Those of series beyond the limit.
    Time first = max_time;
    Time last = min_time;

private:
    [[nodiscard]] CleanPoint point_at(const Batch& batch, size_t row, const Watched& watched) const;
    void add(const Batch& batch, size_t row, const Watched& watched);
    void keep(const CleanPoint& point);

    std::shared_ptr<const Plan> plan_;
    size_t most_series_;
    boost::unordered_flat_map<std::pair<SensorId, uint32_t>, uint32_t> numbers_;  // By sensor and field.
};

}  // namespace decant
