// Reads quality windows: gives bare rows the quality of the record that follows their run.
#pragma once

#include <map>
#include <optional>

#include "engine/ingest/row_builder.h"

namespace decant {

struct QualityRecord {
    std::string stream;  // Empty if the record names none.
    std::string column;
    std::map<std::string, std::string, NameOrder> key;
    Time from = min_time;
    Time to = min_time;
    StatedParts statement;
};

inline bool is_quality_record(std::string_view line) {
    return line.starts_with(R"({"_quality")") || line.starts_with(R"(#{"_quality")");
}
// Nothing if the record is damaged.
std::optional<QualityRecord> parse_quality_record(std::string_view line);

// Holds the rows of one stream, from one connection or file, until their records come.
class QualityWindowReader {
public:
    explicit QualityWindowReader(std::shared_ptr<const StreamSpec> spec);

    [[nodiscard]] const std::shared_ptr<const StreamSpec>& spec() const { return spec_; }

    void add(const Batch& rows);
    // A record for a column that the stream does not have is ignored.
    void apply(const QualityRecord& record);
    // The rows, in their order, up to the first that has had no record yet. With `all`, or if too many wait, those too:
    // they get their sensor's last record. Valid until the next call.
    const Batch& release(bool all);

private:
    void state(size_t row, size_t field, const StatedParts& statement);
    [[nodiscard]] bool is_recorded(size_t row) const;

    std::shared_ptr<const StreamSpec> spec_;
    KeyMapper keys_;
    Batch waiting_;
    Batch released_;
    std::map<size_t, std::vector<std::optional<StatedParts>>> last_;  // Latest record, by field and sensor.
    StatedQuality stated_;
};

}  // namespace decant
