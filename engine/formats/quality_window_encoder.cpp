// Quality windows: rows go bare, and a record follows each run of one sensor's rows, for each measurement.
#include <map>

#include "engine/base/text.h"
#include "engine/formats/encoder.h"
#include "engine/ingest/stated_quality.h"

namespace decant {
namespace {

// The rows of one column since its last record.
struct Run {
    Time from = min_time;
    double rows = 0;
    double values = 0;  // Rows that were not null.
    double timeliness = 0;
    double widest = 0;
    Measurement sums{0, 0, 0, 0, 0, 0, 0};
    double overlap = 0;
    RowTiming timing{0, 0, 0, 0, 0, 0, 0};

    void persist(Archive& archive) {
        archive(1, from, 2, rows, 3, values, 4, timeliness, 5, widest, 6, sums, 7, overlap, 8, timing);
    }
};

struct Sensor {
    std::vector<Run> runs;  // By field.
    Time last = min_time;
    Time stalls = max_time;  // When its runs are closed, unless another row comes.

    // A record covers the times from its first row on, so an earlier row cannot join its run.
    [[nodiscard]] bool starts_after(Time time) const {
        return std::ranges::any_of(runs, [&](const Run& run) { return run.rows > 0 && run.from > time; });
    }
    void persist(Archive& archive) { archive(1, runs, 2, last, 3, stalls); }
};

void append_member(std::string& out, std::string_view name, double number) {
    out.append(",\"").append(name) += "\":";
    if (std::isfinite(number))
        append_number(out, number);
    else
        out += "null";
}

class QualityWindowEncoder final : public Encoder {
public:
    QualityWindowEncoder(const Schema& schema, const Level& level, EncodeOptions options)
        : Encoder(schema, level, options) {
        options.quality = QualityForm::none;
        bare_ = Encoder::make(schema, level, std::move(options));
    }

    [[nodiscard]] std::string header() const override { return bare_->header(); }

    void encode_row(const Batch& batch, size_t row, Time now, std::string& out) override {
        if (batch.revisions[row] != 0 && options().revisions != Revisions::none)
            return encode_revision(batch, row, now, out);
        const Time time = batch.times[row];
        close_stalled(time, out);
        const std::string_view key = batch.keys->key(batch.sensors[row]);
        auto known = sensors_.find(key);
        if (known != sensors_.end() && known->second.starts_after(time)) close_all(key, known->second, out);
        bare_->encode_row(batch, row, now, out);
        if (known == sensors_.end()) {
            if (sensors_.size() >= limits::sensors) close_stalled(max_time, out);
            known = sensors_.emplace(key, Sensor{std::vector<Run>(schema().fields.size())}).first;
        }
        Sensor& sensor = known->second;
        const Duration timeout = stall_timeout(batch, row, sensor.last);
        sensor.last = sensor.starts_after(min_time) ? std::max(sensor.last, time) : time;
        sensor.stalls = sensor.last + timeout;
        first_stall_ = std::min(first_stall_, sensor.stalls);
        for (size_t field = 0; field < sensor.runs.size(); ++field) {
            if (!schema().fields[field].measured) continue;
            add(sensor.runs[field], batch, row, field, now);
            if (sensor.runs[field].rows >= static_cast<double>(schema().fields[field].quality_window.rows({})))
                close(key, sensor, field, out);
        }
    }

    // Keeps the run open. Otherwise nearly every row that passes a DEADBAND would have a record of its own.
    void skip_row(const Batch& batch, size_t row, std::string& out) override {
        const Time time = batch.times[row];
        close_stalled(time, out);
        const auto known = sensors_.find(batch.keys->key(batch.sensors[row]));
        if (known == sensors_.end()) return;
        Sensor& sensor = known->second;
        sensor.stalls =
            std::max(sensor.stalls, std::min(time + stall_timeout(batch, row, sensor.last), sensor.last + hour));
    }

    void advance(Time watermark, bool flush, std::string& out) override {
        close_stalled(flush ? max_time : watermark, out);
    }

    void persist(Archive& archive) override { archive(1, sensors_, 2, first_stall_); }

private:
    // A revision is a run of its own. A store that overwrites takes records for comments, so it gets none.
    void encode_revision(const Batch& batch, size_t row, Time now, std::string& out) const {
        bare_->encode_row(batch, row, now, out);
        if (batch.revisions[row] < 0 || options().revisions == Revisions::overwrite) return;
        Sensor alone{std::vector<Run>(schema().fields.size()), batch.times[row]};
        for (size_t field = 0; field < alone.runs.size(); ++field)
            if (schema().fields[field].measured) add(alone.runs[field], batch, row, field, now);
        close_all(batch.keys->key(batch.sensors[row]), alone, out);
    }

    void close_all(std::string_view key, Sensor& sensor, std::string& out) const {
        for (size_t field = 0; field < sensor.runs.size(); ++field) close(key, sensor, field, out);
    }

    static Duration stall_timeout(const Batch& batch, size_t row, Time last) {
        if (batch.period_ns[row] > 0) return ten_times(static_cast<Duration>(batch.period_ns[row]));
        return last == min_time ? hour : std::max(minute, ten_times(batch.times[row] - last));
    }

    void add(Run& run, const Batch& batch, size_t row, size_t field, Time now) const {
        if (run.rows++ == 0) run.from = batch.times[row];
        run.timeliness += batch.timeliness_s(row, now);
        const RowTiming timing = batch.timing(row);
        for (const auto part : {&RowTiming::span_ns, &RowTiming::weight, &RowTiming::slots})
            run.timing.*part += timing.*part;
        const Measurement measurement = batch.columns[field].measurement(row);
        if (is_null(measurement.value)) return;
        ++run.values;
        for (const auto part : summed_parts) run.sums.*part += measurement.*part;
        run.overlap += batch.columns[field].quality.colour[row].overlap();
        run.widest = std::max(run.widest, measurement.accuracy + level().confidence(measurement.total_variance()));
    }

    void close_stalled(Time now, std::string& out) {
        if (now < first_stall_) return;
        first_stall_ = max_time;
        std::vector<decltype(sensors_)::iterator> stalled;
        for (auto sensor = sensors_.begin(); sensor != sensors_.end(); ++sensor) {
            if (sensor->second.stalls <= now)
                stalled.push_back(sensor);
            else
                first_stall_ = std::min(first_stall_, sensor->second.stalls);
        }
        if (now != max_time) std::ranges::stable_sort(stalled, {}, [](auto sensor) { return sensor->second.stalls; });
        for (const auto sensor : stalled) {
            close_all(sensor->first, sensor->second, out);
            sensors_.erase(sensor);
        }
    }

    // A spreadsheet starts a cell at each comma of a record, and would run the rest of a text as a formula.
    void append_string(std::string& out, std::string_view text) const {
        if (!format_spec(options().format).has_header) return append_json_string(out, text);
        std::string quoted;
        append_json_string(quoted, text);
        replace_all(quoted, ",", "\\u002c");
        out += quoted;
    }

    void close(std::string_view key, Sensor& sensor, size_t field, std::string& out) const {
        if (sensor.runs[field].rows == 0) return;
        const Run run = std::exchange(sensor.runs[field], {});
        // Outside JSON the record is a comment, so that other readers skip it.
        out += format_spec(options().format).is_json ? "" : "#";
        append_string(out += R"({"_quality":{"column":)", schema().fields[field].name);
        out += R"(,"key":{)";
        for (size_t i = 0; i < schema().keys.size(); ++i) {
            append_string(out += i > 0 ? "," : "", schema().keys[i]);
            append_string(out += ':', key_part(key, i));
        }
        options().zone.append_time(out += R"(},"from":")", run.from);
        options().zone.append_time(out += R"(","to":")", sensor.last);
        out += '"';
        append_member(out, "rows", run.rows);
        append_figures(run, schema().fields[field], out);
        if (format_spec(options().format).names_stream)
            append_json_string(out += R"(,"stream":)", options().measurement);
        out += "}}\n";
    }

    void append_figures(const Run& run, Field field, std::string& out) const {
        Measurement mean = run.sums;
        for (const auto part : summed_parts)
            mean.*part /= part == &Measurement::completeness || part == &Measurement::amount ? run.rows : run.values;
        field.biased = field.biased || mean.lasting > 0;
        field.lined = false;
        for (const ValuePart part : schema().parts_of(field))
            append_member(
                out, value_part_suffixes.at(static_cast<size_t>(part)).substr(1),
                part == ValuePart::overlap ? run.overlap / run.values : value_part(part, mean, white, level()));
        append_member(out, "timeliness", run.timeliness / run.rows);
        append_member(out, "widest", run.values > 0 ? run.widest : null_real);
        const RowTiming timing{.span_ns = run.timing.span_ns / run.rows,
                               .weight = run.timing.weight / run.rows,
                               .slots = run.timing.slots / run.rows};
        for (const RowPart part : row_parts())
            if (part != RowPart::timeliness && part != RowPart::centre)
                append_member(out, row_part_names.at(static_cast<size_t>(part)), row_part(part, timing, level()));
    }

    static constexpr std::array summed_parts{&Measurement::accuracy,     &Measurement::variance, &Measurement::lasting,
                                             &Measurement::completeness, &Measurement::amount,   &Measurement::weight};

    std::unique_ptr<Encoder> bare_;
    std::map<std::string, Sensor, std::less<>> sensors_;
    Time first_stall_ = max_time;  // No run stalls before this.
};

}  // namespace

std::unique_ptr<Encoder> make_quality_window_encoder(const Schema& schema, const Level& level, EncodeOptions options) {
    return std::make_unique<QualityWindowEncoder>(schema, level, std::move(options));
}

}  // namespace decant
