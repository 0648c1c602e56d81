#include "daemon/compat/v1_engine.h"

namespace decant::v1 {

EngineLayouts::EngineLayouts() {
    // The parts that today's code has a frame for. One that release 0.1.0 did not have gets none, and starts afresh.
    const Layout parts{[this](Cursor& in, int /*tag*/) {
        const StoredFrame* outer = in.outline;
        for (const StoredFrame& part : outer->frames) {
            if (!frames.contains(part.name)) continue;
            in.outline = &part;
            in.out.framed({part.name, 1, part.fingerprint}, [&] { copy_members(in, frames.at(part.name)); });
        }
        in.outline = outer;
    }};
    const Layout clock = record(
        {i64, i64, i64, i64, i64, i64, i64, i64, u32, u32, list(raw({i64, i64, i64, u32, u32})), list(u32), i64, i64});
    const Layout jump_hold = record({batch, map(u32, raw({i64, i64, i64, i64, i64})), map(u32, u32), i64, i64, i64});
    frames["gate"] = {keys, clock, jump_hold, progress, i64, i64, i64};
    frames["pipeline"] = {keys, progress, parts};

    const Layout excess = raw({f64, f64, f64});
    add_operators(parts, excess);
    add_aggregates(excess);
}

void EngineLayouts::add_operators(const Layout& parts, const Layout& excess) {
    const Layout value = record({f64, i64, string, u8});
    const Layout cell = record({value, measurement, colour});
    const Layout row = record({i64, timing, list(cell)});
    const Layout window = raw({i64, i64});
    const Layout reading = raw({i64, f64});
    const Layout resolution = raw({f64, f64});
    const Layout own_clock = raw({i64});
    const Layout pace = raw({i64, f64, f64, f64, f64, f64, f64, f64, f64, f64, f64, excess, excess});
    const Layout noise =
        raw({array(2, i64), array(2, f64), f64, f64, f64, f32, f32, f32, f32, u16, u16, u8, u8, u16, array(16, u32)});
    const auto held = [&](const Layout& state) { return by_sensor(record({i64, state})); };
    const auto ahead = [&](const Layout& state) { return held(record({list(record({row, u8})), state, i64, f64})); };

    frames["measure"] = {parts};
    frames["noise"] = {by_sensor(noise), by_sensor(raw({i64, f64}))};
    frames["deadband"] = {by_sensor(record({i64, list(f64)}))};
    frames["deduplicate"] = {by_sensor(record({i64, i64, list(value)}))};
    frames["recall"] = {by_sensor(record({cell, i64}))};
    frames["rekey"] = {keys};
    const Layout queue = record({list(raw({i64, i64})), i64, list(raw({i64, i64}))});
    frames["reorder"] = {batch, queue, by_sensor(record({own_clock, queue})), i64, i64, progress};
    const Layout partners = record({keys, batch, i64, list(record({row, list(pace), i64, i64, i64}))});
    frames["stream_join"] = {partners, batch, i64, progress, progress};

    const Layout stretch = record({row, row, list(pace)});
    frames["resample_linear"] = {held(stretch), i64};
    frames["resample_hold"] = {held(record({row, list(i64), i64, i64})), i64};
    frames["upsample"] = {held(record({stretch, i64, i64, i64, f64})), i64};
    const Layout block = raw({f64, f64, f64, f64, f64, i64, i64, i64, i64, i64, i64, i64, i64});
    frames["downsample"] = {held(record({block, row, list(raw(Layouts(12, f64))), i64, i64, i64, i64, i64})), i64};
    const Layout slot = raw({i64, measurement, f64, f64});
    frames["spectrum"] = {held(record({list(slot), i64, i64, slot, i64, i64, i64, colour, pace})), i64, record({i64})};

    const Layout bank = record({list(raw({i64, i64, f64, f64, f64})), list(u8), list(u32), list(raw({i64, i64})),
                                list(raw({f64, window, f64})), list(u32), i64, parts});
    const Layout carried = record({list(value)});
    const Layout grid = record({list(raw({i64, i64}))});
    frames["time_windows"] = {grid,
                              bank,
                              by_sensor(record({list(raw({window, i64})), window})),
                              list(record({own_clock, i64, carried})),
                              map(i64, list(u32)),
                              i64,
                              i64,
                              progress};
    frames["row_windows"] = {
        i64, bank, by_sensor(record({list(raw({i64, i64, i64, i64})), i64, i64, i64, i64, carried})), i64, progress};
    const Layout members =
        record({by_sensor(raw({i64, i64, i64, u32, u16, u16})), list(raw(Layouts(6, i64))), i64, i64, u8});
    frames["merge"] = {keys, bank, members, i64, i64, timing};
    frames["arbitrate"] = {keys, by_sensor(raw({u32, u32, u32}))};

    const Layout covariance = record({list(f64), list(f64), f64});
    frames["filter"] = {
        by_sensor(record({i64, f64, f64, f64, measurement, measurement, f64, list(f64), list(f64), covariance, pace}))};
    frames["presence"] = {held(record({raw({array(4, i64), i64, i64, i64, i64}), row})), i64, record({i64})};
    frames["flag"] = {ahead(record({reading, list(record({list(reading), list(reading), i64}))})), i64};
    const Layout filters = array(5, raw({raw(Layouts(5, f64)), f64, f64}));
    const Layout tracker = raw({filters, i64, reading, i64, f64, f64, f64, f64, f64, resolution});
    const Layout past = record({tracker, list(reading), f64, f64});
    frames["repair"] = {ahead(list(record({past, noise, f64, f64, u32, u32, u32, u32, u32}))), i64};

    frames["group_repair"] = {by_sensor(list(raw({u8, u8, u16, u32, f32}))), batch, window, parts};
    frames["consensus"] = {list(raw({f64, f64, f64, f64, i64, i64, f64, resolution}))};
    const Layout steps = raw({f64, f64, f64, resolution, f64, f64, f64});
    const Layout neighbours = list(raw({u32, u32, raw(Layouts(6, f64))}));
    frames["relations"] = {
        list(record({steps, raw(Layouts(8, f64)), raw({u32, u32, u32, u32, f64, f64}), neighbours, u32, u32}))};

    const Layout residual_rule = raw({f64, f64, f64, i64, f64, f64, f64, resolution, array(5, f64), i64});
    frames["predict"] = {by_sensor(residual_rule), batch, i64, progress};
    const Layout segment = record({list(f64), list(i64), i64, i64, i64, i64, i64});
    frames["train"] = {segment, by_sensor(segment), list(list(string)), i64, i64, i64};
    frames["plain_end"] = {list(record({i64, value}))};
}

void EngineLayouts::add_aggregates(const Layout& excess) {
    const auto around = [&](const Layout& kind) {
        return Layouts{list(record({raw({u32, u32, i64, f64, f64, f64}), kind})), list(raw(Layouts(13, f64))),
                       list(colour), list(raw({f64, i64, excess, f64, f32, f32}))};
    };
    const Layout moments = raw({i64, f64, f64, f64, f64, f64, f64, f64});
    const Layout steps = raw({i64, i64, f64, f64, f64, f64, f64});
    frames["avg"] = frames["stddev"] = around(raw({moments}));
    frames["sum"] = around(raw({moments, f64}));
    frames["count"] = around({[](Cursor& in, int /*tag*/) { in.take(1); }});  // An empty struct.
    frames["slope"] = around(raw(Layouts(4, moments)));
    frames["circular_avg"] = around(raw(Layouts(4, f64)));
    frames["min"] = frames["max"] = around(raw({f64, f64, f64, f64, steps, moments}));
    frames["first"] = frames["last"] = around(raw({raw({i64, measurement, f64}), steps}));
    for (const char* stored : {"median", "quantile", "time_avg", "increase"})
        frames[stored] = around(record({list(raw({i64, f64}))}));
}

}  // namespace decant::v1
