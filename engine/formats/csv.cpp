// CSV with any of , ; tab or spaces. A line that names the stream's columns is a header, wherever it comes. Until a
// header or a good row has been seen the layout stays open, so a title or a bad first line spoils nothing.
#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/formats/cell_encoder.h"
#include "engine/formats/csv_cells.h"

namespace decant {
namespace {

class CsvDecoder final : public Decoder {
public:
    using Decoder::Decoder;

private:
    [[nodiscard]] std::string header() const override { return header_line_.empty() ? "" : header_line_ + '\n'; }

    [[nodiscard]] bool is_between_rows() const override { return open_row_.empty(); }

    void decode(std::string_view line) override {
        RowBuilder* builder = builder_for(options().stream, line);
        if (builder == nullptr) return;
        if (builder->spec() != spec_) start_stream(*builder);
        if (!open_row_.empty()) [[unlikely]]
            return continue_row(line, *builder);
        if (line == header_line_ || (delimiter_ == 0 && read_header(line, *builder))) return;

        const char delimiter = delimiter_ != 0 ? delimiter_ : guess_delimiter(line, *builder);
        const CsvCells::Outcome outcome = cells_.split(line, delimiter);
        if (outcome == CsvCells::Outcome::open_quote && delimiter_ != 0) {
            open_row_ = line;
            open_since_ = line_number();
            return;
        }
        auto problem = read_row(outcome, line, delimiter, *builder);
        if (!problem || line.starts_with('#') || read_header(line, *builder)) return;
        if (is_row_of_units(line)) return;
        if (header_line_.empty() && delimiter_ != 0 && reads_with_another_delimiter(line, *builder)) return;
        if (header_line_.empty() && options().columns.empty() && delimiter_ == 0)
            problem->detail +=
                fmt::format(" (with no header that names them, the cells are taken as {})", join(names_));
        // In a file a bad line may be a title, which only a header after it can show.
        if (delimiter_ == 0 && !options().file.empty() && !looks_like_readings(line) &&
            titles_.size() < limits::lines_per_csv_row)
            titles_.push_back({std::move(*problem), std::string(line), line_number()});
        else {
            reject_titles();
            reject(options().stream, std::move(*problem), line);
        }
    }

    static bool looks_like_readings(std::string_view line) {
        const auto is_letter = [](char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; };
        return is_digit(line[line.size() > 1 && line.front() == '"' ? 1 : 0]) &&
               line.find_first_of(",;\t") != std::string_view::npos &&
               std::ranges::count_if(line, is_digit) > std::ranges::count_if(line, is_letter);
    }

    // Loggers put a few rows of units under the header. Those have no number, and nothing like a date.
    bool is_row_of_units(std::string_view line) {
        constexpr uint64_t most_rows = 3;
        if (header_line_.empty() || has_rows_ || line_number() > header_number_ + most_rows ||
            cells_.split(line, delimiter_) != CsvCells::Outcome::whole)
            return false;
        return std::ranges::none_of(cells_.all(), [](std::string_view cell) {
            return (cell.size() > 3 && std::ranges::count_if(cell, is_digit) > 3) ||
                   (!cell.empty() && is_digit(cell.back()) && parse_real(cell, Comma::decimal));
        });
    }

    void reject_titles() {
        for (Title& title : std::exchange(titles_, {}))
            reject(options().stream, std::move(title.problem), title.line, title.number);
    }

    void end_of_input() override {
        reject_titles();
        if (!open_row_.empty()) reject_open_row();
    }

    void start_stream(RowBuilder& builder) {
        spec_ = builder.spec();
        if (header_line_.empty()) names_ = options().columns.empty() ? builder.sources() : options().columns;
        map_names(builder);
    }

    void map_names(RowBuilder& builder) {
        forget_layouts();
        slots_.clear();
        needed_cells_ = 0;
        for (const std::string& name : names_) {
            slots_.push_back(builder.find(name));
            if (slots_.back().index != RowBuilder::no_slot)
                needed_cells_ = slots_.size();
            else if (!spec_->keeps_others)
                builder.note_ignored(name);
        }
    }

    static std::string_view column_name(std::string_view cell, RowBuilder& builder) {
        const bool commented_out = cell.starts_with('#') && builder.find(cell).index == RowBuilder::no_slot;
        return commented_out ? trim(cell.substr(1)) : cell;
    }

    // How many of the stream's columns the cells name; 0 if they are no header. Data has numbers, and a header has
    // the time, so a sensor that happens to be called like a column does not pass for one.
    size_t header_score(RowBuilder& builder) const {
        std::set<size_t> named;
        bool has_number = false;
        for (const std::string_view cell : cells_.all()) {
            const size_t slot = builder.find(column_name(cell, builder)).index;
            if (slot != RowBuilder::no_slot) named.insert(slot);
            has_number = has_number || (slot == RowBuilder::no_slot && parse_real(cell, Comma::decimal));
        }
        const bool names_time = !builder.time_slots().empty() && named.contains(builder.time_slots().front());
        // Once the layout is settled, a line that would lose a column is a damaged header, or no header.
        const auto is_kept = [&](RowBuilder::Slot slot) {
            return slot.index == RowBuilder::no_slot || named.contains(slot.index);
        };
        if (delimiter_ != 0) return std::ranges::all_of(slots_, is_kept) ? named.size() : 0;
        return names_time || !has_number ? named.size() : 0;
    }

    bool read_header(std::string_view line, RowBuilder& builder) {
        char best = 0;
        size_t best_score = 0;
        for (const char delimiter : csv_delimiters) {
            if (cells_.split(line, delimiter) != CsvCells::Outcome::whole) continue;
            const size_t score = header_score(builder);
            // Any sentence has spaces: a title that mentions one column is not a header.
            const bool convincing = delimiter != ' ' || score > 1 || builder.sources().size() == 1;
            if (!convincing || score <= best_score) continue;
            best = delimiter;
            best_score = score;
        }
        if (best_score == 0) return false;
        cells_.split(line, best);
        forget_layouts();
        header_line_ = line;
        header_number_ = line_number();
        titles_.clear();
        delimiter_ = best;
        // Names that the user gave stand for the file's own, unless they are the same ones in another order.
        const auto was_given = [&](std::string_view cell) {
            return std::ranges::any_of(options().columns,
                                       [&](const std::string& name) { return same_name(name, cell); });
        };
        if (!options().columns.empty() && !std::ranges::all_of(cells_.all(), was_given)) return true;
        names_.clear();
        for (size_t i = 0; i < cells_.filled(); ++i)
            append_as_utf8(names_.emplace_back(), column_name(cells_[i], builder));
        map_names(builder);
        return true;
    }

    bool reads_with_another_delimiter(std::string_view line, RowBuilder& builder) {
        const char other = guess_delimiter(line, builder);
        return other != delimiter_ && !read_row(cells_.split(line, other), line, other, builder);
    }

    // The delimiter that gives as many cells as there are names, or else the most.
    char guess_delimiter(std::string_view line, const RowBuilder& builder) {
        char best = ',';
        size_t most = 1;
        for (const char delimiter : csv_delimiters) {
            if (cells_.split(line, delimiter) != CsvCells::Outcome::whole) continue;
            rejoin_time(line, delimiter, builder);
            if (cells_.size() >= names_.size() && cells_.filled() <= names_.size() && cells_.size() > 1)
                return delimiter;
            if (cells_.size() <= most || delimiter == ' ') continue;
            best = delimiter;
            most = cells_.size();
        }
        return best;
    }

    // Between spaces, "2024-03-01 12:00:00" comes out as two cells.
    void rejoin_time(std::string_view line, char delimiter, const RowBuilder& builder) {
        if (delimiter != ' ' || cells_.size() != names_.size() + 1 || builder.time_slots().size() != 1) return;
        const auto time = static_cast<size_t>(
            std::ranges::find(slots_, builder.time_slots().front(), &RowBuilder::Slot::index) - slots_.begin());
        if (time < slots_.size() && cells_[time + 1].find(':') != std::string_view::npos &&
            line.find('"') == std::string_view::npos)
            cells_.join_with_next(time);
    }

    std::optional<Problem> read_row(CsvCells::Outcome outcome, std::string_view line, char delimiter,
                                    RowBuilder& builder) {
        if (outcome != CsvCells::Outcome::whole) return Problem{Reason::malformed, "a quote is out of place"};
        if (cells_.filled() == 0) return std::nullopt;
        rejoin_time(line, delimiter, builder);
        if (cells_.size() < needed_cells_ || cells_.filled() > names_.size())
            return Problem{Reason::malformed,
                           fmt::format("the line has {} cells, not {}", cells_.size(), names_.size())};
        start_row(builder);
        for (size_t i = 0; i < needed_cells_; ++i)
            if (slots_[i].index != RowBuilder::no_slot) builder.set(slots_[i], cells_[i]);
        if (wants_undeclared(builder)) [[unlikely]]
            take_undeclared_cells(builder);
        if (!picks(builder)) [[unlikely]] {
            if (!read_header(line, builder)) forward_unmatched(line);
            return std::nullopt;
        }
        context().comma = delimiter == ',' ? Comma::unless_grouping : Comma::decimal;
        if (delimiter != delimiter_) forget_layouts();
        if (is_learning()) note_cells(line, delimiter);
        auto problem = finish_row(builder);
        if (!problem) delimiter_ = delimiter;
        if (!problem && !std::exchange(has_rows_, true)) reject_titles();
        return problem;
    }

    void note_cells(std::string_view line, char delimiter) {
        static constexpr std::array stops{plain_stops(""), plain_stops(";"), plain_stops(",")};
        const auto kind = static_cast<size_t>(std::ranges::find(csv_delimiters, delimiter) - csv_delimiters.begin());
        if (!has_rows_ || delimiter != delimiter_ || kind >= stops.size() ||
            line.find("\"\"") != std::string_view::npos)
            return learn_nothing();
        for (size_t i = 0, start = 0; i < cells_.size(); ++i) {
            const RowBuilder::Slot slot = i < slots_.size() ? slots_[i] : RowBuilder::Slot();
            while (start < line.size() && line[start] == ' ') ++start;
            const bool is_quoted = line.substr(start).starts_with('"');
            start += is_quoted ? 1 : 0;
            if (!line.substr(start).starts_with(cells_[i])) return learn_nothing();
            if (!cells_[i].empty() || slot.index != RowBuilder::no_slot)
                note_place({start, cells_[i].size(), slot, is_quoted ? &stops_in_quotes : &stops.at(kind)});
            start = std::min(line.find(delimiter, start + cells_[i].size()), line.size() - 1) + 1;
        }
    }

    void take_undeclared_cells(RowBuilder& builder) {
        for (size_t i = 0; i < std::min(cells_.size(), names_.size()); ++i) {
            if (slots_[i].index != RowBuilder::no_slot || cells_[i].empty()) continue;
            const bool is_number = std::isfinite(parse_plain_real(cells_[i]));
            take_undeclared(builder, names_[i], cells_[i], is_number ? Spelling::bare : Spelling::text);
        }
    }

    // A quoted cell may hold line breaks. But a stray quote must not swallow the rows after it.
    void continue_row(std::string_view line, RowBuilder& builder) {
        const bool stands_alone = cells_.split(line, delimiter_) == CsvCells::Outcome::whole &&
                                  cells_.size() >= names_.size() && !closes_open_row(line);
        if (stands_alone || line_number() - open_since_ >= limits::lines_per_csv_row ||
            open_row_.size() + line.size() > limits::line_bytes) {
            reject_open_row();
            return decode(line);
        }
        open_row_.append("\n").append(line);
        const CsvCells::Outcome outcome = cells_.split(open_row_, delimiter_);
        if (outcome == CsvCells::Outcome::open_quote) return;
        if (auto problem = read_row(outcome, open_row_, delimiter_, builder))
            reject(options().stream, std::move(*problem), open_row_, open_since_);
        open_row_.clear();
    }

    static bool closes_open_row(std::string_view line) { return std::ranges::count(line, '"') % 2 == 1; }

    void reject_open_row() {
        uint64_t number = open_since_;
        for (const std::string_view line : split(open_row_, '\n'))
            reject(options().stream, {Reason::malformed, "a quote is never closed"}, line, number++);
        open_row_.clear();
    }

    struct Title {
        Problem problem;
        std::string line;
        uint64_t number;
    };

    std::vector<Title> titles_;
    uint64_t header_number_ = 0;
    bool has_rows_ = false;
    std::shared_ptr<const StreamSpec> spec_;
    CsvCells cells_;
    char delimiter_ = 0;
    std::string header_line_;
    std::vector<std::string> names_;
    std::vector<RowBuilder::Slot> slots_;
    size_t needed_cells_ = 0;  // Cells up to the last that the stream wants.
    std::string open_row_;
    uint64_t open_since_ = 0;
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

}  // namespace

extern const FormatSpec csv_format{
    .id = Format::csv,
    .name = "csv",
    .extension = ".csv",
    .content_type = "text/csv",
    .make_decoder = construct<Decoder, CsvDecoder>,
    .make_encoder = construct<Encoder, CellEncoder<CsvStyle>>,
    .has_header = true,
    .quotes_newlines = true,
    .stateful_decoder = true,
};

}  // namespace decant
