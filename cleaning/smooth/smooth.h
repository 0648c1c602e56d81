// What SMOOTH over time and SMOOTH over rows have in common.
#pragma once

#include "cleaning/aggregates/binding.h"
#include "cleaning/aggregates/window_bank.h"

namespace decant {

struct SmoothSpec {
    Shape input;
    Schema output;
    std::vector<size_t> carried;  // Fields that follow from the keys. They come first in the output.
    std::vector<AggregateSpec> aggregates;
    WindowSpec window;
    bool own_clocks = false;
};

// A sensor's values of the carried fields. They are taken anew for each pane, since a table may be edited.
class Carried {
public:
    void take(const SmoothSpec& spec, const Batch& batch, size_t row) {
        values_.clear();
        for (const size_t field : spec.carried) values_.push_back(batch.columns[field].value(row));
    }
    void write(Batch& out) const {
        for (size_t i = 0; i < values_.size(); ++i) out.columns[i].push(values_[i]);
    }
    void persist(Archive& archive) { archive(1, values_); }

private:
    std::vector<Value> values_;
};

// Tumbling windows of this length; with a length of 0, one for each timestamp.
inline WindowSpec windows_of(Duration length) {
    if (length == 0) return {};
    return {.kind = WindowSpec::Kind::duration, .size = {.largest = length, .text = duration_text(length)}};
}

enum class SmoothRole : uint8_t {
    stage,
    inside_merge,  // The step carries no fields along, and its columns are hidden.
};
Status add_windows(Plan& plan, const SmoothRequest& request, SmoothRole role);

void add_time_windows(Plan& plan, std::string name, std::string text, SmoothSpec spec);
void add_row_windows(Plan& plan, std::string text, SmoothSpec spec);

}  // namespace decant
