#include "engine/ingest/decoder.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/ingest/wildcard_paths.h"

namespace decant {

Decoder::Decoder(DecodeOptions options, DecodeTarget& target)
    : options_(std::move(options)), target_(target), labels_(options_.selection.constants) {
    if (options_.selection.where) filter_.emplace(options_.selection.where);
}

void Decoder::feed(std::string_view bytes, std::string_view ahead) {
    read(bytes, ahead);
    hand_over();
}

void Decoder::feed_message(std::string_view bytes) {
    is_in_message_ = true;
    read(bytes);
    is_in_message_ = false;
    end_input(Ending::whole);
    if (runs_.empty()) return;
    hand_over();
    release_runs(true);
}

void Decoder::read(std::string_view bytes, std::string_view ahead) {
    // Messages that wait for one batch still get a time each, or they would pass for repeats.
    context_.arrival =
        builders_in_use_.empty() || context_.arrival == min_time ? target_.arrival() : context_.arrival + 1;
    context_.file = options_.file;
    set_delivery(options_.delivery ? *options_.delivery : target_.new_delivery());
    const char* line_feed = nullptr;  // The next, or the end.
    const size_t unended = bytes.size() - (bytes.rfind('\n') + 1);
    while (!bytes.empty()) {
        if (std::exchange(after_carriage_return_, false) && bytes.front() == '\n') {
            take_blanks("\n");
            bytes.remove_prefix(1);
            last_break_ = "\r\n";
            continue;
        }
        if (!layouts_.empty() && bytes.size() > unended && partial_.empty() && !skipping_ && is_between_rows()) {
            std::string_view lines = bytes.substr(0, bytes.size() - unended);
            read_by_layouts(lines);
            bytes = {lines.begin(), bytes.end()};
            if (bytes.empty()) break;
        }
        if (line_feed == nullptr || line_feed < bytes.data())
            line_feed = bytes.data() + std::min(bytes.find('\n'), bytes.size());
        size_t end = std::string_view(bytes.begin(), line_feed).find('\r');
        if (end == std::string_view::npos && line_feed != bytes.end())
            end = static_cast<size_t>(line_feed - bytes.data());
        upcoming_ = end < bytes.size() - 1 ? bytes.substr(end + 1) : ahead;
        take_piece(bytes.substr(0, end), end != std::string_view::npos);
        upcoming_ = {};
        if (end == std::string_view::npos) break;
        take_blanks(bytes.substr(end, 1));
        after_carriage_return_ = bytes[end] == '\r';
        last_break_ = after_carriage_return_ ? "\r" : "\n";
        bytes.remove_prefix(end + 1);
    }
}

void Decoder::read_by_layouts(std::string_view& lines) {
    for (auto layout = layouts_.begin(); layout != layouts_.end() && !lines.empty();) {
        RowBuilder* builder = layout->may_fit(lines) ? builder_in_use(layout->stream()->name) : nullptr;
        const size_t rows =
            builder != nullptr && builder->spec() == layout->stream() ? layout->read(lines, *builder, context_) : 0;
        if (rows == 0) {
            ++layout;
            continue;
        }
        line_number_ += rows;
        std::iter_swap(layouts_.begin(), layout);
        const bool is_full = builder->batch().size() >= limits::batch_rows;
        layout = layouts_.begin() + (is_full ? 0 : 1);
        if (!is_full) continue;
        take_rows(*builder);
        release_runs(false);
    }
}

void Decoder::learn_layout(const RowBuilder& builder) {
    constexpr size_t lines_between_attempts = 32;
    lines_until_learning_ = lines_between_attempts;
    std::optional<Layout> layout = Layout::learn(std::exchange(learned_line_, {}), places_, builder, context_);
    if (!layout || std::ranges::any_of(layouts_, [&](const Layout& known) { return known.is_like(*layout); })) return;
    if (layouts_.size() == limits::layouts) layouts_.pop_back();
    layouts_.insert(layouts_.begin(), std::move(*layout));
}

void Decoder::label(std::string origin, Labels labels, uint64_t lines_before) {
    options_.origin = std::move(origin);
    labels_ = std::move(labels);
    forget_layouts();
    std::ranges::copy(options_.selection.constants, std::back_inserter(labels_));
    line_number_ = lines_before;
}

void Decoder::finish(Ending ending) {
    context_.arrival = target_.arrival();
    end_input(ending);
    hand_over();
    release_runs(true);
}

void Decoder::abandon(const std::string& why) {
    if (!partial_.empty())
        reject_unread(Reason::limit, why, std::string_view(partial_).substr(0, limits::reject_text_bytes));
    partial_.clear();
    finish(Ending::may_be_cut);
}

void Decoder::end_input(Ending ending) {
    if (ending == Ending::whole || trim(partial_).empty() || is_whole(trim(partial_))) {
        if (!partial_.empty()) take_line(partial_);
    } else {
        reject_unread(Reason::truncated,
                      "the connection closed in the middle of this line; end every line with a line break", partial_);
    }
    release_open_lines();
    partial_.clear();
    skipping_ = false;
    end_of_input();
    options_.delivery.reset();
}

void Decoder::take_piece(std::string_view piece, bool ends_line) {
    if (!skipping_ && partial_.size() + piece.size() > limits::line_bytes &&
        take_long(partial_.empty() ? piece.substr(0, limits::line_bytes) : partial_)) [[unlikely]] {
        piece.remove_prefix(partial_.empty() ? limits::line_bytes : 0);
        partial_.clear();
        return take_piece(piece, ends_line);
    }
    if (!skipping_ && partial_.size() + piece.size() > limits::line_bytes) [[unlikely]] {
        partial_ += piece.substr(0, limits::reject_text_bytes);
        reject_unread(Reason::too_long, fmt::format("the line is longer than {} bytes", limits::line_bytes), partial_);
        partial_.clear();
        skipping_ = true;
    }
    if (skipping_) {
        skipping_ = !ends_line;
    } else if (ends_line && partial_.empty()) [[likely]] {
        take_line(piece);
    } else {
        partial_ += piece;
        if (!ends_line) return;
        take_line(partial_);
        partial_.clear();
    }
}

void Decoder::take_line(std::string_view line) {
    if (!open_lines_.empty() && extend_open_lines(line)) [[unlikely]]
        return;
    ++line_number_;
    line = without_byte_order_mark(line);
    if (is_quality_record(line)) return take_record(line);
    if (trim(line).empty()) return take_blanks(line);
    lines_until_learning_ -= std::min<size_t>(lines_until_learning_, 1);
    if (lines_until_learning_ == 0 && is_plain() && is_between_rows() && line.size() <= 4 * limits::key_bytes)
        learned_line_ = line;
    decode(line);
    learn_nothing();
}

// For a line that cannot be read.
std::string_view Decoder::stream_of(std::string_view line) const {
    return options_.stream.empty() ? measurement_of(trim(line)) : options_.stream;
}

void Decoder::hold_open(std::string_view line) {
    if (!is_releasing_) {
        open_lines_ = line;
        first_open_line_ = line_number_;
        return;
    }
    reject(stream_of(line), {Reason::malformed, "a string has no closing quote"}, line);
}

// False if the line is no part of the open row, which is then given up.
bool Decoder::extend_open_lines(std::string_view line) {
    const bool fits = open_lines_.size() + last_break_.size() + line.size() <= limits::line_bytes;
    const Continuation outcome = fits ? continues(line) : Continuation::is_no_part;
    if (outcome == Continuation::is_no_part) {
        release_open_lines();
        return false;
    }
    ++line_number_;
    open_lines_.append(last_break_).append(line);
    if (outcome == Continuation::ends_row) decode(std::exchange(open_lines_, {}));
    return true;
}

// None of the lines may open a row again, so each is read twice at most.
void Decoder::release_open_lines() {
    if (open_lines_.empty()) return;
    const std::string lines = std::exchange(open_lines_, {});
    line_number_ = first_open_line_ - 1;
    is_releasing_ = true;
    for (size_t start = 0; start <= lines.size();) {
        const size_t end = std::min(lines.find_first_of("\r\n", start), lines.size());
        take_line(std::string_view(lines).substr(start, end - start));
        start = end + (lines.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    }
    is_releasing_ = false;
}

void Decoder::reject_unread(Reason reason, std::string detail, std::string_view line) {
    release_open_lines();
    ++line_number_;
    reject(stream_of(line), {reason, std::move(detail)}, line);
}

RowBuilder* Decoder::builder_in_use(std::string_view stream) {
    for (RowBuilder* builder : builders_in_use_)
        if (same_bytes(builder->spec()->name, stream)) return builder;
    RowBuilder* builder = target_.builder(stream);
    if (builder != nullptr && std::ranges::count(builders_in_use_, builder) == 0) builders_in_use_.push_back(builder);
    return builder;
}

RowBuilder* Decoder::builder_for(std::string_view stream, std::string_view line) {
    if (RowBuilder* builder = builder_in_use(stream)) return builder;
    pass_over(stream, "there is no stream " + quote(stream), line);
    return nullptr;
}

void Decoder::pass_over(std::string_view stream, std::string why, std::string_view line) {
    if (options_.selection.unmatched.empty())
        reject(stream, {Reason::unknown_stream, std::move(why)}, line);
    else
        forward_unmatched(line);
}

void Decoder::take_undeclared(RowBuilder& builder, std::string_view name, std::string_view text, Spelling spelling) {
    const bool may_be_mark = spelling != Spelling::tag && marks_.offer(name, text);
    if (builder.spec()->keeps_others)
        builder.keep_other(name, text, spelling);
    else if (!may_be_mark)
        builder.note_ignored(name);
    if (filter_) filter_->offer(name, text);
    if (options_.on_undeclared) options_.on_undeclared(name, text, spelling == Spelling::tag);
}

void Decoder::settle_marks(RowBuilder& builder) {
    const StatedRevision marks = std::exchange(marks_, {});
    // A layout would skip them.
    if (marks.has_revision() && marks.has_withdrawn()) learn_nothing();
    const std::optional<int64_t> revision = marks.revision();
    context_.revision = revision.value_or(0);
    if (builder.spec()->keeps_others) {
        if (revision) builder.drop_other_fields(StatedRevision::is_mark);
    } else if (!revision) {
        if (marks.has_revision()) builder.note_ignored(StatedRevision::revision_name);
        if (marks.has_withdrawn()) builder.note_ignored(StatedRevision::withdrawn_name);
    }
}

bool Decoder::label_and_filter(RowBuilder& builder) {
    for (const auto& [name, text] : labels_) {
        RowBuilder::Slot slot = builder.find(name);
        if (slot.index == RowBuilder::no_slot) slot = builder.slot_of_column(name);
        // Every message of a broker has a topic, whether or not the user asked for it.
        if (slot.index != RowBuilder::no_slot)
            builder.set({slot.index, RowBuilder::Match::exact}, text);
        else if (name != "topic")
            take_undeclared(builder, name, text, Spelling::tag);
        else if (filter_)
            filter_->offer(name, text);
    }
    return !filter_ || filter_->picks(builder);
}

void Decoder::forward_unmatched(std::string_view line) {
    const Selection& selection = options_.selection;
    if (!selection.unmatched.empty()) {
        if (auto problem = append_forwarded(unmatched_.lines, line))
            return reject(stream_of(line), std::move(*problem), line);
        unmatched_.lines += '\n';
        ++unmatched_.rows;
    }
    if (selection.filtered_out) ++*selection.filtered_out;
}

void Decoder::end_row(RowBuilder& builder, std::string_view stream, std::string_view line) {
    if (!picks(builder)) return forward_unmatched(line);
    if (auto problem = finish_row(builder)) return reject(stream, std::move(*problem), line);
    reject_bad_values(builder, stream, line);
}

void Decoder::end_rows(const WildcardPaths& wildcards, RowBuilder& builder, std::string_view stream,
                       std::string_view line) {
    const std::optional<Problem> lack = wildcards.rows() == 0 ? wildcards.lack_in(builder) : std::nullopt;
    if (lack && picks(builder)) return reject(stream, *lack, line);
    if (wildcards.rows() == 0) return end_row(builder, stream, line);
    bool any_picked = false;
    for (size_t row = 0; row < wildcards.rows(); ++row) {
        wildcards.set_pieces(row, builder);
        if (!picks(builder)) continue;
        any_picked = true;
        if (auto problem = finish_row(builder)) reject(stream, std::move(*problem), line);
        reject_bad_values(builder, stream, line);
    }
    if (!any_picked) forward_unmatched(line);
}

void Decoder::reject_bad_values(const RowBuilder& builder, std::string_view stream, std::string_view line) {
    for (const Problem& problem : builder.bad_values()) reject(stream, problem, line);
}

std::optional<Problem> Decoder::finish_row(RowBuilder& builder) {
    auto problem = builder.finish_row(context_);
    if (is_learning() && !problem && !wants_undeclared(builder)) learn_layout(builder);
    if (builder.batch().size() >= limits::batch_rows) {
        take_rows(builder);
        release_runs(false);
    }
    return problem;
}

void Decoder::reject(std::string_view stream, Problem problem, std::string_view line, uint64_t number) {
    if (!options_.origin.empty())
        problem.detail =
            fmt::format("{}, line {}: {}", options_.origin, number > 0 ? number : line_number_, problem.detail);
    target_.reject_line(stream, problem, line.substr(0, limits::reject_text_bytes));
}

void Decoder::take_record(std::string_view line) {
    const std::optional<QualityRecord> record = parse_quality_record(line);
    if (!record) return reject(options_.stream, {Reason::malformed, "the quality record is damaged"}, line);
    RowBuilder* builder = builder_for(options_.stream.empty() ? record->stream : options_.stream, line);
    if (builder == nullptr) return;
    QualityWindowReader* runs = runs_of(*builder, true);
    take_rows(*builder);
    runs->apply(*record);
}

// Null if the stream's rows are not known to come with records.
QualityWindowReader* Decoder::runs_of(const RowBuilder& builder, bool has_record) {
    const auto known = std::ranges::find(runs_, builder.spec(), &QualityWindowReader::spec);
    if (known != runs_.end()) return &*known;
    return has_record || options_.expects_records ? &runs_.emplace_back(builder.spec()) : nullptr;
}

void Decoder::take_rows(RowBuilder& builder) {
    if (builder.spec()->shift && !builder.batch().empty()) [[unlikely]]
        for (const Problem& problem : builder.shift_times(context_.delivery))
            target_.reject_line(builder.spec()->name, problem, {});
    if (builder.batch().empty()) return;
    if (QualityWindowReader* runs = runs_of(builder, false))
        runs->add(builder.batch());
    else
        target_.take(builder, builder.batch());
    builder.clear();
}

void Decoder::release_runs(bool all) {
    std::erase_if(runs_, [&](QualityWindowReader& runs) {
        const std::string& name = runs.spec()->name;
        const RowBuilder* builder = target_.builder(name);
        const bool is_gone = builder == nullptr || builder->spec() != runs.spec();
        // On a live stream a row that waited would be late, unless the user has allowed for that.
        const Batch& rows = runs.release(all || is_gone || !(options_.expects_records || runs.spec()->timing.replay));
        if (!is_gone && !rows.empty()) target_.take(*builder, rows);
        for (size_t row = 0; is_gone && row < rows.size(); ++row)
            target_.reject_line(
                name, {Reason::unknown_stream, "the stream was dropped while a row waited for its record"}, {});
        return is_gone;
    });
}

void Decoder::hand_over() {
    for (RowBuilder* builder : builders_in_use_) take_rows(*builder);
    builders_in_use_.clear();
    free_spare_room(partial_);
    free_scratch();
    release_runs(false);
    if (unmatched_.rows == 0) return;
    unmatched_.header = header();
    unmatched_.labels = labels_;
    target_.pass_on(options_.selection.unmatched, std::exchange(unmatched_, {}));
}

}  // namespace decant
