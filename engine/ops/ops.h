// Adds the engine's operators to a plan. Each lives in a file of its own, and states its quality rule there.
#pragma once

#include <memory>
#include <vector>

#include "engine/data/table.h"
#include "engine/plan/registry.h"

namespace decant {

class TableLookup;

// Gives raw readings their quality: the declared accuracy, and the declared or learned noise.
void add_measure(Plan& plan, const std::vector<ErrorSpec>& errors);

Status add_where(Plan& plan, const NamedExpr& condition);

// The fields become `outputs`, all computed from the rows as they come in. The caller validates the new schema.
void add_projection(Plan& plan, std::string name, std::string text, const std::vector<NamedExpr>& outputs);
// Every field of the plan's output as it is.
std::vector<NamedExpr> present_fields(const Plan& plan);
Status add_select(Plan& plan, const std::vector<NamedExpr>& items);

// The lookup has added its columns to the plan's schema already.
void add_table_join(Plan& plan, const std::shared_ptr<const TableLookup>& lookup, const std::vector<NamedColumn>& on);
// `seconds` is a REAL over a stream's columns, and those that the lookups add in turn.
std::shared_ptr<const ReadingRule> make_reading_rule(std::vector<std::shared_ptr<const TableLookup>> lookups,
                                                     Expr seconds);

// `other` is the plan of the rows from `source`, to which this adds steps.
Status add_stream_join(Plan& plan, const std::string& source, const std::shared_ptr<Plan>& other,
                       const std::vector<NamedColumn>& on, Duration within);

// With no `on`, all columns are compared.
void add_deduplicate(Plan& plan, const std::optional<std::vector<NamedColumn>>& on, Duration within);
struct Band {
    NamedColumn column;
    Rate width;
};
// A heartbeat of 0 means none.
Status add_deadband(Plan& plan, const std::vector<Band>& bands, Duration heartbeat);
// So does a delay of 0.
Status add_compress(Plan& plan, const std::vector<Band>& bands, Duration max_delay);
// Puts back the readings that the lines of the stage before stand for.
void add_rebuild(Plan& plan);

struct RecallRequest {
    enum class Function : uint8_t { lag, changed, held };  // In fingerprints: add to the end only.

    Function function;
    Expr argument;
    Duration length;   // How long the condition of `held` must last.
    std::string name;  // The name of the field that it adds.
};
void add_recall(Plan& plan, const RecallRequest& request);

struct SampleRequest {
    Rate rate;
    bool keeps_mean = false;
};

struct ResampleRequest {
    Duration every = 0;
    Duration max_gap = 0;  // 0: the default.
    bool holds = false;
    bool names_method = false;  // If not, STEPS are held.
};

void add_sample(Plan& plan, const SampleRequest& request);
Status add_sample_at_source(Plan& plan, const Rate& rate);
Status add_resample(Plan& plan, ResampleRequest request);

// The half of SAMPLE that drops rows. It passes all on while the rate is 1 or more.
void add_downsampling(Plan& plan, const SampleRequest& request);

Status add_spectrum(Plan& plan, const NamedColumn& column, const WindowSpec& window);

// Makes these fields keys too, after the others. They stay fields as well, so that expressions still find them.
void add_rekey(Plan& plan, const std::vector<size_t>& fields);

enum class Ordering : uint8_t { across_sensors, within_sensor };
// Holds rows until they can leave in order of time, then key. Adds nothing if they already do.
void add_reorder(Plan& plan, Ordering ordering);

}  // namespace decant
