// SHOW SENSORS.
#include "daemon/reports/sensor_report.h"

#include <cmath>

namespace decant {
namespace {

// Of a sensor's recent readings. A few lone spikes stay below it.
constexpr double telling_share = 0.05;

StreamPiece piece_of(const Dataflow& dataflow, const std::string& stream) {
    StreamPiece piece{dataflow.streams().at(stream).get()};
    for (const auto& [name, query] : dataflow.queries())
        if ((!query->reject_counts.causes.totals().empty() || !query->reject_counts.by_rule().empty()) &&
            same_name(dataflow.catalog().stream_of(*query->spec), stream))
            piece.queries.push_back(query.get());
    return piece;
}

std::string_view state_for(std::optional<HealthEvent> alert) {
    return alert ? health_event_names.at(static_cast<size_t>(*alert)) : "ok";
}

// `board` may be null if it has no alert on the sensor.
std::string_view state_of_column(const HealthBoard* board, const RunningStream& stream, SensorId id, size_t number) {
    const Health& health = stream.health;
    const StreamSpec& spec = *stream.spec();
    if (health.signal(id, number).is_silent()) return "silent";
    if (health.signal(id, number).habits.is_stuck()) return "stuck";
    if (board == nullptr) return "ok";
    const std::string& column = spec.schema.fields[health.fields()[number]].name;
    return state_for(board->alert_on(spec.name, health.keys().key(id), column));
}

std::string_view state_of(const HealthBoard& board, const RunningStream& stream, SensorId id) {
    if (stream.health.sensor(id).is_silent != 0) return "silent";
    const std::optional<HealthEvent> alert = board.alert_on(stream.spec()->name, stream.health.keys().key(id));
    for (size_t number = 0; number < stream.health.fields().size(); ++number)
        if (const auto state = state_of_column(alert ? &board : nullptr, stream, id, number); state != "ok")
            return state;
    // A query may have found it in a column that it computed.
    return state_for(alert);
}

Json counts_of(const CauseTally& tally) {
    Json counts = Json::object();
    for (const auto& [cause, count] : tally.occurred()) counts[std::string(cause)] = count;
    return counts;
}

double rounded_share(double share) {
    return std::round(1000 * std::min(share, 1.0)) / 1000;
}

Json causes_by_query(const ListedSensor& listed) {
    Json by_query = Json::object();
    for (const RunningQuery* query : listed.piece->queries)
        for (const CauseCounts::OfColumn& its : query->reject_counts.causes.columns_of(listed.key()))
            by_query[query->spec->name][its.column] = counts_of(its.tally);
    return by_query;
}

}  // namespace

std::vector<StreamPiece> pieces_of(const Dataflow& dataflow, const DaemonStatus& daemon, const std::string& stream) {
    std::vector<StreamPiece> pieces{piece_of(dataflow, stream)};
    for (const Dataflow* part : daemon.parts_with(stream)) pieces.push_back(piece_of(*part, stream));
    return pieces;
}

ListedSensor::ListedSensor(const HealthBoard& board, const StreamPiece& its_piece, SensorId its_id)
    : piece(&its_piece), id(its_id), state(state_of(board, *its_piece.stream, its_id)) {
    for (const RunningQuery* query : piece->queries) {
        for (const CauseCounts::OfColumn& its : query->reject_counts.causes.columns_of(key())) {
            has_causes = true;
            recent = std::max(recent, its.doubtful.share() + its.faulty.share());
            recent_faults = std::max(recent_faults, its.faulty.share());
        }
        if (const std::optional<RuleRejects>& rejects = query->reject_counts.by_sensor) {
            const RuleRejects::Figures its =
                rejects->of(key(), static_cast<uint64_t>(piece->stream->health.sensor(id).readings));
            has_causes = has_causes || its.total > 0;
            rejected = std::max(rejected, its.total);
            recent = std::max(recent, its.recent);
            recent_faults = std::max(recent_faults, its.recent);
        }
    }
}

SensorCondition ListedSensor::condition() const {
    if (state != "ok" || recent_faults >= telling_share) return SensorCondition::faulty;
    return recent >= telling_share ? SensorCondition::doubted : SensorCondition::ok;
}

double ListedSensor::completeness() const {
    const Health& health = piece->stream->health;
    double sum = 0;
    double columns = 0;
    for (size_t number = 0; number < health.fields().size(); ++number) {
        const double share = health.completeness(id, number);
        if (is_null(share)) continue;
        sum += share;
        ++columns;
    }
    return columns > 0 ? sum / columns : health.completeness(id, health.fields().size());
}

// In whole percents, so that a list does not shuffle with each reading.
ListedSensor::Badness ListedSensor::badness() const {
    const auto percent = [](double share) { return static_cast<int>(std::lround(100 * std::clamp(share, 0.0, 1.0))); };
    const double complete = completeness();
    const bool gives_nothing = piece->stream->health.sensor(id).is_silent != 0 || state == "stuck";
    return {condition(), gives_nothing ? 0 : percent(complete * (1 - recent)), percent(complete)};
}

CauseTally ListedSensor::causes() const {
    if (!has_causes) return {};
    // Two queries may have marked the very same readings, so only the higher count is sure.
    std::map<std::string_view, CauseTally> by_column;
    for (const RunningQuery* query : piece->queries) {
        for (const CauseCounts::OfColumn& its : query->reject_counts.causes.columns_of(key())) {
            auto& most = by_column[its.column].counts;
            std::ranges::transform(most, its.tally.counts, most.begin(), std::ranges::max);
        }
    }
    CauseTally all;
    for (const auto& [column, tally] : by_column) all += tally;
    return all;
}

Json ListedSensor::row(const HealthBoard& board) const {
    const RunningStream& stream = *piece->stream;
    const Health& health = stream.health;
    const StreamSpec& spec = *stream.spec();
    Json columns = Json::object();
    for (size_t number = 0; number < health.fields().size(); ++number) {
        const size_t field = health.fields()[number];
        const ErrorSpec& errors = spec.errors[field];
        const Health::Signal& signal = health.signal(id, number);
        columns[spec.schema.fields[field].name] = {
            {"state", state_of_column(&board, stream, id, number)},
            {"value", number_or_null(signal.last)},
            {"accuracy", number_or_null(errors.accuracy + (errors.relative_accuracy * std::abs(signal.last)))},
            {"confidence", number_or_null(Level().z() * (errors.learn_noise ? signal.noise() : errors.noise))},
            {"completeness", number_or_null(health.completeness(id, number))}};
    }
    return {{"stream", spec.name},
            {"sensor", sensor_name(health.keys().key(id))},
            {"state", state},
            {"condition", sensor_condition_names.at(static_cast<size_t>(condition()))},
            {"last", time_text(health.sensor(id).last)},
            {"readings", static_cast<uint64_t>(health.sensor(id).readings)},
            {"completeness", health.completeness(id, health.fields().size())},
            {"columns", columns},
            {"causes", counts_of(causes())},
            {"recent_causes", has_causes ? Json(rounded_share(recent)) : Json()},
            {"causes_by_query", causes_by_query(*this)}};
}

Json ConditionCounts::json() const {
    Json named = Json::object();
    for (size_t i = 0; i < counts.size(); ++i) named[std::string(sensor_condition_names.at(i))] = counts.at(i);
    return named;
}

Json show_sensors(const Dataflow& dataflow, const HealthBoard& board, const DaemonStatus& daemon,
                  const std::string& stream) {
    std::vector<StreamPiece> pieces;
    for (const auto& [name, running] : dataflow.streams())
        if (stream.empty() ? !is_built_in(name) : same_name(name, stream))
            std::ranges::move(pieces_of(dataflow, daemon, name), std::back_inserter(pieces));
    std::vector<ListedSensor> all;
    ConditionCounts conditions;
    for (const StreamPiece& piece : pieces)
        for (const SensorId id : piece.stream->health.known())
            conditions.add(all.emplace_back(board, piece, id).condition());
    // Those that come first are listed, if there is no room for all.
    const auto rank = [](const ListedSensor& one) {
        return std::tuple(one.state == "ok", one.condition(), -one.recent, !one.has_causes);
    };
    if (all.size() > limits::shown_sensors) std::ranges::stable_sort(all, {}, rank);
    Json rows = Json::array();
    for (const ListedSensor& listed : std::span(all).first(std::min(all.size(), limits::shown_sensors)))
        rows.push_back(listed.row(board));
    return {{"rows", rows}, {"sensors", all.size()}, {"conditions", conditions.json()}};
}

}  // namespace decant
