// MERGE with aggregates: one row for each group and window, in which each sensor counts once.
#include "cleaning/merge/group_detector.h"
#include "cleaning/merge/membership.h"
#include "cleaning/smooth/smooth.h"
#include "cleaning/stages/stages.h"
#include "engine/base/text.h"
#include "engine/exec/loss_ledger.h"
#include "engine/expr/signal.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

// Rows come in order, with one at most for each sensor and timestamp, so a timestamp is a whole window.
class Merge final : public Operator {
public:
    struct Spec {
        Schema output;
        std::vector<size_t> key_parts;
        std::vector<AggregateSpec> aggregates;
        WindowSpec window;
        bool counts;

        [[nodiscard]] double overlap() const {
            return window.hop > 0 ? static_cast<double>(window.size.largest) / static_cast<double>(window.hop) : 1;
        }
    };
    static constexpr std::string_view quality_rule =
        "completeness is the mean over the group's known sensors, where a silent one counts 0";
    static FrameId state_id(const Spec& spec) {
        return {"merge", 1,
                fingerprint_of(spec.window.fingerprint(), aggregates_fingerprint(spec.aggregates), spec.key_parts)};
    }

    Merge(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          calendar_(spec.window, context.parameters),
          bank_(spec.aggregates, context.level),
          members_(context),
          losses_(groups_.table()),
          out_(spec.output, groups_.table()) {}

    void push(Batch& batch) override {
        groups_.follow(batch.keys);
        bank_.begin(batch);
        for (size_t row = 0; row < batch.size();) {
            const Time time = batch.times[row];
            count_empty_windows(time);
            forget(members_.expire(time));
            last_heard_ = time;
            last_timing_ = batch.timing(row);
            // Rows that stand for several windows each are still labelled by one.
            if (last_timing_.slots > 0) {
                last_timing_.span_ns /= last_timing_.slots;
                if (last_timing_.period_ns > 0)
                    last_timing_.period_ns = std::round(last_timing_.span_ns / spec_.overlap());
            }
            for (; row < batch.size() && batch.times[row] == time; ++row) add_row(batch, row);
            close(time);
        }
        bank_.end();
        emit(out_);
    }

    void advance(const Progress& progress) override {
        count_empty_windows(progress.watermark);
        // A flush or a wrong clock has given windows from beyond the present.
        if (next_window_ != max_time && progress.watermark != min_time)
            next_window_ = std::min(next_window_, window_after(progress.watermark - 1));
        if (progress.watermark != min_time && last_heard_ > progress.watermark) {
            last_heard_ = progress.watermark;
            members_.step_back_to(last_heard_);
        }
        if (progress.sweep) {
            forget(members_.sweep(progress, *groups_.table()));
            losses_.forget_before(progress.watermark);
        }
        emit(out_);
        next().advance(progress);
        if (progress.sweep) groups_.sweep();
    }

    void lose(const Loss& loss) override {
        Loss own = loss;
        std::string group;
        if (loss.key) {
            for (const size_t part : spec_.key_parts) append_key_part(group, key_part(*loss.key, part));
            own.key = group;
        }
        losses_.add(own, {own.start, own.start + 1});
        own.rows = 0;
        next().lose(own);
    }

    void persist(Archive& archive) override {
        archive(1, groups_, 2, bank_, 3, members_, 4, next_window_, 5, last_heard_, 6, last_timing_, 7, losses_);
    }
    [[nodiscard]] std::shared_ptr<KeyTable> new_keys() const override { return groups_.table(); }

private:
    void add_row(const Batch& batch, size_t row) {
        const SensorId group = groups_.project(batch.sensors[row], spec_.key_parts);
        check(group != no_sensor, "there are no more groups than sensors");
        const auto stands_for = static_cast<Duration>(batch.slots[row] > 0 ? batch.span_ns[row] : 0);
        members_.hear(batch.sensors[row], group, batch.times[row], batch.states[row], stands_for);
        if (group >= slots_.size()) slots_.resize(group + 1, no_slot);
        if (slots_[group] == no_slot) {
            slots_[group] = bank_.open_slot();
            present_.push_back(group);
        }
        bank_.assign(slots_[group]);
    }

    void close(Time time) {
        if (spec_.counts) {
            slots_.resize(std::max(slots_.size(), groups_.table()->id_bound()), no_slot);
            for (const SensorId group : members_.known_groups())
                if (slots_[group] == no_slot) present_.push_back(group);
            next_window_ = window_after(time);
        }
        members_.count_absences(time, static_cast<Duration>(last_timing_.period_ns));
        groups_.table()->sort(present_);
        for (const SensorId group : present_) close_group(group, time);
        present_.clear();
        if (out_.size() >= limits::batch_rows) emit(out_);
    }

    void close_group(SensorId id, Time time) {
        const uint32_t slot = std::exchange(slots_[id], no_slot);
        const Membership::Group& group = members_.group(id);
        const Time end = time + std::max<Duration>(1, static_cast<Duration>(last_timing_.period_ns));
        const WindowFacts facts{.owner = id,
                                .planned = static_cast<double>(group.expected - group.excused),
                                .lost = losses_.close(id, {time, end}, end),
                                .across_sensors = true,
                                .reporting = static_cast<double>(group.reporting),
                                .long_absent = static_cast<double>(group.reporting - group.lately)};
        // A group that has rows waits for its own only.
        const double wait_s = slot == no_slot ? last_timing_.wait_s : 0;
        const WindowBank::Label label{time, time + static_cast<Duration>(wait_s * second), last_timing_.period_ns,
                                      last_timing_.span_ns, spec_.counts && group.wanted > 0};
        bank_.close({&slot, slot == no_slot ? 0U : 1U}, facts, label, out_);
        if (slot != no_slot) bank_.free_slot(slot);
    }

    [[nodiscard]] Time window_after(Time time) const {
        if (spec_.window.kind == WindowSpec::Kind::instant) return max_time;
        if (spec_.window.kind != WindowSpec::Kind::duration) return calendar_.first_ending_after(time).end;
        const Duration period = std::max<Duration>(1, static_cast<Duration>(last_timing_.period_ns));
        return floor_to(time, period) + period;
    }

    // A count is 0 even in a window in which no sensor of any group was heard.
    void count_empty_windows(Time before) {
        while (next_window_ < before) {
            forget(members_.expire(next_window_));
            const bool too_long = next_window_ - last_heard_ > longest_silence() || must_stop();
            if (members_.known_groups().empty() || too_long)
                next_window_ = max_time;
            else
                close(next_window_);
        }
    }

    [[nodiscard]] Duration longest_silence() const {
        const double longest = last_timing_.period_ns * limits::empty_windows;
        return static_cast<Duration>(std::min(longest, static_cast<double>(longest_duration)));
    }

    void forget(const std::vector<SensorId>& groups) {
        for (const SensorId group : groups) bank_.forget(group);
    }

    const Spec& spec_;
    WindowGrid calendar_;
    KeyMapper groups_;
    WindowBank bank_;
    Membership members_;
    LossLedger losses_;
    Time next_window_ = max_time;  // The first that has had no row yet, if empty windows are counted.
    Time last_heard_ = min_time;
    RowTiming last_timing_;

    Batch out_;
    std::vector<uint32_t> slots_;
    std::vector<SensorId> present_;
};

// Makes every BY column a key, and returns where each is among the keys.
Result<std::vector<size_t>> make_group_keys(Plan& plan, const std::vector<NamedColumn>& by) {
    std::vector<size_t> parts;
    std::vector<size_t> fields;
    for (const NamedColumn& column : by) {
        if (column.column.kind == ColumnRef::Kind::time)
            return Error{"type_mismatch", "MERGE already works window by window", "leave the time out of BY",
                         column.span};
        const bool is_key = column.column.kind == ColumnRef::Kind::key;
        parts.push_back(is_key ? column.column.index : plan.output.schema.keys.size() + fields.size());
        if (!is_key) fields.push_back(column.column.index);
    }
    if (!fields.empty()) add_rekey(plan, fields);
    return parts;
}

// Reduces each sensor to one row a window. Returns the calls, rewritten to read those rows.
Result<std::vector<AggregateCall>> reduce_each_sensor(Plan& plan, std::vector<AggregateCall> calls, WindowSpec window) {
    SmoothRequest inner{{}, std::move(window)};
    const auto add_inner = [&](AggregateCall call) {
        call.name = call.text = call.function + "(" + (call.of_all_rows ? "*" : call.arguments[0].text) + ")";
        inner.aggregates.push_back(std::move(call));
        return NamedExpr{{.op = Op::field, .index = inner.aggregates.size() - 1}, ""};
    };
    for (AggregateCall& call : calls) {
        DECANT_LET(kind, kind_of(call));
        AggregateCall first = call;
        first.function = kind->within_sensor;
        if (kind->second == AggregateKind::Second::share) first.arguments.pop_back();
        // A sensor with no value must give a null here, not a count of 0, which would be counted.
        if (kind->counts && !call.of_all_rows) {
            DECANT_LET(presence, presence_of(call.arguments[0].expr));
            first.function = "avg";
            const Expr& counted = call.arguments[0].expr;
            if (counted.type != Type::real || signal_of(counted, plan.output.schema).kind == SignalKind::angle)
                first.arguments[0].expr = presence;
        }
        const bool weighted = first.arguments.size() > 1;
        if (call.of_all_rows) call.arguments.emplace_back();
        call.of_all_rows = false;
        const Type type = kind->kernel == Kernel::pick ? call.arguments[0].expr.type : Type::real;
        call.arguments[0] = add_inner(first);
        call.arguments[0].expr.type = type;
        if (weighted) call.arguments[1] = add_inner({.function = "avg", .arguments = {first.arguments[1]}});
    }
    DECANT_TRY(add_windows(plan, inner, SmoothRole::inside_merge));
    return calls;
}

// Directions are compared only if they are declared, and a count takes whatever the others leave.
std::set<size_t> compared_fields(const std::vector<AggregateCall>& calls, const Schema& schema) {
    std::set<size_t> fields;
    for (const AggregateCall& call : calls)
        if (const AggregateKind& kind = **kind_of(call);
            !kind.counts && (!kind.is_circular || signal_of(call.arguments[0].expr, schema).kind == SignalKind::angle))
            fields.merge(call.arguments[0].expr.fields());
    std::erase_if(fields, [&](size_t field) { return !schema.fields[field].measured; });
    return fields;
}

}  // namespace

Status add_merge(Plan& plan, const MergeRequest& request) {
    for (const AggregateCall& call : request.aggregates) {
        DECANT_LET(kind, kind_of(call));
        if (kind->within_sensor.empty())
            return Error{"wrong_arguments", kind->name + " follows one sensor through time, so MERGE cannot use it",
                         "use it in a SMOOTH before or after the MERGE", call.span};
    }
    DECANT_LET(key_parts, make_group_keys(plan, request.by));
    Shape& shape = plan.output;
    const WindowSpec window = request.window.value_or(shape.window.value_or(windows_of(shape.timing.every)));
    Result<std::vector<AggregateCall>> calls = request.aggregates;
    if (request.window || !shape.window) calls = reduce_each_sensor(plan, request.aggregates, window);
    if (!calls) return calls.error();
    add_reorder(plan, Ordering::across_sensors);
    if (request.rejects) {
        const auto by = collect(
            key_parts, [&](size_t part) { return NamedColumn{{ColumnRef::Kind::key, part}, shape.schema.keys[part]}; });
        DECANT_TRY(add_rejection(plan, compared_fields(*calls, shape.schema), by, request.reject_sigmas));
    }
    DECANT_LET(aggregates, bind_aggregates(plan, *calls));
    for (AggregateSpec& spec : aggregates.specs) spec.across_sensors = true;
    // A group's counter falls whenever a member is away.
    for (Field& field : aggregates.fields)
        if (field.kind == SignalKind::counter) std::tie(field.kind, field.wraps_at) = std::pair(SignalKind::level, 0.0);

    Schema output{shape.schema.time, {}, aggregates.fields};
    for (const size_t part : key_parts) output.keys.push_back(shape.schema.keys[part]);
    DECANT_TRY(output.validate());
    const bool counts = std::ranges::any_of(aggregates.specs, [](const auto& spec) { return spec.kind->counts; });
    shape.schema = output;
    plan.add<Merge>("merge", aggregates.text + (output.keys.empty() ? "" : " BY " + join(output.keys)),
                    {output, key_parts, aggregates.specs, window, counts},
                    aggregates.effect(Effect::Kind::merge, window, 0));
    plan.stages.back().quality_rule += ". " + aggregates.quality_rule;
    plan.cross_all_keys_but(output.keys);
    return Ok{};
}

}  // namespace decant
