#include "daemon/history/line_stubs.h"

namespace decant::history {
namespace {

// Those of `line`, up to this reading.
LineSegment first_part(const LineSegment& line, int64_t number, double before_s) {
    if (number == 1) return {.rows = 1};
    LineSegment part{static_cast<double>(number), line.seconds - before_s, line.from, line.gaps};
    std::erase_if(part.gaps, [&](const LineGap& gap) { return gap.to >= part.seconds; });
    return part;
}

}  // namespace

void LineStubs::add(size_t row, const Batch& given, std::optional<size_t> given_row) {
    if (late_.from >= late_.to) return;
    const auto line_of = [&](size_t field) -> const LineSegment& { return rows_.columns[field].quality.line[row]; };
    for (size_t field = 0; field < rows_.columns.size(); ++field) {
        const auto has_it = [&](const Stub& stub) {
            return stub.row == row && line_of(stub.field).lies_with(line_of(field));
        };
        if (line_of(field).rows <= 1 || (!stubs_.empty() && has_it(stubs_.back()))) continue;
        Stub stub{row, field, given_row ? given.columns[field].quality.line[*given_row] : LineSegment(),
                  static_cast<int64_t>(line_of(field).rows)};
        if (step_back(stub)) stubs_.push_back(std::move(stub));
    }
}

bool LineStubs::step_back(Stub& stub) const {
    const LineSegment& line = rows_.columns[stub.field].quality.line[stub.row];
    const LinePlaces places(line, rows_.period_ns[stub.row]);
    // The places on a line are only as exact as the readings were regular.
    const Duration slack = std::llround(line.seconds * second / line.slots(rows_.period_ns[stub.row]) / 2);
    while (--stub.number > 0) {
        const Duration before = std::llround(places.before_end(stub.number));
        const Time time = rows_.times[stub.row] - before;
        if (time + slack < late_.from) return false;
        if (time - slack < late_.to && !stub.sent.covers(to_seconds(before + slack))) return true;
    }
    return false;
}

void LineStubs::write(const Stub& stub, const Schema& schema, Batch& out) const {
    const LineSegment& leading = rows_.columns[stub.field].quality.line[stub.row];
    const double period_ns = rows_.period_ns[stub.row];
    const double before_ns = LinePlaces(leading, period_ns).before_end(stub.number);
    StoredRow made;
    made.take(rows_, stub.row);
    made.time -= std::llround(before_ns);
    made.timing.wait_s += before_ns / second;
    std::vector<LineSegment> parts(made.cells.size());
    for (size_t field = 0; field < made.cells.size(); ++field) {
        const LineSegment& line = rows_.columns[field].quality.line[stub.row];
        Measurement& own = made.cells[field].measurement;
        if (!line.lies_with(leading)) {
            if (schema.fields[field].measured) made.cells[field] = {{}, {.value = absent_real}, {}};
            continue;
        }
        const LineSegment& part = parts[field] = first_part(line, stub.number, before_ns / second);
        own.value = line.value_before(own.value, before_ns, schema.fields[field].kind);
        own.amount *= part.rows / line.rows;
        own.completeness *= line.slots(period_ns) / line.rows * part.rows / part.slots(period_ns);
        own.completeness = std::min(own.completeness, 1.0);
    }
    made.write(out, rows_.sensors[stub.row]);
    for (size_t field = 0; field < parts.size(); ++field)
        if (parts[field].rows > 0) out.columns[field].set_last_line(parts[field]);
}

void LineStubs::publish(Ledger& ledger) {
    while (!stubs_.empty() && ledger.shelf) {
        Batch made = rows_.blank();
        for (const Stub& stub : stubs_) write(stub, ledger.shelf->schema(), made);
        // No time and keys may go out twice, so a stub that meets another row ends a reading earlier.
        const std::vector<bool> is_taken = ledger.overlaps(made);
        std::set<std::pair<Time, SensorId>> places;
        std::vector<uint32_t> free;
        std::vector<Stub> rest;
        for (uint32_t row = 0; row < made.size(); ++row) {
            if (!is_taken[row] && places.emplace(made.times[row], made.sensors[row]).second)
                free.push_back(row);
            else if (step_back(stubs_[row]))
                rest.push_back(std::move(stubs_[row]));
        }
        stubs_ = std::move(rest);
        made.retain(free);
        Batch withdrawn = made.blank();
        for (size_t row = 0; row < made.size(); ++row) add_withdrawal(withdrawn, made, row);
        withdrawn.revisions.fill(-1);
        ledger.amend(made, made.blank(), 0);
        ledger.amend(made.blank(), withdrawn, 0);
    }
}

}  // namespace decant::history
