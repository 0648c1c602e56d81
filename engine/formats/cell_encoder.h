// The encoder that the text formats share. Each gives it a `Style`: see csv_style.h for the shortest.
#pragma once

#include <set>

#include "engine/base/text.h"
#include "engine/formats/encoder.h"
#include "engine/formats/revision_marks.h"
#include "engine/ingest/others.h"
#include "engine/ingest/stated_quality.h"

namespace decant {

// Writes a number always with a point or an exponent, so that a reader which guesses types sees one type in a column.
inline void append_real(std::string& out, double number) {
    const size_t start = out.size();
    append_number(out, number);
    const auto marks_real = [](char c) { return c == '.' || c == 'e'; };
    if (std::ranges::none_of(std::string_view(out).substr(start), marks_real)) out += ".0";
}

inline Schema with_every_part(Schema schema, bool of_rows_too) {
    schema.sampled = schema.sampled || of_rows_too;
    for (Field& field : schema.fields) field.correlated = field.biased = field.lined = true;
    return schema;
}

inline bool was_stated(ValuePart part, double number, const Measurement& measurement) {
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
        : Encoder(Style::has_fixed_columns ? schema : with_every_part(schema, options.omit_absent), level, options),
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
        if (is_marked()) {
            for (std::string& name : names_) name = unlike_marks(name);
            names_.insert(names_.end(), revision_columns.begin(), revision_columns.end());
        }
        for (size_t i = 0; i < names_.size(); ++i) labels_.push_back(Style::label(names_[i], i));
        last_numbers_.resize(labels_.size());
    }

    [[nodiscard]] std::string header() const override { return Style::header(names_); }

    void encode_row(const Batch& batch, size_t row, Time now, std::string& out) override {
        const int64_t revision = batch.revisions[row];
        if (revision != 0 && options().revisions == Revisions::overwrite) out += overwrite_mark;
        label_ = labels_.begin();
        Style::start(out, *label_++, batch.times[row], options());
        for (size_t i = 0; i < schema().keys.size(); ++i) {
            const std::string_view part = batch.keys->part(batch.sensors[row], i);
            if (!write_others(out, schema().keys[i] == other_tags, part, true)) Style::key(out, *label_, part);
            ++label_;
        }
        const size_t fields_start = out.size();
        if (revision < 0 && is_marked()) [[unlikely]] {
            for (; label_ != labels_.end() - revision_columns.size(); ++label_) Style::null(out, *label_);
        } else {
            write_fields(out, batch, row, now);
        }
        if (is_marked()) write_revision(out, revision);
        Style::end(out, fields_start, batch.times[row]);
    }

private:
    [[nodiscard]] bool is_marked() const { return options().revisions == Revisions::marked; }

    // Statements refuse such names. But KEEP OTHERS may bring one, and so may a query that is replaced under a tail.
    [[nodiscard]] std::string unlike_marks(std::string name) const {
        if (!is_marked() || !is_revision_column(name)) return name;
        name += '_';
        while (schema().find(name)) name += '_';
        return name;
    }

    void write_revision(std::string& out, int64_t revision) {
        if (revision != 0) {
            append_number(out += *label_++, std::abs(revision));
            out.append(Style::integer_suffix).append(*label_) += revision < 0 ? "true" : "false";
        } else if (Style::has_fixed_columns) {
            for (; label_ != labels_.end(); ++label_) Style::null(out, *label_);
        }
    }

    void write_fields(std::string& out, const Batch& batch, size_t row, Time now) {
        for (size_t i = 0; i < schema().fields.size(); ++i) {
            const Field& field = schema().fields[i];
            write_value(out, field, batch.columns[i], row);
            if (!value_parts_[i].empty()) write_quality(out, i, batch.columns[i], row);
        }
        for (const RowPart part : row_parts_) {
            const double number =
                part == RowPart::timeliness ? batch.timeliness_s(row, now) : row_part(part, batch.timing(row), level());
            if (options().omit_absent && (part == RowPart::timeliness || number == row_part(part, {}, level())))
                ++label_;
            else
                write_number(out, number, append_real);
        }
    }

    // Writes what KEEP OTHERS has kept, if the column holds that and the format can. A query's own columns win.
    bool write_others(std::string& out, bool holds_others, std::string_view column, bool are_tags) const {
        if constexpr (Style::has_fixed_columns) {
            return false;
        } else {
            if (!holds_others || options().omit_absent) return false;
            std::set<std::string> written(names_.begin(), names_.end());
            for (const Other& other : read_others(column)) {
                const auto [name, is_new] = written.insert(unlike_marks(other.name));
                if (!is_new) continue;
                const std::string label = Style::label(*name, 1);
                if (are_tags)
                    Style::key(out, label, other.value);
                else
                    Style::other(out, label, other);
            }
            return true;
        }
    }

    void write_number(std::string& out, double number, void (*append)(std::string&, double), bool writes_null = true) {
        if (!std::isfinite(number)) {
            if (writes_null) Style::null(out, *label_);
            ++label_;
            return;
        }
        // Quality is often the same from row to row.
        CachedNumber& last = last_numbers_[static_cast<size_t>(label_ - labels_.begin())];
        if (std::exchange(last.number, number) != number) append(last.text = *label_, number);
        out += last.text;
        ++label_;
    }

    void write_value(std::string& out, const Field& field, const Column& column, size_t row) {
        const std::string& label = *label_++;
        if (column.type == Type::text && write_others(out, field.name == other_fields, column.texts[row], false))
            return;
        if (column.null_at(row)) {
            const bool absent = column.type == Type::real && is_absent(column.reals[row]);
            if (!absent || !options().omit_absent) Style::null(out, label);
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
            Style::text(out, options().zone.time_text(column.ints[row]));
        } else {
            column.append_text(out, row);
            if (column.type == Type::integer) out += Style::integer_suffix;
        }
    }

    void write_gaps(std::string& out, const LineSegment& line) {
        const std::string& label = *label_++;
        if (!line.gaps.empty())
            Style::text(out += label, line.gaps_text());
        else if (Style::has_fixed_columns)
            Style::null(out, label);
    }

    void write_quality(std::string& out, size_t field, const Column& column, size_t row) {
        const Measurement measurement = column.measurement(row);
        for (const ValuePart part : value_parts_[field]) {
            if (part == ValuePart::line_gaps) {
                write_gaps(out, column.quality.line[row]);
                continue;
            }
            if (part >= ValuePart::line_rows) {
                write_number(out, line_part(part, column.quality.line[row]), append_real, Style::has_fixed_columns);
                continue;
            }
            const double number = value_part(part, measurement, column.quality.colour[row], level());
            const bool is_fixed = !options().omit_absent && std::ranges::count(fixed_parts_[field], part) > 0;
            if (!is_fixed && !was_stated(part, number, measurement))
                ++label_;
            else if (part == ValuePart::amount)
                write_number(out, number, append_number);
            else
                write_number(out, number, append_real);
        }
    }

    struct CachedNumber {
        double number = null_real;
        std::string text;  // The label and the number.
    };

    std::vector<CachedNumber> last_numbers_;
    std::vector<std::vector<ValuePart>> fixed_parts_;  // By field: the parts written even if not stated.
    std::vector<std::string> names_;
    std::vector<std::vector<ValuePart>> value_parts_;
    std::vector<RowPart> row_parts_;
    std::vector<std::string> labels_;
    std::vector<std::string>::const_iterator label_;
};

}  // namespace decant
