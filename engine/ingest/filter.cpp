#include "engine/ingest/filter.h"

#include "engine/base/text.h"

namespace decant {

MessageFilter::MessageFilter(std::shared_ptr<const FilterSpec> spec)
    : spec_(std::move(spec)),
      condition_(spec_->condition, Level()),
      offered_(names().size()),
      row_(spec_->names, nullptr) {}

void MessageFilter::offer(std::string_view name, std::string_view text) {
    for (size_t i = 0; i < offered_.size(); ++i)
        if (same_name(names()[i].name, name)) offered_[i] = text;
}

bool MessageFilter::picks(const RowBuilder& builder) {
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

}  // namespace decant
