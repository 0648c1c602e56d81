#include "daemon/state/catalog_store.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cleaning/model/model_file.h"
#include "lang/lexis.h"

namespace decant {
namespace {

std::string text_of(const Syntax& node, std::string_view script) {
    return normal_form(script.substr(node.span.offset, node.span.length));
}

// The name that a CREATE, an ALTER or a DROP is about; else empty.
std::string subject_of(const Syntax& statement) {
    if (statement.is("CREATE")) return lower(statement[0][0].text);
    if (statement.is("ALTER QUERY")) return lower(statement[0].text);
    return statement.is("DROP") ? lower(statement[1].text) : "";
}

// With no refits there is nothing left to learn.
bool is_fitted_for_good(const KeptObject& object) {
    const auto statements = parse_script(object.statement);
    if (object.fits.empty() || !statements) return false;
    const Syntax& model = statements->front()[0];
    const Syntax* training = model.find("TRAIN OVER");
    return training != nullptr && training->find("EVERY") == nullptr && model.find("PER SENSOR") == nullptr;
}

// Goes on while any succeeds, since one may need another. Gives the faults of those that are left.
std::map<std::string, std::string> in_any_order(const std::vector<std::string>& names,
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
    DECANT_TRY(runtime.execute(script));
    return Ok{};
}

Status resume_fits(Runtime& runtime, const std::string& name, const KeptObject& object) {
    if (!runtime.trainings().contains(name) || object.fits.empty()) return Ok{};
    Model stored{name, {}, {}, {}, runtime.catalog().models.at(name)->model->fits};
    DECANT_TRY(load_model(stored, object.fits));
    if (is_fitted_for_good(object))
        runtime.end_training(name);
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
    return Ok{};
}

void CatalogStore::read_scripts(const std::vector<std::string>& scripts) {
    scripts_.clear();
    for (const std::string& script : scripts) {
        const auto statements = parse_script(script);
        for (const Syntax& statement : *statements) {
            const std::string name = subject_of(statement);
            if (name.empty()) continue;
            Scripted& scripted = scripts_[name];
            scripted.text += text_of(statement, script) + ';';
            if (statement.is("ALTER QUERY"))
                scripted.alterations.push_back(text_of(statement, script));
            else
                scripted.alterations.clear();
        }
    }
}

void CatalogStore::drop_redefined(Runtime& draft) const {
    std::vector<std::string> names;
    for (const auto& [name, object] : objects_)
        if (object.is_redefined && !draft.catalog().kind_of(name).empty()) names.push_back(name);
    // A query that others read stays, and is replaced.
    const auto drop = [&](const std::string& name) {
        return run(draft, fmt::format("DROP {} {};", draft.catalog().kind_of(name), quoted_name(name)));
    };
    for (const auto& [name, fault] : in_any_order(names, drop))
        if (objects_.at(name).statement.empty()) spdlog::warn("{} was dropped, and is back: {}", name, fault);
}

void CatalogStore::create_redefined(Runtime& draft) {
    std::vector<std::string> names;
    for (const auto& [name, object] : objects_)
        if (object.is_redefined && !object.statement.empty()) names.push_back(name);
    const auto create = [&](const std::string& name) -> Status {
        const KeptObject& object = objects_.at(name);
        DECANT_LET(file, folder_ && !object.file.empty() ? folder_->read_copy(object.file) : files_[name]);
        return draft.define({name, object.statement, file});
    };
    dormant_.clear();
    for (const auto& [name, fault] : in_any_order(names, create)) {
        spdlog::warn("cannot bring back {}: {}; it is kept until it is created anew", name, fault);
        dormant_.insert(name);
    }
}

Status CatalogStore::resume(Runtime& runtime, const std::string& name, bool is_fresh) const {
    const KeptObject& object = objects_.at(name);
    if (is_fresh) DECANT_TRY(resume_fits(runtime, name, object));
    if (!runtime.queries().contains(name)) return Ok{};
    RunningQuery& query = *runtime.queries().at(name);
    std::vector<double> values = query.pipeline->parameters().values;
    if (!object.is_redefined && scripts_.contains(name))
        for (const std::string& alteration : scripts_.at(name).alterations) {
            // What is kept of the parameters is newer.
            const bool sets = (*parse_script(alteration)).front().find("SET") != nullptr;
            if (!sets || object.parameters.empty()) DECANT_TRY(run(runtime, alteration));
        }
    for (const auto& [keyword, clause] : object.clauses)
        DECANT_TRY(run(runtime, fmt::format("ALTER QUERY {} {};", quoted_name(name), clause)));
    if (object.parameters.empty()) return Ok{};
    DECANT_TRY(query.spec->plan->validate({0, object.parameters}));
    // The log knows better than the catalog what the tuner did last.
    for (size_t i = 0; i < values.size(); ++i)
        if (is_fresh || (i < object.pinned.size() && object.pinned[i] != 0)) values[i] = object.parameters[i];
    query.set_parameters(values, object.pinned);
    query.tuner.pause(object.is_paused);
    return Ok{};
}

Status CatalogStore::adopt(const std::vector<std::string>& scripts, Runtime& draft, Runtime& live, bool recovered) {
    if (!recovered) note_tuning(live);
    read_scripts(scripts);
    // What the scripts now say otherwise, or no longer say, loses what was kept of it.
    Names stale;
    std::erase_if(objects_, [&](const auto& object) {
        const auto& [name, kept] = object;
        if (kept.script == (scripts_.contains(name) ? scripts_.at(name).text : "")) return false;
        stale.insert(name);
        return true;
    });
    drop_redefined(draft);
    create_redefined(draft);
    // A fit means nothing once the rows that it was made from are defined otherwise.
    const auto is_new = [&](const auto& source) {
        return !is_built_in(source.first) && !objects_.contains(lower(source.first));
    };
    const Catalog& wanted = draft.catalog();
    for (const auto& [name, model] : wanted.models)
        if (model->training && objects_.contains(lower(name)) &&
            std::ranges::any_of(wanted.upstream_of(*model->training), is_new))
            objects_[lower(name)].fits.clear();
    for (const auto& [name, scripted] : scripts_)
        if (!objects_.contains(name))
            objects_[name] = {wanted.kind_of(name).empty() ? "" : wanted.definition_of(name).statement, scripted.text};

    const Names fresh = reshape(live, wanted);
    for (const std::string& name : stale)
        if (live.queries().contains(name)) live.queries().at(name)->forget_alterations();
    for (const auto& [name, object] : objects_) {
        if (dormant_.contains(name) || !(recovered || fresh.contains(name) || stale.contains(name))) continue;
        if (const Status resumed = resume(live, name, fresh.contains(name)); !resumed)
            spdlog::warn("{} runs as it was created: {}", name, resumed.error().text());
    }
    return store(live);
}

bool CatalogStore::note(const Runtime& runtime, const Syntax& statement, std::string_view script) {
    const std::string name = subject_of(statement);
    if (name.empty()) return false;
    KeptObject& object = objects_[name];
    if (statement.is("ALTER QUERY")) {
        for (const char* keyword : {"REQUIRE", "MINIMIZE", "TUNE"})
            if (const Syntax* clause = statement.find(keyword)) object.clauses[keyword] = text_of(*clause, script);
        return true;
    }
    dormant_.erase(name);
    std::string text;
    if (statement.is("CREATE")) {
        const Syntax& creation = statement[0];
        const size_t start = creation[0].span.offset;
        const std::string rest =
            normal_form(script.substr(start, creation.span.offset + creation.span.length - start)) + ';';
        text = (creation.text.ends_with("QUERY") ? "CREATE OR REPLACE QUERY " : "CREATE " + creation.text + ' ') + rest;
        // An unchanged query goes on undisturbed.
        if (creation.text.ends_with("QUERY") &&
            (object.statement == text || object.statement == "CREATE QUERY " + rest))
            return false;
    }
    object = {.statement = text, .script = object.script, .is_redefined = true};
    files_.erase(name);
    if (text.empty() && object.script.empty()) objects_.erase(name);
    if (text.empty() || runtime.catalog().kind_of(name).empty()) return true;
    if (std::string content = runtime.catalog().definition_of(name).file; !content.empty())
        files_[name] = std::move(content);
    return true;
}

Result<bool> CatalogStore::keep(const Runtime& runtime, std::string_view script) {
    DECANT_LET(statements, parse_script(script));
    bool has_changed = false;
    for (const Syntax& statement : statements) {
        const bool changes = note(runtime, statement, script);
        has_changed = has_changed || changes;
        // Those that read a replaced query have started afresh too.
        for (const auto& [name, query] : runtime.catalog().queries)
            if (changes && statement.is("CREATE") &&
                runtime.catalog().upstream_of(*query).contains(subject_of(statement)))
                objects_[lower(name)].clauses.clear();
    }
    if (has_changed) DECANT_TRY(store(runtime));
    return has_changed;
}

void CatalogStore::note_tuning(const Runtime& runtime) {
    for (const auto& [name, query] : runtime.queries()) {
        KeptObject& object = objects_[lower(name)];
        object.parameters = query->pipeline->parameters().values;
        object.pinned.clear();
        for (const auto& pin : query->tuner.pinned()) object.pinned.push_back(pin ? 1 : 0);
        object.is_paused = query->tuner.is_paused();
    }
    for (const auto& [name, spec] : runtime.catalog().models) {
        FitsByKey fits;
        for (const auto& [key, state] : timeline_of(*spec).newest(false))
            if (state.fit && spec->training) fits[key] = state.fit;
        objects_[lower(name)].fits = fits.empty() ? "" : save_model(*spec->model, fits);
    }
}

Status CatalogStore::store(const Runtime& runtime) {
    if (!folder_) return Ok{};
    StateFolder& folder = *folder_;
    for (auto file = files_.begin(); file != files_.end(); file = files_.erase(file)) {
        if (!objects_.contains(file->first) || file->second.empty()) continue;
        DECANT_LET(copy, folder.keep_copy(file->second));
        objects_.at(file->first).file = copy;
    }
    note_tuning(runtime);
    return folder.store(objects_);
}

}  // namespace decant
