// Rows in the order in which they came, with keys of their own.
#pragma once

#include "daemon/runtime/kept_rows.h"

namespace decant {

class RowBuffer {
public:
    // The times of a run of rows, so that a search can pass over it.
    struct Zone {
        Time first;
        Time last;
    };
    static constexpr size_t zone_rows = 256;

    explicit RowBuffer(const Schema& schema) : rows_(schema, keys_.table()) {}

    void add(const Batch& rows);
    void clear();
    // Visits the zones for which `is_wanted(first, last)`.
    void scan(const auto& is_wanted, const RowVisitor& visit) const {
        for (size_t i = 0; i < zones_.size(); ++i)
            if (is_wanted(zones_[i].first, zones_[i].last))
                visit(rows_, i * zone_rows, std::min(rows_.size(), (i + 1) * zone_rows));
    }

    [[nodiscard]] const Batch& rows() const { return rows_; }
    [[nodiscard]] const std::vector<Zone>& zones() const { return zones_; }
    // Roughly the memory of its rows.
    [[nodiscard]] size_t bytes() const { return bytes_; }

    // It is empty again if what it reads does not have these columns.
    void persist(Archive& archive, const Schema& schema);

private:
    void note_rows_from(size_t row);

    KeyMapper keys_{SIZE_MAX};
    Batch rows_;
    std::vector<Zone> zones_;
    size_t bytes_ = 0;
};

}  // namespace decant
