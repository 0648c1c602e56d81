// Paths with braces, such as 'probes.{probe}.temp': one JSON message gives a row for each name that stands there.
#pragma once

#include "engine/ingest/row_builder.h"

namespace decant {

class WildcardPaths {
public:
    // False if the stream has no such path.
    bool start_message(const std::shared_ptr<const StreamSpec>& stream);

    // The decoder calls these around each member of the message.
    void enter(std::string_view name) { names_.emplace_back(name); }
    void leave() { names_.pop_back(); }
    // Does a path continue below the current member, or end at it?
    [[nodiscard]] bool continues_below() const;
    [[nodiscard]] bool ends_here() const;
    // Records the current member's value. `text` must last until the next message.
    void take(std::string_view text);

    [[nodiscard]] size_t rows() const { return rows_.size(); }
    // Sets this row's names and values in the builder, and unsets those of the row before.
    void set_pieces(size_t row, RowBuilder& builder) const;
    [[nodiscard]] const std::string& first_path() const { return inputs_.front()->sources.front(); }

private:
    using Names = std::map<std::string, std::string>;  // What stood for the braces, by column.
    struct Row {
        Names names;
        std::vector<std::pair<const InputColumn*, std::string_view>> values;
    };

    [[nodiscard]] bool matches_so_far(const InputColumn& input) const;

    std::shared_ptr<const StreamSpec> stream_;
    std::vector<const InputColumn*> inputs_;
    std::vector<std::string> names_;
    std::vector<Row> rows_;
    std::map<Names, size_t> row_numbers_;
};

}  // namespace decant
