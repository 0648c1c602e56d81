// The readings that a stream has accepted, kept until it is known which of them are plotted.
#pragma once

#include <set>

#include "daemon/cli/report/point.h"
#include "daemon/cli/report/record_file.h"
#include "daemon/cli/report/row_tap.h"

namespace decant {

// Null unless the column holds a number there.
inline double number_at(const Column& column, size_t row) {
    if (column.type == Type::real) return column.reals[row];
    return column.null_at(row) ? null_real : static_cast<double>(column.ints[row]);
}

class RawReadings final : public Receiver {
public:
    explicit RawReadings(Fanout& stream) : tap_(stream, *this) {}

    void push(const Batch& batch) override {
        keys.follow(batch.keys);
        for (size_t row = 0; row < batch.size(); ++row) {
            const SensorId sensor = keys.map(batch.sensors[row]);
            for (const uint32_t field : fields)
                if (const double value = number_at(batch.columns[field], row); !is_null(value) && sensor != no_sensor)
                    points.add({batch.times[row], value, sensor, field});
        }
    }
    void advance(const Progress& /*progress*/) override {}

    std::set<uint32_t> fields;  // Those to keep.
    KeyMapper keys{limits::sorted_sensors};
    RecordFile<RawPoint> points;

private:
    RowTap tap_;
};

}  // namespace decant
