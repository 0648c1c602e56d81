#include "daemon/runtime/reject_counts.h"

#include "engine/base/limits.h"
#include "engine/base/text.h"

namespace decant {

void RejectCounts::reject(Reason reason, const std::function<std::string()>& detail, const Schema& schema,
                          const Batch& batch, size_t row) {
    if (!count(reason)) return;
    std::unique_ptr<Encoder>& encoder = encoders_[&schema];
    if (!encoder) encoder = Encoder::make(schema, Level(), {.quality = QualityForm::none, .as_it_came = true});
    std::string raw;
    encoder->encode_row(batch, row, min_time, raw);
    record(stream_, reason, detail(), trim(raw));
}

void RejectCounts::reject_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    if (count(problem.reason)) record(stream_.empty() ? stream : stream_, problem.reason, problem.detail, raw);
}

bool RejectCounts::count(Reason reason) {
    Account& account = accounts_.at(static_cast<size_t>(reason));
    ++account.count;
    return !account.example_is_fresh || (queue_ != nullptr && queue_->wanted);
}

void RejectCounts::record(std::string_view stream, Reason reason, std::string detail, std::string_view raw) {
    if (detail.size() > limits::reject_text_bytes) detail.resize(limits::reject_text_bytes);
    if (Account& account = accounts_.at(static_cast<size_t>(reason)); !std::exchange(account.example_is_fresh, true))
        account.example = detail;
    if (queue_ == nullptr || !queue_->wanted) return;
    queue_->entries.push_back({std::string(stream), reason, query_, std::move(detail),
                               std::string(raw.substr(0, limits::reject_text_bytes))});
}

void RejectCounts::age_examples() {
    for (Account& account : accounts_) account.example_is_fresh = false;
}

// By name, since a later version may know more reasons.
void RejectCounts::persist(Archive& archive) {
    std::map<std::string, std::tuple<uint64_t, std::string>> by_name;
    for (size_t reason = 0; reason < reason_names.size(); ++reason)
        if (const Account& account = accounts_.at(reason); account.count > 0)
            by_name[std::string(reason_names.at(reason))] = {account.count, account.example};
    archive(by_name);
    for (size_t reason = 0; reason < reason_names.size(); ++reason)
        std::tie(accounts_.at(reason).count, accounts_.at(reason).example) =
            by_name[std::string(reason_names.at(reason))];
}

uint64_t RejectCounts::total() const {
    uint64_t total = 0;
    for (const Account& account : accounts_) total += account.count;
    return total;
}

}  // namespace decant
