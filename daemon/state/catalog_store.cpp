#include "daemon/state/catalog_store.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cleaning/model/model_file.h"
#include "lang/lexis.h"

namespace decant {
namespace {

// The name that a CREATE, an ALTER or a DROP is about, in small letters; else empty.
std::string subject_of(const ast::Statement& statement) {
    if (const auto* create = statement.as<ast::Create>()) return lower(create->name.text);
    if (const auto* alter = statement.as<ast::AlterQuery>()) return lower(alter->name.text);
    const auto* drop = statement.as<ast::Drop>();
    return drop != nullptr ? lower(drop->name.text) : "";
}

// Does `create` only say again what the stored statement says?
bool restates(const ast::Create& create, const std::string& stored) {
    const auto statements = ast::parse_script(stored);
    const auto* first = statements && !statements->empty() ? statements->front().as<ast::Create>() : nullptr;
    return first != nullptr && first->kind == create.kind && first->from_name == create.from_name;
}

bool is_same_goal(const Goal& one, const Goal& other) {
    const auto of_limit = [](const Limit& limit) { return std::tie(limit.term.text, limit.value); };
    const auto of_objective = [](const Objective& objective) {
        return std::tie(objective.term.text, objective.weight);
    };
    const auto rest = [](const Goal& goal) {
        const TuningOptions& its = goal.options;
        return std::tie(goal.objectives.pareto, its.method, its.mode, its.partition, its.replays, its.parents,
                        its.children, its.seed);
    };
    return std::ranges::equal(one.limits, other.limits, {}, of_limit, of_limit) &&
           std::ranges::equal(one.objectives.terms, other.objectives.terms, {}, of_objective, of_objective) &&
           rest(one) == rest(other);
}

// A model with one fit and no refits has nothing left to learn once it is fitted.
bool has_final_fit(const KeptObject& object) {
    const auto statements = ast::parse_script(object.statement);
    if (object.fits.empty() || !statements || statements->empty()) return false;
    const auto* model = statements->front().as<ast::CreateModel>();
    return model != nullptr && model->train_over && model->train_over->find("EVERY") == nullptr && !model->per_sensor;
}

// Retries the names for as long as any succeeds, since one may depend on another. Gives the errors of those left.
std::map<std::string, std::string> retry_until_stuck(const std::vector<std::string>& names,
                                                     const std::function<Status(const std::string&)>& attempt) {
    std::map<std::string, std::string> left;
    for (const std::string& name : names) left[name];
    for (size_t before = SIZE_MAX; left.size() < before;) {
        before = left.size();
        for (auto one = left.begin(); one != left.end();) {
            const Status done = attempt(one->first);
            if (!done) one->second = done.error().text();
            one = done ? left.erase(one) : std::next(one);
        }
    }
    return left;
}

Status run(Runtime& runtime, const std::string& script) {
    DECANT_TRY(runtime.executor.execute(script));
    return Ok{};
}

Status resume_fits(Dataflow& dataflow, const std::string& name, const KeptObject& object) {
    if (!dataflow.trainings().contains(name) || object.fits.empty()) return Ok{};
    Model stored{name, {}, {}, {}, dataflow.catalog().models.at(name)->model->fits};
    DECANT_TRY(load_model(stored, object.fits));
    if (has_final_fit(object))
        dataflow.end_training(name);
    else
        stored.fits->settle(min_time);
    return Ok{};
}

}  // namespace

Status CatalogStore::open(const std::filesystem::path& folder) {
    DECANT_LET(opened, StateFolder::open(folder));
    DECANT_LET(objects, opened.load());
    folder_ = std::move(opened);
    objects_ = std::move(objects);
    edits_.load(objects_);
    return Ok{};
}

void CatalogStore::read_scripts(const std::vector<std::string>& scripts) {
    scripts_.clear();
    std::map<std::string, std::string> created;
    for (const std::string& script : scripts) {
        const auto statements = ast::parse_script(script);
        for (const ast::Statement& statement : *statements) {
            const std::string name = subject_of(statement);
            if (name.empty()) continue;
            ScriptedObject& scripted = scripts_[name];
            const std::string text = normal_form(script.substr(statement.span.offset, statement.span.length));
            const auto* create = statement.as<ast::Create>();
            const auto* query = statement.as<ast::CreateQuery>();
            const bool is_restated = create != nullptr && restates(*create, created[name]);
            // Earlier versions took only OR REPLACE twice, and have stored it so.
            if (!is_restated || (query != nullptr && query->or_replace)) scripted.text += text + ';';
            if (statement.is<ast::AlterQuery>()) {
                scripted.alterations.push_back(text);
            } else if (!is_restated) {
                scripted.alterations.clear();
                created[name] = text;
            }
        }
    }
}

void CatalogStore::drop_redefined(Runtime& draft) const {
    std::vector<std::string> names;
    for (const auto& [name, object] : objects_)
        if (object.is_redefined && !draft.dataflow.catalog().kind_of(name).empty()) names.push_back(name);
    // A query that others read stays, and is replaced.
    const auto drop = [&](const std::string& name) {
        return run(draft, fmt::format("DROP {} {};", draft.dataflow.catalog().kind_of(name), quoted_name(name)));
    };
    for (const auto& [name, error] : retry_until_stuck(names, drop))
        if (objects_.at(name).statement.empty()) spdlog::warn("{} was dropped, and is back: {}", name, error);
}

void CatalogStore::create_redefined(Runtime& draft) {
    std::vector<std::string> names;
    for (const auto& [name, object] : objects_)
        if (object.is_redefined && !object.statement.empty()) names.push_back(name);
    const auto create = [&](const std::string& name) -> Status {
        const KeptObject& object = objects_.at(name);
        DECANT_LET(file, folder_ && !object.file.empty() ? folder_->read_copy(object.file) : files_[name]);
        return draft.executor.define({name, object.statement, file});
    };
    unrestored_.clear();
    for (const auto& [name, error] : retry_until_stuck(names, create)) {
        spdlog::warn("cannot bring back {}: {}; it is kept until it is created anew", name, error);
        unrestored_.insert(name);
    }
}

Status CatalogStore::resume(Runtime& runtime, const std::string& name, bool is_fresh) const {
    const KeptObject& object = objects_.at(name);
    if (is_fresh) DECANT_TRY(resume_fits(runtime.dataflow, name, object));
    if (!runtime.dataflow.queries().contains(name)) return Ok{};
    RunningQuery& query = *runtime.dataflow.queries().at(name);
    std::vector<double> values = query.pipeline->parameters().values;
    if (!object.is_redefined && scripts_.contains(name))
        for (const std::string& alteration : scripts_.at(name).alterations) {
            // Stored parameters are newer than a script's SET.
            const bool sets = std::get<ast::AlterQuery>(ast::parse_script(alteration)->front().body).set.has_value();
            if (!sets || object.parameters.empty()) DECANT_TRY(run(runtime, alteration));
        }
    for (const auto& [keyword, clause] : object.clauses)
        DECANT_TRY(run(runtime, fmt::format("ALTER QUERY {} {};", quoted_name(name), clause)));
    if (object.parameters.empty()) return Ok{};
    DECANT_TRY(query.spec->plan->validate({0, object.parameters}));
    // After a recovery the log has the tuner's newest values, so only the pinned ones come from the catalog.
    for (size_t i = 0; i < values.size(); ++i)
        if (is_fresh || (i < object.pinned.size() && object.pinned[i] != 0)) values[i] = object.parameters[i];
    query.set_parameters({0, values}, object.pinned);
    query.tuner.pause(object.is_paused);
    return Ok{};
}

Status CatalogStore::adopt(const std::vector<std::string>& scripts, Runtime& draft, Runtime& live, bool recovered) {
    if (!recovered) record_tuning(live.dataflow);
    read_scripts(scripts);
    // An object that the scripts now define differently, or no longer define, loses what was stored of it.
    Names stale;
    std::erase_if(objects_, [&](const auto& object) {
        const auto& [name, kept] = object;
        if (kept.script == (scripts_.contains(name) ? scripts_.at(name).text : "")) return false;
        stale.insert(name);
        return true;
    });
    drop_redefined(draft);
    create_redefined(draft);
    edits_.redo(draft, unrestored_);
    edits_.follow(live);
    // A stored fit is void once anything upstream of its training rows is redefined.
    const auto is_new = [&](const auto& source) {
        return !is_built_in(source.first) && !objects_.contains(lower(source.first));
    };
    const Catalog& wanted = draft.dataflow.catalog();
    for (const auto& [name, model] : wanted.models)
        if (model->training && objects_.contains(lower(name)) &&
            std::ranges::any_of(wanted.upstream_of(*model->training), is_new))
            objects_[lower(name)].fits.clear();
    for (const auto& [name, scripted] : scripts_)
        if (!objects_.contains(name))
            objects_[name] = {wanted.kind_of(name).empty() ? "" : wanted.definition_of(name).statement, scripted.text};

    const Names fresh = live.executor.reshape(wanted);
    for (const std::string& name : stale)
        if (live.dataflow.queries().contains(name)) live.dataflow.queries().at(name)->forget_alterations();
    for (const auto& [name, object] : objects_) {
        if (unrestored_.contains(name) || !(recovered || fresh.contains(name) || stale.contains(name))) continue;
        if (const Status resumed = resume(live, name, fresh.contains(name)); !resumed)
            spdlog::warn("{} runs as it was created: {}", name, resumed.error().text());
    }
    return store(live.dataflow);
}

bool CatalogStore::record_statement(const Dataflow& dataflow, const ast::Statement& statement,
                                    std::string_view script) {
    const std::string name = subject_of(statement);
    if (name.empty()) return false;
    KeptObject& object = objects_[name];
    if (const auto* alter = statement.as<ast::AlterQuery>()) {
        for (const ast::Clause& clause : {alter->goal.require, alter->goal.minimize, alter->goal.tune})
            if (clause) object.clauses[clause->text] = ScriptText{script}.text_of(*clause);
        return true;
    }
    const bool was_running = unrestored_.erase(name) == 0;
    std::string text;
    if (const auto* create = statement.as<ast::Create>()) {
        const bool is_query = statement.is<ast::CreateQuery>();
        text = fmt::format("CREATE {}{} {}", is_query ? "OR REPLACE " : "", create->kind, create->from_name);
        // An unchanged object goes on undisturbed. The binder has compared its file.
        if (was_running && restates(*create, object.statement)) return false;
    }
    object = {.statement = text, .script = object.script, .is_redefined = true};
    files_.erase(name);
    if (text.empty() && object.script.empty()) objects_.erase(name);
    if (text.empty() || dataflow.catalog().kind_of(name).empty()) return true;
    if (std::string content = dataflow.catalog().definition_of(name).file; !content.empty())
        files_[name] = std::move(content);
    return true;
}

Result<bool> CatalogStore::keep(const Dataflow& dataflow, std::string_view script) {
    DECANT_LET(statements, ast::parse_script(script));
    bool has_changed = false;
    for (const ast::Statement& statement : statements) {
        const bool changes = record_statement(dataflow, statement, script);
        has_changed = has_changed || changes || statement.is<ast::Flush, ast::Reprocess, ast::Insert, ast::Delete>();
        if (!changes || statement.as<ast::Create>() == nullptr) continue;
        // The readers of a replaced query are made anew. What they run with shows whether their ALTERs have lapsed.
        for (const auto& [name, query] : dataflow.queries())
            if (dataflow.catalog().upstream_of(*query->spec).contains(subject_of(statement)) &&
                is_same_goal(query->tuner.goal(), query->spec->goal))
                objects_[lower(name)].clauses.clear();
    }
    if (has_changed) DECANT_TRY(store(dataflow));
    return has_changed;
}

void CatalogStore::record_tuning(const Dataflow& dataflow) {
    for (const auto& [name, query] : dataflow.queries()) {
        KeptObject& object = objects_[lower(name)];
        object.parameters = query->pipeline->parameters().values;
        object.pinned.clear();
        for (const auto& pin : query->tuner.pinned()) object.pinned.push_back(pin ? 1 : 0);
        object.is_paused = query->tuner.is_paused();
    }
    for (const auto& [name, spec] : dataflow.catalog().models) {
        FitsByKey fits;
        for (const auto& [key, state] : timeline_of(*spec).newest(false))
            if (state.fit && spec->training) fits[key] = state.fit;
        objects_[lower(name)].fits = fits.empty() ? "" : save_model(*spec->model, fits);
    }
}

Status CatalogStore::store(const Dataflow& dataflow) {
    if (!folder_) return Ok{};
    StateFolder& folder = *folder_;
    for (auto file = files_.begin(); file != files_.end(); file = files_.erase(file)) {
        if (!objects_.contains(file->first) || file->second.empty()) continue;
        DECANT_LET(copy, folder.keep_copy(file->second));
        objects_.at(file->first).file = copy;
    }
    record_tuning(dataflow);
    edits_.store(objects_);
    return folder.store(objects_);
}

Status CatalogStore::repair(const Dataflow& dataflow) {
    if (!folder_) return Ok{};
    StateFolder& folder = *folder_;
    DECANT_TRY(folder.reclaim());
    for (const auto& [name, object] : objects_)
        if (!object.file.empty() && !folder.has_copy(object.file) && !dataflow.catalog().kind_of(name).empty())
            files_[name] = dataflow.catalog().definition_of(name).file;
    return store(dataflow);
}

}  // namespace decant
