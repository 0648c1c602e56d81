#include "daemon/connectors/mqtt/sparkplug/row_maker.h"

#include <fmt/format.h>

#include "engine/formats/encoder.h"

namespace decant::sparkplug {
namespace {

bool is_faulty(const Reading& reading) {
    return reading.kind == Reading::Kind::bad_quality || reading.kind == Reading::Kind::unsupported;
}

// These steer the protocol, and measure nothing.
bool is_control(std::string_view metric) {
    return metric == "bdSeq" || metric.starts_with("Node Control/") || metric.starts_with("Device Control/");
}

std::string date_text(uint64_t time_ms) {
    return time_ms < latest_time / millisecond ? time_text(static_cast<Time>(time_ms) * millisecond) : "";
}

// For sys.rejects, and for the `unmatched` sink.
std::string as_json(const std::string& topic, std::span<const Reading> readings) {
    std::string line = R"({"topic":)";
    append_json_string(line, topic);
    line += fmt::format(R"(,"timestamp":{})", readings.front().time_ms);
    for (const Reading& reading : readings) {
        append_json_string(line += ',', reading.metric);
        line += ':';
        if (reading.kind == Reading::Kind::text)
            append_json_string(line, reading.text);
        else
            line += is_faulty(reading) || reading.text.empty() ? "null" : reading.text;
    }
    return line + '}';
}

}  // namespace

void RowMaker::take(const std::string& topic, Labels labels, std::vector<Reading> readings) {
    RowBuilder* const builder = target().builder(options().stream);
    const auto is_declared = [&](std::string_view name) {
        return builder != nullptr && builder->find(name).index != RowBuilder::no_slot;
    };
    std::erase_if(readings, [&](const Reading& one) { return is_control(one.metric) && !is_declared(one.metric); });
    std::ranges::stable_sort(readings, {}, &Reading::time_ms);
    const bool is_long = is_declared("metric");
    label(topic, std::move(labels), 1);
    feed({});  // Starts a delivery.
    for (std::span<const Reading> rest = readings; !rest.empty();) {
        std::set<std::string_view> names{rest.front().metric};
        while (!is_long && names.size() < rest.size() && rest[names.size()].time_ms == rest.front().time_ms)
            if (!names.insert(rest[names.size()].metric).second) break;
        add_row(rest.first(names.size()), is_long);
        rest = rest.subspan(names.size());
    }
    finish(Ending::whole);
}

bool RowMaker::is_pulses(std::string_view metric) {
    RowBuilder* const builder = target().builder(options().stream);
    return builder != nullptr && std::ranges::any_of(builder->spec()->schema.fields, [&](const Field& field) {
               if (field.kind != SignalKind::pulses) return false;
               const bool is_long = builder->find("metric").index != RowBuilder::no_slot;
               return builder->find(is_long ? "value" : metric).index == builder->slot_of_column(field.name).index;
           });
}

bool RowMaker::offer(RowBuilder& builder, std::string_view name, const Reading& reading) {
    using enum Reading::Kind;
    const RowBuilder::Slot slot = builder.find(name);
    std::string_view value = is_faulty(reading) ? "" : std::string_view(reading.text);
    // A metric that only happens to have the name of the TIME column is no timestamp.
    const bool is_namesake =
        same_name(name, builder.spec()->schema.time) && std::ranges::count(builder.time_slots(), slot.index) > 0;
    if (slot.index == RowBuilder::no_slot || is_namesake) {
        const bool is_null = reading.kind != text && value.empty();
        take_undeclared(builder, name, is_null ? std::string_view("null") : value,
                        reading.kind == text ? Spelling::text : Spelling::bare);
        return builder.spec()->keeps_others;
    }
    if (reading.kind == boolean && builder.gives_number(slot)) value = value == "true" ? "1" : "0";
    if (reading.kind == date && !builder.gives_number(slot))
        value = dates_.emplace_back(date_text(std::stoull(reading.text)));
    builder.set(slot, value);
    return true;
}

void RowMaker::add_row(std::span<const Reading> readings, bool is_long) {
    const std::string& stream = options().stream;
    const std::string raw = as_json(options().origin, readings);
    RowBuilder* const builder = builder_for(stream, raw);
    if (builder == nullptr) return;
    start_row(*builder);
    dates_.clear();
    const uint64_t time_ms = readings.front().time_ms;
    const std::string timestamp = time_ms > 0 ? std::to_string(time_ms) : "";
    context().timestamp = timestamp;
    context().timestamp_unit = millisecond;
    context().timestamp_optional = true;
    if (is_long) builder->set(builder->find("metric"), readings.front().metric);
    std::vector<const Reading*> used;
    for (const Reading& reading : readings) {
        counts_.bad_quality += reading.kind == Reading::Kind::bad_quality ? 1U : 0U;
        counts_.unsupported += reading.kind == Reading::Kind::unsupported ? 1U : 0U;
        if (offer(*builder, is_long ? "value" : std::string_view(reading.metric), reading)) used.push_back(&reading);
    }
    // A node or a device that has none of the stream's metrics is no sensor of it.
    if (used.empty() || !picks(*builder)) return forward_unmatched(raw);
    const bool has_no_date = time_ms == 0 || builder->spec()->timing.stamped_on_arrival;
    if (has_no_date && std::ranges::any_of(used, &Reading::is_historical))
        return reject(stream, {Reason::bad_time, "a historical reading needs a timestamp, and a TIME column"}, raw);
    if (auto problem = finish_row(*builder)) return reject(stream, std::move(*problem), raw);
    reject_bad_values(*builder, stream, raw);
    for (const Reading* reading : used)
        if (is_faulty(*reading))
            reject(stream, {Reason::bad_value, quote(reading->metric) + ' ' + reading->text, true}, raw);
}

}  // namespace decant::sparkplug
