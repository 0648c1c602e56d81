// Holds the rows of a window, has a detector judge each group's sensors, and repairs or rejects what it outvotes.
#include <complex>
#include <fmt/format.h>
#include <map>
#include <numbers>

#include "cleaning/kernels/median.h"
#include "cleaning/merge/alert_state.h"
#include "cleaning/merge/group_detector.h"
#include "cleaning/merge/shared_pulse.h"
#include "cleaning/repair/tracker.h"
#include "cleaning/smooth/smooth.h"
#include "engine/base/text.h"
#include "engine/exec/sensor_states.h"
#include "engine/health/habits.h"
#include "engine/ops/ops.h"
#include "engine/ops/partners.h"

namespace decant {
namespace {

class GroupRepair final : public Operator {
public:
    struct Spec : GroupRepairRequest {
        Schema schema;
        JoinKey group;
        WindowSpec grid;
        size_t own_keys = 0;
        std::vector<std::string> health_names{};
    };
    static constexpr std::string_view quality_rule =
        "a value that stands keeps its quality; the bar of a doubtful one reaches its group; one that is outvoted has "
        "completeness 0, and its repair the error that such estimates have had";
    static FrameId state_id(const Spec& spec) {
        return {"group_repair", 1,
                fingerprint_of(spec.schema.fingerprint(), spec.grid.fingerprint(), spec.columns.size())};
    }

    GroupRepair(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          level_(context.level),
          rejects_(context.rejects),
          grid_(spec.grid, context.parameters),
          sensors_(context),
          held_(spec.schema, context.keys) {
        for (size_t i = 0; i < spec.columns.size(); ++i) detectors_.push_back(spec.make_detector(level_));
    }

    void push(Batch& batch) override {
        for (size_t begin = 0, end = 0; begin < batch.size(); begin = end) {
            if (!window_.contains(batch.times[begin]) || held_.size() >= limits::judged_rows) close();
            if (held_.empty()) window_ = window_at(batch.times[begin]);
            while (end < batch.size() && window_.contains(batch.times[end]) &&
                   held_.size() + end - begin < limits::judged_rows)
                ++end;
            held_.append(batch, begin, end);
        }
        // The rows of one timestamp come in one batch.
        if (spec_.grid.kind == WindowSpec::Kind::instant) close();
    }

    void advance(const Progress& progress) override {
        if (progress.flush || progress.watermark >= window_.end ||
            (!held_.empty() && progress.watermark < held_.times.back()))
            close();
        std::vector<SensorId> forgotten;
        sensors_.sweep(progress, [&](SensorId id, Sensor& /*sensor*/) {
            forgotten.push_back(id);
            return true;
        });
        for (size_t i = 0; i < detectors_.size() && !forgotten.empty(); ++i) detectors_[i]->forget(forgotten);
        for (size_t row = 0; progress.sweep && row < held_.size(); ++row) held_.keys->keep(held_.sensors[row]);
        Progress own = progress;
        if (!held_.empty()) own.watermark = std::min(own.watermark, held_.times.front());
        next().advance(own);
    }

    void persist(Archive& archive) override {
        archive(1, sensors_, 2, held_, 3, window_);
        for (const auto& detector : detectors_) detector->persist(archive);
    }

private:
    using Sensor = std::vector<AlertState>;  // One state for each column.

    struct Member {
        std::string group;
        SensorId id;
        std::span<const uint32_t> rows;
    };

    [[nodiscard]] Window window_at(Time time) const {
        return spec_.grid.kind == WindowSpec::Kind::instant ? Window{time, time + 1} : grid_.first_ending_after(time);
    }

    void close() {
        if (held_.empty()) return;
        find_members();
        for (auto begin = members_.begin(); begin != members_.end();) {
            const auto end =
                std::find_if(begin, members_.end(), [&](const Member& member) { return member.group != begin->group; });
            for (size_t column = 0; column < detectors_.size(); ++column) judge_group({begin, end}, column);
            begin = end;
        }
        if (spec_.reports_health) report_rejected();
        drop_outvoted();
        for (size_t row = 0; row < held_.size() && spec_.grid.kind != WindowSpec::Kind::instant; ++row)
            held_.wait_s.set(row, held_.size(), held_.wait_s[row] + to_seconds(window_.end - held_.times[row]));
        emit(held_);
    }

    void find_members() {
        const KeyTable& keys = *held_.keys;
        rows_.clear();
        for (uint32_t row = 0; row < held_.size(); ++row)
            if (held_.kept(row)) rows_.push_back(row);
        const auto key_of = [&](uint32_t row) { return keys.key(held_.sensors[row]); };
        if (!std::ranges::is_sorted(rows_, {}, key_of)) std::ranges::stable_sort(rows_, {}, key_of);
        members_.clear();
        for (auto begin = rows_.begin(); begin != rows_.end();) {
            const SensorId id = held_.sensors[*begin];
            const auto end = std::find_if(begin, rows_.end(), [&](uint32_t row) { return held_.sensors[row] != id; });
            Member& member = members_.emplace_back(Member{"", id, {begin, end}});
            write_join_key(spec_.group, held_, *begin, member.group);
            sensors_.hear(id).resize(detectors_.size());
            begin = end;
        }
        if (!std::ranges::is_sorted(members_, {}, &Member::group))
            std::ranges::stable_sort(members_, {}, &Member::group);
    }

    Observation observation_of(const Member& member, const Column& column) {
        Observation observation{member.id};
        values_.clear();
        for (const uint32_t row : member.rows) {
            const Measurement measurement = column.measurement(row);
            observation.accuracy = std::max(observation.accuracy, measurement.accuracy);
            if (is_null(measurement.value)) continue;
            values_.push_back(unwound(measurement.value));
            observation.variance = measurement.total_variance();
            observation.is_measured = observation.is_measured || measurement.completeness > 0;
            observation.is_suspect = observation.is_suspect || measurement.cause == Cause::doubtful;
        }
        if (!values_.empty()) observation.value = median_of(values_);
        if (spec_.position) observation.place = place_of(*spec_.position, member.rows.back());
        return observation;
    }

    [[nodiscard]] std::array<double, 3> place_of(const Position& position, size_t row) const {
        constexpr double earth_radius_m = 6'371'008.8;
        constexpr double degree = std::numbers::pi / 180;
        const auto number_in = [&](size_t field) {
            const Column& column = held_.columns[field];
            if (column.null_at(row)) return null_real;
            return column.type == Type::real ? column.reals[row] : static_cast<double>(column.ints[row]);
        };
        const double first = number_in(position.first);
        const double other = number_in(position.second);
        if (!position.is_on_globe) return {first, other, 0};
        const double from_axis = earth_radius_m * std::cos(first * degree);
        return {from_axis * std::sin(other * degree), from_axis * std::cos(other * degree),
                earth_radius_m * std::sin(first * degree)};
    }

    double middle_direction(std::span<const Member> group, const Column& column) {
        constexpr double degree = std::numbers::pi / 180;
        std::complex<double> sum;
        values_.clear();
        for (const Member& member : group)
            for (const uint32_t row : member.rows)
                if (!column.null_at(row)) values_.push_back(column.reals[row]);
        for (const double value : values_) sum += std::polar(1.0, value * degree);
        const double mean = std::arg(sum) / degree;
        for (double& value : values_) value = turn_between(mean, value);
        return values_.empty() ? 0 : mean + median_of(values_);
    }

    // Directions are judged with the group's median turned to the south, far from where the circle is cut.
    [[nodiscard]] double unwound(double value) const {
        return is_null(bearing_) || is_null(value) ? value : (full_turn / 2) + turn_between(bearing_, value);
    }
    [[nodiscard]] double rewound(double value) const {
        return is_null(bearing_) || is_null(value) ? value : normal_angle(value - (full_turn / 2) + bearing_);
    }

    void give_back_pulses(std::span<const Member> group, size_t number) {
        const RepairedColumn& target = spec_.columns[number];
        Column& column = held_.columns[target.field];
        if (column.quality.mended.is_all(unknown)) return;
        // In a longer window, nothing shows that two spikes came at once.
        std::vector<uint32_t> rows;
        for (const Member& member : group)
            if (member.rows.size() == 1 && !column.null_at(member.rows.front())) rows.push_back(member.rows.front());
        for (const uint32_t row : confirmed_spikes(column, rows)) {
            Measurement own = column.measurement(row);
            if (is_marker(own.mended)) continue;
            own.value = std::exchange(own.mended, unknown);
            own.completeness = own.amount = 1;
            count_cause(row, number, std::exchange(own.cause, Cause::none), Cause::none);
            column.set(row, own, white);
            held_.columns[target.mark].ints[row] = 0;
        }
    }

    void judge_group(std::span<const Member> group, size_t number) {
        const RepairedColumn& target = spec_.columns[number];
        // Such a sensor's every level is its own affair.
        if (target.kind != SignalKind::level && target.kind != SignalKind::angle) return;
        if (!spec_.rejects) give_back_pulses(group, number);
        bearing_ = target.kind == SignalKind::angle ? middle_direction(group, held_.columns[target.field]) : null_real;
        observations_.clear();
        for (const Member& member : group) observations_.push_back(observation_of(member, held_.columns[target.field]));
        detectors_[number]->judge(observations_);
        for (size_t i = 0; i < group.size(); ++i) {
            if (spec_.reports_health) report(observations_[i], number, held_.times[group[i].rows.front()]);
            for (const uint32_t row : group[i].rows) apply_verdict(group, i, number, row);
        }
    }

    // How far the trusted sensors are from their own medians at this moment of the window.
    Guess group_offset_at(std::span<const Member> group, const Column& column, Time time) {
        values_.clear();
        double widest = 0;
        for (size_t i = 0; i < group.size() && values_.size() < limits::neighbours; ++i) {
            const std::span<const uint32_t> rows = group[i].rows;
            if (observations_[i].is_outvoted || rows.size() < 2) continue;
            const auto later = std::ranges::lower_bound(rows.first(rows.size() - 1), time, {},
                                                        [&](uint32_t row) { return held_.times[row]; });
            const double value = unwound(column.reals[*later]);
            if (is_null(value)) continue;
            values_.push_back(value - observations_[i].value);
            const double before =
                later == rows.begin() || held_.times[*later] == time ? value : unwound(column.reals[*std::prev(later)]);
            widest = std::max(widest, std::abs(value - before));
        }
        if (values_.empty()) return {0, 0};
        const Centre centre = centre_of(values_);
        return {centre.median, (centre.sigma * centre.sigma) + level_.variance(widest)};
    }

    void apply_verdict(std::span<const Member> group, size_t member, size_t number, uint32_t row) {
        const Observation& observation = observations_[member];
        const RepairedColumn& target = spec_.columns[number];
        Column& column = held_.columns[target.field];
        Measurement own = column.measurement(row);
        if (is_absent(own.value)) return;
        const bool is_missing = is_null(own.value);
        const Cause before = own.cause;
        Colour colour = column.quality.colour[row];
        if (observation.disagreement > 0 && !is_missing) {
            own.lasting += level_.variance(2 * observation.disagreement);
            return column.set(row, own, colour);
        }
        if ((is_missing || observation.is_outvoted || observation.is_doubted) &&
            target.good.contains(held_.keys->key(held_.sensors[row]), held_.times[row]))
            return;
        if (spec_.rejects) {
            if (observation.is_outvoted && !is_missing)
                outvoted_.push_back({row, number, rewound(observation.estimate)});
            return;
        }
        const bool is_replaced = is_missing ? observation.may_fill : observation.is_outvoted;
        if (!std::isfinite(observation.estimate) || (!is_replaced && (is_missing || !observation.is_doubted))) return;
        const Guess offset =
            rows_.size() > members_.size() ? group_offset_at(group, column, held_.times[row]) : Guess{0, 0};
        const Guess estimate{observation.estimate + offset.value,
                             or_unknown(observation.estimate_variance + offset.variance)};
        if (is_replaced) {
            // An estimate is off in the same way for many windows running.
            constexpr double shared = 0.9;
            const double away = observation.may_be_right && !is_missing ? unwound(own.value) - estimate.value : 0;
            own = repaired(rewound(estimate.value), observation.estimate_accuracy,
                           level_.shifted(estimate.variance, away), shared, held_.weight[row]);
            colour = white;
            held_.columns[target.mark].ints[row] = 1;
        } else {
            doubt(own, own.value + (estimate.value - unwound(own.value)), estimate.variance, level_);
        }
        const Cause replaced_as = is_missing ? Cause::filled : Cause::outvoted;
        own.cause = graver(before, is_replaced ? replaced_as : Cause::doubtful);
        column.set(row, own, colour);
        count_cause(row, number, before, own.cause);
    }

    void count_cause(uint32_t row, size_t number, Cause before, Cause now) {
        if (now != before) rejects_.count({own_key(held_.sensors[row]), spec_.health_names[number], before, now});
    }

    void drop_outvoted() {
        for (const Outvoted& value : outvoted_) {
            const RepairedColumn& target = spec_.columns[value.column];
            const auto detail = [&] {
                return fmt::format("{} is {:.6g}, and that of its group {:.6g}", target.name,
                                   held_.columns[target.field].reals[value.row], value.estimate);
            };
            rejects_.reject(Reason::outlier, detail, spec_.schema, held_, value.row);
        }
        for (const Outvoted& value : outvoted_) {
            Column& own = held_.columns[spec_.columns[value.column].field];
            own.reals[value.row] = null_real;
            count_cause(value.row, value.column, own.quality.cause[value.row], Cause::outvoted);
            own.quality.cause.set(value.row, held_.size(), Cause::outvoted);
            const auto is_gone = [&](const RepairedColumn& column) {
                return is_null(held_.columns[column.field].reals[value.row]);
            };
            if (std::ranges::all_of(spec_.columns, is_gone)) held_.states[value.row] = RowState::rejected;
        }
        outvoted_.clear();
    }

    void report(const Observation& observation, size_t number, Time time) {
        using enum AlertState::Verdict;
        if (is_null(observation.value)) return;
        const auto verdict = observation.is_outvoted ? outvoted : agrees;
        const auto event = sensors_[observation.id][number].take(
            is_null(observation.estimate) || observation.is_doubted ? unjudged : verdict, spec_.windows_to_alert);
        if (!event) return;
        std::string detail = fmt::format("it reads {:.6g}", rewound(observation.value));
        if (!is_null(observation.estimate))
            detail += fmt::format(", and its neighbours say {:.6g}", rewound(observation.estimate));
        report_health(*event, time, observation.id, number, detail);
    }

    // A range check before the vote must not hide a failure, and the last sensor of a group has no other judge.
    void report_rejected() {
        std::map<SensorId, size_t> first_rows;
        for (size_t row = 0; row < held_.size(); ++row)
            if (held_.states[row] == RowState::rejected) first_rows.try_emplace(held_.sensors[row], row);
        for (size_t i = 0; i < members_.size() && !first_rows.empty(); ++i) first_rows.erase(members_[i].id);
        for (const auto& [id, row] : first_rows) {
            for (size_t number = 0; number < detectors_.size(); ++number) {
                const double value = held_.columns[spec_.columns[number].field].reals[row];
                if (is_null(value)) continue;
                Sensor& sensor = sensors_.hear(id);
                sensor.resize(detectors_.size());
                if (const auto event = sensor[number].take(AlertState::Verdict::rejected, windows_to_tell))
                    report_health(*event, held_.times[row], id, number,
                                  fmt::format("it reads {:.6g}, and all its readings are rejected", value));
            }
        }
    }

    // MERGE may have made keys of other columns, after the sensor's own.
    [[nodiscard]] std::string own_key(SensorId id) const {
        std::string key;
        for (size_t part = 0; part < spec_.own_keys; ++part) append_key_part(key, held_.keys->part(id, part));
        return key;
    }

    void report_health(HealthEvent event, Time time, SensorId id, size_t number, const std::string& detail) {
        rejects_.notice({event, time, own_key(id), spec_.health_names[number], detail});
    }

    struct Outvoted {
        uint32_t row;
        size_t column;
        double estimate;
    };

    const Spec& spec_;
    Level level_;
    RowRejects& rejects_;
    WindowGrid grid_;
    std::vector<std::unique_ptr<GroupDetector>> detectors_;
    SensorStates<Sensor> sensors_;
    Batch held_;
    Window window_;
    std::vector<uint32_t> rows_;
    std::vector<Member> members_;
    std::vector<Observation> observations_;
    std::vector<double> values_;
    std::vector<Outvoted> outvoted_;
    double bearing_ = null_real;  // The median direction of the group that is being judged, if its column is an ANGLE.
};

// The stream's column, if the field comes from just one.
std::string health_name(const Field& field) {
    if (field.ancestors.size() != 1) return field.name;
    const std::string& ancestor = *field.ancestors.begin();
    return ancestor.substr(ancestor.rfind('.') + 1);
}

}  // namespace

Status add_group_repair(Plan& plan, GroupRepairRequest request) {
    const Shape& shape = plan.output;
    const Duration every = shape.window || request.rejects ? 0 : shape.timing.every;
    const WindowSpec grid = request.window.value_or(windows_of(every));
    if (grid.hop > 0 || grid.size.tuned())
        return Error{"bad_window", "a method compares sensors in plain windows", "leave out EVERY and AUTO"};
    add_reorder(plan, Ordering::across_sensors);
    const std::string text = request.text + (grid.kind == WindowSpec::Kind::instant ? "" : " OVER " + grid.text());
    GroupRepair::Spec spec{std::move(request), shape.schema, {}, grid};
    // A verdict that has stood for a quarter of an hour is no passing event.
    if (grid.longest() > 0)
        spec.windows_to_alert = static_cast<uint16_t>(
            std::clamp<Duration>(15 * minute / grid.longest(), windows_to_tell, spec.windows_to_alert));
    std::vector<std::string> names;
    for (const NamedColumn& column : spec.by) {
        if (column.column.kind == ColumnRef::Kind::time)
            return Error{"type_mismatch", "MERGE already works window by window", "leave the time out of BY",
                         column.span};
        spec.group.add(shape.schema, column.column);
        names.push_back(shape.schema.name_of(column.column));
    }
    const std::vector<std::string>& own = plan.input.schema.keys;
    spec.own_keys = static_cast<size_t>(std::ranges::mismatch(own, shape.schema.keys).in1 - own.begin());
    if (spec.own_keys < own.size()) spec.own_keys = shape.schema.keys.size();
    for (RepairedColumn& column : spec.columns) {
        Field& field = plan.output.schema.fields[column.field];
        column.kind = field.kind;
        column.good = GoodValues(shape.marks, shape.schema, column.field);
        spec.health_names.push_back(health_name(field));
        field.biased = field.biased || !spec.rejects;
    }
    plan.add<GroupRepair>(spec.rejects ? "reject" : "neighbours", text + (names.empty() ? "" : " BY " + join(names)),
                          spec, {spec.rejects ? Effect::Kind::select : Effect::Kind::other});
    plan.cross_all_keys_but(names);
    plan.output.longest_window = std::max(shape.longest_window, grid.longest());
    return Ok{};
}

}  // namespace decant
