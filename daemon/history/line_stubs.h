// After late readings, the new lines of COMPRESS may not do for a hub behind a plain sink. A row that was sent changes
// only by a revision, which that hub never gets. And a line that passes over a sent row is behind it in order of time.
// So each run of late readings before a sent row gets a first row of its own, a stub, with the new line up to there.
// It is withdrawn at once for those who take revisions.
#pragma once

#include "daemon/history/ledger.h"

namespace decant::history {

// Call once `rows` have been published in place of `given`. Lines that end before `from` get no stub.
void publish_stubs(const Batch& rows, const Batch& given, Time from, Ledger& ledger);

}  // namespace decant::history
