// A source's `where`. It tests a message before the row is built, so it may name what the stream does not
// declare, and a message that it filters out need not fit the stream at all.
#pragma once

#include "engine/expr/evaluator.h"
#include "engine/ingest/row_builder.h"

namespace decant {

struct FilterSpec {
    std::string text;
    Schema names;  // Those in the condition, each with the type of what it is compared with.
    Expr condition;
};

class MessageFilter {
public:
    explicit MessageFilter(std::shared_ptr<const FilterSpec> spec);

    [[nodiscard]] const std::vector<Field>& names() const { return spec_->names.fields; }

    void start_message() { std::ranges::fill(offered_, std::string_view()); }
    // Gives it a value that the stream does not declare. `text` must last until `picks`.
    void offer(std::string_view name, std::string_view text);
    // Is the condition true? A value that cannot be read as its type counts as null.
    bool picks(const RowBuilder& builder);

private:
    std::shared_ptr<const FilterSpec> spec_;
    Evaluator condition_;
    std::vector<std::string_view> offered_;
    Batch row_;
};

}  // namespace decant
