// Which cell of a CSV row fills which column of a stream.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/base/buffers.h"
#include "engine/formats/csv_header.h"
#include "engine/ingest/wildcard_paths.h"

namespace decant {

class CsvColumns {
public:
    // What a line says of the stream's columns, if it is taken for a header.
    struct Fit {
        size_t named = 0;
        bool has_time = false;
        bool has_number = false;  // In a cell that names no column.
        bool loses_column = false;
    };

    // The name in a header's cell, which may have been commented out.
    static std::string name_in(std::string_view cell, RowBuilder& builder);
    [[nodiscard]] Fit fit_of(std::span<const std::string_view> cells, RowBuilder& builder) const;

    void assign(std::vector<std::string> names, RowBuilder& builder);
    // For a stream that has been created anew.
    void reassign(RowBuilder& builder) { assign(std::move(written_), builder); }

    [[nodiscard]] size_t size() const { return names_.size(); }
    [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
    // Cells beyond the last name have no slot.
    [[nodiscard]] RowBuilder::Slot slot(size_t cell) const {
        return cell < slots_.size() ? slots_[cell] : RowBuilder::Slot();
    }
    [[nodiscard]] size_t held_bytes() const {
        return bytes_taken_by(written_) + bytes_taken_by(names_) + bytes_taken_by(slots_);
    }
    // The cells up to the last that the stream wants.
    [[nodiscard]] size_t needed() const { return needed_; }
    // Those up to the last part of its time or its keys.
    [[nodiscard]] size_t needed_to_place() const { return needed_to_place_; }
    // The rows that each line gives, if patterns of names fit its cells. Such a cell has no slot of its own.
    [[nodiscard]] const WideRows<size_t>& wide_rows() const { return wide_rows_; }
    [[nodiscard]] bool is_declared(size_t cell) const { return is_declared_[cell]; }
    [[nodiscard]] const std::vector<size_t>& number_cells() const { return number_cells_; }
    // The cell of the time, or of its last part. `size()` if there is none.
    [[nodiscard]] size_t time_cell() const { return time_cell_; }
    // Both are among the names, and the stream declares neither.
    [[nodiscard]] bool has_revision_marks() const { return has_revision_marks_; }

    // Why no row can be read under these names, such as a column that is there twice. Empty if there is no fault.
    [[nodiscard]] const std::string& fault() const { return fault_; }
    // A key that nothing has filled in the builder's row, and whose lack could mix sensors up. Null if there is none.
    [[nodiscard]] const InputColumn* unfilled_key(const RowBuilder& builder) const;
    // The message for such a key, or an empty one if no other column could be it.
    [[nodiscard]] std::string key_fault(const InputColumn& key, const KeyCandidates& candidates,
                                        const Schema& schema) const;

private:
    void take_cell(size_t cell, RowBuilder::Slot slot, const RowBuilder& builder);
    void take_wide_cell(size_t cell, RowBuilder& builder);
    void find_repeat(const RowBuilder& builder);
    void find_unused_pattern(const RowBuilder& builder);

    std::vector<std::string> written_;
    std::vector<std::string> names_;  // With the numbers of those that repeat.
    std::vector<RowBuilder::Slot> slots_;
    std::vector<size_t> number_cells_;
    std::vector<bool> is_declared_;
    WideRows<size_t> wide_rows_;
    size_t needed_ = 0;
    size_t needed_to_place_ = 0;
    size_t time_cell_ = 0;
    bool has_revision_marks_ = false;
    std::string fault_;
};

}  // namespace decant
