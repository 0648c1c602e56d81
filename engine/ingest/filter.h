// A source's `where`. It judges a message before that is read as a row, so it may name what the stream does not
// declare, and a message of another kind need not fit the stream at all.
#pragma once

#include "engine/expr/evaluator.h"
#include "engine/ingest/row_builder.h"

namespace decant {

struct FilterSpec {
    std::string text;
    Schema names;  // Each has the type of what it is compared with.
    Expr condition;
};

class MessageFilter {
public:
    explicit MessageFilter(std::shared_ptr<const FilterSpec> spec);

    [[nodiscard]] const std::vector<Field>& names() const { return spec_->names.fields; }

    void start_message() { std::ranges::fill(offered_, std::string_view()); }
    // A piece that the stream has no slot for. `text` must last until `picks`.
    void offer(std::string_view name, std::string_view text);
    // A value that is not of its type is null.
    bool picks(const RowBuilder& builder);

private:
    std::shared_ptr<const FilterSpec> spec_;
    Evaluator condition_;
    std::vector<std::string_view> offered_;
    Batch row_;
};

}  // namespace decant
