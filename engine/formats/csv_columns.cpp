#include "engine/formats/csv_columns.h"

#include <fmt/format.h>
#include <map>
#include <set>

#include "engine/base/text.h"
#include "engine/ingest/stated_revision.h"

namespace decant {
namespace {

// Finds the slots of a header's names in turn. FROM 'Hum#2' takes the second that is called Hum.
class SlotFinder {
public:
    explicit SlotFinder(RowBuilder& builder)
        : builder_(builder), counts_names_(std::ranges::any_of(builder.sources(), [](const std::string& source) {
              return source.find('#') != std::string::npos;
          })) {}

    RowBuilder::Slot next(const std::string& name) {
        const RowBuilder::Slot numbered =
            counts_names_ ? builder_.find(numbered_name(name, ++counts_[name])) : RowBuilder::Slot();
        return numbered.index != RowBuilder::no_slot ? numbered : builder_.find(name);
    }

private:
    RowBuilder& builder_;
    bool counts_names_;
    std::map<std::string, size_t> counts_;
};

}  // namespace

std::string CsvColumns::name_in(std::string_view cell, RowBuilder& builder) {
    std::string name;
    append_as_utf8(name, cell);
    if (name.starts_with('#') && builder.find(name).index == RowBuilder::no_slot)
        return std::string(trim(std::string_view(name).substr(1)));
    return name;
}

CsvColumns::Fit CsvColumns::fit_of(std::span<const std::string_view> cells, RowBuilder& builder) const {
    Fit fit;
    std::set<size_t> named;
    SlotFinder finder(builder);
    bool has_open_fit = false;
    for (const std::string_view cell : cells) {
        const std::string name = name_in(cell, builder);
        if (const size_t slot = finder.next(name).index; slot != RowBuilder::no_slot) {
            named.insert(slot);
            continue;
        }
        const bool is_number = !cell.empty() && parse_real(cell, Comma::decimal).has_value();
        fit.has_number = fit.has_number || is_number;
        for_each_fit(*builder.spec(), name, [&](const InputColumn& input, const NamePath& path, const auto& /*names*/) {
            has_open_fit = has_open_fit || path.whole.is_open();
            if (!path.whole.is_open() && !is_number) named.insert(builder.find(input.sources.front()).index);
        });
    }
    fit.has_time = !builder.time_slots().empty() && named.contains(builder.time_slots().front());
    // A pattern that fits any word shows a header only beside the time, or where there is none to look for.
    fit.named = named.size() +
                (has_open_fit && (fit.has_time || (builder.time_slots().empty() && wide_rows_.size() == 0)) ? 1 : 0);
    fit.loses_column = std::ranges::any_of(slots_, [&](RowBuilder::Slot slot) {
        return slot.index != RowBuilder::no_slot && !named.contains(slot.index);
    });
    return fit;
}

void CsvColumns::assign(std::vector<std::string> names, RowBuilder& builder) {
    *this = {};
    written_ = std::move(names);
    names_ = written_;
    number_repeats(names_);
    time_cell_ = size();
    is_declared_.resize(size());
    const auto is_undeclared = [&](std::string_view name) {
        return std::ranges::count(names_, name) > 0 && builder.find(name).index == RowBuilder::no_slot;
    };
    has_revision_marks_ = is_undeclared(StatedRevision::revision_name) && is_undeclared(StatedRevision::withdrawn_name);
    SlotFinder finder(builder);
    for (size_t cell = 0; cell < size(); ++cell) {
        const bool is_mark = has_revision_marks_ && StatedRevision::is_mark(names_[cell]);
        const RowBuilder::Slot slot = slots_.emplace_back(finder.next(written_[cell]));
        if (slot.index != RowBuilder::no_slot)
            take_cell(cell, slot, builder);
        else if (!is_mark)
            take_wide_cell(cell, builder);
        if (!is_declared_[cell] && !builder.spec()->keeps_others && !written_[cell].empty() && !is_mark)
            builder.note_ignored(names_[cell]);
    }
    find_repeat(builder);
    find_unused_pattern(builder);
}

void CsvColumns::take_cell(size_t cell, RowBuilder::Slot slot, const RowBuilder& builder) {
    is_declared_[cell] = true;
    needed_ = cell + 1;
    if (builder.gives_key(slot) || std::ranges::count(builder.time_slots(), slot.index) > 0)
        needed_to_place_ = cell + 1;
    if (builder.gives_number(slot)) number_cells_.push_back(cell);
    if (!builder.time_slots().empty() && slot.index == builder.time_slots().back()) time_cell_ = cell;
}

void CsvColumns::take_wide_cell(size_t cell, RowBuilder& builder) {
    for_each_fit(
        *builder.spec(), written_[cell], [&](const InputColumn& input, const NamePath& path, const auto& names) {
            take_cell(cell, builder.find(input.sources.front()), builder);
            if (!wide_rows_.add(names, input, path, cell, builder))
                fault_ = fmt::format(
                    "{} gives {} the same sensor as a column before it; rename one, or leave it out with EXCEPT",
                    quote(written_[cell]), builder.spec()->schema.name_of(input.column));
        });
}

// The rows would have no value at all, or lack those that the pattern has just missed.
void CsvColumns::find_unused_pattern(const RowBuilder& builder) {
    const StreamSpec& stream = *builder.spec();
    const auto wide =
        std::ranges::find_if(stream.inputs, [](const InputColumn& input) { return !input.paths.empty(); });
    if (wide != stream.inputs.end() && wide_rows_.size() == 0 &&
        (number_cells_.empty() || std::ranges::count(is_declared_, false) > 0))
        fault_ = "no name in the header fits " + quote(wide->sources.front());
}

// Of names that differ in case, the one that is spelled as declared wins.
void CsvColumns::find_repeat(const RowBuilder& builder) {
    std::map<size_t, std::vector<size_t>> best_cells;
    for (size_t cell = 0; cell < size(); ++cell) {
        if (slots_[cell].index >= builder.sources().size()) continue;
        std::vector<size_t>& best = best_cells[slots_[cell].index];
        if (!best.empty() && slots_[cell].match > slots_[best.front()].match) best.clear();
        if (best.empty() || slots_[cell].match == slots_[best.front()].match) best.push_back(cell);
    }
    for (const auto& [slot, cells] : best_cells) {
        if (cells.size() < 2 || !same_name(written_[cells.front()], written_[cells.back()])) continue;
        fault_ = fmt::format("the header has {} columns called {}; pick one with FROM {} or FROM {}", cells.size(),
                             quote(written_[cells.front()]), quote(names_[cells.front()]), quote(names_[cells.back()]));
        return;
    }
}

const InputColumn* CsvColumns::unfilled_key(const RowBuilder& builder) const {
    // InfluxDB's export has a header for each set of tags, and a series need not have every tag.
    const auto has = [&](std::string_view name) { return std::ranges::count(names_, name) > 0; };
    if (has("_measurement") || (has("result") && has("table"))) return nullptr;
    for (const InputColumn& input : builder.spec()->inputs)
        if (input.column.kind == ColumnRef::Kind::key && !input.from_file && input.sources.front() != other_tags &&
            !builder.piece(input.sources.front()))
            return &input;
    return nullptr;
}

std::string CsvColumns::key_fault(const InputColumn& key, const KeyCandidates& candidates, const Schema& schema) const {
    std::vector<std::string> others;
    for (size_t cell = 0; cell < size(); ++cell)
        if (!is_declared_[cell] && !written_[cell].empty() && candidates.could_be_key(cell) &&
            !(has_revision_marks_ && StatedRevision::is_mark(names_[cell])))
            others.push_back(names_[cell]);
    if (others.empty()) return {};
    const std::string likeliest = closest(key.sources.front(), others);
    return fmt::format(
        "the header has no {}, so its sensors could not be told apart; if a column such as {} names them, declare {} "
        "KEY FROM {}, and if the file has one sensor, take the key FROM FILE or leave it out",
        quote(key.sources.front()), quote(likeliest.empty() ? others.front() : likeliest), schema.name_of(key.column),
        quote(likeliest.empty() ? others.front() : likeliest));
}

}  // namespace decant
