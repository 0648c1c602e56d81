#include "daemon/connectors/http/witness_search.h"

#include <cmath>
#include <numbers>
#include <ranges>

namespace decant {
namespace {

using Candidate = WitnessSearch::Candidate;

// A quality record proves nothing: to InfluxDB it is a comment.
bool may_be_witness(const Chunk& chunk, const std::vector<std::string_view>& rows, uint64_t row) {
    return !chunk.done_ahead.contains(row) && !is_quality_record(rows[row]);
}

std::optional<Candidate> first_witness_from(SpoolPlace place, const Backlog& backlog) {
    for (const uint64_t last = backlog.last_number(); place.chunk <= last; place = {place.chunk + 1, 0}) {
        Chunk chunk = backlog.copy_of(place.chunk);
        const std::vector<std::string_view> rows = rows_of(chunk);
        for (uint64_t row = place.row; row < rows.size(); ++row)
            if (may_be_witness(chunk, rows, row)) return Candidate{std::move(chunk), row};
    }
    return std::nullopt;
}

std::optional<Candidate> last_witness_from(SpoolPlace place, const Backlog& backlog) {
    for (uint64_t number = backlog.last_number() + 1; number-- > place.chunk;) {
        Chunk chunk = backlog.copy_of(number);
        const std::vector<std::string_view> rows = rows_of(chunk);
        for (uint64_t row = rows.size(); row-- > (number == place.chunk ? place.row : 0);)
            if (may_be_witness(chunk, rows, row)) return Candidate{std::move(chunk), row};
    }
    return std::nullopt;
}

}  // namespace

std::optional<Candidate> WitnessSearch::pick(const Backlog& backlog) {
    constexpr size_t most_near_picks = 20;
    std::optional<Candidate> next = near_picks_ < most_near_picks ? first_witness_from(next_, backlog) : std::nullopt;
    if (next) {
        ++near_picks_;
        return next;
    }
    end_round();
    std::optional<Candidate> far = pick_far(backlog);
    // Rows that have come since the look above must go in their order, in the next round.
    if (far && near_picks_ < most_near_picks && SpoolPlace{far->chunk.number, far->row} >= next_) return std::nullopt;
    return far;
}

// By turns the newest row, the next, and one of a sequence that comes to every part of the spool.
std::optional<Candidate> WitnessSearch::pick_far(const Backlog& backlog) {
    const size_t turn = far_picks_++;
    if (turn % 3 == 0) return last_witness_from(start_, backlog);
    if (turn % 3 == 1) return first_witness_from(start_, backlog);
    const double share = std::fmod(static_cast<double>(turn) * std::numbers::phi, 1.0);
    const double chunks = share * static_cast<double>(backlog.last_number() + 1 - start_.chunk);
    const uint64_t number = start_.chunk + static_cast<uint64_t>(chunks);
    const double row = std::fmod(chunks, 1.0) * static_cast<double>(backlog.copy_of(number).rows);
    return first_witness_from(std::max(start_, SpoolPlace{number, static_cast<uint64_t>(row)}), backlog);
}

}  // namespace decant
