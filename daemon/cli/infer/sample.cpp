#include "daemon/cli/infer/sample.h"

#include <fmt/format.h>

#include "engine/formats/csv_cells.h"
#include "engine/formats/format.h"
#include "lang/binder.h"

namespace decant {
namespace {

using Cells = std::vector<std::string>;

bool is_number(const std::string& cell) {
    return parse_real(cell, Comma::decimal).has_value();
}

size_t filled(const Cells& cells) {
    size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
}

std::vector<Cells> rows_of(std::string_view text, char delimiter) {
    std::vector<Cells> rows;
    CsvCells cells;
    for (const std::string_view line : split(text, text.find('\n') != std::string_view::npos ? '\n' : '\r'))
        if (cells.split(line.substr(0, line.find('\r')), delimiter) == CsvCells::Outcome::whole && cells.filled() > 0)
            rows.emplace_back(cells.all().begin(), cells.all().end());
    return rows;
}

// The commonest number of cells, and in how many rows.
std::pair<size_t, size_t> usual_width(const std::vector<Cells>& rows) {
    std::map<size_t, size_t> counts;
    for (const Cells& row : rows) ++counts[row.size()];
    std::pair<size_t, size_t> usual{0, 0};
    for (const auto& [width, count] : counts)
        if (count >= usual.second) usual = {width, count};
    return usual;
}

// The rows, split by the first delimiter that splits most rows alike.
std::vector<Cells> table_of(std::string_view text) {
    for (const char delimiter : csv_delimiters) {
        std::vector<Cells> rows = rows_of(text, delimiter);
        const auto [width, count] = usual_width(rows);
        if (width > 1 && 2 * count >= rows.size()) return rows;
    }
    return rows_of(text, ',');
}

// The first row that has numbers where the later half of the rows has them.
size_t first_reading(const std::vector<Cells>& rows, size_t width) {
    std::vector<size_t> numbers(width);
    for (const Cells& row : std::span(rows).subspan(rows.size() / 2))
        for (size_t i = 0; i < std::min(width, row.size()); ++i) numbers[i] += is_number(row[i]) ? 1U : 0U;
    const auto is_reading = [&](const Cells& row) {
        size_t fitting = 0;
        size_t others = 0;
        for (size_t i = 0; i < std::min(width, row.size()); ++i)
            if (4 * numbers[i] > rows.size() && !means_missing(row[i])) ++(is_number(row[i]) ? fitting : others);
        return 2 * row.size() > width && fitting > others && !row.front().starts_with('#');
    };
    const auto first = static_cast<size_t>(std::ranges::find_if(rows, is_reading) - rows.begin());
    return first < rows.size() ? first : 1;
}

// The header is among the rows above the first reading. A title is shorter than the header, and units repeat
// themselves.
Cells find_header(const std::vector<Cells>& rows, size_t first, size_t width) {
    const auto names_in = [&](const Cells& row) {
        std::set<std::string> names(row.begin(), row.end());
        std::erase_if(names, [](const std::string& name) { return name.empty() || is_number(name); });
        return row.front() == "TOA5" || filled(row) > width + 1 ? 0 : names.size();
    };
    const auto above = std::span(rows).first(first);
    const auto header = std::ranges::max_element(above, {}, names_in);
    return header != above.end() && 2 * names_in(*header) >= filled(rows[std::min(first, rows.size() - 1)]) ? *header
                                                                                                            : Cells();
}

SampledColumn column_of(std::span<const Cells> rows, const Cells& names, size_t place) {
    const std::string_view name = names[place];
    SampledColumn column;
    append_as_utf8(column.name, place == 0 && name.size() > 1 && name.starts_with('#') ? trim(name.substr(1)) : name);
    for (const Cells& row : rows)
        if (!row.front().starts_with('#') && row != names) column.texts.push_back(place < row.size() ? row[place] : "");
    return column;
}

FileSample sample_of_csv(std::string_view text, const Cells& given) {
    FileSample sample{.format = Format::csv, .marks_end = text.starts_with("\"TOA5\"") || text.starts_with("TOA5")};
    const std::vector<Cells> rows = table_of(text);
    if (rows.empty()) return sample;
    const size_t width = usual_width(rows).first;
    const size_t first = first_reading(rows, width);
    Cells names = given.empty() ? find_header(rows, first, width) : given;
    sample.has_header = !names.empty();
    for (size_t i = 0; !sample.has_header && i < width; ++i) names.push_back(fmt::format("c{}", i + 1));
    for (size_t i = 0; i < std::min(names.size(), limits::columns); ++i) {
        // pandas gives its index no name. Of two with one name, the last is read.
        if (names[i].empty() && i > 0) continue;
        if (std::erase_if(sample.columns, [&](const SampledColumn& other) { return other.name == names[i]; }) > 0)
            sample.doubled.push_back(names[i]);
        sample.columns.push_back(column_of(std::span(rows).subspan(first), names, i));
    }
    return sample;
}

class Sampler final : public DecodeTarget {
public:
    Sampler(const std::shared_ptr<const StreamSpec>& stream, std::function<void(const Batch&)> take,
            std::function<void(const Problem&)> reject)
        : builder_(stream), take_(std::move(take)), reject_(std::move(reject)) {}

    RowBuilder* builder(std::string_view /*stream*/) override { return &builder_; }
    void take(const RowBuilder& /*builder*/, const Batch& rows) override { take_(rows); }
    void reject_line(std::string_view /*stream*/, const Problem& problem, std::string_view /*raw*/) override {
        reject_(problem);
    }
    [[nodiscard]] Time arrival() const override { return min_time; }

private:
    RowBuilder builder_;
    std::function<void(const Batch&)> take_;
    std::function<void(const Problem&)> reject_;
};

}  // namespace

void decode_sample(std::string_view text, DecodeOptions options, const std::shared_ptr<const StreamSpec>& stream,
                   const std::function<void(const Batch&)>& take, const std::function<void(const Problem&)>& reject) {
    Sampler sampler(stream, take, reject);
    options.stream = stream->name;
    const std::unique_ptr<Decoder> decoder = make_decoder(std::move(options), sampler);
    decoder->feed(text);
    decoder->finish(Decoder::Ending::whole);
}

FileSample sample_of(std::string_view text, const InputOptions& options) {
    FileSample sample{options.format.value_or(detect_format(text))};
    const FormatSpec& format = format_spec(sample.format);
    if (format.has_header) return sample_of_csv(text, options.columns);
    const auto note = [&](std::string_view name, std::string_view value, bool is_tag) {
        auto column = std::ranges::find(sample.columns, name, &SampledColumn::name);
        if (column == sample.columns.end() && sample.columns.size() >= limits::columns) return;
        if (column == sample.columns.end()) column = sample.columns.insert(column, {std::string(name), {}, is_tag});
        column->texts.emplace_back(value);
    };
    std::string lines;
    for (const std::string_view line : format.names_stream ? split(text, '\n') : std::vector<std::string_view>()) {
        const std::string_view measurement = measurement_of(line);
        if (sample.measurement.empty() && !line.starts_with('#') && measurement != line)
            sample.measurement = measurement;
        if (measurement == sample.measurement) lines.append(line).push_back('\n');
    }
    decode_sample(
        format.names_stream ? lines : text, {.format = sample.format, .on_undeclared = note},
        bind_built_in_stream("CREATE STREAM sample (\"no such column\" TEXT);"), [](const Batch& /*rows*/) {},
        [](const Problem& /*problem*/) {});
    return sample;
}

}  // namespace decant
