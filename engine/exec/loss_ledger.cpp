#include "engine/exec/loss_ledger.h"

#include <algorithm>
#include <span>

namespace decant {

void LossLedger::Stretch::add(const Loss& loss) {
    span = {std::min(span.start, loss.start), std::max(span.end, loss.end)};
    rows += loss.rows;
}

bool LossLedger::add(const Loss& loss, Window pane) {
    if (!loss.key) return add_to(of_anyone_, {std::nullopt, loss.start, loss.end, 0}, pane);
    if (const auto found = by_key_.find(*loss.key); found != by_key_.end()) return add_to(found->second, loss, pane);
    if (!is_full() || keys_->find(*loss.key) != no_sensor) return add_to(by_key_[std::string(*loss.key)], loss, pane);
    of_strangers_.add(loss);
    return true;
}

bool LossLedger::add_to(Stretches& stretches, const Loss& loss, Window pane) {
    // Rows come nearly in order, so only the newest few are worth a look.
    constexpr size_t looked_at = 4;
    constexpr size_t most_for_one = 64;
    const auto recent = std::span(stretches).last(std::min(looked_at, stretches.size()));
    const auto same = std::ranges::find_if(recent, [&](const Stretch& one) { return pane.contains(one.span.start); });
    if (same != recent.end()) {
        same->add(loss);
        return false;
    }
    if (stretches.empty() || (!is_full() && stretches.size() < most_for_one)) {
        stretches.emplace_back();
        ++stretches_;
    }
    stretches.back().add(loss);
    return true;
}

void LossLedger::admit(SensorId id) {
    if (has_strangers() && by_key_.try_emplace(std::string(keys_->key(id)), 1, Stretch{of_strangers_.span}).second)
        ++stretches_;
}

void LossLedger::drop_before(Stretches& stretches, Time time) {
    stretches_ -= std::erase_if(stretches, [&](const Stretch& stretch) { return stretch.span.end <= time; });
}

std::optional<double> LossLedger::settle(SensorId owner, Window window, Time next_start) {
    std::optional<double> rows;
    const auto count = [&](const Stretches& stretches) {
        for (const auto& [span, lost] : stretches) {
            const Time start = std::max(span.start, window.start);
            const Time end = std::min(span.end, window.end);
            if (start >= end) continue;
            rows = rows.value_or(0) +
                   (lost * static_cast<double>(end - start) / static_cast<double>(span.end - span.start));
        }
    };
    count(of_anyone_);
    const auto own = by_key_.find(keys_->key(owner));
    if (own == by_key_.end()) return rows;
    count(own->second);
    drop_before(own->second, next_start);
    if (own->second.empty()) by_key_.erase(own);
    return rows;
}

void LossLedger::forget_before(Time time) {
    drop_before(of_anyone_, time);
    if (of_strangers_.span.end <= time) of_strangers_ = {};
    for (auto& [key, stretches] : by_key_)
        if (keys_->find(key) == no_sensor) drop_before(stretches, time);
    std::erase_if(by_key_, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace decant
