#include "engine/exec/line_rebuilder.h"

namespace decant {
namespace {

bool has_lines(const Column& column) {
    return !column.quality.line.is_all({});
}

}  // namespace

// A reading goes by the middle of its slot, since lines that overlap put it at slightly different times.
bool LineRebuilder::Drawn::has(Time time, Duration step) const {
    const auto first = std::ranges::lower_bound(stretches, time - (step / 2), {}, &Stretch::to);
    return first != stretches.end() && (first->from < time - (step / 2) || first->to < time + (step / 2));
}

// No reading fits between stretches that are less than half a step apart.
void LineRebuilder::Drawn::add(Stretch stretch, Duration step) {
    constexpr size_t most = 64;
    std::erase_if(stretches, [&](const Stretch& one) {
        if (one.from > stretch.to + (step / 2) || one.to + (step / 2) < stretch.from) return false;
        stretch = {std::min(one.from, stretch.from), std::max(one.to, stretch.to)};
        return true;
    });
    stretches.insert(std::ranges::lower_bound(stretches, stretch.to, {}, &Stretch::to), stretch);
    if (stretches.size() > most) stretches.erase(stretches.begin());
}

void LineRebuilder::Drawn::add(const LineSegment& line, Time end, Duration step) {
    const Time start = end - std::llround(line.seconds * second);
    Time from = start;
    for (const LineGap& gap : line.gaps) {
        add({from, start + std::llround(gap.from * second)}, step);
        from = start + std::llround(gap.to * second);
    }
    add({from, end}, step);
}

LineRebuilder::LineRebuilder(Spec spec, const OperatorContext& context)
    : spec_(std::move(spec)),
      rejects_(context.rejects),
      forget_after_(context.forget_after),
      senders_(context),
      out_(spec_.schema, context.keys) {}

void LineRebuilder::push(Batch& batch) {
    if (senders_.id_bound() == 0 && std::ranges::none_of(batch.columns, has_lines)) [[likely]]
        return next().push(batch);
    for (size_t row = 0; row < batch.size(); ++row) {
        if (spec_.awaits_lines) note_ends(batch, row);
        share_out(batch, row);
        const auto ends_line = [&](const Column& column) { return column.quality.line[row].rows > 0; };
        if (batch.kept(row) && std::ranges::any_of(batch.columns, ends_line)) {
            Sender& sender = senders_.hear(batch.sensors[row]);
            sender.drawn.resize(batch.columns.size());
            for (size_t field = 0; field < batch.columns.size(); ++field) draw(batch, row, field, sender);
            note_drawn(batch, row, sender);
        }
        end_.write(out_, batch.sensors[row], batch.states[row]);
        ++rows_;
    }
    emit(out_);
}

void LineRebuilder::note_ends(const Batch& batch, size_t row) {
    const SensorId id = batch.sensors[row];
    for (size_t field = 0; field < batch.columns.size(); ++field) {
        const Column& column = batch.columns[field];
        const bool ends_line = column.quality.line[row].rows > 0;
        if (!ends_line && (!senders_.has(id) || column.null_at(row))) continue;
        Sender& sender = senders_.hear(id);
        sender.ends.resize(batch.columns.size(), max_time);
        Time& end = sender.ends[field];
        end = ends_line ? std::max(batch.times[row], end == max_time ? min_time : end) : max_time;
        sender.rows = rows_;
    }
}

// Makes `end_` the row, with only its own share of its lines' amount.
void LineRebuilder::share_out(const Batch& batch, size_t row) {
    end_.take(batch, row);
    amounts_.assign(end_.cells.size(), 0);
    for (size_t field = 0; field < amounts_.size(); ++field) {
        const LineSegment& line = batch.columns[field].quality.line[row];
        if (line.rows <= 1) continue;
        Measurement& own = end_.cells[field].measurement;
        const double all = own.amount;
        own.amount = std::min(all, std::max(1.0, all / line.rows));
        amounts_[field] = (all - own.amount) / (line.rows - 1);
        // Later stages see for themselves which readings are missing.
        const double completeness = own.completeness * line.slots(end_.timing.period_ns) / line.rows;
        own.completeness = completeness > 1 - 1e-9 ? 1 : completeness;
    }
}

// Writes the rows on this field's line, together with the later fields whose lines lie at the same times.
void LineRebuilder::draw(const Batch& batch, size_t row, size_t leading_field, const Sender& sender) {
    const auto line_of = [&](size_t field) -> const LineSegment& { return batch.columns[field].quality.line[row]; };
    const auto is_drawn = [&](size_t field) { return line_of(field).rows > 1 && !batch.columns[field].null_at(row); };
    const LineSegment& line = line_of(leading_field);
    const auto is_beside = [&](size_t field) { return is_drawn(field) && line_of(field).lies_with(line); };
    if (!is_drawn(leading_field)) return;
    for (size_t field = 0; field < leading_field; ++field)
        if (is_beside(field)) return;

    made_ = end_;
    if (amounts_[leading_field] == 0) made_.timing.readings = 0;
    for (size_t field = 0; field < made_.cells.size(); ++field) {
        Measurement& made = made_.cells[field].measurement;
        if (is_beside(field)) {
            made.amount = amounts_[field];
            made.cause = Cause::none;
            made.mended = unknown;
        } else {
            blank(field, is_drawn(field), sender);
        }
    }
    const LinePlaces places(line, end_.timing.period_ns);
    const auto rows = static_cast<int64_t>(line.rows);
    for (int64_t number = 1; number < rows; ++number) {
        const double before_ns = places.before_end(number);
        const Duration before = std::llround(before_ns);
        made_.time = end_.time - before;
        if (sender.drawn[leading_field].has(made_.time, std::llround(places.step_ns()))) continue;
        made_.timing.wait_s = end_.timing.wait_s + to_seconds(before);
        for (size_t field = leading_field; field < made_.cells.size(); ++field) {
            if (!is_beside(field)) continue;
            made_.cells[field].measurement.value = line_of(field).value_before(
                end_.cells[field].measurement.value, before_ns, spec_.schema.fields[field].kind);
        }
        made_.write(out_, batch.sensors[row]);
        ++rows_;
        if (out_.size() < limits::batch_rows) continue;
        emit(out_);
        if (must_stop()) return lose_row(rejects_, spec_.schema, batch, row, "reading_micros");
    }
}

// For a column that is not on the line that is being drawn.
void LineRebuilder::blank(size_t field, bool has_own_line, const Sender& sender) {
    if (spec_.schema.fields[field].measured) {
        const bool is_elsewhere = has_own_line || is_absent(end_.cells[field].measurement.value);
        made_.cells[field] = {{}, {.value = is_elsewhere ? absent_real : null_real}, {}};
        return;
    }
    // What is the same at both ends is taken for a label, such as a room.
    const bool is_steady = sender.cells.empty() ? spec_.schema.fields[field].type == Type::text
                                                : has_same_value(sender.cells[field], end_.cells[field]);
    if (!is_steady) made_.cells[field] = {};
}

void LineRebuilder::note_drawn(const Batch& batch, size_t row, Sender& sender) {
    if (!std::ranges::all_of(spec_.schema.fields, &Field::measured)) sender.cells = end_.cells;
    for (size_t field = 0; field < batch.columns.size(); ++field) {
        const LineSegment& line = batch.columns[field].quality.line[row];
        const Duration period = std::max<Duration>(1, std::llround(end_.timing.period_ns));
        if (line.rows == 1) sender.drawn[field].add({end_.time - period, end_.time}, period);
        // A line over a device's sleep stands for no reading but its last.
        if (amounts_[field] == 0) continue;
        const Duration step = std::llround(LinePlaces(line, end_.timing.period_ns).step_ns());
        if (sender.drawn[field].has(end_.time, step)) end_.cells[field] = {{}, {.value = absent_real}, {}};
        sender.drawn[field].add(line, end_.time, step);
    }
}

// On a live stream one sensor must not hold up the rest, so there the history gives the rows that need a late line.
Time LineRebuilder::awaited_from(const Sender& sender, const Progress& progress) const {
    if (sender.ends.empty() || (!spec_.is_replay && progress.watermark >= progress.known_until)) return max_time;
    const Time end = std::ranges::min(sender.ends);
    if (end == max_time) return max_time;
    const bool has_gone = rows_ - sender.rows > limits::awaiting_rows && progress.watermark > end + forget_after_;
    return has_gone ? max_time : end + 1;
}

void LineRebuilder::advance(const Progress& progress) {
    if (progress.watermark < std::exchange(heard_, progress.watermark)) told_ = min_time;
    Progress own = progress;
    for (SensorId id = 0; id < senders_.id_bound(); ++id) {
        if (progress.flush) senders_[id].ends.clear();
        own.watermark = std::min(own.watermark, awaited_from(senders_[id], progress));
    }
    senders_.sweep(progress,
                   [&](SensorId, const Sender& sender) { return awaited_from(sender, progress) == max_time; });
    own.watermark = told_ = std::max(told_, own.watermark);
    next().advance(own);
}

}  // namespace decant
