// Devices send the same kind of line over and over. Once a decoder has read one in full, its layout reads the like:
// the text between the values is only compared, and no name is looked up. Whatever is unusual is left to the decoder.
// Where lines also have their values in the same places, a run of them is read a column at a time.
#pragma once

#include <array>

#include "engine/ingest/row_builder.h"
#include "engine/ingest/stencil.h"

namespace decant {

// By character: does it end a value?
using Stops = std::array<bool, 256>;

// These, and all that would need more than copying: escapes, quotes, control characters, and what is not ASCII.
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
        bool is_timestamp = false;  // Line protocol's.
    };

    // For a line that has just given a row. The places are in order.
    static std::optional<Layout> learn(std::string_view line, std::span<const Place> places, const RowBuilder& builder,
                                       const RowContext& context);

    [[nodiscard]] const std::shared_ptr<const StreamSpec>& stream() const { return stream_; }
    [[nodiscard]] bool is_like(const Layout& other) const { return stream_ == other.stream_ && text_ == other.text_; }

    // These take whole lines, with their line breaks.
    [[nodiscard]] bool may_fit(std::string_view lines) const { return lines.starts_with(literal_of(steps_.front())); }
    // Adds rows until a line does not fit or the batch is full, and gives their number.
    size_t read(std::string_view& lines, RowBuilder& builder, RowContext context);

private:
    enum class Kind : uint8_t { skipped, piece, timestamp, epoch, real, end };

    // Some text, and the value after it.
    struct Step {
        Kind kind = Kind::end;
        size_t start = 0;  // In `text_`.
        size_t size = 0;
        uint64_t word = 0;  // Its first bytes, and the mask for them.
        uint64_t mask = 0;
        Place place{};
        size_t field = 0;
        const std::vector<double>* missing = nullptr;
        size_t value_start = 0;  // In a line that fits the stencil.
        size_t value_size = 0;
    };

    [[nodiscard]] std::string_view literal_of(const Step& step) const { return {&text_[step.start], step.size}; }
    Step& add_step(std::string_view literal);
    // The start of the next line, or null.
    const char* read_line(const char* at, const char* end, RowBuilder& builder, RowContext& context);
    // These move `at` past what they have read.
    [[nodiscard]] bool skips_literal(const Step& step, const char*& at, const char* end) const;
    static bool reads_real(const Step& step, const char*& at, RowBuilder& builder, const RowContext& context);
    static bool reads_text(const Step& step, const char*& at, RowBuilder& builder, RowContext& context);
    static Time read_epoch(Place& place, const char*& at, const char* end, RowBuilder& builder,
                           const RowContext& context);

    void find_key_steps(const RowBuilder& builder);
    void cut_stencil(std::string_view line);
    // Reads lines that fit the stencil, if there are enough to pay. False if it has read none.
    bool reads_run(const char*& at, const char* end, RowBuilder& builder, const RowContext& context);
    // Gives the number of lines up to the first that it cannot read.
    size_t read_column(const Step& step, const char* at, size_t count, const RowBuilder& builder,
                       const RowContext& context);

    std::shared_ptr<const StreamSpec> stream_;
    std::string text_;
    std::vector<Step> steps_;
    std::vector<size_t> other_inputs_;  // The fields that are not read here.
    bool can_read_runs_ = false;
    std::vector<size_t> key_steps_;
    Stencil stencil_;
    size_t lines_since_run_ = 0;
    RowBuilder::PlainRows run_;
};

}  // namespace decant
