// Resolves the records of a SenML pack, as section 4.6 of RFC 8428 says.
#pragma once

#include <map>

#include "engine/base/result.h"
#include "engine/data/time.h"

namespace decant {

class SenmlPack {
public:
    using Record = std::map<std::string, std::string, std::less<>>;

    // Applies the bases to a record's name, unit, value, sum and time (in seconds), and adds `bn`. A relative time is
    // left out if there is no `now`. The result is empty for a record with no value.
    Result<Record> resolve(Record record, Time now);

private:
    Record bases_;
};

}  // namespace decant
