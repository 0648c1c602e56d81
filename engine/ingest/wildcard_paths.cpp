#include "engine/ingest/wildcard_paths.h"

#include "engine/base/text.h"

namespace decant {

bool WildcardPaths::start_message(const std::shared_ptr<const StreamSpec>& stream) {
    if (stream != stream_) {
        stream_ = stream;
        inputs_.clear();
        for (const InputColumn& input : stream->inputs)
            if (!input.path.empty()) inputs_.push_back(&input);
    }
    if (inputs_.empty()) return false;
    names_.clear();
    rows_.clear();
    row_numbers_.clear();
    return true;
}

bool WildcardPaths::matches_so_far(const InputColumn& input) const {
    const auto fits = [](const std::string& name, const PathLevel& level) {
        return level.is_any || same_name(name, level.name);
    };
    return names_.size() <= input.path.size() && std::equal(names_.begin(), names_.end(), input.path.begin(), fits);
}

bool WildcardPaths::continues_below() const {
    return std::ranges::any_of(
        inputs_, [&](const auto* input) { return names_.size() < input->path.size() && matches_so_far(*input); });
}

bool WildcardPaths::ends_here() const {
    return std::ranges::any_of(
        inputs_, [&](const auto* input) { return names_.size() == input->path.size() && matches_so_far(*input); });
}

void WildcardPaths::take(std::string_view text) {
    for (const InputColumn* input : inputs_) {
        if (names_.size() != input->path.size() || !matches_so_far(*input)) continue;
        Names names;
        for (size_t level = 0; level < names_.size(); ++level)
            if (input->path[level].is_any) names[input->path[level].name] = names_[level];
        const auto [number, is_new] = row_numbers_.try_emplace(names, rows_.size());
        if (is_new) rows_.push_back({names, {}});
        rows_[number->second].values.emplace_back(input, text);
    }
}

void WildcardPaths::set_pieces(size_t row, RowBuilder& builder) const {
    for (const InputColumn* input : inputs_) {
        builder.unset(builder.find(input->sources.front()));
        for (const PathLevel& level : input->path)
            if (level.is_any) builder.unset(builder.slot_of_column(level.name));
    }
    for (const auto& [column, name] : rows_[row].names) builder.set(builder.slot_of_column(column), name);
    for (const auto& [input, text] : rows_[row].values) builder.set(builder.find(input->sources.front()), text);
}

}  // namespace decant
