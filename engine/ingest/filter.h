// A source's `where`. It tests a message before the row is built, so it may name what the stream does not
// declare, and a message that it filters out need not fit the stream at all.
#pragma once

#include "engine/base/text.h"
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
    explicit MessageFilter(std::shared_ptr<const FilterSpec> spec)
        : spec_(std::move(spec)),
          condition_(spec_->condition, Level()),
          offered_(names().size()),
          row_(spec_->names, nullptr) {}

    [[nodiscard]] const std::vector<Field>& names() const { return spec_->names.fields; }

    void start_message() { std::ranges::fill(offered_, std::string_view()); }

    // Gives it a value that the stream does not declare. `text` must last until `picks`.
    void offer(std::string_view name, std::string_view text) {
        for (size_t i = 0; i < offered_.size(); ++i)
            if (same_name(names()[i].name, name)) offered_[i] = text;
    }

    // Is the condition true? A value that cannot be read as its type counts as null.
    bool picks(const RowBuilder& builder) {
        row_.clear();
        row_.start_row(0, 0, RowState::kept, {});
        for (size_t i = 0; i < offered_.size(); ++i) {
            const std::string_view text = builder.piece(names()[i].name).value_or(offered_[i]);
            Column& column = row_.columns[i];
            if (column.type == Type::text) {
                column.texts.push_back(text.empty() ? std::string_view() : text);
            } else if (column.type == Type::real) {
                column.reals.push_back(parse_real(text, Comma::decimal).value_or(null_real));
            } else {
                const std::optional<bool> truth = parse_boolean(text);
                column.ints.push_back(truth ? static_cast<int64_t>(*truth) : null_int);
            }
        }
        return condition_.evaluate(row_).ints.front() == 1;
    }

private:
    std::shared_ptr<const FilterSpec> spec_;
    Evaluator condition_;
    std::vector<std::string_view> offered_;
    Batch row_;
};

}  // namespace decant
