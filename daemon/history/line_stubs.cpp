#include "daemon/history/line_stubs.h"

namespace decant::history {
namespace {

// In order of time, by key.
using RowsByKey = std::map<std::string_view, std::vector<size_t>>;

RowsByKey by_key_of(const Batch& rows) {
    RowsByKey by_key;
    for (size_t row = 0; row < rows.size(); ++row) by_key[rows.keys->key(rows.sensors[row])].push_back(row);
    return by_key;
}

// Those of a sensor's rows that are within these times.
std::span<const size_t> rows_within(TimeRange times, std::string_view key, const Batch& rows, const RowsByKey& by_key) {
    const auto own = by_key.find(key);
    if (own == by_key.end()) return {};
    const auto time_of = [&](size_t row) { return rows.times[row]; };
    return {std::ranges::lower_bound(own->second, times.from, {}, time_of),
            std::ranges::lower_bound(own->second, times.to, {}, time_of)};
}

// `line`, up to this reading.
LineSegment first_part(const LineSegment& line, int64_t number, double before_s) {
    if (number == 1) return {.rows = 1};
    LineSegment part{static_cast<double>(number), line.seconds - before_s, line.from, line.gaps};
    std::erase_if(part.gaps, [&](const LineGap& gap) { return gap.to >= part.seconds; });
    return part;
}

class Stubs {
public:
    Stubs(const Batch& rows, const Schema& schema) : rows_(rows), schema_(schema) {}

    // `sent` has the sensor's rows of `given` that the line passes over, or ends at.
    void find(size_t row, size_t field, const Batch& given, std::span<const size_t> sent) {
        const LineSegment& line = line_of(row, field);
        const LinePlaces places(line, rows_.period_ns[row]);
        const Duration step = std::llround(places.step_ns());
        const SeriesOf<LineSegment>& sent_lines = given.columns[field].quality.line;
        // A row in the place of a withdrawn one is a revision too.
        const auto is_void = [&](size_t one) {
            return sent_lines[one].rows == 0 && given.times[one] < rows_.times[row];
        };
        bool was_missing = false;
        for (int64_t number = 1; number < static_cast<int64_t>(line.rows); ++number) {
            // Places are only as exact as the readings were regular, so a reading goes by the middle of its slot.
            const Time middle = rows_.times[row] - std::llround(places.before_end(number)) - (step / 2);
            while (!sent.empty() && (given.times[sent.front()] < middle || is_void(sent.front())))
                sent = sent.subspan(1);
            if (sent.empty()) return;
            const Duration before = given.times[sent.front()] - middle;
            const bool is_missing = before > step && !sent_lines[sent.front()].covers(to_seconds(before));
            if (is_missing && !was_missing) stubs_.push_back({row, field, number, number});
            if (is_missing) stubs_.back().last = number;
            was_missing = is_missing;
        }
    }

    void publish(Ledger& ledger, Shelf& shelf) {
        if (stubs_.empty()) return;
        TimeRange starts{max_time, min_time};
        for (const Stub& stub : stubs_)
            starts = {std::min(starts.from, start_of(stub)), std::max(starts.to, start_of(stub) + 1)};
        KeyFilter keys = keys_of(rows_);
        const Batch hinges = shelf.read(starts, keys);
        const RowsByKey by_key = by_key_of(hinges);
        while (!stubs_.empty()) {
            Batch made = rows_.blank();
            for (const Stub& stub : stubs_) write(stub, hinges, by_key, made);
            keep_free_places(made, ledger);
            Batch withdrawn = made.blank();
            for (size_t row = 0; row < made.size(); ++row) add_withdrawal(withdrawn, made, row);
            withdrawn.revisions.fill(-1);
            ledger.amend(made, made.blank(), 0);
            ledger.amend(made.blank(), withdrawn, 0);
        }
    }

private:
    struct Stub {
        size_t row;
        size_t field;
        int64_t first;  // The numbers of its late readings on the row's line.
        int64_t last;
    };

    [[nodiscard]] const LineSegment& line_of(size_t row, size_t field) const {
        return rows_.columns[field].quality.line[row];
    }
    [[nodiscard]] Time start_of(const Stub& stub) const {
        return rows_.times[stub.row] - std::llround(line_of(stub.row, stub.field).seconds * second);
    }

    // No time and keys may go out twice, so a stub that meets another row is left to end a reading earlier.
    void keep_free_places(Batch& made, Ledger& ledger) {
        const std::vector<bool> is_taken = ledger.overlaps(made);
        std::set<std::pair<Time, SensorId>> places;
        std::vector<uint32_t> free;
        std::vector<Stub> rest;
        for (uint32_t row = 0; row < made.size(); ++row) {
            if (!is_taken[row] && places.emplace(made.times[row], made.sensors[row]).second)
                free.push_back(row);
            else if (Stub& stub = stubs_[row]; --stub.last >= stub.first)
                rest.push_back(stub);
        }
        stubs_ = std::move(rest);
        made.retain(free);
    }

    void write(const Stub& stub, const Batch& hinges, const RowsByKey& by_key, Batch& out) const {
        const LineSegment& leading = line_of(stub.row, stub.field);
        const double period_ns = rows_.period_ns[stub.row];
        const LinePlaces places(leading, period_ns);
        // Its time is only an estimate, so it gets no fraction of a second that the step does not call for.
        const double unit = places.step_ns() >= 10 * second ? second : 1;
        const double before_ns = std::round(places.before_end(stub.last) / unit) * unit;
        StoredRow made;
        made.take(rows_, stub.row);
        made.time -= std::llround(before_ns);
        made.timing.wait_s += before_ns / second;
        StoredRow hinge;
        const std::string_view key = rows_.keys->key(rows_.sensors[stub.row]);
        for (const size_t row : rows_within({start_of(stub), start_of(stub) + 1}, key, hinges, by_key))
            hinge.take(hinges, row);

        std::vector<LineSegment> parts(made.cells.size());
        for (size_t field = 0; field < made.cells.size(); ++field) {
            const LineSegment& line = line_of(stub.row, field);
            Cell& cell = made.cells[field];
            if (line.lies_with(leading)) {
                const LineSegment& part = parts[field] = first_part(line, stub.last, before_ns / second);
                Measurement& own = cell.measurement;
                own.value = line.value_before(own.value, before_ns, schema_.fields[field].kind);
                own.amount *= part.rows / line.rows;
                own.completeness *= line.slots(period_ns) / line.rows * part.rows / part.slots(period_ns);
                own.completeness = std::min(own.completeness, 1.0);
            } else if (schema_.fields[field].measured) {
                cell = {{}, {.value = absent_real}, {}};
            } else if (hinge.cells.empty() || !has_same_value(hinge.cells[field], cell)) {
                cell = {};
            }
        }
        made.write(out, rows_.sensors[stub.row]);
        for (size_t field = 0; field < parts.size(); ++field)
            if (parts[field].rows > 0) out.columns[field].set_last_line(parts[field]);
    }

    const Batch& rows_;
    const Schema& schema_;
    std::vector<Stub> stubs_;
};

}  // namespace

void publish_stubs(const Batch& rows, const Batch& given, Time from, Ledger& ledger) {
    if (from == max_time || !ledger.shelf) return;
    const RowsByKey by_key = by_key_of(given);
    Stubs stubs(rows, ledger.shelf->schema());
    for (size_t row = 0; row < rows.size(); ++row) {
        const TimeRange times{rows.line_start(row) + 1, rows.times[row] + 1};
        if (rows.times[row] < from) continue;
        const auto sent = rows_within(times, rows.keys->key(rows.sensors[row]), given, by_key);
        for (size_t field = 0; field < rows.columns.size(); ++field) {
            const LineSegment& line = rows.columns[field].quality.line[row];
            const auto is_beside = [&](const Column& column) { return column.quality.line[row].lies_with(line); };
            if (line.rows > 1 && std::ranges::none_of(std::span(rows.columns).first(field), is_beside))
                stubs.find(row, field, given, sent);
        }
    }
    stubs.publish(ledger, *ledger.shelf);
}

}  // namespace decant::history
