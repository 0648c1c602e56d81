// CSV with any of , ; tab or spaces. A line that names the stream's columns is a header, wherever it comes. Until a
// header or a good row has been seen the layout stays open, so a title or a bad first line spoils nothing.
#include <fmt/format.h>
#include <ranges>

#include "engine/base/text.h"
#include "engine/formats/cell_encoder.h"
#include "engine/formats/csv_cells.h"
#include "engine/formats/csv_columns.h"
#include "engine/formats/csv_style.h"
#include "engine/formats/decimal_marks.h"

namespace decant {
namespace {

// Where a layout's value ends. It leaves to the decoder a number that has another mark than its column's.
const Stops* stops_of_cell(char delimiter, bool is_quoted, bool takes_point, bool takes_comma) {
    static constexpr std::array all{plain_stops(""),  plain_stops("."),  plain_stops(","),  plain_stops(".,"),
                                    plain_stops(";"), plain_stops(".;"), plain_stops(",;"), plain_stops(".,;")};
    const auto ends_cell = [&](char c) { return c == delimiter && !is_quoted; };
    return &all.at((takes_point ? 0U : 1U) + (takes_comma && !ends_cell(',') ? 0U : 2U) + (ends_cell(';') ? 4U : 0U));
}

bool looks_like_readings(std::string_view line) {
    return is_digit(line[line.size() > 1 && line.front() == '"' ? 1 : 0]) &&
           line.find_first_of(",;\t") != std::string_view::npos &&
           std::ranges::count_if(line, is_digit) > std::ranges::count_if(line, is_ascii_letter);
}

class CsvDecoder final : public Decoder {
public:
    using Decoder::Decoder;

private:
    // A line whose fate the lines after it decide.
    struct HeldLine {
        Problem problem;
        std::string line;
        uint64_t number = 0;
    };

    [[nodiscard]] std::string header() const override { return header_line_.empty() ? "" : header_line_ + '\n'; }

    [[nodiscard]] bool is_between_rows() const override { return open_row_.empty() && !doubtful_header_; }

    [[nodiscard]] size_t held_bytes() const override {
        // The names hold the header's text twice more.
        return Decoder::held_bytes() + bytes_taken_by(open_row_) + (3 * bytes_taken_by(header_line_)) +
               columns_.held_bytes();
    }

    void free_scratch() override {
        cells_.free();
        free_spare_room(open_row_);
    }

    void decode(std::string_view line) override {
        RowBuilder* builder = builder_for(options().stream, line);
        if (builder == nullptr) return;
        if (builder->spec() != spec_) start_stream(*builder);
        if (!open_row_.empty()) [[unlikely]]
            return continue_row(line, *builder);
        if (doubtful_header_ && !line.starts_with('#')) [[unlikely]]
            settle_doubtful_header(line, *builder);
        if (const char stated = stated_delimiter(line)) [[unlikely]] {
            delimiters_ = stated + std::string(csv_delimiters.begin(), csv_delimiters.end());
            return;
        }
        if (line == header_line_ || (delimiter_ == 0 && read_header(line, *builder))) return;

        const char delimiter = delimiter_ != 0 ? delimiter_ : guess_delimiter(line, *builder);
        const CsvCells::Outcome outcome = cells_.split(line, delimiter);
        if (outcome == CsvCells::Outcome::open_quote && delimiter_ != 0) {
            open_row_ = line;
            open_since_ = line_number();
            return;
        }
        if (auto problem = read_row(outcome, line, delimiter, *builder))
            take_other_line(std::move(*problem), line, *builder);
    }

    // For a line that gave no row.
    void take_other_line(Problem problem, std::string_view line, RowBuilder& builder) {
        if (line.starts_with('#') || read_header(line, builder)) return;
        if (is_under_header() && cells_.split(line, delimiter_) == CsvCells::Outcome::whole &&
            has_only_words(cells_.all()))
            return;
        if (header_line_.empty() && delimiter_ != 0 && reads_with_another_delimiter(line, builder)) return;
        if (header_line_.empty() && options().columns.empty() && delimiter_ == 0)
            problem.detail +=
                fmt::format(" (with no header that names them, the cells are taken as {})", join(columns_.names()));
        if (could_be_title(line) && titles_.size() < limits::title_lines) {
            problem.detail.resize(std::min(problem.detail.size(), limits::reject_text_bytes));
            titles_.push_back(
                {std::move(problem), std::string(line.substr(0, limits::reject_text_bytes)), line_number()});
            return;
        }
        reject_titles();
        reject(options().stream, std::move(problem), line);
    }

    // Only a header after it can show that it is one.
    [[nodiscard]] bool could_be_title(std::string_view line) const {
        return !has_rows_ && !options().file.empty() && !looks_like_readings(line);
    }

    // Where rows of units stand.
    [[nodiscard]] bool is_under_header() const {
        return !header_line_.empty() && !has_rows_under_header_ && line_number() <= header_number_ + most_rows_of_units;
    }

    void reject_held(HeldLine held) { reject(options().stream, std::move(held.problem), held.line, held.number); }

    void reject_titles() {
        for (HeldLine& title : std::exchange(titles_, {})) reject_held(std::move(title));
    }

    void end_of_input() override {
        reject_titles();
        if (auto held = std::exchange(doubtful_header_, std::nullopt)) reject_held(std::move(*held));
        if (!open_row_.empty()) reject_open_row();
    }

    void start_stream(RowBuilder& builder) {
        spec_ = builder.spec();
        if (header_line_.empty())
            columns_.assign(options().columns.empty() ? builder.sources() : options().columns, builder);
        else
            columns_.reassign(builder);
        start_columns();
    }

    void start_columns() {
        forget_layouts();
        marks_ = DecimalMarks(columns_.size());
        previewed_until_ = 0;
        header_fault_ = columns_.fault();
        must_check_keys_ = !header_line_.empty() && header_fault_.empty();
    }

    // Data has numbers, and a header has the time, so a sensor that happens to be called like a column does not pass
    // for one. Once the layout is settled, it takes more to make a header of a line that would lose a column.
    [[nodiscard]] bool is_header(const CsvColumns::Fit& fit) const {
        if (delimiter_ == 0) return fit.has_time || !fit.has_number;
        return !fit.loses_column || (fit.has_time && fit.named > 1);
    }

    bool read_header(std::string_view line, RowBuilder& builder) {
        char best = 0;
        CsvColumns::Fit best_fit;
        for (const char delimiter : delimiters_) {
            if (cells_.split(line, delimiter) != CsvCells::Outcome::whole) continue;
            const CsvColumns::Fit fit = columns_.fit_of(cells_.all(), builder);
            // Any sentence has spaces: a title that mentions one column is not a header.
            const bool convincing = delimiter != ' ' || fit.named > 1 || builder.sources().size() == 1;
            if (!convincing || !is_header(fit) || fit.named <= best_fit.named) continue;
            best = delimiter;
            best_fit = fit;
        }
        if (best == 0) return false;
        if (delimiter_ == 0 || !best_fit.loses_column) {
            take_header(line, line_number(), best, builder);
            return true;
        }
        if (auto held = std::exchange(doubtful_header_, std::nullopt)) reject_held(std::move(*held));
        doubtful_header_ = {{Reason::malformed, "the line is like a header, but lacks a column, and no row follows it"},
                            std::string(line),
                            line_number()};
        doubtful_delimiter_ = best;
        return true;
    }

    // A header that lacks a column starts another table if a row of its own width follows. Otherwise it is damaged.
    void settle_doubtful_header(std::string_view next, RowBuilder& builder) {
        std::optional<HeldLine> held = std::exchange(doubtful_header_, std::nullopt);
        if (!held) return;
        cells_.split(held->line, doubtful_delimiter_);
        const size_t width = cells_.filled();
        if (cells_.split(next, doubtful_delimiter_) != CsvCells::Outcome::text_after_quote && cells_.size() >= width &&
            cells_.filled() <= width && !columns_.fit_of(cells_.all(), builder).has_time)
            take_header(held->line, held->number, doubtful_delimiter_, builder);
        else
            reject_held(std::move(*held));
    }

    void take_header(std::string_view line, uint64_t number, char delimiter, RowBuilder& builder) {
        cells_.split(line, delimiter);
        header_line_ = line;
        header_number_ = number;
        has_rows_under_header_ = false;
        titles_.clear();
        delimiter_ = delimiter;
        // Names that the user gave stand for the file's own, unless they are the same ones in another order.
        const auto was_given = [&](std::string_view cell) {
            return std::ranges::any_of(options().columns,
                                       [&](const std::string& name) { return same_name(name, cell); });
        };
        if (!options().columns.empty() && !std::ranges::all_of(cells_.all(), was_given)) return forget_layouts();
        std::vector<std::string> names;
        names.reserve(cells_.filled());
        for (size_t i = 0; i < cells_.filled(); ++i) names.push_back(CsvColumns::name_in(cells_[i], builder));
        columns_.assign(std::move(names), builder);
        start_columns();
    }

    bool reads_with_another_delimiter(std::string_view line, RowBuilder& builder) {
        const char other = guess_delimiter(line, builder);
        return other != delimiter_ && !read_row(cells_.split(line, other), line, other, builder);
    }

    // The delimiter that gives as many cells as there are names, or else the most.
    char guess_delimiter(std::string_view line, const RowBuilder& builder) {
        char best = ',';
        size_t most = 1;
        for (const char delimiter : delimiters_) {
            if (cells_.split(line, delimiter) != CsvCells::Outcome::whole) continue;
            rejoin_time(cells_, line, delimiter, builder);
            if (cells_.size() >= columns_.size() && cells_.filled() <= columns_.size() && cells_.size() > 1)
                return delimiter;
            if (cells_.size() <= most || delimiter == ' ') continue;
            best = delimiter;
            most = cells_.size();
        }
        return best;
    }

    // Between spaces, "2024-03-01 12:00:00" comes out as two cells.
    void rejoin_time(CsvCells& cells, std::string_view line, char delimiter, const RowBuilder& builder) const {
        if (delimiter != ' ' || cells.size() != columns_.size() + 1 || builder.time_slots().size() != 1) return;
        const size_t time = columns_.time_cell();
        if (time < columns_.size() && cells[time + 1].find(':') != std::string_view::npos &&
            line.find('"') == std::string_view::npos)
            cells.join_with_next(time);
    }

    [[nodiscard]] bool has_width_of_row(const CsvCells& cells) const {
        if (spec_->is_ragged) return cells.size() >= columns_.needed_to_place();
        return cells.size() >= columns_.needed() && cells.filled() <= columns_.size();
    }

    std::optional<Problem> read_row(CsvCells::Outcome outcome, std::string_view line, char delimiter,
                                    RowBuilder& builder) {
        if (outcome != CsvCells::Outcome::whole) return Problem{Reason::malformed, "a quote is out of place"};
        if (cells_.filled() == 0) return std::nullopt;
        if (spec_->array && cells_[0] != *spec_->array) [[unlikely]]
            return take_other_array(line, builder);
        rejoin_time(cells_, line, delimiter, builder);
        if (!has_width_of_row(cells_))
            return Problem{Reason::malformed,
                           fmt::format("the line has {} cells, not {}", cells_.size(), columns_.size())};
        start_row(builder);
        for (size_t i = 0; i < std::min(columns_.needed(), cells_.size()); ++i)
            if (columns_.slot(i).index != RowBuilder::no_slot) builder.set(columns_.slot(i), cells_[i]);
        if (wants_undeclared(builder) || columns_.has_revision_marks()) [[unlikely]]
            take_undeclared_cells(builder);
        if (columns_.wide_rows().size() > 0) [[unlikely]]
            return read_wide_row(line, delimiter, builder);
        if (!picks(builder)) [[unlikely]] {
            if (!read_header(line, builder)) forward_unmatched(line);
            return std::nullopt;
        }
        if (auto problem = check_header(line, builder)) return problem;
        start_values(line, delimiter, builder);
        if (is_learning()) note_cells(line, delimiter, builder);
        return add_row(line, delimiter, builder);
    }

    // A line that does not start with a number may yet be a header or a title.
    std::optional<Problem> take_other_array(std::string_view line, const RowBuilder& builder) {
        std::string why = fmt::format("the row starts with {}, and ARRAY is {}", quote(cells_[0]),
                                      quote(builder.spec()->array.value_or("")));
        if (has_only_words(cells_.all())) return Problem{Reason::malformed, why};
        pass_over(options().stream, std::move(why), line);
        return std::nullopt;
    }

    // A fault in the first of its rows, such as a bad time, is that of the line.
    std::optional<Problem> read_wide_row(std::string_view line, char delimiter, RowBuilder& builder) {
        learn_nothing();
        start_values(line, delimiter, builder);
        bool has_added = false;
        for (size_t row = 0; row < columns_.wide_rows().size(); ++row) {
            // The first row stands for a line that ends early, since that may have other values.
            if ((!fill_wide_row(row, delimiter, builder) && row > 0) || !picks(builder)) continue;
            std::optional<Problem> problem = check_header(line, builder);
            if (!problem) problem = add_row(line, delimiter, builder);
            if (problem && !has_added) return problem;
            if (problem) reject(options().stream, std::move(*problem), line);
            has_added = true;
        }
        if (!has_added && !read_header(line, builder)) forward_unmatched(line);
        return std::nullopt;
    }

    // False if the line ends before all the cells of that row.
    bool fill_wide_row(size_t row, char delimiter, RowBuilder& builder) {
        bool has_cell = false;
        columns_.wide_rows().fill(row, builder, [&](RowBuilder::Slot slot, size_t cell) {
            if (cell >= cells_.size()) return;
            has_cell = true;
            builder.set(slot, cells_[cell]);
            if (has_unclear_mark_ && builder.gives_number(slot))
                builder.set_grouping(slot, marks_.judge(cell, cells_[cell], usual_mark_between(delimiter)));
        });
        return has_cell;
    }

    std::optional<Problem> check_header(std::string_view line, const RowBuilder& builder) {
        if (must_check_keys_) [[unlikely]]
            check_keys(line, builder);
        if (header_fault_.empty()) [[likely]]
            return std::nullopt;
        return Problem{Reason::malformed, header_fault_};
    }

    void start_values(std::string_view line, char delimiter, RowBuilder& builder) {
        context().comma = delimiter == ',' ? Comma::unless_grouping : Comma::decimal;
        context().has_fixed_columns = true;
        context().may_be_no_row = may_be_no_row(line, builder);
        has_unclear_mark_ = false;
        if (!line.starts_with('#')) judge_marks(delimiter, builder);
        if (marks_.take_change() || delimiter != delimiter_) forget_layouts();
        if (cells_.filled() > columns_.size()) [[unlikely]]
            builder.note_ignored(fmt::format("the cells after the first {}", columns_.size()));
    }

    std::optional<Problem> add_row(std::string_view line, char delimiter, RowBuilder& builder) {
        if (auto problem = finish_row(builder)) {
            // A title's numbers say nothing of the rows.
            if (delimiter_ == 0) marks_ = DecimalMarks(columns_.size());
            return problem;
        }
        delimiter_ = delimiter;
        has_rows_under_header_ = true;
        if (!std::exchange(has_rows_, true)) reject_titles();
        reject_bad_values(builder, options().stream, line);
        report_wrong_guesses(line);
        return std::nullopt;
    }

    // A time that can be read shows that a line is a row. In a stream with no time, only its values can show that.
    bool may_be_no_row(std::string_view line, RowBuilder& builder) const {
        if (!builder.time_slots().empty()) return header_line_.empty() && could_be_title(line);
        const auto names_column = [&](size_t cell) {
            return cell < cells_.size() && builder.find(cells_[cell]).index != RowBuilder::no_slot;
        };
        return delimiter_ == 0 || line.starts_with('#') || (is_under_header() && has_only_words(cells_.all())) ||
               std::ranges::any_of(std::views::iota(size_t{0}, columns_.needed()), names_column);
    }

    // Calls `action` with the cells of each row that follows in the bytes at hand.
    void preview(char delimiter, const RowBuilder& builder, const auto& action) const {
        CsvCells cells;
        std::string_view rest = upcoming().substr(0, limits::preview_bytes);
        for (size_t end = rest.find_first_of("\r\n"); end != std::string_view::npos; end = rest.find_first_of("\r\n")) {
            const std::string_view line = rest.substr(0, end);
            rest.remove_prefix(end + 1);
            if (line.empty() || line.starts_with('#') || cells.split(line, delimiter) != CsvCells::Outcome::whole)
                continue;
            rejoin_time(cells, line, delimiter, builder);
            if (has_width_of_row(cells) && (!spec_->array || cells[0] == *spec_->array)) action(cells);
        }
    }

    // Waits for a row, since the source may fill a key that the header lacks.
    void check_keys(std::string_view line, const RowBuilder& builder) {
        if (line.starts_with('#') || (is_under_header() && has_only_words(cells_.all()))) return;
        must_check_keys_ = false;
        const InputColumn* key = columns_.unfilled_key(builder);
        if (key == nullptr) return;
        KeyCandidates candidates(columns_.size(), columns_.time_cell());
        candidates.add(cells_.all());
        preview(delimiter_, builder, [&](const CsvCells& cells) { candidates.add(cells.all()); });
        // A column by which the source picks its rows has been thought of.
        for (size_t i = 0; filter() != nullptr && i < columns_.size(); ++i)
            if (std::ranges::any_of(filter()->names(),
                                    [&](const Field& used) { return same_name(used.name, columns_.names()[i]); }))
                candidates.rule_out(i);
        header_fault_ = columns_.key_fault(*key, candidates, spec_->schema);
    }

    // Returns the mark of a number that could have decimals or thousands, or 0.
    char learn_marks(const CsvCells& cells, char usual) {
        char unclear = 0;
        for (const size_t i : columns_.number_cells())
            if (i < cells.size()) unclear = std::max(unclear, marks_.learn(i, cells[i], usual));
        return unclear;
    }

    void judge_marks(char delimiter, RowBuilder& builder) {
        const char usual = usual_mark_between(delimiter);
        const char unclear = learn_marks(cells_, usual);
        if (unclear == 0) [[likely]]
            return;
        if (line_number() > previewed_until_) {
            const std::string_view ahead = upcoming().substr(0, limits::preview_bytes);
            const auto lines = std::max(std::ranges::count(ahead, '\n'), std::ranges::count(ahead, '\r'));
            previewed_until_ = line_number() + static_cast<uint64_t>(lines);
            if (ahead.find(other_mark(unclear) == delimiter ? '"' : other_mark(unclear)) != std::string_view::npos)
                preview(delimiter, builder, [&](const CsvCells& cells) { learn_marks(cells, usual); });
        }
        has_unclear_mark_ = true;
        for (const size_t i : columns_.number_cells())
            if (i < cells_.size() && columns_.slot(i).index != RowBuilder::no_slot)
                builder.set_grouping(columns_.slot(i), marks_.judge(i, cells_[i], usual));
    }

    void report_wrong_guesses(std::string_view line) {
        for (const auto& [cell, guessed] : marks_.take_wrong_guesses())
            reject(options().stream,
                   {Reason::bad_value,
                    fmt::format("{} has a decimal {} from here on, so earlier values such as {} may have been read a "
                                "thousand times too small; save the numbers with no thousands separators",
                                columns_.names()[cell], marks_.of(cell) == ',' ? "comma" : "point", quote(guessed)),
                    true},
                   line);
    }

    void note_cells(std::string_view line, char delimiter, const RowBuilder& builder) {
        if (!has_rows_under_header_ || must_check_keys_ || spec_->array || delimiter != delimiter_ ||
            std::string_view("\t;,").find(delimiter) == std::string_view::npos ||
            line.find("\"\"") != std::string_view::npos)
            return learn_nothing();
        for (size_t i = 0, start = 0; i < cells_.size(); ++i) {
            const RowBuilder::Slot slot = columns_.slot(i);
            while (start < line.size() && line[start] == ' ') ++start;
            const bool is_quoted = line.substr(start).starts_with('"');
            start += is_quoted ? 1 : 0;
            if (!line.substr(start).starts_with(cells_[i]) || line.substr(start).starts_with('\''))
                return learn_nothing();
            const bool is_number = slot.index != RowBuilder::no_slot && builder.gives_number(slot);
            const auto takes = [&](char mark) { return !is_number || marks_.of(i) == mark; };
            if (!cells_[i].empty() || slot.index != RowBuilder::no_slot)
                note_place(
                    {start, cells_[i].size(), slot, stops_of_cell(delimiter, is_quoted, takes('.'), takes(','))});
            start = std::min(line.find(delimiter, start + cells_[i].size()), line.size() - 1) + 1;
        }
    }

    void take_undeclared_cells(RowBuilder& builder) {
        for (size_t i = 0; i < std::min(cells_.size(), columns_.size()); ++i) {
            if (columns_.is_declared(i) || cells_[i].empty()) continue;
            const bool is_number = std::isfinite(parse_plain_real(cells_[i]));
            take_undeclared(builder, columns_.names()[i], cells_[i], is_number ? Spelling::bare : Spelling::text);
        }
    }

    void take_blanks(std::string_view blanks) override {
        if (!open_row_.empty() && open_row_.size() <= limits::line_bytes) open_row_ += blanks;
    }

    // A quoted cell may hold line breaks. But a stray quote must not swallow the rows after it.
    void continue_row(std::string_view line, RowBuilder& builder) {
        const bool stands_alone = cells_.split(line, delimiter_) == CsvCells::Outcome::whole &&
                                  cells_.size() >= columns_.size() && !closes_open_row(line);
        if (stands_alone || line_number() - open_since_ >= limits::lines_per_csv_row ||
            open_row_.size() + line.size() > limits::line_bytes) {
            reject_open_row();
            return decode(line);
        }
        open_row_ += line;
        const CsvCells::Outcome outcome = cells_.split(open_row_, delimiter_);
        if (outcome == CsvCells::Outcome::open_quote) return;
        if (auto problem = read_row(outcome, open_row_, delimiter_, builder))
            reject(options().stream, std::move(*problem), open_row_, open_since_);
        open_row_.clear();
    }

    static bool closes_open_row(std::string_view line) { return std::ranges::count(line, '"') % 2 == 1; }

    void reject_open_row() {
        replace_all(open_row_, "\r\n", "\n");
        std::ranges::replace(open_row_, '\r', '\n');
        uint64_t number = open_since_;
        for (const std::string_view line : split(open_row_, '\n')) {
            if (!trim(line).empty())
                reject(options().stream, {Reason::malformed, "a quote is never closed"}, line, number);
            ++number;
        }
        open_row_.clear();
    }

    std::shared_ptr<const StreamSpec> spec_;
    CsvCells cells_;
    std::string delimiters_{csv_delimiters.begin(), csv_delimiters.end()};  // In order of preference.
    char delimiter_ = 0;
    std::vector<HeldLine> titles_;
    bool has_rows_ = false;

    std::string header_line_;
    uint64_t header_number_ = 0;
    bool has_rows_under_header_ = false;
    CsvColumns columns_;
    std::string header_fault_;  // Why the rows under the header are refused.
    bool must_check_keys_ = false;
    std::optional<HeldLine> doubtful_header_;
    char doubtful_delimiter_ = 0;

    DecimalMarks marks_;
    bool has_unclear_mark_ = false;  // The present line has a number that its column must judge.
    uint64_t previewed_until_ = 0;   // The last line whose marks have been looked at.
    std::string open_row_;
    uint64_t open_since_ = 0;
};

}  // namespace

extern const FormatSpec csv_format{
    .id = Format::csv,
    .name = "csv",
    .content_type = "text/csv",
    .make_decoder = construct<Decoder, CsvDecoder>,
    .make_encoder = construct<Encoder, CellEncoder<CsvStyle>>,
    .has_header = true,
    .quotes_newlines = true,
    .stateful_decoder = true,
};

}  // namespace decant
