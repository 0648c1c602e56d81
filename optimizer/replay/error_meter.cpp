#include "optimizer/replay/error_meter.h"

#include <boost/container_hash/hash.hpp>

namespace decant {
namespace {

using Rule = ErrorPath::Rule;

// By a hash, since every so many would lock on to one place in each window.
bool is_picked(Time time, uint32_t one_in) {
    size_t hash = 0;
    boost::hash_combine(hash, time);
    return hash % one_in == 0;
}

bool thins(const Node& node) {
    const Effect& effect = node.effect();
    return !effect.bands.empty() || effect.kind == Effect::Kind::thin || effect.kind == Effect::Kind::windows;
}

bool has_auto(const Effect& effect) {
    return effect.rate.tuned() || effect.window.size.tuned() || std::ranges::any_of(effect.bands, &Rate::tuned);
}

Rule rule_of(const Node& node, size_t field) {
    const Effect& effect = node.effect();
    if (effect.kind == Effect::Kind::windows) return Rule::window;
    if (effect.draws_lines) return Rule::line;
    return effect.bands.empty() && node.schema->fields[field].kind != SignalKind::steps ? Rule::line : Rule::hold;
}

// The one field of its input that the column is a copy, a multiple or a summary of, with the factor.
std::optional<std::pair<size_t, double>> source_of(const Graph& graph, const Node& node, size_t field) {
    using enum Lineage::Kind;
    const Lineage& lineage = node.lineages.at(field);
    const Schema& input = *graph.nodes()[node.input].schema;
    const bool stands_in = lineage.kind != other && lineage.kind != sum && lineage.kind != slope;
    if (!stands_in || lineage.terms.size() != 1 || node.effect().kind == Effect::Kind::merge ||
        node.schema->keys != input.keys)
        return std::nullopt;
    const auto [source, factor] = *lineage.terms.begin();
    if (source >= input.fields.size() || !input.fields[source].measured) return std::nullopt;
    return std::pair(source, factor);
}

void find_band(const Node& node, ErrorPath& path) {
    const Effect& effect = node.effect();
    const auto banded = std::ranges::find(effect.banded_fields, path.row_field);
    if (path.readings == node.input && banded != effect.banded_fields.end())
        path.band = effect.bands[static_cast<size_t>(banded - effect.banded_fields.begin())];
}

}  // namespace

Result<ErrorPath> trace_error(const Graph& graph, size_t field) {
    const std::vector<Node>& nodes = graph.nodes();
    ErrorPath path;
    size_t index = nodes.size() - 1;
    for (; nodes[index].stage != nullptr; index = nodes[index].input) {
        const Node& node = nodes[index];
        const auto source = source_of(graph, node, field);
        if (!source || (path.rows != no_node && source->second != 1)) break;
        if (thins(node) && path.rows == no_node)
            path = {rule_of(node, field), node.input, source->first, index, field, path.factor};
        if (thins(node) && has_auto(node.effect()))
            std::tie(path.readings, path.reading_field) = std::pair(node.input, source->first);
        path.factor *= std::abs(source->second);
        field = source->first;
    }
    if (path.rows != no_node) find_band(nodes[path.rows], path);
    if (graph.sleep() != no_node && !path.band) return ErrorPath{Rule::unseen};
    for (; path.rows == no_node && nodes[index].stage != nullptr; index = nodes[index].input)
        if (thins(nodes[index]))
            return Error{
                "bad_requirement", "error() is of a column that stands for one sensor's readings",
                "name one that COMPRESS, DEADBAND or SAMPLE has kept, or a mean or a median; or use confidence()"};
    return path;
}

ErrorMeter::ErrorMeter(const Graph& graph, ErrorPath path, const std::function<Graph::Place(size_t)>& place_of,
                       Listener listener)
    : path_(std::move(path)),
      kind_(graph.nodes()[path_.rows].schema->fields[path_.row_field].kind),
      listener_(std::move(listener)),
      of_readings_(place_of(path_.readings), std::bind_front(&ErrorMeter::take_readings, this)),
      of_rows_(place_of(path_.rows), std::bind_front(&ErrorMeter::take_rows, this)) {}

void ErrorMeter::take_readings(const Batch& batch) {
    sensors_.follow(batch.keys);
    const std::vector<double>& values = batch.columns[path_.reading_field].reals;
    for (size_t row = 0; row < batch.size(); ++row) {
        if (!batch.kept(row) || is_null(values[row])) continue;
        Sensor& sensor = sensors_[batch.sensors[row]];
        if (!is_picked(batch.times[row], sensor.one_in)) continue;
        sensor.waiting.push_back({batch.times[row], values[row], sensor.one_in});
        if (sensor.waiting.size() < limits::compared_readings) continue;
        sensor.one_in = std::min<uint32_t>(2 * sensor.one_in, limits::window_rows);
        std::erase_if(sensor.waiting, [&](const Reading& one) { return !is_picked(one.time, sensor.one_in); });
        for (Reading& one : sensor.waiting) one.weight = std::max(one.weight, sensor.one_in);
        // Readings of one time are all picked together.
        sensor.waiting.resize(std::min(sensor.waiting.size(), limits::compared_readings - 1));
    }
}

void ErrorMeter::take_rows(const Batch& batch) {
    sensors_.follow(batch.keys);
    for (size_t row = 0; row < batch.size(); ++row)
        if (batch.kept(row) || path_.rule == Rule::hold) compare(batch, row);
}

double ErrorMeter::between(double from, double to) const {
    return kind_ == SignalKind::angle ? turn_between(from, to) : to - from;
}

void ErrorMeter::compare(const Batch& batch, size_t row) {
    Sensor& sensor = sensors_[batch.sensors[row]];
    const RowTiming timing = batch.timing(row);
    const double value = batch.kept(row) ? batch.columns[path_.row_field].reals[row] : absent_real;
    // A window's value stands at its middle, and for the time until the next window is nearer.
    const bool is_window = timing.span_ns > 0 && timing.slots == 0;
    const Time time = batch.times[row] + (is_window ? std::llround(timing.span_ns / 2) : 0);
    const double hop_ns = timing.period_ns > 0 ? std::min(timing.period_ns, timing.span_ns) : timing.span_ns + 2;
    const Time end = path_.rule == Rule::window ? time + std::llround(hop_ns / 2) : time + 1;
    if (is_absent(value) && path_.rule == Rule::line) return;

    const auto rebuilt_at = [&](Time at) {
        const bool is_own = path_.rule == Rule::window || at >= time || is_null(sensor.value);
        if (is_own && !is_absent(value)) return value;
        if (path_.rule == Rule::hold || is_null(value) || at <= sensor.time) return sensor.value;
        return sensor.value +
               (between(sensor.value, value) * to_seconds(at - sensor.time) / to_seconds(time - sensor.time));
    };
    const size_t before = sensor.waiting.size();
    std::erase_if(sensor.waiting, [&](const Reading& reading) {
        if (reading.time >= end) return false;
        const double error = path_.factor * std::abs(between(rebuilt_at(reading.time), reading.value));
        if (!is_null(error)) listener_(batch, row, reading.time, error, reading.weight);
        return true;
    });
    if (sensor.waiting.size() < std::min(before, limits::compared_readings / 4))
        sensor.one_in = std::max(1U, sensor.one_in / 2);
    if (!is_absent(value)) std::tie(sensor.time, sensor.value) = std::pair(time, value);
}

}  // namespace decant
