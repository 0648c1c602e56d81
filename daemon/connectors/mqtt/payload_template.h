// A message's text with columns in braces, such as {state} or {"t": {temp}}.
#pragma once

#include "daemon/connectors/spool/query_shapes.h"

namespace decant {

class PayloadTemplate {
public:
    // Fails for a template that starts like JSON, and is none.
    static Result<PayloadTemplate> parse(std::string_view text);

    [[nodiscard]] std::vector<std::string> names() const;
    // {query} is `query`, unless the row has such a column.
    [[nodiscard]] std::string fill(std::span<const RowMember> row, std::string_view query) const;

private:
    struct Piece {
        std::string before;
        std::string name;
        bool is_in_quotes = false;
    };

    std::vector<Piece> pieces_;
    std::string ending_;
    bool is_json_ = false;
};

}  // namespace decant
