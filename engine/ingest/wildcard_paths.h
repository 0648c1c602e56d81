// Names with braces, such as 'probes.{probe}.temp': one message gives a row for each name that stands there.
#pragma once

#include "engine/base/text.h"
#include "engine/ingest/row_builder.h"

namespace decant {

// The rows that the names of one message, or of one header, make. `Piece` stands for a value.
template <class Piece>
class WideRows {
public:
    using Names = std::map<std::string, std::string, NameOrder>;  // What stood for the braces, by column.

    void clear() {
        rows_.clear();
        numbers_.clear();
    }
    // False if the row has a value for that column already, under a name that is no alias.
    bool add(const Names& names, const InputColumn& input, const NamePath& path, Piece piece, RowBuilder& builder) {
        const auto [number, is_new] = numbers_.try_emplace(names, rows_.size());
        if (is_new) {
            Row& added = rows_.emplace_back();
            for (const auto& [column, name] : names) added.names.emplace_back(builder.slot_of_column(column), name);
        }
        Row& row = rows_[number->second];
        const bool is_alias = &path != input.paths.data();
        const RowBuilder::Slot slot{builder.find(input.sources.front()).index,
                                    is_alias ? RowBuilder::Match::alias : RowBuilder::Match::exact};
        const auto is_same = [&](const auto& one) {
            return one.first.index == slot.index && one.first.match == slot.match;
        };
        const bool is_first = is_alias || std::ranges::none_of(row.values, is_same);
        row.values.emplace_back(slot, piece);
        return is_first;
    }

    [[nodiscard]] size_t size() const { return rows_.size(); }

    // Sets a row's names in the builder, and has `set(slot, piece)` set its values. Rows must come in order.
    void fill(size_t row, RowBuilder& builder, const auto& set) const {
        if (row > 0) {
            for (const auto& [slot, name] : rows_[row - 1].names) builder.unset(slot);
            for (const auto& [slot, piece] : rows_[row - 1].values) builder.unset(slot);
        }
        for (const auto& [slot, name] : rows_[row].names) builder.set(slot, name);
        for (const auto& [slot, piece] : rows_[row].values) set(slot, piece);
    }

private:
    struct Row {
        std::vector<std::pair<RowBuilder::Slot, std::string>> names;
        std::vector<std::pair<RowBuilder::Slot, Piece>> values;
    };

    std::vector<Row> rows_;
    std::map<Names, size_t> numbers_;
};

// Adds what stands for the pattern's braces to the names. False if there is nothing, since it does not fit.
bool add_names(const NamePattern& pattern, const std::optional<std::vector<std::string_view>>& parts, auto& names) {
    for (size_t i = 0; parts && i < parts->size(); ++i) names[pattern.columns()[i]] = (*parts)[i];
    return parts.has_value();
}

// Calls `action(input, path, names)` for each column that has a pattern which this name of a flat format fits.
void for_each_fit(const StreamSpec& stream, std::string_view name, const auto& action) {
    for (const InputColumn& input : stream.inputs) {
        for (const NamePath& path : input.paths) {
            WideRows<size_t>::Names names;
            if (!add_names(path.whole, path.match(name), names)) continue;
            action(input, path, names);
            break;
        }
    }
}

class WildcardPaths {
public:
    // False if the stream has no such path.
    bool start_message(const std::shared_ptr<const StreamSpec>& stream) {
        if (stream != stream_) {
            stream_ = stream;
            paths_.clear();
            for (const InputColumn& input : stream->inputs)
                for (const NamePath& path : input.paths) paths_.emplace_back(&input, &path);
        }
        if (paths_.empty()) return false;
        names_.clear();
        rows_.clear();
        return true;
    }

    // The decoder of JSON calls these around each member of the message.
    void enter(std::string_view name) { names_.emplace_back(name); }
    void leave() { names_.pop_back(); }

    // Does a path continue below the current member, or end at it?
    [[nodiscard]] bool continues_below() const {
        return std::ranges::any_of(paths_, [&](const auto& one) {
            Names names;
            return names_.size() < one.second->levels.size() && matches_so_far(*one.second, names);
        });
    }
    [[nodiscard]] bool ends_here() const {
        return std::ranges::any_of(paths_, [&](const auto& one) { return names_at_end(*one.second).has_value(); });
    }

    // Records the current member's value. `text` must last until the next message.
    void take(std::string_view text, RowBuilder& builder) {
        for (const auto& [input, path] : paths_)
            if (const std::optional<Names> names = names_at_end(*path)) rows_.add(*names, *input, *path, text, builder);
    }
    // The same for a field of a flat format. False if no pattern fits it.
    bool take_field(std::string_view name, std::string_view text, RowBuilder& builder) {
        bool fits = false;
        for_each_fit(*stream_, name, [&](const InputColumn& input, const NamePath& path, const Names& names) {
            rows_.add(names, input, path, text, builder);
            fits = true;
        });
        return fits;
    }

    [[nodiscard]] size_t rows() const { return rows_.size(); }
    void set_pieces(size_t row, RowBuilder& builder) const {
        rows_.fill(row, builder, [&](RowBuilder::Slot slot, std::string_view text) { builder.set(slot, text); });
    }
    // For a message that no path fits. Nothing, if it is a row all the same, since it has another measurement.
    [[nodiscard]] std::optional<Problem> lack_in(const RowBuilder& builder) const {
        const auto is_there = [&](const Field& field) { return field.measured && builder.piece(field.name); };
        if (std::ranges::any_of(stream_->schema.fields, is_there)) return std::nullopt;
        return Problem{Reason::bad_value, "there is nothing at " + quote(paths_.front().first->sources.front())};
    }

private:
    using Names = WideRows<std::string_view>::Names;

    bool matches_so_far(const NamePath& path, Names& names) const {
        for (size_t i = 0; i < names_.size(); ++i)
            if (!add_names(path.levels[i], path.levels[i].match(names_[i]), names)) return false;
        return true;
    }
    [[nodiscard]] std::optional<Names> names_at_end(const NamePath& path) const {
        const auto is_excepted = [&](const NamePattern& pattern) {
            return pattern.match(names_.back()) || pattern.match(join(names_, "."));
        };
        Names names;
        if (names_.size() != path.levels.size() || !matches_so_far(path, names) ||
            std::ranges::any_of(path.exceptions, is_excepted))
            return std::nullopt;
        return names;
    }

    std::shared_ptr<const StreamSpec> stream_;
    std::vector<std::pair<const InputColumn*, const NamePath*>> paths_;
    std::vector<std::string> names_;
    WideRows<std::string_view> rows_;
};

}  // namespace decant
