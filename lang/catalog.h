// The definitions in force. It is a plain value: a script is bound against a copy, so a failed one changes nothing.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/base/text.h"
#include "engine/data/table.h"
#include "engine/plan/goal.h"
#include "engine/plan/model.h"
#include "engine/plan/plan.h"

namespace decant {

struct QuerySpec {
    std::string name;
    std::string statement;
    std::string source;  // A stream or a query.
    std::shared_ptr<const Plan> plan;
    std::vector<std::string> joined{};  // The tables, streams and queries of its JOINs.
    std::vector<std::string> sinks{};
    std::vector<std::string> models{};   // The models that it predicts with.
    Goal goal{};                         // As it was created, before any ALTER.
    Duration history = default_history;  // 0: HISTORY NONE.
};

struct ModelSpec {
    std::shared_ptr<const Model> model;
    std::string statement;
    std::shared_ptr<const QuerySpec> training{};  // The query of its training rows. Null if it came from a file.
    std::string file{};                           // The content of the file that it came from, if any.
};

// All that it takes to create an object again.
struct Definition {
    std::string name;
    std::string statement;
    std::string file{};   // The content of the file that the statement read, if any.
    TableChange edits{};  // What has become of a table's rows since.

    // Edits make no other object of a table.
    bool operator==(const Definition& other) const {
        return name == other.name && statement == other.statement && file == other.file;
    }
    void persist(Archive& archive) { archive(1, name, 2, statement, 3, file, 4, edits); }
};

template <class T>
using ByName = std::map<std::string, T, NameOrder>;

struct Catalog {
    ByName<std::shared_ptr<const StreamSpec>> streams;
    ByName<std::shared_ptr<Table>> tables;  // Copies of the catalog share their rows.
    ByName<std::shared_ptr<const QuerySpec>> queries;
    ByName<std::shared_ptr<const ModelSpec>> models;

    // "stream", "table", "query", "model", or empty if the name is free. They share one set of names.
    [[nodiscard]] std::string kind_of(std::string_view name) const;
    // The names of the users' objects, in no useful order.
    [[nodiscard]] std::vector<std::string> names() const;
    // The names of the users' objects, each after those that it reads.
    [[nodiscard]] std::vector<std::string> names_in_order() const;
    [[nodiscard]] Definition definition_of(const std::string& name) const;
    // The objects that `name` reads directly.
    [[nodiscard]] std::vector<std::string> sources_of(const std::string& name) const;
    // The streams, queries and models that read `name` directly.
    [[nodiscard]] std::vector<std::string> readers_of(std::string_view name) const;
    // All that a query reads, directly or not, each with the length of the longest path to it.
    [[nodiscard]] ByName<size_t> upstream_of(const QuerySpec& query) const;
    // The stream at the start of the query's chain of FROMs.
    [[nodiscard]] const std::string& stream_of(const QuerySpec& query) const;
    void erase(const std::string& name);
    // The error for a name that is none of `kinds`, with a suggestion.
    [[nodiscard]] Error not_found(const std::string& name, const std::vector<std::string>& kinds) const;
};

constexpr std::string_view built_in_prefix = "sys.";
inline bool is_built_in(std::string_view name) {
    return same_name(name.substr(0, built_in_prefix.size()), built_in_prefix);
}

// What a stream's readings are like before any stage.
Shape shape_of(const StreamSpec& stream);
// The plan that gives a stream's readings with their quality, and does nothing else.
std::shared_ptr<const Plan> plain_plan(const StreamSpec& stream);

}  // namespace decant
