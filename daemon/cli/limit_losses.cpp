#include "daemon/cli/limit_losses.h"

#include <fmt/format.h>

namespace decant {
namespace {

Status check_no_limit_in(const RejectCounts& counts, std::string_view kind, const std::string& name) {
    for (const auto& [reason, tally] : counts.occurred())
        if (reason == reason_name(Reason::limit))
            return Error{"limit", fmt::format("{} {} lost {} rows: {}", kind, name, tally.count, tally.example)};
    return Ok{};
}

}  // namespace

Status check_nothing_lost(const Dataflow& dataflow) {
    for (const auto& [name, stream] : dataflow.streams())
        DECANT_TRY(check_no_limit_in(stream->reject_counts, "stream", name));
    for (const auto& [name, query] : dataflow.queries())
        DECANT_TRY(check_no_limit_in(query->reject_counts, "query", name));
    for (const auto& [name, training] : dataflow.trainings())
        DECANT_TRY(check_no_limit_in(training->reject_counts, "model", name));
    return Ok{};
}

}  // namespace decant
