#include "daemon/history/chain.h"

#include <fmt/format.h>

namespace decant::history {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, name) != names.end();
}

bool calls(const Stage& stage, const std::string& aggregate) {
    return lower(stage.text).find(aggregate + '(') != std::string::npos;
}

bool holds_state(const Stage& stage) {
    return !stage.state_id.name.empty();
}

}  // namespace

Chain::Chain(const Catalog& catalog, const std::shared_ptr<const QuerySpec>& query) {
    const ByName<size_t> upstream = catalog.upstream_of(*query);
    const std::string& own_stream = catalog.stream_of(*query);
    for (const auto& [name, distance] : upstream) {
        if (catalog.queries.contains(name)) queries.push_back(catalog.queries.at(name));
        if (catalog.streams.contains(name) && !same_name(name, own_stream)) streams.push_back(catalog.streams.at(name));
        if (catalog.models.contains(name) && catalog.models.at(name)->training)
            obstacle = fmt::format("the model {} is trained as it goes", name);
    }
    streams.push_back(catalog.streams.at(own_stream));
    std::ranges::stable_sort(queries, std::greater(), [&](const auto& one) { return upstream.at(one->name); });
    queries.push_back(query);

    keys = streams.back()->schema.keys;
    const auto keep_only = [&](const std::vector<std::string>& kept) {
        std::erase_if(keys, [&](const std::string& key) {
            return std::ranges::none_of(kept, [&](const std::string& other) { return same_name(key, other); });
        });
    };
    for (const auto& stream : streams) {
        if (is_built_in(stream->name) || stream->history == 0) obstacle = stream->name + " keeps no history";
        keep_only(stream->schema.keys);
        learns_noise = learns_noise || std::ranges::any_of(stream->errors, [](const ErrorSpec& errors) {
                           return errors.learn_noise || errors.twins;
                       });
    }
    for (const auto& one : queries) {
        keep_only(one->plan->partition_keys);
        take_in(*one->plan, false);
    }
    const auto has_steps = [](const auto& stream) {
        return std::ranges::count(stream->schema.fields, SignalKind::steps, &Field::kind) > 0;
    };
    // A level holds through readings that lack it.
    lasts = lasts || moves || (bridges && std::ranges::any_of(streams, has_steps));
    has_twins = std::ranges::any_of(streams, [](const auto& stream) {
        return std::ranges::any_of(stream->errors,
                                   [](const ErrorSpec& errors) { return static_cast<bool>(errors.twins); });
    });
    learns_noise = learns_noise || conserves;
    waits_for_all = waits_for_all && streams.back()->timing.replay;
    starts_tumbling = starts_tumbling && !has_join_ && !bridges;
    const bool has_own_clocks = streams.back()->timing.clock_per_sensor;
    follows_own_clocks = has_own_clocks && !has_join_ && !combines_sensors_;
    is_stale = is_stale || (has_own_clocks && !is_pointwise);
}

void Chain::take_in(const Plan& plan, bool is_branch) {
    is_stale = is_stale || plan.output.may_be_stale;
    forget_after = std::max(forget_after, plan.input.timing.forget_after_for(plan.output.longest_window));
    for (const Stage& stage : plan.stages) take_in(stage, is_branch);
}

void Chain::take_in(const Stage& stage, bool is_branch) {
    const std::string_view kind = stage.state_id.name;
    const WindowSpec& window = stage.effect.window;
    if (stage.branch) {
        has_join_ = true;
        within = std::max(within, stage.effect.period);
        take_in(*stage.branch->plan, true);
    }
    // Such a merge gives a 0 for a group at the timestamps of all others.
    if (kind == "merge" && window.kind == WindowSpec::Kind::instant &&
        std::ranges::any_of(stage.output.fields, &Field::whole))
        keys.clear();
    combines_sensors_ = combines_sensors_ || is_among(kind, {"merge", "group_repair", "arbitrate"});
    if (!holds_state(stage) || is_among(kind, {"measure", "rekey"})) return;

    if (std::exchange(is_pointwise, false)) starts_tumbling = kind == "time_windows" && window.hop == 0;
    if (kind == "time_windows") {
        span += window.longest();
        if (is_branch || window.size.tuned() || unfixed_span_ > 0)
            unfixed_span_ += window.longest();
        else
            grids_.emplace_back(window, Parameters());
    }
    conserves = conserves || calls(stage, "increase");
    bridges = bridges || conserves || calls(stage, "time_avg");
    waits_for_all = waits_for_all || kind == "counter_sharing";
    if (is_among(kind, {"time_windows", "merge", "counter_sharing", "reorder"})) return;
    if (is_among(kind, {"repair", "group_repair", "filter", "flag", "presence"}))
        learns = true;
    else if (is_among(kind, {"row_windows", "downsample", "deadband", "compress", "deduplicate", "spectrum"}))
        moves = true;
    else
        lasts = true;
}

Time Chain::first_affected(Time time) const {
    if (time <= earliest_time) return time;
    if (span > 0 && streams.back()->marks_end) --time;
    if (has_join_ && queries.size() > 1) return time - span;
    for (const WindowGrid& grid : grids_) time = std::min(time, grid.first_ending_after(time).start);
    return time - unfixed_span_;
}

bool Chain::may_read(const std::string& column) const {
    return std::ranges::any_of(queries, [&](const auto& query) {
        return query->plan->output.schema.find(column) ||
               lower(query->statement).find(lower(column)) != std::string::npos;
    });
}

std::optional<std::string> Chain::partition_of(const Schema& schema, std::string_view key) const {
    std::string partition;
    for (const std::string& name : keys) {
        const auto found = std::ranges::find_if(schema.keys, [&](const auto& one) { return same_name(one, name); });
        if (found == schema.keys.end()) return std::nullopt;
        append_key_part(partition, key_part(key, static_cast<size_t>(found - schema.keys.begin())));
    }
    return partition;
}

bool is_alike(const Plan& one, const Plan& other) {
    const auto outline = [](const Plan& plan) {
        std::vector<const Stage*> stages;
        for (const Stage& stage : plan.stages)
            if (stage.effect.kind != Effect::Kind::select || holds_state(stage)) stages.push_back(&stage);
        return stages;
    };
    const auto is_same = [](const Stage* left, const Stage* right) {
        return left->text == right->text && left->state_id.name == right->state_id.name &&
               left->state_id.fingerprint == right->state_id.fingerprint &&
               left->branch.has_value() == right->branch.has_value() &&
               (!left->branch || is_alike(*left->branch->plan, *right->branch->plan));
    };
    return one.input.schema.fingerprint() == other.input.schema.fingerprint() &&
           one.tunables.size() == other.tunables.size() && std::ranges::equal(outline(one), outline(other), is_same);
}

}  // namespace decant::history
