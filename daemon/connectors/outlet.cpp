#include "daemon/connectors/outlet.h"

#include "engine/formats/rows.h"

namespace decant {

std::vector<std::string_view> rows_of(const Chunk& chunk) {
    return split_rows(chunk.lines, !chunk.header.empty());
}

}  // namespace decant
