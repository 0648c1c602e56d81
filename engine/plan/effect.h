// What a stage does to rows, in outline. The optimizer reasons with it where it has no data to replay.
#pragma once

#include <map>
#include <vector>

#include "engine/data/stream_spec.h"
#include "engine/plan/window_spec.h"

namespace decant {

// How a measurement that leaves a stage follows from those that come in.
struct Lineage {
    enum class Kind : uint8_t {
        other,
        linear,  // The sum of the terms, and perhaps a constant.
        // These five take the one term's values in a window.
        mean,
        sum,
        slope,
        pick,
        rank,  // A median or a quantile.
    };

    Kind kind = Kind::other;
    std::map<size_t, double> terms{};  // Factors by field.
};

struct Effect {
    enum class Kind : uint8_t {
        other,  // Nothing is known of it.
        measure,
        order,
        select,  // The stage drops rows or values, and changes no others.
        compute,
        thin,
        thicken,
        resample,
        windows,
        merge,
        join,
        spectrum,
        sleep,    // SAMPLE AT SOURCE.
        rebuild,  // It puts back the readings that lines stand for.
    };

    Kind kind = Kind::other;
    Rate rate{};
    WindowSpec window{};
    std::map<size_t, Lineage> lineages{};  // Lineages by field. A field with none comes from its namesake.
    bool takes_ordered_rows = false;       // Set for the two halves of SAMPLE.
    // For `windows`: the period of the rows that come in, or else of the readings.
    Duration period = 0;
    std::vector<ErrorSpec> errors{};      // For `measure`: the declared errors, by field.
    std::vector<Rate> bands{};            // The widths of a DEADBAND or the tolerances of a COMPRESS,
    std::vector<size_t> banded_fields{};  // and the field of each.
    bool draws_lines = false;
};

}  // namespace decant
