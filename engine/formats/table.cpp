// Rows for a person at a terminal: 21.40 ± 0.58  90%. Columns widen as they need to, since rows cannot be looked ahead.
#include <fmt/format.h>

#include "engine/base/printable.h"
#include "engine/formats/encoder.h"
#include "engine/formats/revision_marks.h"

namespace decant {
namespace {

constexpr size_t time_width = 20;
constexpr size_t key_width = 8;
constexpr size_t measurement_width = 20;

// The value and its error bar, with as many decimals as give the bar two digits.
std::string with_bar(const Measurement& measurement, const Level& level) {
    constexpr int most_decimals = 9;
    constexpr double largest_plain = 1e12;
    const double bar = measurement.accuracy + level.confidence(measurement.total_variance());
    const double percent = 100 * measurement.completeness;
    if (!std::isfinite(bar)) return fmt::format("{:.6g} ± ? {:3.0f}%", measurement.value, percent);
    if (bar == 0 || bar > largest_plain || std::abs(measurement.value) > largest_plain)
        return fmt::format("{:.10g} ± {:.2g} {:3.0f}%", measurement.value, bar, percent);
    const int decimals = std::clamp(1 - static_cast<int>(std::floor(std::log10(bar))), 0, most_decimals);
    return fmt::format("{0:.{2}f} ± {1:.{2}f} {3:3.0f}%", measurement.value, bar, decimals, percent);
}

size_t width_of(std::string_view text) {
    return static_cast<size_t>(std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80; }));
}

class TableEncoder final : public Encoder {
public:
    TableEncoder(const Schema& schema, const Level& level, EncodeOptions options)
        : Encoder(schema, level, std::move(options)) {
        layout_.push_back({time_width + (this->options().zone.is_utc() ? 0 : std::string_view("00:00").size()), false});
        layout_.resize(1 + schema.keys.size(), {key_width, false});
        for (const Field& field : schema.fields)
            layout_.push_back(
                {field.measured && with_quality() ? measurement_width : key_width, is_numeric(field.type)});
        std::vector<std::string> names = schema.names();
        if (is_marked()) names.insert(names.end(), revision_columns.begin(), revision_columns.end());
        layout_.resize(names.size(), {key_width, true});
        append_line(header_, names);
    }

    [[nodiscard]] std::string header() const override { return header_; }

    void encode_row(const Batch& batch, size_t row, Time /*now*/, std::string& out) override {
        std::vector<std::string> cells{options().zone.time_text(batch.times[row])};
        for (size_t i = 0; i < schema().keys.size(); ++i) cells.emplace_back(batch.keys->part(batch.sensors[row], i));
        for (size_t i = 0; i < schema().fields.size(); ++i) {
            const Column& column = batch.columns[i];
            if (column.null_at(row))
                cells.emplace_back("-");
            else if (schema().fields[i].measured && with_quality())
                cells.push_back(with_bar(column.measurement(row), level()));
            else if (column.type == Type::real)
                cells.push_back(fmt::format("{:.7g}", column.reals[row]));
            else if (column.type == Type::time)
                cells.push_back(options().zone.time_text(column.ints[row]));
            else
                column.append_text(cells.emplace_back(), row);
        }
        if (const int64_t revision = batch.revisions[row]; is_marked() && revision != 0)
            cells.insert(cells.end(), {std::to_string(std::abs(revision)), revision < 0 ? "true" : "false"});
        append_line(out, cells);
    }

private:
    [[nodiscard]] bool is_marked() const { return options().revisions == Revisions::marked; }

    struct Layout {
        size_t width;
        bool to_the_right;
    };

    void append_line(std::string& out, const std::vector<std::string>& cells) {
        constexpr size_t widest = 60;
        for (size_t i = 0; i < cells.size(); ++i) {
            const std::string cell = printable(cells[i]);
            Layout& layout = layout_[i];
            layout.width = std::max(layout.width, std::min(width_of(cell), widest));
            const std::string padding(layout.width - std::min(layout.width, width_of(cell)), ' ');
            out += i > 0 ? "  " : "";
            out += layout.to_the_right ? padding + cell : cell + (i + 1 < cells.size() ? padding : "");
        }
        out += '\n';
    }

    std::vector<Layout> layout_;
    std::string header_;
};

}  // namespace

extern const FormatSpec table_format{
    .id = Format::table,
    .name = "table",
    .make_encoder = construct<Encoder, TableEncoder>,
    .has_header = true,
    .stateful_encoder = true,
};

}  // namespace decant
