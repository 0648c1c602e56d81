// Late readings may fall on the line to a row of COMPRESS that has been sent. That row's change is a revision, which a
// hub behind a plain sink never gets. So the part of the line that has the late readings goes out as a first row of
// its own, a stub, which is withdrawn at once for those who take revisions.
#pragma once

#include "daemon/history/ledger.h"

namespace decant::history {

class LineStubs {
public:
    // `late` has the times of the late readings. The rows must outlive it.
    LineStubs(const Batch& rows, TimeRange late) : rows_(rows), late_(late) {}

    // For a row that is revised. `given_row` is the one that it replaces, if that stands.
    void add(size_t row, const Batch& given, std::optional<size_t> given_row);
    // After the revisions.
    void publish(Ledger& ledger);

private:
    struct Stub {
        size_t row;
        size_t field;
        LineSegment sent;    // The line that the row had.
        int64_t number = 0;  // Of the reading on the new line at which the stub ends.
    };

    // Moves the stub's end to the last late reading before it that was not sent. False if there is none.
    bool step_back(Stub& stub) const;
    void write(const Stub& stub, const Schema& schema, Batch& out) const;

    const Batch& rows_;
    TimeRange late_;
    std::vector<Stub> stubs_;
};

}  // namespace decant::history
