#include <fmt/format.h>

#include "engine/formats/revision_marks.h"
#include "engine/formats/topics.h"
#include "engine/ops/ops.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

// What all the pipelines of one query share.
struct QueryContext : BindContext {
    Level level{};
    std::vector<std::string> joined{};
    std::map<std::string, int> stage_counts{};
    std::vector<std::string> models{};
};

// A parameter's name: smooth.window, and for a second SMOOTH smooth2.window.
std::string parameter_name(QueryContext& query, const Syntax& stage, const std::string& what) {
    const int count = query.stage_counts[stage.text];
    return lower(stage.text) + (count > 1 ? std::to_string(count) : "") + "." + what;
}

Status set_quality_window(QueryContext& query, const Syntax* quality, Plan& plan) {
    const Syntax* window = quality != nullptr ? quality->find("WINDOW") : nullptr;
    if (window == nullptr) return Ok{};
    ++query.stage_counts[quality->text];
    DECANT_LET(rows, bind_size((*window)[0], {parameter_name(query, *quality, "window")}, plan.tunables));
    const QualityWindow wanted =
        rows.tuned() ? QualityWindow{0, {rows.parameter}} : QualityWindow{static_cast<size_t>(rows.largest)};
    const auto set = [&](Schema& schema) {
        for (Field& field : schema.fields)
            if (!field.quality_window.is_set()) field.quality_window = wanted;
    };
    set(plan.output.schema);
    set(plan.stages.empty() ? plan.input.schema : plan.stages.back().output);
    return Ok{};
}

// Binds the query's own FROM, or the other side of a JOIN.
class PipelineBinder {
public:
    // `trunk` is null, or the plan that this one is joined to by time, and whose list of parameters it continues.
    PipelineBinder(QueryContext& query, const Plan* trunk)
        : query_(query),
          source_(query.source),
          catalog_(query.catalog),
          registry_(query.environment.registry),
          trunk_(trunk),
          crosses_sensors_(trunk != nullptr) {}

    // `node` is a name, a FROM, or one in brackets.
    Result<std::shared_ptr<Plan>> bind(const Syntax& node) {
        look_ahead(node);
        if (trunk_ != nullptr) last_watermark_stage_ = last_reading_stage_ = SIZE_MAX;
        DECANT_TRY(bind_rows(node));
        plan_->needs_readings = last_reading_stage_ > 0;
        measure();
        return plan_;
    }

    void train() {
        crosses_sensors_ = true;
        last_reading_stage_ = SIZE_MAX;
    }
    [[nodiscard]] const std::string& source_name() const { return source_name_; }

private:
    void look_ahead(const Syntax& node) {
        if (node.kind != Syntax::Kind::branch) return;
        look_ahead(node[0]);
        for (const Syntax& stage : std::span(node.children).subspan(1)) {
            const bool crosses =
                stage.is("MERGE") || stage.is("ARBITRATE") || (stage.is("JOIN") && stage.find("WITHIN") != nullptr);
            const Syntax* over = stage.find("OVER");
            crosses_sensors_ = crosses_sensors_ || crosses;
            const bool is_row_by_row = stage.is("POINT") || stage.is("WHERE") || stage.is("SELECT") ||
                                       stage.is("VIRTUALIZE") || stage.is("JOIN") || stage.is("DEDUPLICATE");
            if (!is_row_by_row) last_reading_stage_ = std::max<size_t>(last_reading_stage_, stage.span.offset);
            // A method with no column makes windows of time.
            if (crosses || (over != nullptr && over->find("ROWS") == nullptr) ||
                (stage.is("SMOOTH") && stage[0].is("USING")))
                last_watermark_stage_ = stage.span.offset;
        }
    }

    Status bind_rows(const Syntax& node) {
        if (node.kind == Syntax::Kind::name) return bind_source(node);
        DECANT_TRY(bind_rows(node[0]));
        if (node.is("brackets")) return set_quality_window(query_, node.find("QUALITY"), *plan_);
        for (const Syntax& stage : std::span(node.children).subspan(1)) {
            ++query_.stage_counts[stage.text];
            plan_->output.awaited = stage.span.offset < last_watermark_stage_;
            DECANT_TRY(bind_with_predictions(stage).at(stage.span));
            if (stage.span.offset < last_reading_stage_ &&
                std::ranges::any_of(plan_->output.schema.fields, &Field::lined))
                add_rebuild(*plan_);
            DECANT_TRY(check_length().at(stage.span));
            if (stage.is("SMOOTH") || stage.is("MERGE") || stage.is("SELECT") || stage.is("SPECTRUM") ||
                stage.is("JOIN"))
                columns_from_ = "the rows after " + stage.text;
        }
        return Ok{};
    }

    [[nodiscard]] Status check_length() const {
        if (plan_->stages.size() <= limits::stages) return Ok{};
        return Error{"limit", fmt::format("the query has more than {} steps", limits::stages)};
    }

    Status bind_source(const Syntax& name) {
        if (const auto stream = catalog_.streams.find(name.text); stream != catalog_.streams.end()) {
            Shape shape = shape_of(*stream->second);
            if (const auto marks = catalog_.tables.find(marks_table); marks != catalog_.tables.end())
                shape.marks = std::make_shared<ReviewMarks>(marks->second, *stream->second);
            plan_ = std::make_shared<Plan>(shape, query_.level);
            unmeasured_ = stream->second;
            source_name_ = stream->second->name;
        } else if (const auto query = catalog_.queries.find(name.text); query != catalog_.queries.end()) {
            const Plan& upstream = *query->second->plan;
            Shape shape = upstream.output;
            shape.schema = shape.schema.with_windows(upstream.starting_parameters().values);
            if (shape.window)
                shape.window->size.parameter =
                    shape.window->size.tuned() ? Quantity::tuned_upstream : Quantity::not_tuned;
            plan_ = std::make_shared<Plan>(shape, query_.level);
            source_name_ = query->second->name;
        } else {
            return catalog_.not_found(name.text, {"stream", "query"}).at(name.span);
        }
        columns_from_ = source_name_;
        // The pipeline rebuilds what comes in, before any stage.
        for (Field& field : plan_->output.schema.fields) field.lined = field.lined && last_reading_stage_ == 0;
        if (trunk_ != nullptr) plan_->tunables = trunk_->tunables;
        // Rows that a sensor's own clock held back would reach a stage across sensors too late, though they were on
        // time.
        if (crosses_sensors_) plan_->output.timing.clock_per_sensor = false;
        return Ok{};
    }

    // Readings get their quality as late as they can, so that noise is learned from those that POINT lets through.
    void measure() {
        if (unmeasured_) add_measure(*plan_, std::exchange(unmeasured_, nullptr)->errors);
    }

    Result<PredictionRequest> use_model(const std::string& name) {
        measure();
        const auto query = catalog_.queries.find(source_name_);
        query_.models.push_back(name);
        return bind_model_use(
            name, scope(), query != catalog_.queries.end() ? catalog_.stream_of(*query->second) : source_name_, query_);
    }

    Status bind_with_predictions(const Syntax& stage) {
        for (const Syntax* name : find_predictions(stage)) {
            if (!temporary_columns_.insert(prediction_column(name->text)).second) continue;
            DECANT_LET(request, use_model(name->text).at(name->span));
            DECANT_TRY(registry_.predict(*plan_, request));
        }
        DECANT_TRY(bind_stage(stage));
        std::vector<NamedExpr> fields = present_fields(*plan_);
        const auto columns = std::exchange(temporary_columns_, {});
        if (std::erase_if(fields, [&](const NamedExpr& field) { return columns.contains(field.name); }) > 0)
            add_projection(*plan_, "compute", "without the columns for the stage above", fields);
        return Ok{};
    }

    Status bind_repair_by_model(const Syntax& stage) {
        DECANT_LET(method, bind_stage_method(stage, source_, scope()));
        const MethodArgument* name = method.find("name");
        if (name == nullptr || !name->text) return method.lacks("the name of one", "no2_model");
        DECANT_LET(request, use_model(*name->text).at(name->span));
        request.repair = method;
        return registry_.predict(*plan_, request);
    }

    Status bind_stage(const Syntax& stage) {
        const std::string prefix = parameter_name(query_, stage, "");
        if (stage.is("POINT")) return bind_point(stage);
        if (stage.is("JOIN")) return bind_join(stage);
        if (stage.is("DEDUPLICATE")) return bind_deduplicate(stage, scope(), *plan_);
        measure();
        if (stage.is("SMOOTH")) return bind_smooth(stage);
        if (stage.is("MERGE")) return bind_merge(stage);
        if (stage.is("FLAG"))
            return bind_flag(
                stage, source_, scope(), registry_, [&](const Syntax& node) { return bind_limit(node); }, *plan_);
        if (stage.is("ARBITRATE")) return bind_arbitrate(stage);
        if (stage.is("VIRTUALIZE")) return bind_virtualize(stage[0]);
        if (stage.find("AT SOURCE") != nullptr && trunk_ != nullptr)
            return Error{"bad_option", "AT SOURCE is about the query's own FROM, and not the other side of a JOIN"};
        if (stage.is("COMPRESS")) return bind_compress(stage, scope(), prefix, *plan_);
        if (stage.is("SAMPLE")) return bind_sample(stage, prefix, *plan_);
        if (stage.is("RESAMPLE")) return bind_resample(stage, *plan_);
        if (stage.is("SPECTRUM")) return bind_spectrum(stage, scope(), prefix, *plan_);
        if (stage.is("DEADBAND")) return bind_deadband(stage, scope(), prefix, *plan_);
        if (stage.is("SELECT")) return bind_select(stage[0]);
        check(stage.is("WHERE"), "each stage of the grammar has a handler");
        DECANT_LET(condition, bind_value(stage[0]));
        return add_where(*plan_, condition);
    }

    Status bind_point(const Syntax& stage) {
        DECANT_LET(condition, bind_value(stage[0]));
        if (condition.expr.reads_quality()) measure();
        return registry_.point(*plan_, {condition, stage.find("ELSE NULL") != nullptr});
    }

    Status bind_join(const Syntax& stage) {
        const Syntax& other = stage[0];
        const Syntax* keys = stage.find("USING");
        const Syntax* within = stage.find("WITHIN");
        DECANT_LET(columns, keys != nullptr ? bind_columns(*keys, scope()) : std::vector<NamedColumn>());
        const std::string kind = other.is("brackets") ? "query" : catalog_.kind_of(other.text);
        if (kind.empty()) return catalog_.not_found(other.text, {"table", "stream", "query"}).at(other.span);
        if (kind != "table" && within == nullptr)
            return Error{"syntax", "a JOIN with other rows needs to know how old they may be", "add WITHIN 1m"};
        if (kind != "table") return bind_stream_join(other, columns, (*within)[0]);
        DECANT_LET(joined, bind_table_join(stage, scope(), plan_->output.schema, query_));
        query_.joined.push_back(other.text);
        tables_.push_back(catalog_.tables.at(other.text));
        add_table_join(*plan_, joined.lookup, joined.on);
        return Ok{};
    }

    // FLAG holds rows back, so each takes its limits along.
    Result<size_t> bind_limit(const Syntax& node) {
        DECANT_LET(value, bind_value(node));
        DECANT_LET(number, make_real(value.expr.untyped ? make_constant(Type::real, {}) : value.expr).at(node.span));
        if (number.op == Op::field) return number.index;
        std::vector<NamedExpr> fields = present_fields(*plan_);
        fields.push_back({number, *temporary_columns_.insert(fmt::format("limit {}", fields.size())).first});
        add_projection(*plan_, "compute", "the limit " + value.text, fields);
        DECANT_TRY(check_length());
        return fields.size() - 1;
    }

    Status bind_stream_join(const Syntax& other, const std::vector<NamedColumn>& columns, const Syntax& within) {
        measure();
        if (query_.joined.size() >= limits::joins)
            return Error{"limit", fmt::format("the query has more than {} JOINs", limits::joins)};
        DECANT_LET(limit, bind_duration_or_zero(within));
        PipelineBinder binder(query_, plan_.get());
        DECANT_LET(branch, binder.bind(other));
        plan_->tunables = std::exchange(branch->tunables, {});
        query_.joined.push_back(binder.source_name());
        std::ranges::copy(branch->tables, std::back_inserter(plan_->tables));
        return add_stream_join(*plan_, binder.source_name(), branch, columns, limit);
    }

    Status bind_smooth(const Syntax& stage) {
        if (const Syntax* method = stage.find("USING"))
            return same_name((*method)[0].text, "model")
                       ? bind_repair_by_model(stage)
                       : bind_method_stage(stage, source_, scope(), registry_, {}, *plan_);
        DECANT_LET(aggregates, bind_aggregates(stage[0]));
        DECANT_LET(window, bind_window(stage[1], parameter_name(query_, stage, "window"), plan_->tunables));
        return registry_.smooth(*plan_, {aggregates, window});
    }

    Status bind_merge(const Syntax& stage) {
        DECANT_TRY(reject_repeat(stage.first_repeat(1)));
        MergeRequest request;
        if (const Syntax* over = stage.find("OVER")) {
            DECANT_LET(window, bind_window(*over, parameter_name(query_, stage, "window"), plan_->tunables));
            if (window.kind == WindowSpec::Kind::rows)
                return Error{"bad_window", "MERGE brings sensors together by time, not by ROWS", "write OVER 1m",
                             over->span};
            request.window = window;
        }
        if (stage.find("USING") != nullptr)
            return bind_method_stage(stage, source_, scope(), registry_, request.window, *plan_);
        DECANT_TRY(assign(request.aggregates, bind_aggregates(stage[0])));
        if (const Syntax* by = stage.find("BY")) DECANT_TRY(assign(request.by, bind_columns(*by, scope())));
        const Syntax* rejection = stage.find("REJECT");
        request.rejects = rejection != nullptr;
        if (rejection != nullptr && !(*rejection)[0].is("OUTLIERS")) {
            DECANT_LET(sigmas, bind_number((*rejection)[0]));
            if (sigmas <= 0) return Error{"bad_number", "this must be more than 0", "", (*rejection)[0].span};
            request.reject_sigmas = sigmas;
        }
        return registry_.merge(*plan_, request);
    }

    Status bind_arbitrate(const Syntax& stage) {
        DECANT_LET(place, bind_column(stage[0], scope()));
        DECANT_LET(thing, bind_column(stage[1], scope()));
        DECANT_LET(score, bind_value(stage[2]));
        return registry_.arbitrate(*plan_, {place, thing, score});
    }

    Status bind_virtualize(const Syntax& items) {
        for (const Syntax& item : items.children) {
            DECANT_LET(output, bind_item(item));
            DECANT_TRY(registry_.virtualize(*plan_, output));
            DECANT_TRY(check_length());
        }
        return Ok{};
    }

    Status bind_select(const Syntax& items) {
        DECANT_LET(outputs, bind_each<NamedExpr>(items.children, [&](const Syntax& item) { return bind_item(item); }));
        return add_select(*plan_, outputs);
    }

    [[nodiscard]] Scope scope() const {
        return {plan_->output.schema, columns_from_, registry_.aggregate_names,
                time_spelling_of(source_name_, catalog_), tables_};
    }

    Result<NamedExpr> bind_value(const Syntax& node) {
        if (has_recall(node)) measure();
        Scope columns = scope();
        DECANT_TRY(bind_recalls(node, source_, columns, *plan_));
        for (const auto& [call, name] : columns.recalled) temporary_columns_.insert(name);
        DECANT_LET(expr, bind_expression(node, columns));
        return NamedExpr{std::move(expr), "", source_.text_of(node), node.span};
    }

    Result<NamedExpr> bind_item(const Syntax& item) {
        DECANT_LET(value, bind_value(item[0]));
        const Syntax& name = item.children.back();
        if (name.kind != Syntax::Kind::name)
            return Error{"missing_name", "this needs a name", "add AS and a name after it", item.span};
        return NamedExpr{std::move(value.expr), name.text, source_.text_of(item), item.span};
    }

    Result<std::vector<AggregateCall>> bind_aggregates(const Syntax& items) {
        if (items.children.size() > limits::columns)
            return Error{"limit", fmt::format("more than {} columns", limits::columns)};
        return bind_each<AggregateCall>(items.children, [&](const Syntax& item) { return bind_aggregate(item); });
    }

    Result<AggregateCall> bind_aggregate(const Syntax& item) {
        const Syntax& call = item[0];
        if (!call.is("call"))
            return Error{"misplaced_aggregate", "one aggregate is needed here",
                         call.kind == Syntax::Kind::name ? fmt::format("write avg({0}) AS {0}", call.text)
                                                         : "compute with aggregates in a later VIRTUALIZE",
                         call.span};
        AggregateCall bound{.function = lower(call[0].text), .text = source_.text_of(item), .span = call.span};
        bound.of_all_rows = call.find("*") != nullptr;
        const auto value = [&](const Syntax& argument) { return bind_value(argument); };
        if (!bound.of_all_rows)
            DECANT_TRY(assign(bound.arguments, bind_each<NamedExpr>(std::span(call.children).subspan(1), value)));
        const bool of_column = call.children.size() > 1 && call[1].kind == Syntax::Kind::name;
        bound.name = item.children.size() > 1 ? item[1].text : bound.function + (of_column ? "_" + call[1].text : "");
        return bound;
    }

    QueryContext& query_;
    const ScriptText& source_;
    const Catalog& catalog_;
    const Registry& registry_;
    const Plan* trunk_;
    bool crosses_sensors_;
    size_t last_watermark_stage_ = 0;  // The offset in the script of the last stage that waits for the watermark.
    size_t last_reading_stage_ = 0;    // Likewise, of the last that needs the readings which a line stands for.
    std::string source_name_;
    std::shared_ptr<Plan> plan_;
    std::shared_ptr<const StreamSpec> unmeasured_;
    std::string columns_from_;
    std::vector<std::shared_ptr<const Table>> tables_;
    std::set<std::string, NameOrder> temporary_columns_;  // Hold predict(), lag() and the like, until this stage ends.
};

Result<Level> bind_level(const Syntax* quality) {
    constexpr double lowest = 50;
    constexpr double highest = 99.9999;
    if (quality != nullptr) DECANT_TRY(reject_repeat(quality->first_repeat(0)));
    const Syntax* option = quality != nullptr ? quality->find("LEVEL") : nullptr;
    if (option == nullptr) return Level();
    DECANT_LET(percent, bind_number((*option)[0][0]));
    if (percent >= lowest && percent <= highest) return Level(percent / 100);
    return Error{"bad_option", fmt::format("the level is from {}% to {}%", lowest, highest), "", (*option)[0].span};
}

Status check_sink(const Syntax& name, const QuerySpec& query, const Catalog& catalog,
                  const ByName<EncodeOptions>& sinks) {
    const auto sink = sinks.find(name.text);
    if (sink == sinks.end()) {
        const auto known = collect(sinks, [](const auto& declared) { return declared.first; });
        return Error{"unknown_sink", "no sink " + quote(name.text),
                     known.empty() ? "declare it under sinks: in the config file" : suggest(name.text, known)};
    }
    DECANT_TRY(check_publication(sink->second.topic, &query.plan->output.schema));
    if (sink->second.revisions == Revisions::marked) DECANT_TRY(check_revisable(query.plan->output.schema));
    if (!sink->second.topic.empty()) return Ok{};
    for (const auto& [other_name, other] : catalog.queries) {
        const bool shares_sink =
            !same_name(other_name, query.name) && std::ranges::count(other->sinks, sink->first) > 0;
        if (sink->second.format == Format::csv && shares_sink &&
            other->plan->output.schema.names_with_quality() != query.plan->output.schema.names_with_quality())
            return Error{"in_use",
                         fmt::format("{} already writes other columns to the CSV sink {}", other_name, sink->first),
                         "give each query a sink of its own"};
    }
    return Ok{};
}

}  // namespace

Result<std::pair<QuerySpec, std::shared_ptr<Plan>>> bind_training_rows(const Syntax& rows, const BindContext& context) {
    QueryContext shared{context};
    PipelineBinder binder(shared, nullptr);
    binder.train();
    DECANT_LET(plan, binder.bind(rows));
    return std::pair(QuerySpec{"", "", binder.source_name(), plan, shared.joined, {}, shared.models}, plan);
}

Result<QuerySpec> bind_query(const ast::CreateQuery& create, const BindContext& context) {
    DECANT_TRY(reject_repeat(create.repeated));
    const Syntax* quality = create.quality ? &*create.quality : nullptr;
    DECANT_LET(level, bind_level(quality));
    QueryContext shared{context, level};
    PipelineBinder binder(shared, nullptr);
    DECANT_LET(plan, binder.bind(create.pipeline));
    DECANT_TRY(set_quality_window(shared, quality, *plan));
    DECANT_LET(goal, bind_goal(create.goal, *plan, context));
    QuerySpec query{create.name.text, "CREATE QUERY " + create.from_name, binder.source_name(), plan, shared.joined};
    query.goal = goal.applied_to({});
    query.models = shared.models;
    DECANT_TRY(assign(query.history, bind_history(create.history)));
    const auto& sinks = context.environment.sinks;
    if (!create.into || !sinks) return query;
    for (const Syntax& name : create.into->children) {
        DECANT_TRY(check_sink(name, query, context.catalog, *sinks).at(name.span));
        const std::string& sink = sinks->find(name.text)->first;
        if (std::ranges::count(query.sinks, sink) == 0) query.sinks.push_back(sink);
    }
    return query;
}

}  // namespace decant
