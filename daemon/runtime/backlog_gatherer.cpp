#include "daemon/runtime/backlog_gatherer.h"

namespace decant {

void BacklogGatherer::take(const StreamRef& stream, const Batch& rows, Sender sender) {
    constexpr size_t most_rows = 200'000;
    if (stream->timing.every == 0 || !has_stamped_rows(rows)) return backlogs_.pass(stream, rows);
    std::vector<uint32_t> returning;
    std::vector<uint32_t> others;
    for (uint32_t row = 0; row < rows.size(); ++row)
        (backlogs_.follows_silence(*stream, rows, row) ? returning : others).push_back(row);
    if (returning.empty()) return backlogs_.take(stream, rows);

    Held& held = held_[sender];
    held.last_at = Clock::now();
    const auto known = std::ranges::find(held.streams, stream, &GatheredRows::stream);
    GatheredRows& gathered = known != held.streams.end() ? *known : held.streams.emplace_back(stream);
    for (const uint32_t row : returning) gathered.add(rows, row, row + 1);
    rows_ += returning.size();

    Batch rest = rows.blank();
    rest.append(rows, others);
    if (!rest.empty()) backlogs_.take(stream, rest);
    if (rows_ >= most_rows) release_all();
}

void BacklogGatherer::release_due(bool input_waiting) {
    using namespace std::chrono_literals;
    const Clock::time_point now = Clock::now();
    std::vector<Sender> due;
    for (const auto& [sender, held] : held_)
        if ((!input_waiting && now - held.last_at > 200ms) || now - held.first_at > 2s) due.push_back(sender);
    for (const Sender sender : due) release(sender);
}

void BacklogGatherer::release(Sender sender) {
    const auto held = held_.extract(sender);
    if (held.empty()) return;
    for (const GatheredRows& gathered : held.mapped().streams) {
        rows_ -= gathered.rows.size();
        backlogs_.take(gathered.stream, gathered.rows);
    }
    backlogs_.dataflow().publish_events();
}

void BacklogGatherer::release_all() {
    while (!held_.empty()) release(held_.begin()->first);
}

}  // namespace decant
