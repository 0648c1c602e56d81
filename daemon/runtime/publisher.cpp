#include "daemon/runtime/publisher.h"

#include <algorithm>

#include "daemon/runtime/saved.h"

namespace decant {

namespace {

Schema starting_schema(const Plan& plan) {
    return plan.output.schema.with_windows(plan.starting_parameters().values);
}

Gauge gauge_for(const Plan& plan) {
    constexpr size_t rows_looked_at = 200;
    return {plan.output.schema, plan.level, rows_looked_at};
}

}  // namespace

Publisher::Publisher(std::shared_ptr<const Plan> plan, WallClock wall)
    : plan_(std::move(plan)), schema_(starting_schema(*plan_)), wall_(std::move(wall)), gauge_(gauge_for(*plan_)) {}

void Publisher::add(const std::shared_ptr<Subscriber>& subscriber, const EncodeOptions& options) {
    remove(nullptr);
    auto audience = std::ranges::find(audiences_, options, &Audience::options);
    if (audience == audiences_.end()) {
        audience = audiences_.insert(audience, {options});
        start(*audience);
    }
    audience->members.push_back(subscriber);
    subscriber->write(audience->header, {}, 0);
}

// With null, those that have left.
void Publisher::remove(const std::shared_ptr<Subscriber>& subscriber) {
    for (Audience& audience : audiences_)
        std::erase_if(audience.members, [&](const auto& member) { return member.lock() == subscriber; });
    std::erase_if(audiences_, [](const Audience& audience) { return audience.members.empty(); });
}

void Publisher::follow(std::shared_ptr<const Plan> plan) {
    plan_ = std::move(plan);
    schema_ = starting_schema(*plan_);
    gauge_ = gauge_for(*plan_);
    for (Audience& audience : audiences_) start(audience);
}

void Publisher::retune(const Parameters& parameters) {
    schema_ = plan_->output.schema.with_windows(parameters.values);
    for (const Audience& audience : audiences_) audience.encoder->resize_windows(schema_);
}

void Publisher::start(Audience& audience) const {
    audience.encoder = Encoder::make(schema_, plan_->level, audience.options);
    audience.lane_encoders.clear();
    audience.header = audience.encoder->header();
}

void Publisher::end() {
    for (const Audience& audience : std::exchange(audiences_, {}))
        for (const auto& member : audience.members)
            if (const auto subscriber = member.lock()) subscriber->end();
}

void Publisher::persist(Archive& archive) {
    using Form = std::tuple<Format, QualityForm, std::string>;
    const auto form_of = [](const EncodeOptions& options) {
        return Form(options.format, options.quality, options.measurement);
    };
    std::map<Form, std::string> encoders;
    for (const Audience& audience : audiences_)
        if (!archive.reading()) encoders[form_of(audience.options)] = snapshot_of("encoder", *audience.encoder);
    archive(rows_, missed_, encoders);
    for (const Audience& audience : audiences_)
        if (archive.reading())
            std::ignore = restore_from(encoders[form_of(audience.options)], "encoder", *audience.encoder);
}

void Publisher::push(const Batch& batch) {
    const auto rows = static_cast<size_t>(std::ranges::count(batch.states, RowState::kept));
    rows_ += rows;
    gauge_.observe(batch, now());
    for (Audience& audience : audiences_)
        if (rows > 0 || audience.options.quality == QualityForm::windows) deliver(audience, batch, rows);
}

void Publisher::advance(const Progress& progress) {
    gauge_.advance(progress.watermark);
    for (const Audience& audience : audiences_) {
        lines_.clear();
        audience.encoder->advance(progress.watermark, progress.flush, lines_);
        if (lines_.empty()) continue;
        for (const auto& member : audience.members)
            if (const auto subscriber = member.lock(); subscriber && subscriber->has_room())
                subscriber->write(audience.header, lines_, 0);
    }
    if (progress.sweep) remove(nullptr);
}

void Publisher::encode(Audience& audience, const Batch& batch) {
    const Time time = now();
    const bool remembers_rows =
        audience.options.quality == QualityForm::windows || format_spec(audience.options.format).stateful_encoder;
    if (pool_ == nullptr || batch.size() < pool_->least_rows() || remembers_rows) {
        audience.encoder->encode(batch, time, lines_);
        return;
    }
    const size_t lanes = pool_->size();
    while (audience.lane_encoders.size() < lanes)
        audience.lane_encoders.push_back(Encoder::make(schema_, plan_->level, audience.options));
    std::vector<std::string> parts(lanes);
    pool_->run(lanes, [&](size_t lane) {
        std::string part;
        for (size_t row = batch.size() * lane / lanes; row < batch.size() * (lane + 1) / lanes; ++row)
            if (batch.kept(row)) audience.lane_encoders[lane]->encode_row(batch, row, time, part);
        parts[lane] = std::move(part);
    });
    for (const std::string& part : parts) lines_ += part;
}

void Publisher::deliver(Audience& audience, const Batch& batch, size_t rows) {
    lines_.clear();
    for (const auto& member : audience.members) {
        const auto subscriber = member.lock();
        if (!subscriber) continue;
        if (!subscriber->has_room()) {
            if (rows > 0) subscriber->miss(rows);
            missed_ += rows;
            continue;
        }
        // Only now, so that a subscriber which never reads costs nothing.
        if (lines_.empty()) encode(audience, batch);
        if (!lines_.empty()) subscriber->write(audience.header, lines_, rows);
    }
}

size_t Publisher::subscribers() const {
    size_t count = 0;
    for (const Audience& audience : audiences_)
        for (const auto& member : audience.members) count += member.expired() ? 0U : 1U;
    return count;
}

}  // namespace decant
