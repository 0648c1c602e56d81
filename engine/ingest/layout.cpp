#include "engine/ingest/layout.h"

#include <bit>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <cstring>

#include "engine/base/text.h"

namespace decant {
namespace {

// The value at `start`. Empty if a decoder would trim it, unescape it or take it for null.
std::string_view plain_value_at(const char* start, const Stops& stops) {
    const char* end = start;
    while (!stops[static_cast<unsigned char>(*end)]) ++end;
    const std::string_view text(start, end);
    return text.empty() || text.front() == ' ' || text.front() == '\'' || text.back() == ' ' || same_bytes(text, "null")
               ? std::string_view()
               : text;
}

// With so few digits both parts of the fraction are exact, and so its quotient is the nearest double.
bool take_short_real(const char*& at, const Stops& stops, double& real) {
    static constexpr std::array tens{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char* const first = *at == '-' ? at + 1 : at;
    const char* end = first;
    uint64_t number = 0;
    for (; is_digit(*end); ++end) number = (number * 10) + static_cast<uint64_t>(*end - '0');
    const char* const point = end;
    if (*end == '.' && !stops['.'])
        for (++end; is_digit(*end); ++end) number = (number * 10) + static_cast<uint64_t>(*end - '0');
    if (point == first || end - first >= std::ssize(tens) || !stops[static_cast<unsigned char>(*end)]) return false;
    real = static_cast<double>(static_cast<int64_t>(number)) /
           tens[static_cast<size_t>(end > point ? end - point - 1 : 0)];
    if (first != at) real = -real;
    at = end;
    return true;
}

bool take_real(const char*& at, const Stops& stops, Comma comma, double& real) {
    if (take_short_real(at, stops, real)) [[likely]]
        return true;
    const std::string_view text = plain_value_at(at, stops);
    at += text.size();
    real = text.empty() ? null_real : parse_real(text, comma).value_or(null_real);
    return std::isfinite(real);
}

bool is_plain_real(const InputColumn& input, const Schema& schema) {
    const auto has_digit = [](const std::string& marker) { return std::ranges::any_of(marker, is_digit); };
    return input.column.kind == ColumnRef::Kind::field && schema.fields[input.column.index].type == Type::real &&
           std::ranges::none_of(input.missing_texts, has_digit);
}

}  // namespace

Layout::Step& Layout::add_step(std::string_view literal) {
    Step& step = steps_.emplace_back(Step{.start = text_.size(), .size = literal.size()});
    const size_t bytes = std::min(literal.size(), sizeof step.word);
    text_.append(literal) += '\n';
    std::memcpy(&step.word, &text_[step.start], bytes);
    std::memset(&step.mask, 0xFF, bytes);
    return step;
}

std::optional<Layout> Layout::learn(std::string_view line, std::span<const Place> places, const RowBuilder& builder,
                                    const RowContext& context) {
    Layout layout;
    layout.stream_ = builder.spec();
    layout.other_inputs_ = builder.field_inputs();
    const StreamSpec& stream = *layout.stream_;
    const std::vector<size_t>& times = builder.time_slots();
    const bool has_time_piece = times.size() != 1 || std::ranges::any_of(places, [&](const Place& place) {
                                    return place.slot.index == times.front();
                                });
    const std::string ended = std::string(line) + '\n';
    std::set<size_t> slots;
    size_t done = 0;
    for (const Place& place : places) {
        const size_t slot = place.slot.index;
        if (place.offset < done || place.size == 0 || place.offset + place.size > line.size() ||
            plain_value_at(&ended[place.offset], *place.stops).size() != place.size ||
            (slot != RowBuilder::no_slot && !slots.insert(slot).second))
            return std::nullopt;
        Step& step = layout.add_step(line.substr(done, place.offset - done));
        done = place.offset + place.size;
        step.place = place;
        step.kind = slot == RowBuilder::no_slot ? Kind::skipped : Kind::piece;
        if (place.is_timestamp) step.kind = Kind::timestamp;
        const std::optional<size_t> input = builder.only_input_of(slot);
        const bool is_time = place.is_timestamp ? !has_time_piece : input && times == std::vector{slot};
        if (is_time && builder.read_epoch(line.substr(place.offset, place.size),
                                          place.is_timestamp ? context.timestamp_unit : 0) != min_time)
            step.kind = Kind::epoch;
        if (!input || !is_plain_real(stream.inputs[*input], stream.schema)) continue;
        step.kind = Kind::real;
        step.field = stream.inputs[*input].column.index;
        step.missing = &stream.inputs[*input].missing_numbers;
        std::erase(layout.other_inputs_, *input);
    }
    layout.add_step(line.substr(done));
    layout.find_key_steps(builder);
    // A layout needs a number, so that a header can never fit it.
    const auto is_number = [](const Step& step) { return step.kind == Kind::epoch || step.kind == Kind::real; };
    return std::ranges::any_of(layout.steps_, is_number) ? std::optional(layout) : std::nullopt;
}

// Runs are of lines whose steps give the time, every key and every field.
void Layout::find_key_steps(const RowBuilder& builder) {
    const auto count = [&](Kind kind) { return static_cast<size_t>(std::ranges::count(steps_, kind, &Step::kind)); };
    if (count(Kind::epoch) != 1 || count(Kind::real) != stream_->schema.fields.size() || !other_inputs_.empty()) return;
    for (const size_t slot : builder.key_slots()) {
        const auto reads_slot = [&](const Step& step) {
            return step.kind == Kind::piece && step.place.slot.index == slot;
        };
        const auto step = std::ranges::find_if(steps_, reads_slot);
        if (step == steps_.end()) return;
        key_steps_.push_back(static_cast<size_t>(step - steps_.begin()));
    }
    can_read_runs_ = true;
}

[[gnu::noinline]] void Layout::learn_pattern(std::string_view line) {
    if (line.size() > LinePattern::longest_line) return;
    pattern_ = LinePattern(line);
    size_t place = 0;
    run_.key_size = 0;
    for (Step& step : std::span(steps_).first(steps_.size() - 1)) {
        const Stops& stops = *step.place.stops;
        step.value_start = place + step.size;
        const std::string_view value = plain_value_at(&line[step.value_start], stops);
        step.value_size = value.size();
        place = step.value_start + value.size();
        const bool could_be_null = value.size() == 4 && std::ranges::all_of(value, [](char c) { return c >= 'a'; });
        for (const auto [lowest, highest] : {std::array{'0', '9'}, {'a', 'z'}, {'A', 'Z'}}) {
            const auto range =
                std::span(stops).subspan(static_cast<size_t>(lowest), static_cast<size_t>(highest - lowest) + 1);
            if (could_be_null || std::ranges::count(range, true) > 0) continue;
            for (size_t i = 0; i < value.size(); ++i)
                if (value[i] >= lowest && value[i] <= highest) pattern_.allow(step.value_start + i, lowest, highest);
        }
    }
    for (const size_t step : key_steps_) run_.key_size += steps_[step].value_size + 1;
}

size_t Layout::read_column(const Step& step, const char* at, size_t count, const RowBuilder& builder,
                           const RowContext& context) {
    const size_t length = pattern_.length();
    at += step.value_start;
    if (step.kind == Kind::epoch) {
        const Duration unit = step.place.is_timestamp ? context.timestamp_unit : 0;
        const size_t size = step.value_size;
        for (size_t line = 0; line < count; ++line) {
            run_.times[line] = builder.read_epoch({at + (line * length), size}, unit);
            if (run_.times[line] == min_time) return line;
        }
    } else if (step.kind == Kind::real) {
        const std::span<double> reals = run_.reals[step.field];
        const Stops& stops = *step.place.stops;
        const std::span<const double> missing = *step.missing;
        for (size_t line = 0; line < count; ++line) {
            const char* value = at + (line * length);
            if (!take_real(value, stops, context.comma, reals[line]) || std::ranges::count(missing, reals[line]) > 0)
                return line;
        }
    }
    return count;
}

[[gnu::noinline, gnu::flatten]] bool Layout::read_run(const char*& at, const char* end, RowBuilder& builder,
                                                      const RowContext& context) {
    constexpr size_t shortest_run = 4;
    constexpr size_t wide = 16;
    const size_t room = std::min(RowBuilder::PlainRows::most, limits::batch_rows - builder.batch().size());
    // Keys are copied in whole words.
    size_t count = pattern_.count({at, end - std::min<ptrdiff_t>(wide, end - at)}, room);
    if (count < shortest_run || run_.key_size >= limits::key_bytes || builder.has_stated_quality()) return false;
    run_.reals.resize(stream_->schema.fields.size());
    for (const Step& step : steps_) count = read_column(step, at, count, builder, context);
    if (count == 0) return false;

    const size_t length = pattern_.length();
    const size_t key_size = run_.key_size;
    run_.keys.resize((RowBuilder::PlainRows::most * key_size) + wide);
    char* key = run_.keys.data();
    // In locals, since a store of characters could change any member.
    boost::container::small_vector<std::pair<size_t, size_t>, 8> found;
    for (const size_t step : key_steps_) found.emplace_back(steps_[step].value_start, steps_[step].value_size);
    const std::span parts(found.data(), found.size());
    const char* line = std::exchange(at, at + (count * length));
    for (const char* const last = at; line != last; line += length) {
        for (const auto& [start, size] : parts) {
            std::memcpy(key, line + start, wide);
            for (size_t done = wide; done < size; done += wide) std::memcpy(key + done, line + start + done, wide);
            key[size] = '\0';
            key += size + 1;
        }
    }
    builder.add_plain_rows(run_, count, context.delivery);
    return true;
}

bool Layout::skip_literal(const Step& step, const char*& at, const char* end) const {
    uint64_t word = 0;
    const auto left = static_cast<size_t>(end - at);
    if (step.size <= sizeof word && left >= sizeof word) [[likely]] {
        std::memcpy(&word, at, sizeof word);
        if ((word & step.mask) != step.word) return false;
    } else if (step.size <= 2 * sizeof word && step.size >= sizeof word && left >= step.size) {
        const size_t last = step.size - sizeof word;
        if (std::memcmp(at, &step.word, sizeof word) != 0 ||
            std::memcmp(at + last, &text_[step.start + last], sizeof word) != 0)
            return false;
    } else if (!std::string_view(at, left).starts_with(literal_of(step))) {
        return false;
    }
    at += step.size;
    return true;
}

bool Layout::read_real(const Step& step, const char*& at, RowBuilder& builder, const RowContext& context) {
    double real = 0;
    if (!take_real(at, *step.place.stops, context.comma, real) ||
        (!step.missing->empty() && std::ranges::count(*step.missing, real) > 0))
        return false;
    builder.set_real(step.field, real);
    return true;
}

Time Layout::read_epoch(Place& place, const char*& at, const char* end, RowBuilder& builder,
                        const RowContext& context) {
    const auto unit = place.is_timestamp ? context.timestamp_unit : 0;
    // A timestamp is nearly always as long as the one before.
    const bool may_be_as_long =
        std::cmp_less(place.size, end - at) && (*place.stops)[static_cast<unsigned char>(at[place.size])];
    Time time = may_be_as_long ? builder.read_epoch({at, place.size}, unit) : min_time;
    if (time == min_time) [[unlikely]] {
        place.size = plain_value_at(at, *place.stops).size();
        time = builder.read_epoch({at, place.size}, unit);
    }
    at += place.size;
    return time;
}

bool Layout::read_text(const Step& step, const char*& at, RowBuilder& builder, RowContext& context) {
    const std::string_view text = plain_value_at(at, *step.place.stops);
    if (text.empty()) return false;
    at += text.size();
    if (step.kind == Kind::piece) builder.set(step.place.slot, text);
    if (step.kind == Kind::timestamp) context.timestamp = text;
    return true;
}

// No step passes a line break, and the lines end with one.
const char* Layout::read_line(const char* at, const char* end, RowBuilder& builder, RowContext& context) {
    const char* const start = at;
    Time time = min_time;
    for (Step& step : steps_) {
        if (!skip_literal(step, at, end)) return nullptr;
        if (step.kind == Kind::real) {
            if (!read_real(step, at, builder, context)) return nullptr;
        } else if (step.kind == Kind::epoch) {
            time = read_epoch(step.place, at, end, builder, context);
            if (time == min_time) return nullptr;
        } else if (step.kind != Kind::end && !read_text(step, at, builder, context)) {
            return nullptr;
        }
    }
    if (*at == '\r') ++at;
    const bool is_whole = *at == '\n' && std::cmp_less(at - start, limits::line_bytes);
    return is_whole && builder.finish_plain_row(time, other_inputs_, context) ? at + 1 : nullptr;
}

[[gnu::flatten]] size_t Layout::read(std::string_view& lines, RowBuilder& builder, RowContext context) {
    builder.start_row();
    builder.start_plain_rows(lines);
    context.timestamp = {};
    const size_t before = builder.batch().size();
    const char* at = lines.data();
    const char* const end = at + lines.size();
    // Backs off exponentially where values differ in length, so that runs fail.
    const auto is_time_for_run = [&] {
        const size_t since = lines_since_run_;
        return can_read_runs_ && (since % 256 == 0 || std::has_single_bit(since));
    };
    while (at != end && builder.batch().size() < limits::batch_rows) {
        if (is_time_for_run() && read_run(at, end, builder, context)) {
            lines_since_run_ = 0;
            continue;
        }
        const char* const next = read_line(at, end, builder, context);
        if (next == nullptr) break;
        if (++lines_since_run_ > 1 && is_time_for_run()) learn_pattern({at, next});
        at = next;
    }
    builder.end_plain_rows();
    lines = {at, end};
    return builder.batch().size() - before;
}

}  // namespace decant
