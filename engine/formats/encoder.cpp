#include "engine/formats/encoder.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/formats/topics.h"
#include "engine/ingest/others.h"
#include "engine/ingest/stated_quality.h"

namespace decant {
namespace {

// Always with a point or an exponent, so that a reader which guesses types sees one type in a column.
void append_real(std::string& out, double number) {
    const size_t start = out.size();
    append_number(out, number);
    const auto marks_real = [](char c) { return c == '.' || c == 'e'; };
    if (std::ranges::none_of(std::string_view(out).substr(start), marks_real)) out += ".0";
}

Schema with_every_part(Schema schema, bool of_rows_too) {
    schema.sampled = schema.sampled || of_rows_too;
    for (Field& field : schema.fields) field.correlated = field.biased = true;
    return schema;
}

bool was_stated(ValuePart part, double number, const Measurement& measurement) {
    if (is_null(measurement.value)) return false;
    if (part == ValuePart::accuracy) return states_accuracy(measurement.basis);
    if (part == ValuePart::confidence) return states_confidence(measurement.basis);
    return number != (part == ValuePart::lasting ? 0 : 1);
}

// Walks the cells of a row in the order of their names, and leaves the spelling to `Style`.
template <class Style>
class CellEncoder final : public Encoder {
public:
    CellEncoder(const Schema& schema, const Level& level, const EncodeOptions& options)
        : Encoder(Style::has_fixed_columns ? schema : with_every_part(schema, options.as_it_came), level, options),
          fixed_parts_(schema.fields.size()),
          names_(with_quality() ? this->schema().names_with_quality() : schema.names()),
          value_parts_(schema.fields.size()) {
        if (with_quality()) {
            for (size_t i = 0; i < value_parts_.size(); ++i) {
                value_parts_[i] = this->schema().parts_of(this->schema().fields[i]);
                fixed_parts_[i] = schema.parts_of(schema.fields[i]);
            }
            row_parts_ = row_parts();
            if (row_parts_.back() == RowPart::level) names_.emplace_back(row_part_names.back());
        }
        for (size_t i = 0; i < names_.size(); ++i) labels_.push_back(Style::label(names_[i], i));
        last_numbers_.resize(labels_.size());
    }

    [[nodiscard]] std::string header() const override { return Style::header(names_); }

    void encode_row(const Batch& batch, size_t row, Time now, std::string& out) override {
        label_ = labels_.begin();
        Style::start(out, *label_++, batch.times[row], options());
        for (size_t i = 0; i < schema().keys.size(); ++i) {
            const std::string_view part = batch.keys->part(batch.sensors[row], i);
            if (!spells_out(out, schema().keys[i] == other_tags, part, true)) Style::key(out, *label_, part);
            ++label_;
        }
        const size_t fields_start = out.size();
        for (size_t i = 0; i < schema().fields.size(); ++i) {
            const Field& field = schema().fields[i];
            write_value(out, field, batch.columns[i], row);
            if (!value_parts_[i].empty()) write_quality(out, i, batch.columns[i], row);
        }
        for (const RowPart part : row_parts_) {
            const double number =
                part == RowPart::timeliness ? batch.timeliness_s(row, now) : row_part(part, batch.timing(row), level());
            if (options().as_it_came && (part == RowPart::timeliness || number == row_part(part, {}, level())))
                ++label_;
            else
                write_number(out, number, append_real);
        }
        Style::end(out, fields_start, batch.times[row]);
    }

private:
    // Writes what KEEP OTHERS has kept, if the column holds that and the format can. A query's own columns win.
    bool spells_out(std::string& out, bool holds_others, std::string_view column, bool are_tags) const {
        if constexpr (Style::has_fixed_columns) {
            return false;
        } else {
            if (!holds_others || options().as_it_came) return false;
            std::set<std::string> written(names_.begin(), names_.end());
            for (const Other& other : read_others(column)) {
                if (!written.insert(other.name).second) continue;
                const std::string label = Style::label(other.name, 1);
                if (are_tags)
                    Style::key(out, label, other.value);
                else
                    Style::other(out, label, other);
            }
            return true;
        }
    }

    void write_number(std::string& out, double number, void (*append)(std::string&, double)) {
        if (!std::isfinite(number)) return Style::null(out, *label_++);
        // Quality is often the same from row to row.
        Spelled& last = last_numbers_[static_cast<size_t>(label_ - labels_.begin())];
        if (std::exchange(last.number, number) != number) append(last.text = *label_, number);
        out += last.text;
        ++label_;
    }

    void write_value(std::string& out, const Field& field, const Column& column, size_t row) {
        const std::string& label = *label_++;
        if (column.type == Type::text && spells_out(out, field.name == other_fields, column.texts[row], false)) return;
        if (column.null_at(row)) {
            const bool absent = column.type == Type::real && is_absent(column.reals[row]);
            if (!absent || !options().as_it_came) Style::null(out, label);
            return;
        }
        out += label;
        constexpr double largest_integer = 9e18;
        if (field.whole && std::abs(column.reals[row]) < largest_integer) {
            append_number(out, int64_t{std::llround(column.reals[row])});
            out += Style::integer_suffix;
        } else if (column.type == Type::real) {
            append_real(out, column.reals[row]);
        } else if (column.type == Type::text) {
            Style::text(out, column.texts[row]);
        } else if (column.type == Type::time) {
            Style::text(out, time_text(column.ints[row]));
        } else {
            column.append_text(out, row);
            if (column.type == Type::integer) out += Style::integer_suffix;
        }
    }

    void write_quality(std::string& out, size_t field, const Column& column, size_t row) {
        const Measurement measurement = column.measurement(row);
        for (const ValuePart part : value_parts_[field]) {
            const double number = value_part(part, measurement, column.quality.colour[row], level());
            const bool is_fixed = !options().as_it_came && std::ranges::count(fixed_parts_[field], part) > 0;
            if (!is_fixed && !was_stated(part, number, measurement))
                ++label_;
            else if (part == ValuePart::amount)
                write_number(out, number, append_number);
            else
                write_number(out, number, append_real);
        }
    }

    struct Spelled {
        double number = null_real;
        std::string text;  // With its label.
    };

    std::vector<Spelled> last_numbers_;
    std::vector<std::vector<ValuePart>> fixed_parts_;  // Those that are written even when they say nothing.
    std::vector<std::string> names_;
    std::vector<std::vector<ValuePart>> value_parts_;
    std::vector<RowPart> row_parts_;
    std::vector<std::string> labels_;
    std::vector<std::string>::const_iterator label_;
};

struct JsonStyle {
    static constexpr bool has_fixed_columns = false;
    static constexpr std::string_view integer_suffix{};
    static std::string header(const std::vector<std::string>& /*names*/) { return {}; }
    static std::string label(const std::string& name, size_t position) {
        std::string label = position == 0 ? "{" : ",";
        append_json_string(label, name);
        return label + ':';
    }
    static void start(std::string& out, const std::string& label, Time time, const EncodeOptions& /*options*/) {
        append_time(out.append(label) += '"', time);
        out += '"';
    }
    static void key(std::string& out, const std::string& label, std::string_view part) { text(out += label, part); }
    static void text(std::string& out, std::string_view content) { append_json_string(out, content); }
    static void null(std::string& out, const std::string& label) { out.append(label) += "null"; }
    static void other(std::string& out, const std::string& label, const Other& field) {
        if (field.spelling == Spelling::text) return text(out += label, field.value);
        const std::string value = field.spelling == Spelling::json ? field.value : bare_in_json(field.value);
        out.append(label) += value.empty() ? "null" : value;
    }
    static void end(std::string& out, size_t /*fields_start*/, Time /*time*/) { out += "}\n"; }
};

struct CsvStyle {
    static constexpr bool has_fixed_columns = true;
    static constexpr std::string_view integer_suffix{};
    static std::string header(const std::vector<std::string>& names) {
        std::string line;
        for (const std::string& name : names) key(line, line.empty() ? "" : ",", name);
        return line + '\n';
    }
    static std::string label(const std::string& /*name*/, size_t /*position*/) { return ","; }
    static void start(std::string& out, const std::string& /*label*/, Time time, const EncodeOptions& /*options*/) {
        append_time(out, time);
    }
    static void key(std::string& out, const std::string& label, std::string_view part) { text(out += label, part); }
    static void text(std::string& out, std::string_view content) {
        if (content.find_first_of(",\"\r\n") == std::string_view::npos && trim(content).size() == content.size())
            return append_as_utf8(out, content);
        for (const std::string_view piece : split(content, '"')) {
            append_as_utf8(out += '"', piece);
            out += '"';
        }
    }
    static void null(std::string& out, const std::string& label) { out += label; }
    static void end(std::string& out, size_t /*fields_start*/, Time /*time*/) { out += '\n'; }
};

struct LineStyle {
    static constexpr bool has_fixed_columns = false;
    static constexpr std::string_view integer_suffix = "i";
    static std::string header(const std::vector<std::string>& /*names*/) { return {}; }
    static void escape(std::string& out, std::string_view content, std::string_view special) {
        std::string escaped;
        for (size_t i = 0; i < content.size(); ++i) {
            const char c = content[i];
            // Outside a string, backslashes are ordinary unless they stand before what they could escape.
            if (c == '\\' && !special.starts_with('"')) {
                const size_t after = content.find_first_not_of('\\', i);
                if (after != std::string_view::npos &&
                    std::string_view(", =\r\n").find(content[after]) == std::string_view::npos) {
                    escaped += content.substr(i, after - i);
                    i = after - 1;
                    continue;
                }
            }
            // The protocol has no way to write a line break.
            const bool breaks_line = c == '\n' || c == '\r';
            if (breaks_line || special.find(c) != std::string_view::npos) escaped += '\\';
            escaped += breaks_line ? 'n' : c;
        }
        append_as_utf8(out, escaped);
    }
    static std::string label(const std::string& name, size_t /*position*/) {
        std::string label = ",";
        escape(label, name, ", =\\");
        return label + '=';
    }
    static void start(std::string& out, const std::string& /*label*/, Time /*time*/, const EncodeOptions& options) {
        escape(out, options.measurement, ", \\");
    }
    static void key(std::string& out, const std::string& label, std::string_view part) {
        if (!part.empty()) escape(out += label, part, ", =\\");
    }
    static void text(std::string& out, std::string_view content) {
        escape(out += '"', content, "\"\\");
        out += '"';
    }
    static void null(std::string& /*out*/, const std::string& /*label*/) {}
    static void other(std::string& out, const std::string& label, const Other& field) {
        if (field.spelling != Spelling::bare) return text(out += label, field.value);
        if (field.value != "null") out.append(label) += field.value;
    }
    static void end(std::string& out, size_t fields_start, Time time) {
        if (out.size() == fields_start) out += ",_empty=true";  // A line needs a field.
        out[fields_start] = ' ';
        append_number(out += ' ', time);
        out += '\n';
    }
};

}  // namespace

const std::vector<std::string>& quality_form_names() {
    static const std::vector<std::string> names{"inline", "windows", "none"};
    return names;
}

std::optional<QualityForm> parse_quality_form(std::string_view name) {
    for (const QualityForm form : {QualityForm::inline_columns, QualityForm::windows, QualityForm::none})
        if (same_name(name, quality_form_name(form))) return form;
    return std::nullopt;
}

std::unique_ptr<Encoder> Encoder::make(const Schema& schema, const Level& level, EncodeOptions options) {
    if (!options.topic.empty()) return make_message_encoder(schema, level, std::move(options));
    if (options.quality == QualityForm::windows) return make_run_encoder(schema, level, std::move(options));
    switch (options.format) {
        case Format::json: return std::make_unique<CellEncoder<JsonStyle>>(schema, level, options);
        case Format::csv: return std::make_unique<CellEncoder<CsvStyle>>(schema, level, options);
        case Format::line: return std::make_unique<CellEncoder<LineStyle>>(schema, level, options);
        default: return make_table_encoder(schema, level, std::move(options));
    }
}

std::vector<RowPart> Encoder::row_parts() const {
    std::vector<RowPart> parts = schema_.row_parts();
    if (level_.probability() != Level().probability()) parts.push_back(RowPart::level);
    return parts;
}

size_t Encoder::encode(const Batch& batch, Time now, std::string& out) {
    size_t rows = 0;
    for (size_t row = 0; row < batch.size(); ++row) {
        if (batch.states[row] == RowState::unwanted) skip_row(batch, row, out);
        if (!batch.kept(row)) continue;
        encode_row(batch, row, now, out);
        ++rows;
    }
    return rows;
}

void append_json_string(std::string& out, std::string_view text) {
    const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
    out += '"';
    while (true) {
        const std::string_view plain(text.begin(), std::ranges::find_if(text, needs_escape));
        append_as_utf8(out, plain);
        if (plain.size() == text.size()) break;
        const char special = text[plain.size()];
        if (special == '"' || special == '\\')
            out += {'\\', special};
        else
            out += special == '\n' ? "\\n" : fmt::format("\\u{:04x}", int{special});
        text.remove_prefix(plain.size() + 1);
    }
    out += '"';
}

}  // namespace decant
