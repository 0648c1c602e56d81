// Turns the named pieces of a message into a row of one stream. Every format goes through it, so they agree on types,
// missing values and errors. A decoder calls `start_row`, then `set` for each piece, then `finish_row`.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/base/limits.h"
#include "engine/base/text.h"
#include "engine/data/reject.h"
#include "engine/data/stream_spec.h"
#include "engine/data/time_column.h"
#include "engine/ingest/arrival_stamps.h"
#include "engine/ingest/number_reader.h"
#include "engine/ingest/others.h"
#include "engine/ingest/scalars.h"
#include "engine/ingest/stated_quality.h"

namespace decant {

struct Problem {
    Reason reason;
    std::string detail;
    bool keeps_row = false;  // Only one value is lost.
    // The reading's own, as far as they could be read.
    std::string key{};
    Time time = min_time;
};

// What the format and the source know about a row, besides its pieces.
struct RowContext {
    Comma comma = Comma::unless_grouping;
    std::string_view timestamp{};  // Line protocol's, which has no name.
    Duration timestamp_unit = 1;
    bool timestamp_optional = false;
    Time arrival = min_time;  // `min_time` where there is no wall clock.
    std::string_view file{};
    bool may_be_no_row = false;      // The line may be a title, a header or noise, so a bad value refuses all of it.
    bool has_fixed_columns = false;  // So a sender cannot add `x_overlap` to the rows where it matters.
    Delivery delivery = delivery::unchecked;
    int64_t revision = 0;  // Only `finish_row` reads it.
};

class RowBuilder {
public:
    static constexpr size_t no_slot = SIZE_MAX;
    // Where a message offers a piece twice, the better match wins.
    enum class Match : uint8_t { none, nested, alias, other_case, exact };
    struct Slot {
        size_t index = no_slot;
        Match match = Match::none;
    };

    explicit RowBuilder(std::shared_ptr<const StreamSpec> spec);

    [[nodiscard]] const std::shared_ptr<const StreamSpec>& spec() const { return spec_; }
    // The names that the stream looks for, in the order declared.
    [[nodiscard]] const std::vector<std::string>& sources() const { return declared_; }
    // Their other names, each with its slot.
    [[nodiscard]] const std::vector<std::pair<std::string, size_t>>& aliases() const { return aliases_; }
    [[nodiscard]] const std::vector<size_t>& time_slots() const { return time_slots_; }
    TimeColumn& times() { return times_; }
    Slot find(std::string_view name) {
        // Messages tend to repeat their order, so the name that came after the last one is tried first.
        const size_t likely = next_slots_[last_slot_];
        if (likely == no_slot || !same_bytes(sources_[likely], name)) [[unlikely]]
            return search(name);
        last_slot_ = likely;
        return {likely, Match::exact};
    }
    void note_ignored(std::string_view name);
    [[nodiscard]] const std::set<std::string, std::less<>>& ignored() const { return ignored_; }

    // The slot of a declared column, by the column's name and not its source's.
    [[nodiscard]] Slot slot_of_column(std::string_view name) const;

    void start_row() {
        std::ranges::fill(pieces_, Piece{});
        if (spec_->keeps_others) others_.clear();
    }
    void keep_other(std::string_view name, std::string_view value, Spelling spelling) {
        others_.add(name, value, spelling);
    }
    void drop_other_fields(bool (*has_name)(std::string_view)) { others_.drop_fields(has_name); }
    void unset(Slot slot) { pieces_[slot.index] = {}; }
    // The text set for this row under a source's or a column's name.
    [[nodiscard]] std::optional<std::string_view> piece(std::string_view name) const;
    // `text` must last until `finish_row`. An empty one is a missing value.
    void set(Slot slot, std::string_view text) {
        if (has_aliases_) [[unlikely]]
            return set_among_aliases(slot, text);
        if (slot.match >= pieces_[slot.index].match) pieces_[slot.index] = {text, slot.match};
    }
    void set_grouping(Slot slot, Grouping grouping) { pieces_[slot.index].grouping = grouping; }
    // Adds the row to the batch, or says why not. A value that cannot be read is missing, and costs nothing else.
    std::optional<Problem> finish_row(const RowContext& context);
    // What was wrong with each such value of the last row.
    [[nodiscard]] const std::vector<Problem>& bad_values() const { return bad_values_; }

    // The fast path, for a `Layout`, which parses some pieces itself.
    [[nodiscard]] const std::vector<size_t>& field_inputs() const { return field_inputs_; }
    [[nodiscard]] std::optional<size_t> only_input_of(size_t slot) const;
    [[nodiscard]] Time read_epoch(std::string_view text, Duration unit) const { return times_.read_epoch(text, unit); }
    void set_real(size_t field, double real) { parsed_[field].real = real; }
    // `time` is `min_time` if it is among the pieces. A failure adds no row, and `finish_row` can say why.
    bool finish_plain_row(Time time, std::span<const size_t> unread_inputs, const RowContext& context);
    // Call these before and after a series of `finish_plain_row`. The second looks up all their keys, which is much
    // faster in a loop of its own.
    void start_plain_rows(std::string_view lines) {
        wide_copy_limit_ = lines.end() - std::min(lines.size(), wide);
        bounded_.clear();
    }
    void end_plain_rows();
    // Rows whose fields are all REAL, and whose keys are equally long.
    struct PlainRows {
        static constexpr size_t most = 128;
        std::array<Time, most> times{};
        std::vector<std::array<double, most>> reals;  // By field.
        std::string keys;
        size_t key_size = 0;
    };
    void add_plain_rows(const PlainRows& rows, size_t count, Delivery delivery);
    [[nodiscard]] std::span<const size_t> key_slots() const { return key_slots_; }
    [[nodiscard]] bool has_stated_quality() const { return has_stated_quality_; }

    // Does this slot feed a key column, and does it feed any other?
    [[nodiscard]] bool gives_key(Slot slot) const { return uses_[slot.index].key; }
    [[nodiscard]] bool gives_more(Slot slot) const { return uses_[slot.index].more; }
    [[nodiscard]] bool gives_number(Slot slot) const { return uses_[slot.index].number; }

    [[nodiscard]] const Batch& batch() const { return batch_; }
    // Applies the stream's SHIFT to the batch. Gives the problems of the rows that this has cost.
    std::vector<Problem> shift_times(Delivery delivery);
    void clear();
    // Call it between batches. Starts a new key table if this one holds far more than the stream's own `sensors`.
    void shrink_to(size_t sensors);

private:
    static constexpr size_t wide = 16;  // Bytes that one instruction copies.

    struct Piece {
        std::string_view text{};
        Match match = Match::none;
        Grouping grouping = Grouping::none;
    };
    struct QualitySlot {
        size_t slot;
        size_t field;  // `no_slot` for quality of the whole row.
        size_t part;
    };
    struct Uses {
        bool key = false;
        bool more = false;
        bool number = false;
    };
    struct Parsed {
        double real = null_real;
        int64_t integer = null_int;
        std::string_view text{};
    };

    Slot search(std::string_view name);
    [[nodiscard]] bool is_value(size_t slot, std::string_view text) const;
    void set_among_aliases(Slot slot, std::string_view text);
    Slot add_quality_slot(std::string_view name);
    bool copy_plain_key();
    [[nodiscard]] SensorId intern(std::string_view key) const;
    [[nodiscard]] bool has_own_time(const RowContext& context) const;
    void add_row(Time time, SensorId sensor, Delivery delivery, const RowContext& context);
    // With `no_slot`, only those of the row.
    [[nodiscard]] StatedParts stated_parts_of(size_t field, Comma comma) const;
    void add_row_with_quality(Time time, SensorId sensor, Delivery delivery, const RowContext& context);
    void set_others();
    // Short cuts for the usual spellings. Where one fails (false, or `min_time`), its full form below decides.
    bool read_plain_key();
    [[nodiscard]] Time read_plain_time(const RowContext& context) const;
    bool read_plain_real(size_t input);

    std::optional<Problem> read_key(const RowContext& context);
    // Returns what is wrong with the value, which is then null.
    std::optional<std::string> read_field(size_t input, const RowContext& context);
    std::optional<std::string> read_number(const InputColumn& column, const Piece& piece, Comma comma);
    Result<Time> read_time(const RowContext& context);

    std::shared_ptr<const StreamSpec> spec_;
    TimeColumn times_;
    std::vector<std::string> declared_;
    std::vector<std::string> sources_;  // By slot: `declared_`, then the quality columns seen so far.
    std::vector<std::pair<std::string, size_t>> aliases_;
    bool has_aliases_ = false;  // They may be patterns, which are not among `aliases_`.
    std::vector<QualitySlot> quality_slots_;
    StatedQuality stated_;
    bool has_stated_quality_ = false;  // The batch needs quality row by row.
    NumberReader numbers_;
    std::vector<std::pair<size_t, double>> bounded_;  // This row's fields that came as a bound, with their accuracy.
    std::vector<Problem> bad_values_;
    std::vector<std::string> recoded_texts_;  // By field.
    Others others_;
    std::vector<size_t> slot_of_input_;
    std::vector<size_t> time_slots_;
    std::vector<size_t> key_inputs_;
    std::vector<size_t> field_inputs_;
    std::set<std::string, std::less<>> ignored_;
    int64_t rows_without_time_ = 0;
    ArrivalStamps stamps_;

    size_t last_slot_ = 0;
    std::vector<size_t> next_slots_;  // By slot: the one that followed it in the last message.
    std::vector<Uses> uses_;
    std::vector<Piece> pieces_;
    std::vector<Parsed> parsed_;
    std::vector<size_t> key_slots_;
    const char* wide_copy_limit_ = nullptr;  // Input before this has `wide` readable bytes.
    // The keys of the last `waiting_rows_`. Until `end_plain_rows`, such a row's sensor id is where its key ends here.
    std::array<char, 4 * limits::key_bytes> waiting_keys_{};
    uint32_t waiting_bytes_ = 0;
    size_t waiting_rows_ = 0;
    std::string_view key_;  // Points into `waiting_keys_`, `key_bytes_` or `recoded_key_`.
    std::array<char, limits::key_bytes> key_bytes_{};
    std::string recoded_key_;
    std::string joined_time_;
    Batch batch_;
};

}  // namespace decant
