// What people have said of a stream's readings in sys.marks: that they are bad, or that no method may change them.
#pragma once

#include <map>

#include "engine/base/text.h"
#include "engine/data/table.h"

namespace decant {

constexpr std::string_view marks_table = "sys.marks";
constexpr std::string_view marks_statement =
    "CREATE TABLE sys.marks (stream KEY, sensor KEY, column KEY, since TIME, until TIME, verdict KEY, note TEXT) "
    "VALID FROM since TO until;";

// Any thread may use it.
class ReviewMarks {
public:
    // The places of the table's columns.
    static constexpr size_t stream_column = 0;
    static constexpr size_t sensor_column = 1;
    static constexpr size_t column_column = 2;
    static constexpr size_t verdict_column = 5;
    static constexpr std::string_view bad = "bad";
    static constexpr std::string_view good = "good";

    enum class Verdict : uint8_t { none, bad, good };
    // One sensor's marks. Of those that overlap, the last that was made wins.
    class OfSensor {
    public:
        [[nodiscard]] Verdict at(std::string_view column, Time time) const;

    private:
        friend class ReviewMarks;
        struct Mark {
            std::string column;
            Period period;
            Verdict verdict;
        };

        std::vector<Mark> marks_;
        std::map<std::string, Timeline, NameOrder> by_column_;  // Those of all columns are under no name.
    };
    using BySensor = std::map<std::string, OfSensor, std::less<>>;

    ReviewMarks(std::shared_ptr<const Table> table, const StreamSpec& stream)
        : table_(std::move(table)), stream_(stream.name), keys_(stream.schema.keys), zone_(stream.time_spelling.zone) {}

    // The marks as they are now. Null if the stream has none.
    [[nodiscard]] std::shared_ptr<const BySensor> now() const;
    // The key starts with those of the stream. Null if that sensor has no marks.
    [[nodiscard]] const OfSensor* find(const BySensor& marks, std::string_view key) const;

    [[nodiscard]] const std::string& stream() const { return stream_; }
    [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }

private:
    [[nodiscard]] std::shared_ptr<const BySensor> gather() const;

    std::shared_ptr<const Table> table_;
    std::string stream_;
    std::vector<std::string> keys_;
    Zone zone_;
    // Under the table's guard.
    mutable std::shared_ptr<const BySensor> gathered_;
    mutable uint64_t version_ = 0;
};

// Tells a stage that repairs a field which of its values are marked as good.
class GoodValues {
public:
    GoodValues() = default;
    // There are none if `marks` is null, or the rows are no longer those of the stream's sensors.
    GoodValues(std::shared_ptr<const ReviewMarks> marks, const Schema& schema, size_t field);

    [[nodiscard]] bool contains(std::string_view key, Time time) const;

private:
    std::shared_ptr<const ReviewMarks> marks_;
    std::vector<std::string> columns_;  // Those of the stream that the field comes from.
};

}  // namespace decant
