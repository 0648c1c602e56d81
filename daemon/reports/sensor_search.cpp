#include "daemon/reports/sensor_search.h"

#include <cmath>
#include <compare>

namespace decant {
namespace {

std::string_view leading_digits(std::string_view text) {
    return text.substr(0, static_cast<size_t>(std::ranges::find_if_not(text, is_digit) - text.begin()));
}

// As people count: m2 comes before m10.
bool is_naturally_before(std::string_view one, std::string_view other) {
    while (!one.empty() && !other.empty()) {
        const bool are_numbers = is_digit(one[0]) && is_digit(other[0]);
        const std::string_view mine = are_numbers ? leading_digits(one) : one.substr(0, 1);
        const std::string_view theirs = are_numbers ? leading_digits(other) : other.substr(0, 1);
        if (mine.size() != theirs.size()) return mine.size() < theirs.size();
        if (mine != theirs) return mine < theirs;
        one.remove_prefix(mine.size());
        other.remove_prefix(theirs.size());
    }
    return one.size() < other.size();
}

std::array<int64_t, 4> rank_of(const ListedSensor& listed, SensorOrder order) {
    const auto most_causes_first = [&] { return -static_cast<int64_t>(listed.causes().total()); };
    switch (order) {
        case SensorOrder::name: return {};
        case SensorOrder::completeness: return {std::llround(1000 * listed.completeness())};
        case SensorOrder::causes: return {most_causes_first()};
        case SensorOrder::last: return {listed.piece->stream->health.sensor(listed.id).last};
        case SensorOrder::worst: break;
    }
    const auto [condition, sound, complete] = listed.badness();
    return {static_cast<int64_t>(condition), sound, complete, most_causes_first()};
}

std::string searched_text(const ListedSensor& listed) {
    std::string text = listed.piece->stream->spec()->name + ' ' + sensor_name(listed.key()) + ' ';
    text += sensor_condition_names.at(static_cast<size_t>(listed.condition()));
    if (listed.state != "ok") text.append(" ").append(listed.state);
    if (listed.has_causes)
        for (const auto& [cause, count] : listed.causes().occurred()) text.append(" ").append(cause);
    return lower(text);
}

// The queries whose rows are still those of single sensors, and not of groups.
Json queries_by_stream(const Catalog& catalog) {
    Json by_stream = Json::object();
    for (const auto& [name, query] : catalog.queries) {
        const StreamSpec& stream = *catalog.streams.at(catalog.stream_of(*query));
        if (query->plan->output.schema.keys == stream.schema.keys) by_stream[stream.name].push_back(name);
    }
    return by_stream;
}

}  // namespace

SensorSearch::SensorSearch(const Dataflow& dataflow, const HealthBoard& board, const DaemonStatus& daemon,
                           SensorQuestion question)
    : dataflow_(dataflow), board_(board), daemon_(daemon), question_(std::move(question)) {
    for (const std::string_view word : split(question_.search, ' '))
        if (!word.empty()) words_.push_back(lower(word));
    for (const auto& [name, stream] : dataflow.streams())
        if (question_.stream.empty() ? !is_built_in(name) : same_name(name, question_.stream)) streams_.push_back(name);
}

bool SensorSearch::step() {
    constexpr size_t step_sensors = 4'096;
    for (size_t seen = 0; seen < step_sensors && next_stream_ < streams_.size();) {
        const std::string& name = streams_[next_stream_];
        const std::vector<StreamPiece> pieces =
            dataflow_.streams().contains(name) ? pieces_of(dataflow_, daemon_, name) : std::vector<StreamPiece>();
        if (next_piece_ < pieces.size()) {
            seen += scan(pieces[next_piece_], step_sensors - seen);
        } else {
            next_piece_ = next_id_ = 0;
            ++next_stream_;
        }
    }
    const size_t needed = question_.offset + question_.limit;
    if (matches_.size() > 2 * needed) keep_first(needed);
    return next_stream_ < streams_.size();
}

size_t SensorSearch::scan(const StreamPiece& piece, size_t most) {
    const Health& health = piece.stream->health;
    const KeyTable& keys = health.keys();
    size_t seen = 0;
    // By id, since `known` sorts the whole fleet at once.
    for (; next_id_ < keys.id_bound() && seen < most; ++next_id_, ++seen) {
        const std::string_view key = keys.key(next_id_);
        if (keys.find(key) == next_id_ && health.last_reading_of(key) != min_time) consider({board_, piece, next_id_});
    }
    if (next_id_ >= keys.id_bound()) {
        next_id_ = 0;
        ++next_piece_;
    }
    return seen;
}

void SensorSearch::consider(const ListedSensor& listed) {
    ++sensors_;
    if (!words_.empty()) {
        const std::string text = searched_text(listed);
        if (!std::ranges::all_of(words_, [&](const auto& word) { return text.find(word) != std::string::npos; }))
            return;
    }
    conditions_.add(listed.condition());
    if (question_.condition && question_.condition != listed.condition()) return;
    ++matching_;
    const bool is_exact = !words_.empty() && same_name(sensor_name(listed.key()), trim(question_.search));
    matches_.push_back({!is_exact, rank_of(listed, question_.order), next_stream_, std::string(listed.key())});
}

bool SensorSearch::comes_before(const Match& one, const Match& other) {
    const auto order =
        std::tie(one.is_inexact, one.rank, one.stream) <=> std::tie(other.is_inexact, other.rank, other.stream);
    return std::is_eq(order) ? is_naturally_before(one.key, other.key) : std::is_lt(order);
}

void SensorSearch::keep_first(size_t count) {
    if (matches_.size() <= count) return;
    const auto end = matches_.begin() + static_cast<ptrdiff_t>(count);
    std::ranges::nth_element(matches_, end, comes_before);
    matches_.erase(end, matches_.end());
}

Json SensorSearch::row_of(const Match& match) const {
    const std::string& name = streams_[match.stream];
    if (!dataflow_.streams().contains(name)) return {};
    for (const StreamPiece& piece : pieces_of(dataflow_, daemon_, name)) {
        const Health& health = piece.stream->health;
        if (health.last_reading_of(match.key) == min_time) continue;
        const ListedSensor listed(board_, piece, health.keys().find(match.key));
        Json row = listed.row(board_);
        row["rejected"] = listed.rejected;
        const std::vector<std::string>& names = piece.stream->spec()->schema.keys;
        Json& keys = row["keys"] = Json::object();
        for (size_t i = 0; i < names.size(); ++i) keys[names[i]] = key_part(match.key, i);
        return row;
    }
    return {};
}

Json SensorSearch::reply() {
    keep_first(question_.offset + question_.limit);
    const auto first = matches_.begin() + static_cast<ptrdiff_t>(std::min(question_.offset, matches_.size()));
    std::ranges::nth_element(matches_, first, comes_before);
    matches_.erase(matches_.begin(), first);
    std::ranges::sort(matches_, comes_before);
    Json rows = Json::array();
    for (const Match& match : matches_)
        if (Json row = row_of(match); !row.is_null()) rows.push_back(std::move(row));
    return {{"ok", true},
            {"rows", rows},
            {"sensors", sensors_},
            {"matching", matching_},
            {"conditions", conditions_.json()},
            {"queries", queries_by_stream(dataflow_.catalog())}};
}

}  // namespace decant
