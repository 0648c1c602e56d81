// Devices send the same kind of line over and over. Once a decoder has read one in full, its layout reads similar ones:
// the text between the values is only compared, and no name is looked up. Whatever is unusual is left to the decoder.
// Where lines also have their values in the same places, a run of them is read a column at a time.
#pragma once

#include <array>

#include "engine/ingest/line_pattern.h"
#include "engine/ingest/row_builder.h"

namespace decant {

// By character: does it end a value?
using Stops = std::array<bool, 256>;

// Stops at `characters`, and at all that would need more than copying: escapes, quotes, control characters, and what is
// not ASCII.
constexpr Stops plain_stops(std::string_view characters) {
    Stops stops{};
    for (size_t c = 0; c < stops.size(); ++c) stops[c] = c < ' ' || c > '~' || c == '"' || c == '\\';
    for (const char c : characters) stops[static_cast<unsigned char>(c)] = true;
    return stops;
}
inline constexpr Stops stops_in_quotes = plain_stops("");

class Layout {
public:
    // A value in a line, as its decoder has found it.
    struct Place {
        size_t offset;
        size_t size;
        RowBuilder::Slot slot;
        const Stops* stops;
        bool is_timestamp = false;  // Line protocol's time, which has no name.
    };

    // From a line that has just given a row, and its values in order. Nothing if a layout cannot describe it.
    static std::optional<Layout> learn(std::string_view line, std::span<const Place> places, const RowBuilder& builder,
                                       const RowContext& context);

    [[nodiscard]] const std::shared_ptr<const StreamSpec>& stream() const { return stream_; }
    [[nodiscard]] bool is_like(const Layout& other) const { return stream_ == other.stream_ && text_ == other.text_; }

    // `may_fit` and `read` take whole lines, with their line breaks.
    [[nodiscard]] bool may_fit(std::string_view lines) const { return lines.starts_with(literal_of(steps_.front())); }
    // Adds rows until a line does not fit or the batch is full, and gives their number.
    size_t read(std::string_view& lines, RowBuilder& builder, RowContext context);

private:
    enum class Kind : uint8_t { skipped, piece, timestamp, epoch, real, end };

    // A literal, and the value after it.
    struct Step {
        Kind kind = Kind::end;
        size_t start = 0;  // Where the literal starts in `text_`.
        size_t size = 0;
        uint64_t word = 0;  // The literal's first bytes, and the mask for them.
        uint64_t mask = 0;
        Place place{};
        size_t field = 0;
        const std::vector<double>* missing = nullptr;
        size_t value_start = 0;  // Where the value starts in a line that matches `pattern_`.
        size_t value_size = 0;
    };

    [[nodiscard]] std::string_view literal_of(const Step& step) const { return {&text_[step.start], step.size}; }
    Step& add_step(std::string_view literal);
    // Returns the start of the next line, or null if this one does not fit.
    const char* read_line(const char* at, const char* end, RowBuilder& builder, RowContext& context);
    // The next four move `at` past what they have read. False or `min_time` means that the line does not fit.
    [[nodiscard]] bool skip_literal(const Step& step, const char*& at, const char* end) const;
    static bool read_real(const Step& step, const char*& at, RowBuilder& builder, const RowContext& context);
    static bool read_text(const Step& step, const char*& at, RowBuilder& builder, RowContext& context);
    static Time read_epoch(Place& place, const char*& at, const char* end, RowBuilder& builder,
                           const RowContext& context);

    void find_key_steps(const RowBuilder& builder);
    void learn_pattern(std::string_view line);
    // Reads lines that match `pattern_` by column, if there are enough to gain by it. False if it has read none.
    bool read_run(const char*& at, const char* end, RowBuilder& builder, const RowContext& context);
    // Gives the number of lines up to the first that it cannot read.
    size_t read_column(const Step& step, const char* at, size_t count, const RowBuilder& builder,
                       const RowContext& context);

    std::shared_ptr<const StreamSpec> stream_;
    std::string text_;
    std::vector<Step> steps_;
    std::vector<size_t> other_inputs_;  // The fields that are not read here.
    bool can_read_runs_ = false;
    std::vector<size_t> key_steps_;
    LinePattern pattern_;
    size_t lines_since_run_ = 0;
    RowBuilder::PlainRows run_;
};

}  // namespace decant
