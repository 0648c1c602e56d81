#include "daemon/partition/split.h"

#include <fmt/format.h>

namespace decant {
namespace {

Error cannot_split(const std::string& why, const std::string& hint = "") {
    return {"cannot_split", why, hint};
}

bool has_stage(const Plan& plan, bool (*is_it)(const Stage&)) {
    return std::ranges::any_of(plan.stages, [&](const Stage& stage) {
        return is_it(stage) || (stage.branch && has_stage(*stage.branch->plan, is_it));
    });
}

// Such a merge gives a 0 for a group with no rows, and takes the timing of that from the rows of other groups.
bool merges_a_count(const Stage& stage) {
    return stage.effect.kind == Effect::Kind::merge && std::ranges::any_of(stage.output.fields, &Field::whole);
}

bool counts_with_no_window(const Stage& stage) {
    return merges_a_count(stage) && stage.effect.window.kind == WindowSpec::Kind::instant;
}

bool samples(const Stage& stage) {
    return stage.effect.kind == Effect::Kind::thin;
}

bool samples_anywhere(const Catalog& catalog, const QuerySpec& query) {
    return has_stage(*query.plan, samples) || std::ranges::any_of(catalog.upstream_of(query), [&](const auto& source) {
               return catalog.queries.contains(source.first) &&
                      has_stage(*catalog.queries.at(source.first)->plan, samples);
           });
}

std::string crossing_stages(const Plan& plan) {
    std::vector<std::string> texts;
    for (const Stage& stage : plan.stages)
        if (stage.branch || stage.name == "merge" || stage.name == "neighbours" || stage.name == "arbitrate")
            texts.push_back(stage.name + " " + stage.text);
    return join(texts, "; ");
}

// Each `keys_of` gives the keys that one stream, query or model does not cross.
Result<std::vector<std::string>> keys_of(const StreamSpec& stream) {
    if (stream.timing.stamped_on_arrival)
        return cannot_split(stream.name + " has no TIME column, so its readings are timed by their order");
    if (stream.schema.keys.empty()) return cannot_split(stream.name + " has no KEY");
    return stream.schema.keys;
}

Result<std::vector<std::string>> keys_of(const Catalog& catalog, const QuerySpec& query) {
    const Plan& plan = *query.plan;
    if (!plan.tunables.empty() && !query.goal.empty())
        return cannot_split(query.name + " tunes itself on all its sensors together", "write a value in place of AUTO");
    if (has_stage(plan, counts_with_no_window))
        return cannot_split(query.name + " counts each group at the timestamps of all groups",
                            "give the MERGE an OVER, or the stream an EVERY");
    if (has_stage(plan, merges_a_count) && samples_anywhere(catalog, query))
        return cannot_split(query.name + " counts after a SAMPLE, where a group's empty windows follow other groups");
    if (plan.partition_keys.empty())
        return cannot_split(fmt::format("{} brings together readings that share no key of {} ({})", query.name,
                                        query.source, crossing_stages(plan)));
    return plan.partition_keys;
}

Result<std::vector<std::string>> keys_of(const Catalog& catalog, const ModelSpec& spec) {
    const Model& model = *spec.model;
    const std::string hint = "train it first, and use CREATE MODEL ... FROM 'file'";
    if (model.keys.empty()) return cannot_split(model.name + " is trained on all sensors together", hint);
    if (std::ranges::any_of(model.predictors, &Variable::is_text))
        return cannot_split("the fits of " + model.name + " share the values of a predictor that is text", hint);
    return keys_of(catalog, *spec.training);
}

}  // namespace

std::vector<std::string> objects_behind(const Catalog& catalog, const std::string& output) {
    ByName<size_t> behind;
    if (catalog.queries.contains(output)) behind = catalog.upstream_of(*catalog.queries.at(output));
    for (const std::string& source : catalog.sources_of(output)) behind.try_emplace(source, 1);
    behind[output] = 0;
    std::vector<std::string> names;
    for (const auto& [name, steps] : behind)
        if (is_built_in(name)) names.push_back(name);
    for (const std::string& name : catalog.names_in_order())
        if (behind.contains(name)) names.push_back(catalog.definition_of(name).name);
    return names;
}

// A key that no stage crosses keeps its name and its values all the way, so names are enough to follow it.
Result<std::vector<std::string>> split_keys(const Catalog& catalog, const std::string& output, const Names& altered) {
    std::vector<std::string> keys;
    for (const std::string& name : objects_behind(catalog, output)) {
        if (is_built_in(name)) return cannot_split(name + " is about all sensors together");
        if (altered.contains(name)) return cannot_split(name + " is changed by ALTER", "say it in its CREATE QUERY");
        Result<std::vector<std::string>> own = std::vector<std::string>();
        if (catalog.streams.contains(name)) own = keys_of(*catalog.streams.at(name));
        if (catalog.queries.contains(name)) own = keys_of(catalog, *catalog.queries.at(name));
        if (catalog.models.contains(name) && catalog.models.at(name)->training)
            own = keys_of(catalog, *catalog.models.at(name));
        if (!own) return own;
        if (own->empty()) continue;  // A table, or a saved model.
        if (keys.empty()) keys = *own;
        const std::string before = join(keys);
        const Names kept(own->begin(), own->end());
        std::erase_if(keys, [&](const std::string& key) { return !kept.contains(key); });
        if (keys.empty())
            return cannot_split(
                fmt::format("{} can be split only by {}, and what comes before it by {}", name, join(*own), before));
    }
    return keys;
}

}  // namespace decant
