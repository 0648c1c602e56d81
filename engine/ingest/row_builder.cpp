#include "engine/ingest/row_builder.h"

#include <cstring>
#include <fmt/format.h>

#include "engine/data/nulls.h"

namespace decant {
namespace {

// With room for one more batch, so that only the stream's own table ever refuses a sensor.
std::shared_ptr<KeyTable> new_key_table() {
    return std::make_shared<KeyTable>(limits::sensors + limits::batch_rows);
}

}  // namespace

RowBuilder::RowBuilder(std::shared_ptr<const StreamSpec> spec)
    : spec_(std::move(spec)),
      times_(spec_->time_spelling),
      numbers_(spec_),
      recoded_texts_(spec_->schema.fields.size()),
      parsed_(spec_->schema.fields.size()),
      batch_(spec_->schema, new_key_table()) {
    for (const InputColumn& input : spec_->inputs) {
        if (input.column.kind == ColumnRef::Kind::key) key_inputs_.push_back(slot_of_input_.size());
        if (input.column.kind == ColumnRef::Kind::field) field_inputs_.push_back(slot_of_input_.size());
        slot_of_input_.push_back(no_slot);
        for (const std::string& source : input.sources) {
            const auto slot = static_cast<size_t>(std::ranges::find(sources_, source) - sources_.begin());
            if (slot == sources_.size()) sources_.push_back(source);
            slot_of_input_.back() = slot;
            uses_.resize(sources_.size());
            (input.column.kind == ColumnRef::Kind::key ? uses_[slot].key : uses_[slot].more) = true;
            if (input.column.kind == ColumnRef::Kind::time) time_slots_.push_back(slot);
            if (input.column.kind == ColumnRef::Kind::field &&
                is_numeric(spec_->schema.fields[input.column.index].type))
                uses_[slot].number = true;
        }
        for (const std::string& alias : input.aliases) aliases_.emplace_back(alias, slot_of_input_.back());
        has_aliases_ = has_aliases_ || !input.aliases.empty() || input.paths.size() > 1;
    }
    for (const size_t input : key_inputs_) key_slots_.push_back(slot_of_input_[input]);
    declared_.assign(sources_.begin(), sources_.end() - (spec_->keeps_others ? 2 : 0));
    pieces_.resize(sources_.size());
    next_slots_.resize(sources_.size() + 1, no_slot);
}

RowBuilder::Slot RowBuilder::slot_of_column(std::string_view name) const {
    for (size_t input = 0; input < spec_->inputs.size(); ++input)
        if (same_name(spec_->schema.name_of(spec_->inputs[input].column), name))
            return {slot_of_input_[input], Match::exact};
    return {};
}

std::optional<std::string_view> RowBuilder::piece(std::string_view name) const {
    const auto source = std::ranges::find_if(sources_, [&](const std::string& own) { return same_name(own, name); });
    const size_t slot =
        source != sources_.end() ? static_cast<size_t>(source - sources_.begin()) : slot_of_column(name).index;
    if (slot == no_slot || pieces_[slot].match == Match::none) return std::nullopt;
    return pieces_[slot].text;
}

// With the weakest match, so that a message which has the two columns itself, as from `decant send`, wins.
void RowBuilder::set_others() {
    const size_t inputs = slot_of_input_.size();
    set({slot_of_input_[inputs - 2], Match::nested}, others_.tags());
    set({slot_of_input_[inputs - 1], Match::nested}, others_.fields());
}

RowBuilder::Slot RowBuilder::search(std::string_view name) {
    for (size_t index = 0; index < sources_.size(); ++index) {
        if (!same_bytes(sources_[index], name)) continue;
        next_slots_[std::exchange(last_slot_, index)] = index;
        return {index, Match::exact};
    }
    for (size_t index = 0; index < sources_.size(); ++index)
        if (same_name(sources_[index], name)) return {index, Match::other_case};
    for (const auto& [alias, index] : aliases_)
        if (same_name(alias, name)) return {index, Match::alias};
    return add_quality_slot(name);
}

bool RowBuilder::is_value(size_t slot, std::string_view text) const {
    const std::optional<size_t> input = only_input_of(slot);
    return !means_missing(text) && !(input && is_missing_marker(spec_->inputs[*input], text));
}

// A logger may write a column under its old name and its new one, and leave one of them empty.
[[gnu::noinline]] void RowBuilder::set_among_aliases(Slot slot, std::string_view text) {
    Piece& piece = pieces_[slot.index];
    const bool has_value = is_value(slot.index, text);
    const bool had_value = piece.match != Match::none && is_value(slot.index, piece.text);
    const bool is_better = slot.match > piece.match || (slot.match == piece.match && slot.match != Match::alias);
    if (has_value == had_value ? is_better : has_value) piece = {text, slot.match};
}

// A quality column gets its slot only when it first turns up, so that plain readings pay nothing for it.
RowBuilder::Slot RowBuilder::add_quality_slot(std::string_view name) {
    const size_t slot = sources_.size();
    const size_t known = quality_slots_.size();
    for (size_t part = 0; part < row_part_names.size(); ++part)
        if (same_name(name, row_part_names.at(part))) quality_slots_.push_back({slot, no_slot, part});
    const size_t split = name.rfind('_');
    for (size_t part = 0; split != std::string_view::npos && part < value_part_suffixes.size(); ++part) {
        if (!same_name(name.substr(split), value_part_suffixes.at(part))) continue;
        for (const size_t input : field_inputs_) {
            const InputColumn& column = spec_->inputs[input];
            if (spec_->schema.fields[column.column.index].measured &&
                same_name(name.substr(0, split), column.sources.front()))
                quality_slots_.push_back({slot, column.column.index, part});
        }
    }
    if (quality_slots_.size() == known) return {};
    has_stated_quality_ = true;
    sources_.emplace_back(name);
    pieces_.emplace_back();
    uses_.push_back({.more = true});
    next_slots_.push_back(no_slot);
    return {slot, Match::exact};
}

void RowBuilder::note_ignored(std::string_view name) {
    name = name.substr(0, limits::key_bytes);
    if (!name.empty() && ignored_.size() < limits::ignored_names && !ignored_.contains(name)) ignored_.emplace(name);
}

bool RowBuilder::read_plain_key() {
    char* end = key_bytes_.data();
    unsigned odd = 0;
    for (const size_t slot : key_slots_) {
        if (slot == no_slot) return false;
        const std::string_view part = pieces_[slot].text;
        if (part.size() >= limits::key_bytes - static_cast<size_t>(end - key_bytes_.data())) return false;
        for (const char c : part) {
            *end++ = c;
            odd |= static_cast<unsigned char>(c) | (static_cast<unsigned char>(c) - 1U);  // NUL, or beyond ASCII.
        }
        *end++ = '\0';
    }
    key_ = {key_bytes_.data(), end};
    return odd < 0x80;
}

Time RowBuilder::read_plain_time(const RowContext& context) const {
    if (time_slots_.size() != 1) return min_time;
    const Piece& piece = pieces_[time_slots_.front()];
    return piece.match == Match::none ? times_.read_epoch(context.timestamp, context.timestamp_unit)
                                      : times_.read_epoch(piece.text, 0);
}

bool RowBuilder::read_plain_real(size_t input) {
    const InputColumn& column = spec_->inputs[input];
    if (batch_.columns[column.column.index].type != Type::real || !column.missing_texts.empty()) return false;
    const Piece& piece = pieces_[slot_of_input_[input]];
    const double real = parse_plain_real(piece.text);
    parsed_[column.column.index].real = real;
    return !is_no_reading(column, real) && piece.grouping == Grouping::none;
}

std::optional<Problem> RowBuilder::finish_row(const RowContext& context) {
    bad_values_.clear();
    bounded_.clear();
    if (spec_->keeps_others) [[unlikely]]
        set_others();
    if (!read_plain_key()) [[unlikely]]
        if (auto problem = read_key(context)) return problem;
    Time time = read_plain_time(context);
    const bool is_dated = time != min_time || has_own_time(context);
    if (!is_dated && context.revision != 0)
        return Problem{Reason::bad_time, "a revision needs the time of the row that it replaces, in a TIME column",
                       false, std::string(key_)};
    if (time == min_time) {
        const Result<Time> spelled = read_time(context);
        if (!spelled) return Problem{Reason::bad_time, spelled.error().text(), false, std::string(key_)};
        time = *spelled;
    }
    for (const size_t input : field_inputs_) {
        if (read_plain_real(input)) continue;
        std::optional<std::string> fault = read_field(input, context);
        if (!fault) continue;
        if (context.may_be_no_row) return Problem{Reason::bad_value, std::move(*fault)};
        bad_values_.push_back({Reason::bad_value, std::move(*fault), true, std::string(key_), time});
    }

    // From here on the batch needs a revision for each row.
    has_stated_quality_ = has_stated_quality_ || context.revision != 0;
    add_row(time, intern(key_), is_dated ? context.delivery : delivery::unchecked, context);
    if (context.revision != 0) [[unlikely]]
        batch_.revisions.set(batch_.size() - 1, batch_.size(), context.revision);
    return std::nullopt;
}

bool RowBuilder::has_own_time(const RowContext& context) const {
    return !time_slots_.empty() && (pieces_[time_slots_.front()].match != Match::none || !context.timestamp.empty());
}

std::optional<size_t> RowBuilder::only_input_of(size_t slot) const {
    const auto input = std::ranges::find(slot_of_input_, slot);
    if (slot == no_slot || std::ranges::count(slot_of_input_, slot) != 1) return std::nullopt;
    const auto number = static_cast<size_t>(input - slot_of_input_.begin());
    const bool is_time = spec_->inputs[number].column.kind == ColumnRef::Kind::time;
    return is_time || std::ranges::count(time_slots_, slot) == 0 ? std::optional(number) : std::nullopt;
}

bool RowBuilder::finish_plain_row(Time time, std::span<const size_t> unread_inputs, const RowContext& context) {
    const bool key_waits = copy_plain_key();
    if (!key_waits) [[unlikely]] {
        end_plain_rows();
        if (!read_plain_key() && read_key(context)) return false;
    }
    for (const size_t input : unread_inputs)
        if (read_field(input, context)) return false;
    Delivery delivery = context.delivery;
    if (time == min_time) {
        if (!has_own_time(context)) delivery = delivery::unchecked;
        const Result<Time> spelled = read_time(context);
        if (!spelled) return false;
        time = *spelled;
    }
    if (key_waits) {
        ++waiting_rows_;
        waiting_bytes_ += static_cast<uint32_t>(key_.size());
    }
    add_row(time, key_waits ? waiting_bytes_ : intern(key_), delivery, context);
    return true;
}

// Needs no check of the bytes, since a layout passes only plain ASCII.
bool RowBuilder::copy_plain_key() {
    if (waiting_bytes_ + limits::key_bytes + wide > waiting_keys_.size()) [[unlikely]]
        end_plain_rows();
    char* const start = &waiting_keys_[waiting_bytes_];
    char* end = start;
    for (const size_t slot : key_slots_) {
        if (slot == no_slot) return false;
        const std::string_view part = pieces_[slot].text;
        if (part.size() >= limits::key_bytes - static_cast<size_t>(end - start)) return false;
        if (part.size() - 1 < wide && part.data() < wide_copy_limit_) [[likely]]
            std::memcpy(end, part.data(), wide);
        else
            std::ranges::copy(part, end);
        end += part.size();
        *end++ = '\0';
    }
    key_ = {start, end};
    return true;
}

void RowBuilder::end_plain_rows() {
    uint32_t start = 0;
    for (SensorId& sensor : std::span(batch_.sensors).last(std::exchange(waiting_rows_, 0))) {
        const uint32_t end = sensor;
        sensor = intern({&waiting_keys_[start], end - start});
        start = end;
    }
    waiting_bytes_ = 0;
}

void RowBuilder::add_plain_rows(const PlainRows& rows, size_t count, Delivery delivery) {
    end_plain_rows();
    for (size_t row = 0; row < count && !batch_.deliveries.is_all(delivery); ++row)
        batch_.deliveries.push(batch_.size() + row, delivery);
    const auto append = [&](auto& to, const auto& from) { to.insert(to.end(), from.data(), from.data() + count); };
    append(batch_.times, rows.times);
    for (size_t field = 0; field < rows.reals.size(); ++field) append(batch_.columns[field].reals, rows.reals[field]);
    batch_.states.resize(batch_.times.size(), RowState::kept);
    batch_.sensors.resize(batch_.times.size());
    const char* key = rows.keys.data();
    for (SensorId& sensor : std::span(batch_.sensors).last(count)) {
        sensor = intern({key, rows.key_size});
        key += rows.key_size;
    }
}

SensorId RowBuilder::intern(std::string_view key) const {
    const SensorId sensor = batch_.keys->intern(key);
    check(sensor != no_sensor, "a full batch is taken before more rows are added");
    return sensor;
}

void RowBuilder::add_row(Time time, SensorId sensor, Delivery delivery, const RowContext& context) {
    if (has_stated_quality_) [[unlikely]]
        return add_row_with_quality(time, sensor, delivery, context);
    batch_.deliveries.push(batch_.size(), delivery);
    batch_.times.push_back(time);
    batch_.sensors.push_back(sensor);
    batch_.states.push_back(RowState::kept);
    for (size_t field = 0; field < parsed_.size(); ++field) {
        Column& column = batch_.columns[field];
        if (column.type == Type::real)
            column.reals.push_back(parsed_[field].real);
        else if (column.type == Type::text)
            column.texts.push_back(parsed_[field].text);
        else
            column.ints.push_back(parsed_[field].integer);
    }
}

StatedParts RowBuilder::stated_parts_of(size_t field, Comma comma) const {
    StatedParts statement;
    for (const QualitySlot& quality : quality_slots_) {
        const Piece& piece = pieces_[quality.slot];
        if (piece.match == Match::none || (quality.field != field && quality.field != no_slot)) continue;
        if (quality.field != no_slot && quality.part == static_cast<size_t>(ValuePart::line_gaps))
            statement.line_gaps = piece.text;
        else
            (quality.field == no_slot ? statement.of_row.at(quality.part) : statement.of_value.at(quality.part)) =
                parse_real(piece.text, comma).value_or(null_real);
    }
    // An accuracy that the sender states cannot make a bound any narrower.
    for (const auto& [bounded, accuracy] : bounded_)
        if (bounded == field && !(statement[ValuePart::accuracy] > accuracy)) statement[ValuePart::accuracy] = accuracy;
    return statement;
}

[[gnu::noinline]] void RowBuilder::add_row_with_quality(Time time, SensorId sensor, Delivery delivery,
                                                        const RowContext& context) {
    // `start_row` would add `unchecked`, and so spread the one delivery of a batch over its rows.
    auto deliveries = std::exchange(batch_.deliveries, SeriesOf(delivery::unchecked));
    deliveries.push(batch_.size(), delivery);
    batch_.start_row(time, sensor, RowState::kept, StatedQuality::timing(stated_parts_of(no_slot, context.comma)));
    batch_.deliveries = std::move(deliveries);
    for (size_t field = 0; field < parsed_.size(); ++field) {
        Column& column = batch_.columns[field];
        if (column.type == Type::real) {
            const StatedParts statement = stated_parts_of(field, context.comma);
            column.push(stated_.cell(parsed_[field].real, statement, context.has_fixed_columns));
            column.set_last_line(StatedQuality::line(statement));
        } else if (column.type == Type::text) {
            column.texts.push_back(parsed_[field].text);
        } else {
            column.ints.push_back(parsed_[field].integer);
        }
    }
    bounded_.clear();
}

std::vector<Problem> RowBuilder::shift_times(Delivery delivery) {
    std::vector<Problem> problems;
    std::vector<uint32_t> kept;
    const std::vector<double> seconds = spec_->shift->seconds_for(batch_);
    for (uint32_t row = 0; row < batch_.size(); ++row) {
        // A time of arrival is not from the sender's clock.
        const bool is_stamped = batch_.deliveries[row] == delivery::unchecked && delivery != delivery::unchecked;
        const double shift = is_null(seconds[row]) || is_stamped ? 0 : seconds[row];
        Time& time = batch_.times[row];
        if (shift < to_seconds(earliest_time - time) || shift >= to_seconds(latest_time - time) - 1) {
            problems.push_back({Reason::bad_time,
                                fmt::format("a SHIFT of {}s leaves the years from 1900 to 2150", shift), false,
                                std::string(batch_.keys->key(batch_.sensors[row])), time});
            continue;
        }
        // In two parts, so that a shift of years keeps its whole seconds exact.
        const double whole = std::trunc(shift);
        time += (static_cast<Duration>(whole) * second) + std::llround((shift - whole) * second);
        kept.push_back(row);
    }
    if (!problems.empty()) batch_.retain(kept);
    return problems;
}

void RowBuilder::clear() {
    numbers_.note_values(batch_);
    has_stated_quality_ = !quality_slots_.empty();
    batch_.clear();
    if (batch_.keys->size() > limits::sensors) shrink_to(0);
}

void RowBuilder::shrink_to(size_t sensors) {
    if (batch_.keys->size() <= std::min(limits::sensors, (2 * sensors) + limits::batch_rows)) return;
    batch_.keys = new_key_table();
}

[[gnu::noinline]] std::optional<Problem> RowBuilder::read_key(const RowContext& context) {
    recoded_key_.clear();
    for (const size_t input : key_inputs_) {
        const InputColumn& column = spec_->inputs[input];
        const std::string_view part = column.from_file ? context.file : pieces_[slot_of_input_[input]].text;
        if (recoded_key_.size() + part.size() > limits::key_bytes)
            return Problem{Reason::too_long, fmt::format("the keys are longer than {} bytes", limits::key_bytes)};
        if (part.find('\0') != std::string_view::npos)
            return Problem{Reason::bad_value, spec_->schema.keys[column.column.index] + " holds a NUL byte"};
        append_as_utf8(recoded_key_, part);
        recoded_key_ += '\0';
    }
    key_ = recoded_key_;
    return std::nullopt;
}

[[gnu::noinline]] std::optional<std::string> RowBuilder::read_field(size_t input, const RowContext& context) {
    const InputColumn& column = spec_->inputs[input];
    const Field& field = spec_->schema.fields[column.column.index];
    Piece piece = pieces_[slot_of_input_[input]];
    Parsed& parsed = parsed_[column.column.index];
    parsed = {.real = piece.match == Match::none ? absent_real : null_real};
    if (!is_ascii(piece.text)) [[unlikely]] {
        std::string& recoded = recoded_texts_[column.column.index];
        recoded.clear();
        append_as_utf8(recoded, piece.text);
        piece.text = recoded;
    }
    const auto is_its_text = [&](const std::string& marker) { return same_name(marker, trim(piece.text)); };
    const bool is_marker = std::ranges::any_of(column.missing_texts, is_its_text);
    // With one field, an empty one is all that the reading has to say.
    if (piece.match != Match::none && (is_marker || (piece.text.empty() && parsed_.size() == 1)))
        parsed.real = reported_missing;
    if (piece.text.empty() || is_marker) return std::nullopt;
    if (is_numeric(field.type)) return read_number(column, piece, context.comma);

    if (!column.missing_numbers.empty()) {
        const auto real = parse_real(piece.text, context.comma);
        if (real && is_no_reading(column, *real)) return std::nullopt;
    }
    if (field.type == Type::text) {
        parsed.text = piece.text;
    } else if (const auto truth = parse_boolean(piece.text)) {
        parsed.integer = *truth ? 1 : 0;
    } else if (!means_missing(piece.text)) {
        return not_of_type(field, piece.text);
    }
    return std::nullopt;
}

std::optional<std::string> RowBuilder::read_number(const InputColumn& column, const Piece& piece, Comma comma) {
    const size_t field = column.column.index;
    const Result<NumberReader::Number> number = numbers_.read(column, piece.text, comma, piece.grouping, batch_);
    if (!number) return number.error().message;
    parsed_[field] = {.real = number->real, .integer = number->integer};
    if (number->accuracy == 0) return std::nullopt;
    bounded_.emplace_back(field, number->accuracy);
    has_stated_quality_ = true;
    return std::nullopt;
}

[[gnu::noinline]] Result<Time> RowBuilder::read_time(const RowContext& context) {
    if (time_slots_.empty()) {
        if (context.arrival != min_time) return stamps_.next(key_, context.arrival);
        // A file has no times of arrival, and the same file must give the same rows.
        const Duration period = spec_->timing.every > 0 ? spec_->timing.every : second;
        if (rows_without_time_ >= latest_time / period)
            return Error{"bad_time", "the rows have run past the year 2150"};
        return period * rows_without_time_++;
    }
    std::string_view text = pieces_[time_slots_.front()].text;
    Duration unit = 0;
    if (pieces_[time_slots_.front()].match == Match::none) {
        if (context.timestamp.empty() && context.timestamp_optional && context.arrival != min_time &&
            !spec_->timing.replay)
            return stamps_.next(key_, context.arrival);
        if (context.timestamp.empty())
            return Error{"bad_time", context.timestamp_optional
                                         ? "there is no timestamp, and a replay has no time of arrival"
                                         : "there is no " + quote(sources_[time_slots_.front()]) + " to give the time"};
        text = context.timestamp;
        unit = context.timestamp_unit;
    } else if (time_slots_.size() > 1) {
        joined_time_.clear();
        for (const size_t slot : time_slots_) joined_time_.append(trim(pieces_[slot].text)).push_back(' ');
        text = joined_time_;
    }
    return times_.read(text, unit, key_, context.arrival);
}

}  // namespace decant
