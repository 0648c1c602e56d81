// Which readings lie behind a column of a query.
#pragma once

#include "lang/catalog.h"

namespace decant {

struct RawColumn {
    std::shared_ptr<const StreamSpec> stream;
    uint32_t field;
    // The places of the keys that both have, in the stream and in the query.
    std::vector<size_t> raw_keys{};
    std::vector<size_t> own_keys{};
    bool is_one_sensor = false;  // The query has all of the stream's keys.
    bool is_traceable = false;   // The keys tell which of the stream's sensors are behind one of the query's.
};

// Nothing if the field comes from no column of a stream, or from several of which none has its name.
std::optional<RawColumn> raw_column_of(const Catalog& catalog, const Schema& schema, const Field& field);

// The key that is made of these parts of another.
std::string key_of_parts(std::string_view key, const std::vector<size_t>& parts);

}  // namespace decant
