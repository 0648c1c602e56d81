#include "daemon/follow/messages.h"

namespace decant::follow {
namespace {

// Gives `value` to `archive` as a list of one or none.
template <class T>
void persist_optional(Archive& archive, int tag, std::optional<T>& value) {
    std::vector<T> list(value ? 1 : 0, value.value_or(T()));
    archive(tag, list);
    value = list.empty() ? std::nullopt : std::optional<T>(list.front());
}

void persist_flags(Archive& archive, int tag, std::vector<bool>& flags) {
    std::vector<uint8_t> bytes(flags.begin(), flags.end());
    archive(tag, bytes);
    flags.assign(bytes.begin(), bytes.end());
}

void persist_trial(Archive& archive, int tag, Trial& trial) {
    archive(tag, trial.setting.values, tag + 1, trial.figures);
}

}  // namespace

void Task::persist(Archive& archive) {
    std::vector<double> pinned =
        collect(input.pinned, [](std::optional<double> pin) { return pin.value_or(null_real); });
    archive(1, id, 2, query, 3, definitions, 4, slices, 5, input.goal, 6, input.running, 7, pinned, 8,
            input.history.lateness, 9, input.head_shares, 10, input.calibration, 11, input.live, 12, input.number, 13,
            input.margin_factor, 14, input.thorough, 15, input.is_dwelling, 16, input.history_grows, 17, input.guarded,
            18, input.debts, 19, input.due);
    input.pinned = collect(pinned, [](double pin) { return is_null(pin) ? std::nullopt : std::optional(pin); });
}

void SentSlice::persist(Archive& archive) {
    archive(1, query, 2, id, 3, slice.start, 4, slice.end, 5, slice.newest, 6, slice.busy, 7, slice.rows_seen, 8,
            slice.rows, 9, slice.sensors, 10, slice.period_ns);
    slice.events.resize(archive.count(11, slice.events.size()));
    std::shared_ptr<KeyTable> keys;
    for (std::variant<Batch, Progress>& event : slice.events) {
        bool is_progress = std::holds_alternative<Progress>(event);
        archive(12, is_progress);
        if (is_progress && archive.reading()) event = Progress();
        if (is_progress) {
            archive(13, std::get<Progress>(event));
            continue;
        }
        auto& batch = std::get<Batch>(event);
        bool has_new_keys = batch.keys != keys;
        archive(14, has_new_keys, 15, batch);
        if (has_new_keys || !keys)
            archive(16, *(keys = archive.reading() ? std::make_shared<KeyTable>(SIZE_MAX) : batch.keys));
        batch.keys = keys;
    }
}

void Answer::persist(Archive& archive) {
    archive(1, task, 2, result.calibration, 3, result.replays, 4, result.partition, 5, result.ceiling, 6,
            result.needs_longer_partition, 7, result.reason);
    persist_optional(archive, 8, result.mode);
    persist_optional(archive, 9, result.proposal);
    persist_flags(archive, 10, result.expects);
    persist_flags(archive, 11, result.infeasible);
    persist_trial(archive, 12, result.chosen);
    result.front.resize(archive.count(14, result.front.size()));
    for (Trial& point : result.front) persist_trial(archive, 15, point);
}

bool Answer::fits(const RoundInput& input) const {
    const Plan& plan = input.graph->plan();
    const size_t limits = input.goal.limits.size();
    const size_t objectives = input.goal.objectives.terms.size();
    const auto has = [](const auto& list, size_t size) { return list.empty() || list.size() == size; };
    const auto is_point = [&](const Trial& trial) {
        return plan.validate({0, trial.setting.values}) && trial.figures.size() == limits + objectives;
    };
    const Calibration& learned = result.calibration;
    return has(result.expects, limits) && result.infeasible.size() == result.expects.size() &&
           has(result.chosen.figures, limits + objectives) && has(learned.references, objectives) &&
           learned.rows_per_reach >= 0 && learned.wanted_reach_s >= 0 && learned.spacing_s >= 0 &&
           result.partition >= 0 && result.partition <= 2 * longest_duration && result.ceiling >= 0 &&
           result.ceiling <= 1 && result.mode <= TuningOptions::Mode::continuous &&
           (!result.proposal || plan.validate(*result.proposal)) && result.front.size() <= limits::front_points &&
           std::ranges::all_of(result.front, is_point);
}

}  // namespace decant::follow
