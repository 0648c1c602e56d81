// Paths with braces, such as 'probes.{probe}.temp': one JSON message gives a row for each name that stands there.
#pragma once

#include "engine/base/text.h"
#include "engine/ingest/row_builder.h"

namespace decant {

class WildcardPaths {
public:
    // False if the stream has no such path.
    bool start_message(const std::shared_ptr<const StreamSpec>& stream) {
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

    // The decoder calls these around each member of the message.
    void enter(std::string_view name) { names_.emplace_back(name); }
    void leave() { names_.pop_back(); }

    // Does a path continue below the current member, or end at it?
    [[nodiscard]] bool continues_below() const {
        return std::ranges::any_of(
            inputs_, [&](const auto* input) { return names_.size() < input->path.size() && matches_so_far(*input); });
    }

    [[nodiscard]] bool ends_here() const {
        return std::ranges::any_of(
            inputs_, [&](const auto* input) { return names_.size() == input->path.size() && matches_so_far(*input); });
    }

    // Records the current member's value. `text` must last until the next message.
    void take(std::string_view text) {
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

    [[nodiscard]] size_t rows() const { return rows_.size(); }

    // Sets this row's names and values in the builder, and unsets those of the row before.
    void set_pieces(size_t row, RowBuilder& builder) const {
        for (const InputColumn* input : inputs_) {
            builder.unset(builder.find(input->sources.front()));
            for (const PathLevel& level : input->path)
                if (level.is_any) builder.unset(builder.slot_of_column(level.name));
        }
        for (const auto& [column, name] : rows_[row].names) builder.set(builder.slot_of_column(column), name);
        for (const auto& [input, text] : rows_[row].values) builder.set(builder.find(input->sources.front()), text);
    }

    [[nodiscard]] const std::string& first_path() const { return inputs_.front()->sources.front(); }

private:
    using Names = std::map<std::string, std::string>;  // What stood for the braces, by column.
    struct Row {
        Names names;
        std::vector<std::pair<const InputColumn*, std::string_view>> values;
    };

    [[nodiscard]] bool matches_so_far(const InputColumn& input) const {
        const auto fits = [](const std::string& name, const PathLevel& level) {
            return level.is_any || same_name(name, level.name);
        };
        return names_.size() <= input.path.size() && std::equal(names_.begin(), names_.end(), input.path.begin(), fits);
    }

    std::shared_ptr<const StreamSpec> stream_;
    std::vector<const InputColumn*> inputs_;
    std::vector<std::string> names_;
    std::vector<Row> rows_;
    std::map<Names, size_t> row_numbers_;
};

}  // namespace decant
