// Finds the row of a table that goes with each reading: the one with its key, and that holds at its time.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/data/table.h"
#include "engine/ops/partners.h"
#include "engine/plan/method.h"

namespace decant {

// Any thread may use it. It follows the table's changes.
class TableLookup {
public:
    // What one caller remembers from batch to batch.
    struct Cache {
        std::vector<const Timeline*> by_sensor;
        uint64_t generation = 0;
        uint64_t version = 0;
    };

    // Adds the table's other columns to the schema. `draft` is the table as it will be once its script has run.
    // The table's times are in `zone`, unless they name one.
    static Result<std::shared_ptr<const TableLookup>> make(std::shared_ptr<const Table> table, const Table& draft,
                                                           const std::vector<NamedColumn>& on, const Zone& zone,
                                                           Schema& schema);

    // Fills a column for each that was added to the schema. `cache` is null, or sees only one table of keys.
    void look_up(const Batch& batch, Cache* cache, std::vector<Column>& added) const;

    [[nodiscard]] const TableUse& use() const { return use_; }

private:
    struct Match {
        size_t column;  // Of the table.
        Type type;      // Of the rows' column.
        bool is_key;
    };

    // Nothing, for a row that no reading can match.
    [[nodiscard]] std::optional<std::string> key_of(const Table& table, size_t row) const;
    [[nodiscard]] Status check_keys_differ(const Table& table) const;
    void add_fields(Schema& schema);
    void index_rows() const;
    [[nodiscard]] const Timeline& timeline_for(const Batch& batch, size_t row, std::string& key) const;
    void find_rows(const Batch& batch, Cache* cache, std::vector<size_t>& rows) const;

    std::shared_ptr<const Table> table_;
    TableUse use_;
    JoinKey on_;
    std::vector<Match> matches_;
    std::vector<size_t> added_;  // Columns of the table.

    // These are under the table's guard.
    mutable std::optional<uint64_t> version_;
    mutable boost::unordered_flat_map<std::string, Timeline> timelines_;
    mutable boost::unordered_flat_map<std::string, const Timeline*>
        respelled_;  // Those with a 1.0, under the key with a 1.
};

}  // namespace decant
