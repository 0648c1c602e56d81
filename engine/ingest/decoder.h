// Bytes to rows. A decoder belongs to one connection or file, and takes its bytes cut anywhere.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/buffers.h"
#include "engine/ingest/filter.h"
#include "engine/ingest/layout.h"
#include "engine/ingest/quality_window_reader.h"
#include "engine/ingest/stated_revision.h"

namespace decant {

class WildcardPaths;

// Stored as its number, so new ones go last. engine/formats/format.h says what each can do.
enum class Format : uint8_t { line, json, csv, table, senml };

// What a line of line protocol starts with.
inline std::string_view measurement_of(std::string_view line) {
    return line.substr(0, line.find_first_of(", "));
}

// Columns that the source adds to a message, such as parts of its topic.
using Labels = std::vector<std::pair<std::string, std::string>>;

// Which messages a source wants, and what it adds to them.
struct Selection {
    std::shared_ptr<const FilterSpec> where{};
    Labels constants{};
    std::string unmatched{};  // The sink for what is not picked, or names no stream.
    // Counts the messages that were not picked, over all the decoders of the source.
    std::shared_ptr<uint64_t> filtered_out{};

    [[nodiscard]] std::string where_text() const { return where ? where->text : ""; }
};

// Messages on their way to the `unmatched` sink, as they came.
struct Unmatched {
    std::string header;
    std::string lines;
    uint64_t rows = 0;
    Labels labels;

    void persist(Archive& archive) { archive(1, header, 2, lines, 3, rows, 4, labels); }
};

struct DecodeOptions {
    Format format = Format::line;
    std::string stream{};                // Empty for line protocol whose measurement names the stream.
    std::vector<std::string> columns{};  // The names for CSV with no header. Empty: the stream's, as declared.
    Duration precision = 1;              // The unit of line protocol's timestamps.
    std::string origin{};                // For messages: a file or an address.
    std::string file{};                  // For KEY FROM FILE.
    bool expects_records = false;        // Rows are bare, and must wait for their quality records from the first on.
    bool relayed = false;                // From `decant send`, which passes on its own rejects as {"_reject": ...}.
    // Called for each JSON member, tag or field that the stream does not declare, at any depth.
    std::function<void(std::string_view name, std::string_view text, bool is_tag)> on_undeclared{};
    Selection selection{};
    bool is_bounded =
        false;  // The input is a message or a finished file, so no reading suffers by waiting for its end.
    // That of all its rows, or of those up to the first `finish`. Unset: the target numbers each.
    std::optional<Delivery> delivery{};
};

// Where decoded rows go.
class DecodeTarget {
public:
    virtual ~DecodeTarget() = default;
    // Null if there is no such stream. The builder is used only until the decoder's call returns.
    virtual RowBuilder* builder(std::string_view stream) = 0;
    virtual void take(const RowBuilder& builder, const Batch& rows) = 0;
    virtual void reject_line(std::string_view stream, const Problem& problem, std::string_view raw) = 0;
    virtual void pass_on(const std::string& /*sink*/, const Unmatched& /*messages*/) {}
    // `min_time` where there is no wall clock.
    [[nodiscard]] virtual Time arrival() const = 0;
    // The number for the next file, request, message or connection.
    virtual Delivery new_delivery() { return delivery::unchecked; }
};

class Decoder {
public:
    // `target` must outlive the decoder.
    Decoder(DecodeOptions options, DecodeTarget& target);
    virtual ~Decoder() = default;

    // Every whole line has been handed on by the time this returns.
    // `ahead` is what will be fed next, as far as that is known.
    void feed(std::string_view bytes, std::string_view ahead = {});

    // For what is fed from now on: where it comes from, and how many lines came before it there.
    void label(std::string origin, Labels labels, uint64_t lines_before = 0);
    // For what is fed from now on, until the next `finish`.
    void set_delivery(Delivery delivery) { options_.delivery = context_.delivery = delivery; }
    [[nodiscard]] uint64_t line_number() const { return line_number_; }

    // The header line in force, with its line break. Empty if there is none.
    [[nodiscard]] virtual std::string header() const { return {}; }
    // The next line starts a row, whatever came before it.
    [[nodiscard]] virtual bool is_between_rows() const { return open_lines_.empty(); }
    // A row that spans several lines has begun and not ended.
    [[nodiscard]] virtual bool is_inside_row() const { return !is_between_rows(); }

    enum class Ending : uint8_t {
        whole,       // A file or a datagram: its last line needs no line break.
        may_be_cut,  // A connection: a last line with no line break is not trusted.
    };
    // More may be fed afterwards, as with the next datagram.
    void finish(Ending ending);

    // Ends the input of a connection that is refused. Its unfinished line is rejected as `limit`, with this detail.
    void abandon(const std::string& why);
    // The memory that it keeps between calls, for an unfinished row or a header.
    [[nodiscard]] virtual size_t held_bytes() const { return bytes_taken_by(partial_) + bytes_taken_by(open_lines_); }

    // As `feed` and `finish`, but the rows may wait in their builder until `hand_over`, so that many make one batch.
    void feed_message(std::string_view bytes);
    void hand_over();

protected:
    // Reads one line, which is never blank.
    virtual void decode(std::string_view line) = 0;
    // Gets what `decode` does not: line breaks, and blank lines.
    virtual void take_blanks(std::string_view /*blanks*/) {}
    // The bytes at hand after the line that is being decoded.
    [[nodiscard]] std::string_view upcoming() const { return upcoming_; }
    virtual void end_of_input() {}
    // Between calls: frees the working memory that a long line has left.
    virtual void free_scratch() {}
    // Could this last line, which has no line break, be told from one that was cut?
    [[nodiscard]] virtual bool is_whole(std::string_view /*line*/) const { return false; }

    // Adds the line as the `unmatched` sink is to get it, unless it would spoil the lines around it there.
    virtual std::optional<Problem> append_forwarded(std::string& out, std::string_view line) {
        out += line;
        return std::nullopt;
    }

    // A format whose strings keep their line breaks calls this for the line that it is decoding, if that ends inside
    // a string. `continues` then judges each line that follows. Once the row is whole, `decode` gets all of it; if it
    // never is, its first line is rejected and the others are read on their own.
    void hold_open(std::string_view line);
    enum class Continuation : uint8_t { goes_on, ends_row, is_no_part };
    virtual Continuation continues(std::string_view /*line*/) { return Continuation::is_no_part; }
    [[nodiscard]] bool is_bounded() const { return options_.is_bounded || is_in_message_; }

    // Offers the start of a line that is over the limit. True if it was taken: the rest then comes as a line.
    virtual bool take_long(std::string_view /*start*/) { return false; }

    // Is this line's layout being recorded for the cache? Then call `note_place` for each value, or `learn_nothing`
    // if a layout cannot describe the line.
    [[nodiscard]] bool is_learning() const { return !learned_line_.empty(); }
    void note_place(const Layout::Place& place) { places_.push_back(place); }
    void learn_nothing() { learned_line_ = {}; }
    void forget_layouts() { layouts_.clear(); }

    void start_row(RowBuilder& builder) {
        builder.start_row();
        places_.clear();
        marks_ = {};
        context_.revision = 0;
        if (filter_) filter_->start_message();
    }
    // For a piece that the stream has no slot for. Its text is needed only if `wants_undeclared`, or for a mark
    // of a revision.
    void take_undeclared(RowBuilder& builder, std::string_view name, std::string_view text, Spelling spelling);
    [[nodiscard]] bool wants_undeclared(const RowBuilder& builder) const {
        return filter_ || options_.on_undeclared || builder.spec()->keeps_others;
    }
    // Null if the source has no `where`.
    MessageFilter* filter() { return filter_ ? &*filter_ : nullptr; }
    [[nodiscard]] const DecodeOptions& options() const { return options_; }
    // No labels and no filter: the row depends on the message alone.
    [[nodiscard]] bool is_plain() const { return labels_.empty() && !filter_; }
    RowContext& context() { return context_; }

    // If there is no such stream, rejects the line or passes it on, and returns null.
    RowBuilder* builder_for(std::string_view stream, std::string_view line);
    // The same for a line that is well-formed, and is not for this stream.
    void pass_over(std::string_view stream, std::string why, std::string_view line);
    // Once all its pieces are set: does the source want the row? Then `finish_row` follows, and else
    // `forward_unmatched`.
    bool picks(RowBuilder& builder) {
        if (marks_.has_revision() || marks_.has_withdrawn()) [[unlikely]]
            settle_marks(builder);
        return is_plain() || label_and_filter(builder);
    }
    std::optional<Problem> finish_row(RowBuilder& builder);
    // Reports the values that the row just finished has had to do without.
    void reject_bad_values(const RowBuilder& builder, std::string_view stream, std::string_view line);
    void forward_unmatched(std::string_view line);
    // Calls `picks`, and then `finish_row` or `forward_unmatched`. Rejects a row that is not valid.
    void end_row(RowBuilder& builder, std::string_view stream, std::string_view line);
    // The same for each of the rows that names with braces have made of the line.
    void end_rows(const WildcardPaths& wildcards, RowBuilder& builder, std::string_view stream, std::string_view line);
    void reject(std::string_view stream, Problem problem, std::string_view line, uint64_t number = 0);
    DecodeTarget& target() { return target_; }

private:
    bool label_and_filter(RowBuilder& builder);
    void settle_marks(RowBuilder& builder);
    void take_line(std::string_view line);
    [[nodiscard]] std::string_view stream_of(std::string_view line) const;
    bool extend_open_lines(std::string_view line);
    void release_open_lines();
    void take_piece(std::string_view piece, bool ends_line);
    void reject_unread(Reason reason, std::string detail, std::string_view line);
    void take_record(std::string_view line);
    QualityWindowReader* runs_of(const RowBuilder& builder, bool has_record);
    void take_rows(RowBuilder& builder);
    void release_runs(bool all);
    void read(std::string_view bytes, std::string_view ahead = {});
    void end_input(Ending ending);
    void read_by_layouts(std::string_view& lines);
    RowBuilder* builder_in_use(std::string_view stream);
    void learn_layout(const RowBuilder& builder);

    DecodeOptions options_;
    DecodeTarget& target_;
    RowContext context_;
    Labels labels_;
    StatedRevision marks_;
    std::optional<MessageFilter> filter_;
    Unmatched unmatched_;
    std::vector<Layout> layouts_;  // The most recently used comes first.
    std::string_view learned_line_;
    std::vector<Layout::Place> places_;
    size_t lines_until_learning_ = 0;
    std::vector<RowBuilder*> builders_in_use_;
    std::list<QualityWindowReader> runs_;
    std::string_view upcoming_;
    std::string partial_;
    bool skipping_ = false;  // Discarding the rest of a line that is too long.
    bool after_carriage_return_ = false;
    std::string_view last_break_;  // What ended the line before.
    std::string open_lines_;       // The row of `hold_open` so far, with its line breaks as they came.
    uint64_t first_open_line_ = 0;
    bool is_releasing_ = false;
    bool is_in_message_ = false;
    uint64_t line_number_ = 0;
};

}  // namespace decant
