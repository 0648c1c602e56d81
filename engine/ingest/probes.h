// Paths with braces, such as 'probes.{probe}.temp': one JSON message gives a row for each name that stands there.
#pragma once

#include "engine/ingest/row_builder.h"

namespace decant {

class Probes {
public:
    // False if the stream has no such path.
    bool start_message(const std::shared_ptr<const StreamSpec>& stream);

    // The reader goes down into a member of the message, and comes up again.
    void enter(std::string_view name) { names_.emplace_back(name); }
    void leave() { names_.pop_back(); }
    // Does a path go on below where the reader is, or end there?
    [[nodiscard]] bool leads_on() const;
    [[nodiscard]] bool ends_here() const;
    // The value where the reader is. It must last for the message.
    void take(std::string_view text);

    [[nodiscard]] size_t rows() const { return rows_.size(); }
    // In place of those of the row before.
    void set_pieces(size_t row, RowBuilder& builder) const;
    [[nodiscard]] const std::string& first_path() const { return inputs_.front()->sources.front(); }

private:
    using Names = std::map<std::string, std::string>;  // What stood for the braces, by column.
    struct Row {
        Names names;
        std::vector<std::pair<const InputColumn*, std::string_view>> values;
    };

    [[nodiscard]] bool is_on(const InputColumn& input) const;

    std::shared_ptr<const StreamSpec> stream_;
    std::vector<const InputColumn*> inputs_;
    std::vector<std::string> names_;
    std::vector<Row> rows_;
    std::map<Names, size_t> row_numbers_;
};

}  // namespace decant
