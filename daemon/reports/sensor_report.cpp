// SHOW SENSORS.
#include "daemon/reports/report.h"

namespace decant {
namespace {

// Of a sensor's recent readings. A few lone spikes stay below it.
constexpr double telling_share = 0.05;

// A stream, or one partition's piece of it, with the queries of its readings that have given a cause.
struct StreamPiece {
    const RunningStream* stream;
    std::vector<const RunningQuery*> queries{};
};

struct ListedSensor {
    const StreamPiece* piece;
    SensorId id;
    std::string_view state;
    bool has_causes = false;
    // The most in any column and query.
    double recent = 0;
    double recent_faults = 0;

    [[nodiscard]] std::string_view key() const { return piece->stream->health.keys().key(id); }
    [[nodiscard]] std::string_view condition() const {
        if (state != "ok" || recent_faults >= telling_share) return "faulty";
        return recent >= telling_share ? "doubted" : "ok";
    }
    // Those that come first are listed, if there is no room for all.
    [[nodiscard]] std::tuple<bool, bool, bool> rank() const {
        return {state == "ok", condition() == "ok", !has_causes};
    }
};

StreamPiece piece_of(const Dataflow& dataflow, const std::string& stream) {
    StreamPiece piece{dataflow.streams().at(stream).get()};
    for (const auto& [name, query] : dataflow.queries())
        if (!query->reject_counts.causes.totals().empty() &&
            same_name(dataflow.catalog().stream_of(*query->spec), stream))
            piece.queries.push_back(query.get());
    return piece;
}

std::string_view state_for(std::optional<HealthEvent> alert) {
    return alert ? health_event_names.at(static_cast<size_t>(*alert)) : "ok";
}

std::string_view state_of_column(const HealthBoard& board, const RunningStream& stream, SensorId id, size_t number) {
    const Health& health = stream.health;
    const StreamSpec& spec = *stream.spec();
    if (health.signal(id, number).is_silent()) return "silent";
    if (health.signal(id, number).habits.is_stuck()) return "stuck";
    const std::string& column = spec.schema.fields[health.fields()[number]].name;
    return state_for(board.alert_on(spec.name, health.keys().key(id), column));
}

std::string_view state_of(const HealthBoard& board, const RunningStream& stream, SensorId id) {
    if (stream.health.sensor(id).is_silent != 0) return "silent";
    for (size_t number = 0; number < stream.health.fields().size(); ++number)
        if (const std::string_view state = state_of_column(board, stream, id, number); state != "ok") return state;
    // A query may have found it in a column that it computed.
    return state_for(board.alert_on(stream.spec()->name, stream.health.keys().key(id)));
}

ListedSensor listing_of(const HealthBoard& board, const StreamPiece& piece, SensorId id) {
    ListedSensor listed{&piece, id, state_of(board, *piece.stream, id)};
    for (const RunningQuery* query : piece.queries) {
        for (const CauseCounts::OfColumn& its : query->reject_counts.causes.columns_of(listed.key())) {
            listed.has_causes = true;
            listed.recent = std::max(listed.recent, its.doubtful.share() + its.faulty.share());
            listed.recent_faults = std::max(listed.recent_faults, its.faulty.share());
        }
    }
    return listed;
}

Json counts_of(const CauseTally& tally) {
    Json counts = Json::object();
    for (const auto& [cause, count] : tally.occurred()) counts[std::string(cause)] = count;
    return counts;
}

double rounded_share(double share) {
    return std::round(1000 * std::min(share, 1.0)) / 1000;
}

void add_causes(Json& row, const ListedSensor& listed) {
    Json by_query = Json::object();
    // Two queries may have marked the very same readings, so only the higher count is sure.
    std::map<std::string_view, CauseTally> by_column;
    for (const RunningQuery* query : listed.piece->queries) {
        for (const CauseCounts::OfColumn& its : query->reject_counts.causes.columns_of(listed.key())) {
            by_query[query->spec->name][its.column] = counts_of(its.tally);
            auto& most = by_column[its.column].counts;
            std::ranges::transform(most, its.tally.counts, most.begin(), std::ranges::max);
        }
    }
    CauseTally all;
    for (const auto& [column, tally] : by_column) all += tally;
    row["causes"] = counts_of(all);
    row["recent_causes"] = listed.has_causes ? Json(rounded_share(listed.recent)) : Json();
    row["causes_by_query"] = by_query;
}

Json row_of(const HealthBoard& board, const ListedSensor& listed) {
    const RunningStream& stream = *listed.piece->stream;
    const Health& health = stream.health;
    const StreamSpec& spec = *stream.spec();
    const SensorId id = listed.id;
    Json columns = Json::object();
    for (size_t number = 0; number < health.fields().size(); ++number) {
        const size_t field = health.fields()[number];
        const ErrorSpec& errors = spec.errors[field];
        const Health::Signal& signal = health.signal(id, number);
        columns[spec.schema.fields[field].name] = {
            {"state", state_of_column(board, stream, id, number)},
            {"value", number_or_null(signal.last)},
            {"accuracy", number_or_null(errors.accuracy + (errors.relative_accuracy * std::abs(signal.last)))},
            {"confidence", number_or_null(Level().z() * (errors.learn_noise ? signal.noise() : errors.noise))},
            {"completeness", number_or_null(health.completeness(id, number))}};
    }
    Json row = {{"stream", spec.name},
                {"sensor", sensor_name(health.keys().key(id))},
                {"state", listed.state},
                {"condition", listed.condition()},
                {"last", time_text(health.sensor(id).last)},
                {"readings", static_cast<uint64_t>(health.sensor(id).readings)},
                {"completeness", health.completeness(id, health.fields().size())},
                {"columns", columns}};
    add_causes(row, listed);
    return row;
}

}  // namespace

Json show_sensors(const Dataflow& dataflow, const HealthBoard& board, const DaemonStatus& daemon,
                  const std::string& stream) {
    std::vector<StreamPiece> pieces;
    for (const auto& [name, running] : dataflow.streams()) {
        if (stream.empty() ? is_built_in(name) : !same_name(name, stream)) continue;
        pieces.push_back(piece_of(dataflow, name));
        for (const Dataflow* part : daemon.parts_with(name)) pieces.push_back(piece_of(*part, name));
    }
    std::vector<ListedSensor> all;
    for (const StreamPiece& piece : pieces)
        for (const SensorId id : piece.stream->health.known()) all.push_back(listing_of(board, piece, id));
    if (all.size() > limits::shown_sensors) std::ranges::stable_sort(all, {}, &ListedSensor::rank);
    Json rows = Json::array();
    for (const ListedSensor& listed : std::span(all).first(std::min(all.size(), limits::shown_sensors)))
        rows.push_back(row_of(board, listed));
    return {{"rows", rows}, {"sensors", all.size()}};
}

}  // namespace decant
