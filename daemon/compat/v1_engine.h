// The state of streams and operators, as release 0.1.0 laid it out. Frozen: see v1.h.
#pragma once

#include <map>

#include "daemon/compat/v1_reader.h"

namespace decant::v1 {

struct EngineLayouts {
    Layout u8 = number<uint8_t>();
    Layout u16 = number<uint16_t>();
    Layout u32 = number<uint32_t>();
    Layout i64 = number<int64_t>();  // Also for unsigned ones, and times.
    Layout f32 = number<float>();
    Layout f64 = number<double>();
    Layout string = text();

    Layout progress = record({i64, i64, i64, u8, u8, u8});
    Layout timing = raw({f64, f64, f64, f64, f64, f64, f64});
    Layout measurement = raw({f64, f64, f64, f64, f64, f64, f64, i64});
    // The bands of a white colour are no longer stored.
    Layout colour{[bands = array(28, f64)](Cursor& in, int tag) {
        Cursor own{in.take(28 * sizeof(double)), in.out, nullptr};
        auto tinted = in.number<uint64_t>();
        in.nest(tag, [&] {
            in.out(1, tinted);
            if (tinted != 0) bands.copy(own, 2);
        });
    }};
    Layout keys{[free_ids = list(u32), string = string, u8 = u8](Cursor& in, int tag) {
        in.nest(tag, [&] {
            const size_t count = in.out.count(1, in.number<uint64_t>());
            free_ids.copy(in, 2);
            for (size_t id = 0; id < count; ++id) {
                string.copy(in, 3);
                u8.copy(in, 4);
                u8.copy(in, 5);
            }
        });
    }};
    Layout series = record({f64, list(f64)});
    Layout quality = record(
        {series, series, series, series, series, series, record({i64, list(i64)}), record({colour, list(colour)})});
    Layout column = record({u8, list(f64), list(i64), record({string, list(raw({i64, i64}))}), quality});
    Layout batch =
        record({list(i64), list(u32), list(u8), list(column), series, series, series, series, series, series, series});

    Layout health = record({by_sensor(raw({i64, i64, f64, f32, f32, i64, f32, f32, u32, u32})),
                            list(raw({f64, f64, f64, f32, f32, i64, u32, u32, u32, u32, u32, u32})), i64, i64});
    Layouts run_encoder{map(string, record({list(raw({i64, f64, f64, f64, f64, measurement, f64, timing})), i64, i64})),
                        i64};

    // By the name of today's frame: gates, pipelines, operators, aggregates and detectors.
    std::map<std::string, Layouts> frames;

    EngineLayouts();

    [[nodiscard]] Layout by_sensor(const Layout& state) const { return record({list(record({i64, state}))}); }

private:
    void add_operators(const Layout& parts, const Layout& excess);
    void add_aggregates(const Layout& excess);
};

}  // namespace decant::v1
