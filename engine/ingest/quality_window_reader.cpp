#include "engine/ingest/quality_window_reader.h"

#include <simdjson.h>

namespace decant {
namespace {

bool failed(simdjson::error_code code) {
    return code != simdjson::SUCCESS;
}

double number_in(const simdjson::dom::object& object, std::string_view name) {
    simdjson::dom::element element;
    double number = 0;
    if (failed(object[name].get(element))) return absent_real;
    return failed(element.get(number)) ? null_real : number;
}

std::string text_of(const simdjson::dom::element& element) {
    std::string_view text;
    return failed(element.get(text)) ? simdjson::minify(element) : std::string(text);
}

std::string text_in(const simdjson::dom::object& object, std::string_view name) {
    simdjson::dom::element element;
    return failed(object[name].get(element)) ? "" : text_of(element);
}

}  // namespace

std::optional<QualityRecord> parse_quality_record(std::string_view line) {
    if (line.starts_with('#')) line.remove_prefix(1);
    simdjson::dom::parser parser;
    simdjson::dom::object body;
    if (failed(parser.parse(line.data(), line.size())["_quality"].get(body))) return std::nullopt;
    const auto from = TimeReader({}).read(text_in(body, "from"));
    const auto to = TimeReader({}).read(text_in(body, "to"));
    if (!from || !to) return std::nullopt;

    QualityRecord record{text_in(body, "stream"), text_in(body, "column"), {}, from->first, to->first, {}};
    if (simdjson::dom::object key; !failed(body["key"].get(key)))
        for (const auto part : key) record.key.emplace(part.key, text_of(part.value));
    for (size_t i = 0; i < value_part_suffixes.size(); ++i)
        record.statement.of_value.at(i) = number_in(body, value_part_suffixes.at(i).substr(1));
    for (size_t i = 0; i < row_part_names.size(); ++i)
        record.statement.of_row.at(i) = number_in(body, row_part_names.at(i));
    return record;
}

QualityWindowReader::QualityWindowReader(std::shared_ptr<const StreamSpec> spec)
    : spec_(std::move(spec)),
      keys_(limits::sensors + limits::unrecorded_rows + (2 * limits::batch_rows)),
      waiting_(spec_->schema, keys_.table()),
      released_(waiting_) {}

void QualityWindowReader::add(const Batch& rows) {
    if (waiting_.empty() && keys_.table()->size() > limits::sensors) {
        keys_.sweep();
        for (auto& [field, by_sensor] : last_) by_sensor.clear();
    }
    const size_t first = waiting_.size();
    waiting_.append(rows, 0, rows.size());
    keys_.follow(rows.keys);
    keys_.map_all(std::span(waiting_.sensors).subspan(first));
}

void QualityWindowReader::apply(const QualityRecord& record) {
    std::string key;
    std::optional<size_t> field;
    bool names_sensor = true;
    for (const InputColumn& input : spec_->inputs) {
        const ColumnRef column = input.column;
        names_sensor = names_sensor && !input.from_file;
        if (input.from_file) continue;
        const auto part = record.key.find(input.sources.front());
        if (column.kind == ColumnRef::Kind::key) append_key_part(key, part != record.key.end() ? part->second : "");
        const bool is_measured = column.kind == ColumnRef::Kind::field && spec_->schema.fields[column.index].measured;
        if (is_measured && same_name(input.sources.front(), record.column)) field = column.index;
    }
    if (!field) return;
    const SensorId sensor = names_sensor ? keys_.table()->find(key) : no_sensor;
    std::vector<std::optional<StatedParts>>& by_sensor = last_[*field];
    by_sensor.resize(keys_.table()->id_bound());
    for (size_t row = waiting_.size(); row-- > 0;) {
        // With a key FROM FILE, one file is one sensor.
        if (names_sensor && waiting_.sensors[row] != sensor) continue;
        // A revision may come in the middle of a run, with an older time.
        const Time time = waiting_.times[row];
        if (time < record.from && waiting_.revisions[row] == 0) break;
        if (std::min(std::max(time, record.from), record.to) == time) state(row, *field, record.statement);
    }
    if (sensor != no_sensor) by_sensor[sensor] = record.statement;
}

void QualityWindowReader::state(size_t row, size_t field, const StatedParts& statement) {
    Column& column = waiting_.columns[field];
    if (states_confidence(column.quality.basis[row])) return;
    const Cell cell = stated_.cell(column.reals[row], statement);
    column.set(row, cell.measurement, cell.colour);
    waiting_.set_timing(row, StatedQuality::timing(statement));
}

bool QualityWindowReader::is_recorded(size_t row) const {
    return !last_.empty() && std::ranges::all_of(last_, [&](const auto& of_field) {
        const Column& column = waiting_.columns[of_field.first];
        return column.quality.basis[row] != Basis::settled || column.null_at(row);
    });
}

const Batch& QualityWindowReader::release(bool all) {
    all = all || waiting_.size() >= limits::unrecorded_rows || keys_.table()->size() > limits::sensors;
    size_t count = 0;
    for (; count < waiting_.size() && (all || is_recorded(count)); ++count) {
        for (const auto& [field, by_sensor] : last_) {
            const SensorId sensor = waiting_.sensors[count];
            if (sensor >= by_sensor.size()) continue;
            if (const std::optional<StatedParts>& statement = by_sensor[sensor]) state(count, field, *statement);
        }
    }
    released_.clear();
    if (count == 0) return released_;
    released_.append(waiting_, 0, count);
    waiting_.retain(count, waiting_.size());
    return released_;
}

}  // namespace decant
