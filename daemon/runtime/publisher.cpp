#include "daemon/runtime/publisher.h"

#include <algorithm>

namespace decant {

namespace {

Schema starting_schema(const Plan& plan) {
    return plan.output.schema.with_windows(plan.starting_parameters().values);
}

Gauge gauge_for(const Plan& plan) {
    constexpr size_t rows_looked_at = 200;
    return {plan.output.schema, plan.level, rows_looked_at};
}

size_t kept_rows(const Batch& batch) {
    return static_cast<size_t>(std::ranges::count(batch.states, RowState::kept));
}

Batch without_withdrawn(Batch batch) {
    std::vector<uint32_t> standing;
    for (uint32_t row = 0; row < batch.size(); ++row)
        if (batch.revisions[row] >= 0) standing.push_back(row);
    batch.retain(standing);
    return batch;
}

}  // namespace

Publisher::Publisher(std::shared_ptr<const Plan> plan, WallClock wall)
    : plan_(std::move(plan)), schema_(starting_schema(*plan_)), wall_(std::move(wall)), gauge_(gauge_for(*plan_)) {}

void Publisher::add(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options, bool is_sink) {
    remove(nullptr);
    if (is_sink) meter_.add(subscriber, options);
    auto group = std::ranges::find(groups_, options, &SubscriberGroup::options);
    if (group == groups_.end()) {
        group = groups_.insert(group, {options});
        start(*group);
    }
    group->members.push_back(subscriber);
    subscriber->write(group->header, {}, 0);
}

// With null, it removes the subscribers that have been destroyed.
void Publisher::remove(const std::shared_ptr<Subscriber>& subscriber) {
    meter_.remove(subscriber);
    for (SubscriberGroup& group : groups_)
        std::erase_if(group.members, [&](const auto& member) { return member.lock() == subscriber; });
    std::erase_if(groups_, [](const SubscriberGroup& group) { return group.members.empty(); });
}

void Publisher::follow(std::shared_ptr<const Plan> plan) {
    plan_ = std::move(plan);
    schema_ = starting_schema(*plan_);
    gauge_ = gauge_for(*plan_);
    meter_.forget_columns();
    for (SubscriberGroup& group : groups_) start(group);
}

void Publisher::retune(const Parameters& parameters) {
    schema_ = plan_->output.schema.with_windows(parameters.values);
    for (const SubscriberGroup& group : groups_) group.encoder->resize_windows(schema_);
    meter_.resize_windows(schema_);
}

void Publisher::start(SubscriberGroup& group) const {
    group.encoder = Encoder::make(schema_, plan_->level, group.options);
    group.lane_encoders.clear();
    group.header = group.encoder->header();
}

void Publisher::end() {
    for (const SubscriberGroup& group : std::exchange(groups_, {}))
        for (const auto& member : group.members)
            if (const auto subscriber = member.lock()) subscriber->end();
}

void Publisher::persist(Archive& archive) {
    // Revisions leave an encoder's state as it is, so they are no part of its form.
    using Form = std::tuple<Format, QualityForm, std::string>;
    const auto form_of = [](const EncodeOptions& options) {
        return Form(options.format, options.quality, options.measurement);
    };
    std::map<Form, std::string> encoders;
    for (const SubscriberGroup& group : groups_)
        if (!archive.reading()) encoders[form_of(group.options)] = snapshot_of({"encoder"}, *group.encoder);
    archive(1, rows_, 2, missed_, 3, encoders, 4, allowance);
    for (const SubscriberGroup& group : groups_)
        if (archive.reading())
            std::ignore = restore_from(encoders[form_of(group.options)], {"encoder"}, *group.encoder);
}

const Batch& Publisher::admit(const Batch& batch) {
    const Batch* admitted = &batch;
    if (!allowance.is_counting() || batch.empty()) [[likely]]
        return *admitted;
    allowance.note_sensors(batch.keys->size());
    const bool counts_bytes = allowance.counts_bytes();
    const double values = schema_.values_per_row({});
    const Time time = now();
    for (size_t row = 0; row < batch.size(); ++row) {
        const double bytes = counts_bytes ? meter_.size_of(*plan_, schema_, batch, row, time) : 0;
        if (!batch.kept(row)) {
            allowance.charge(bytes);
            continue;
        }
        // With recorded readings, only the next one shows that a row's time has come.
        const Time ready = batch.times[row] + std::llround(batch.wait_s[row] * second);
        const Limit* cap = allowance.admit(ready, plan_->input.timing.every, {values, bytes});
        if (cap == nullptr) continue;
        if (rejects != nullptr)
            rejects->reject(
                Reason::over_cap, [&] { return cap->text() + " is spent"; }, plan_->output.schema, batch, row);
        if (std::exchange(admitted, &admitted_) != &admitted_) admitted_ = batch;
        admitted_.states[row] = RowState::rejected;
    }
    return *admitted;
}

void Publisher::push(const Batch& offered) {
    const Batch& batch = admit(offered);
    const size_t rows = kept_rows(batch);
    rows_ += rows;
    gauge_.observe(batch, now());
    for (SubscriberGroup& group : groups_)
        if (rows > 0 || group.options.quality == QualityForm::windows) deliver(group, batch, rows);
}

void Publisher::amend(const Batch& offered, size_t blanked) {
    const Batch& revised = meter_.takes_revisions() ? admit(offered) : offered;
    const size_t rows = kept_rows(revised);
    for (SubscriberGroup& group : groups_) {
        if (group.options.revisions == Revisions::marked) deliver(group, revised, rows);
        if (group.options.revisions != Revisions::overwrite) continue;
        const Batch changed = without_withdrawn(revised);
        deliver(group, changed, kept_rows(changed));
        for (const auto& member : group.members)
            if (const auto subscriber = member.lock())
                subscriber->cannot_erase(revised.size() - changed.size(), blanked);
    }
}

void Publisher::advance(const Progress& progress) {
    gauge_.advance(progress.watermark);
    if (allowance.counts_bytes()) allowance.charge(meter_.advance(progress));
    for (const SubscriberGroup& group : groups_) {
        lines_.clear();
        group.encoder->advance(progress.watermark, progress.flush, lines_);
        if (lines_.empty()) continue;
        for (const auto& member : group.members)
            if (const auto subscriber = member.lock(); subscriber && subscriber->has_room())
                subscriber->write(group.header, lines_, 0);
    }
    if (progress.sweep) remove(nullptr);
}

void Publisher::encode(SubscriberGroup& group, const Batch& batch) {
    const Time time = now();
    const bool remembers_rows =
        group.options.quality == QualityForm::windows || format_spec(group.options.format).stateful_encoder;
    if (pool_ == nullptr || batch.size() < pool_->least_rows() || remembers_rows) {
        group.encoder->encode(batch, time, lines_);
        return;
    }
    const size_t lanes = pool_->size();
    while (group.lane_encoders.size() < lanes)
        group.lane_encoders.push_back(Encoder::make(schema_, plan_->level, group.options));
    std::vector<std::string> parts(lanes);
    pool_->run(lanes, [&](size_t lane) {
        std::string part;
        for (size_t row = batch.size() * lane / lanes; row < batch.size() * (lane + 1) / lanes; ++row)
            if (batch.kept(row)) group.lane_encoders[lane]->encode_row(batch, row, time, part);
        parts[lane] = std::move(part);
    });
    for (const std::string& part : parts) lines_ += part;
}

void Publisher::deliver(SubscriberGroup& group, const Batch& batch, size_t rows) {
    lines_.clear();
    for (const auto& member : group.members) {
        const auto subscriber = member.lock();
        if (!subscriber) continue;
        if (!subscriber->has_room()) {
            if (rows > 0) subscriber->miss(rows);
            missed_ += rows;
            continue;
        }
        // Only now, so that a subscriber which never reads costs nothing.
        if (lines_.empty()) encode(group, batch);
        if (!lines_.empty()) subscriber->write(group.header, lines_, rows);
    }
}

size_t Publisher::subscribers() const {
    size_t count = 0;
    for (const SubscriberGroup& group : groups_)
        for (const auto& member : group.members) count += member.expired() ? 0U : 1U;
    return count;
}

}  // namespace decant
