#include "daemon/runtime/reject_counts.h"

#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {

void RejectCounts::reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema,
                          const Batch& batch, size_t row) {
    if (reason == Reason::late && takes_late && takes_late(schema, batch, row)) return;
    count_row(reason, detail, schema, batch, row);
}

void RejectCounts::count_row(Reason reason, const std::function<std::string()>& detail, const Schema& schema,
                             const Batch& batch, size_t row) {
    if (!count_reject(reason)) return;
    std::unique_ptr<Encoder>& encoder = encoders_[&schema];
    if (!encoder) encoder = Encoder::make(schema, Level(), {.quality = QualityForm::none, .omit_absent = true});
    std::string raw;
    encoder->encode_row(batch, row, min_time, raw);
    record({stream_, reason, query_, detail(), std::string(trim(raw)), std::string(batch.keys->key(batch.sensors[row])),
            batch.times[row]});
}

void RejectCounts::reject_by_rule(const std::string& rule, const Schema& schema, const Batch& batch, size_t row) {
    ++by_rule_[rule];
    if (by_sensor) by_sensor->count(batch.keys->key(batch.sensors[row]));
    RowRejects::reject_by_rule(rule, schema, batch, row);
}

void RejectCounts::reject_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    if (problem.keeps_row) ++of_kept_rows_;
    if (!count_reject(problem.reason)) return;
    record({std::string(stream_.empty() ? stream : stream_), problem.reason, query_, problem.detail,
            std::string(raw.substr(0, limits::reject_text_bytes)), problem.key, problem.time});
}

bool RejectCounts::count_reject(Reason reason) {
    Tally& tally = tallies_.at(static_cast<size_t>(reason));
    ++tally.count;
    return !tally.example_is_fresh || (queue_ != nullptr && queue_->wants_rejects);
}

void RejectCounts::record(RejectEvent event) {
    for (std::string* text : {&event.detail, &event.raw})
        if (text->size() > limits::reject_text_bytes) text->resize(limits::reject_text_bytes);
    if (Tally& tally = tallies_.at(static_cast<size_t>(event.reason)); !std::exchange(tally.example_is_fresh, true))
        tally.example = event.detail;
    if (queue_ != nullptr && queue_->wants_rejects) queue_->rejects.push_back(std::move(event));
}

void RejectCounts::age_examples() {
    for (Tally& tally : tallies_) tally.example_is_fresh = false;
}

std::vector<std::pair<std::string, RejectCounts::Tally>> RejectCounts::occurred() const {
    std::vector<std::pair<std::string, Tally>> named;
    for (size_t reason = 0; reason < reason_names.size(); ++reason)
        if (tallies_.at(reason).count > 0) named.emplace_back(reason_names.at(reason), tallies_.at(reason));
    return named;
}

// By name, since a later version may know more reasons.
void RejectCounts::persist(Archive& archive) {
    std::map<std::string, std::tuple<uint64_t, std::string>> by_name;
    for (const auto& [name, tally] : occurred()) by_name[name] = {tally.count, tally.example};
    archive(1, by_name, 2, by_rule_, 3, of_kept_rows_, 4, causes);
    if (by_sensor) archive(5, *by_sensor);
    for (size_t reason = 0; reason < reason_names.size(); ++reason)
        std::tie(tallies_.at(reason).count, tallies_.at(reason).example) =
            by_name[std::string(reason_names.at(reason))];
}

uint64_t RejectCounts::total() const {
    uint64_t total = 0;
    for (const Tally& tally : tallies_) total += tally.count;
    return total;
}

}  // namespace decant
