#include "lang/catalog.h"

#include <fmt/format.h>

#include "engine/base/collect.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

std::vector<std::string> read_by(const QuerySpec& query) {
    std::vector<std::string> sources = query.joined;
    sources.push_back(query.source);
    sources.insert(sources.end(), query.models.begin(), query.models.end());
    return sources;
}

}  // namespace

std::vector<std::string> Catalog::names() const {
    std::vector<std::string> all;
    const auto add = [&](const auto& objects) {
        for (const auto& [name, object] : objects)
            if (!is_built_in(name)) all.push_back(name);
    };
    add(streams);
    add(tables);
    add(models);
    add(queries);
    return all;
}

std::vector<std::string> Catalog::names_in_order() const {
    std::vector<std::string> ordered;
    std::set<std::string, NameOrder> seen;
    const std::function<void(const std::string&)> visit = [&](const std::string& name) {
        if (is_built_in(name) || !seen.insert(name).second) return;
        for (const std::string& source : sources_of(name)) visit(source);
        ordered.push_back(name);
    };
    std::ranges::for_each(names(), visit);
    return ordered;
}

Definition Catalog::definition_of(const std::string& name) const {
    if (const auto table = tables.find(name); table != tables.end())
        return {table->first, table->second->statement, table->second->file, table->second->edits};
    if (const auto model = models.find(name); model != models.end())
        return {model->first, model->second->statement, model->second->file};
    if (const auto stream = streams.find(name); stream != streams.end())
        return {stream->first, stream->second->statement};
    return {queries.at(name)->name, queries.at(name)->statement};
}

std::vector<std::string> Catalog::sources_of(const std::string& name) const {
    if (streams.contains(name)) return collect(streams.at(name)->tables, &TableUse::table);
    if (queries.contains(name)) return read_by(*queries.at(name));
    if (models.contains(name) && models.at(name)->training) return read_by(*models.at(name)->training);
    return {};
}

std::string Catalog::kind_of(std::string_view name) const {
    if (streams.contains(name)) return "stream";
    if (tables.contains(name)) return "table";
    if (models.contains(name)) return "model";
    return queries.contains(name) ? "query" : "";
}

std::vector<std::string> Catalog::readers_of(std::string_view name) const {
    const auto is_it = [&](const std::string& other) { return same_name(other, name); };
    std::vector<std::string> readers;
    const auto reads_it = [&](const QuerySpec& query) { return std::ranges::any_of(read_by(query), is_it); };
    for (const auto& [reader, stream] : streams)
        if (std::ranges::any_of(stream->tables, is_it, &TableUse::table)) readers.push_back(reader);
    for (const auto& [reader, query] : queries)
        if (reads_it(*query)) readers.push_back(reader);
    for (const auto& [reader, model] : models)
        if (model->training && reads_it(*model->training)) readers.push_back(reader);
    return readers;
}

ByName<size_t> Catalog::upstream_of(const QuerySpec& query) const {
    ByName<size_t> upstream;
    std::set<const QuerySpec*> readers{&query};
    for (size_t steps = 1; !readers.empty() && steps <= limits::query_depth + 1; ++steps) {
        for (const QuerySpec* reader : std::exchange(readers, {})) {
            for (const std::string& source : read_by(*reader)) {
                upstream[source] = steps;
                if (streams.contains(source))
                    for (const std::string& table : sources_of(source)) upstream.try_emplace(table, steps);
                if (queries.contains(source)) readers.insert(queries.at(source).get());
                if (models.contains(source) && models.at(source)->training)
                    readers.insert(models.at(source)->training.get());
            }
        }
    }
    return upstream;
}

const std::string& Catalog::stream_of(const QuerySpec& query) const {
    return queries.contains(query.source) ? stream_of(*queries.at(query.source)) : query.source;
}

void Catalog::erase(const std::string& name) {
    streams.erase(name);
    tables.erase(name);
    models.erase(name);
    queries.erase(name);
}

Error Catalog::not_found(const std::string& name, const std::vector<std::string>& kinds) const {
    std::vector<std::string> choices;
    const auto offer = [&](const auto& objects, const char* kind) {
        if (std::ranges::count(kinds, kind) == 0) return;
        for (const auto& object : objects) choices.push_back(object.first);
    };
    offer(streams, "stream");
    offer(tables, "table");
    std::erase(choices, marks_table);
    offer(queries, "query");
    offer(models, "model");
    const std::string kind = kind_of(name);
    return {"unknown_" + kinds.front(), fmt::format("no {} {}", join(kinds, " or "), quote(name)),
            kind.empty() ? suggest(name, choices) : "that is a " + kind};
}

Shape shape_of(const StreamSpec& stream) {
    return {.schema = stream.schema,
            .timing = stream.timing,
            .is_stream = true,
            .marks_end = stream.marks_end,
            .has_period = stream.timing.every > 0};
}

std::shared_ptr<const Plan> plain_plan(const StreamSpec& stream) {
    auto plan = std::make_shared<Plan>(shape_of(stream));
    add_measure(*plan, stream.errors);
    return plan;
}

}  // namespace decant
