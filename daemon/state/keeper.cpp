#include "daemon/state/keeper.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cleaning/model/model_file.h"
#include "lang/lexis.h"

namespace decant {
namespace {

std::string text_of(const Syntax& node, std::string_view script) {
    return normal_form(script.substr(node.span.offset, node.span.length));
}

std::string quoted(const std::string& name) {
    std::string text = "\"";
    for (const char c : name) text.append(c == '"' ? 2 : 1, c);
    return text + '"';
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

}  // namespace

Status Keeper::open(const std::filesystem::path& folder) {
    DECANT_LET(opened, StateFolder::open(folder));
    DECANT_LET(objects, opened.load());
    folder_ = std::move(opened);
    objects_ = std::move(objects);
    return Ok{};
}

Result<std::string> Keeper::read_file(const std::string& path) const {
    return served_ ? *served_ : files_(path);
}

void Keeper::note_start_script(std::string_view script) {
    const auto statements = parse_script(script);
    for (const Syntax& statement : *statements)
        if (const std::string name = subject_of(statement); !name.empty())
            scripts_[name] += text_of(statement, script) + ';';
}

void Keeper::drop_redefined(Runtime& runtime) const {
    std::vector<std::string> names;
    for (const auto& [name, object] : objects_)
        if (object.is_redefined && !runtime.catalog().kind_of(name).empty()) names.push_back(name);
    // A query that others read stays, and is replaced.
    const auto drop = [&](const std::string& name) {
        return run(runtime, fmt::format("DROP {} {};", runtime.catalog().kind_of(name), quoted(name)));
    };
    for (const auto& [name, fault] : in_any_order(names, drop))
        if (objects_.at(name).statement.empty()) spdlog::warn("{} was dropped, and is back: {}", name, fault);
}

Status Keeper::create(Runtime& runtime, const std::string& name, const KeptObject& object) {
    if (folder_ && !object.file.empty()) {
        DECANT_LET(content, folder_->read_copy(object.file));
        served_ = content;
    }
    const Status created = run(runtime, object.statement);
    served_.reset();
    return created ? created : Error{created.error().code, name + ": " + created.error().text()};
}

Status Keeper::resume(Runtime& runtime, const std::string& name, const KeptObject& object) {
    if (const auto spec = runtime.catalog().models.find(name);
        spec != runtime.catalog().models.end() && !object.fits.empty()) {
        Model stored{name, {}, {}, {}, spec->second->model->fits};
        DECANT_TRY(load_model(stored, object.fits));
        if (is_fitted_for_good(object))
            runtime.end_training(name);
        else
            stored.fits->settle(dawn);
    }
    const auto query = runtime.queries().find(name);
    if (query == runtime.queries().end()) return Ok{};
    for (const auto& [keyword, clause] : object.clauses)
        DECANT_TRY(run(runtime, fmt::format("ALTER QUERY {} {};", quoted(name), clause)));
    Tuner& tuner = query->second->tuner;
    if (query->second->spec->plan->validate({0, object.parameters}) &&
        object.pinned.size() == object.parameters.size()) {
        std::map<size_t, double> values;
        std::vector<size_t> free;
        for (size_t parameter = 0; parameter < object.parameters.size(); ++parameter) {
            values[parameter] = object.parameters[parameter];
            if (object.pinned[parameter] == 0) free.push_back(parameter);
        }
        tuner.pin(values, "restart");
        tuner.free(free);
    }
    tuner.pause(object.is_paused);
    return Ok{};
}

Status Keeper::restore(Runtime& runtime) {
    if (!folder_) return Ok{};
    // What the scripts now say otherwise, or no longer say, starts afresh.
    std::erase_if(objects_, [&](const auto& object) { return object.second.script != scripts_[object.first]; });
    drop_redefined(runtime);
    std::vector<std::string> names;
    for (const auto& [name, object] : objects_)
        if (object.is_redefined && !object.statement.empty()) names.push_back(name);
    for (const auto& [name, fault] :
         in_any_order(names, [&](const std::string& name) { return create(runtime, name, objects_.at(name)); })) {
        spdlog::warn("cannot bring back {}; it stays in the state folder until it is created anew", fault);
        dormant_.insert(name);
    }
    // A fit means nothing once the rows that it was made from are defined otherwise.
    const auto is_new = [&](const auto& source) {
        return !is_built_in(source.first) && !objects_.contains(lower(source.first));
    };
    for (const auto& [name, model] : runtime.catalog().models)
        if (model->training && objects_.contains(lower(name)) &&
            std::ranges::any_of(runtime.catalog().upstream_of(*model->training), is_new))
            objects_[lower(name)].fits.clear();
    for (const auto& [name, object] : objects_)
        if (const Status resumed = dormant_.contains(name) ? Ok{} : resume(runtime, name, object); !resumed)
            spdlog::warn("{} runs as it was created: {}", name, resumed.error().text());
    for (const auto& [name, script] : scripts_) {
        if (script.empty() || objects_.contains(name)) continue;
        objects_[name].script = script;
        const auto model = runtime.catalog().models.find(name);
        const auto query = runtime.catalog().queries.find(name);
        if (model != runtime.catalog().models.end()) objects_[name].statement = model->second->statement;
        if (query != runtime.catalog().queries.end()) objects_[name].statement = query->second->statement;
    }
    return store(runtime);
}

Result<bool> Keeper::note(const Syntax& statement, std::string_view script) {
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
    if (text.empty() && object.script.empty()) objects_.erase(name);
    if (text.empty() || !folder_) return true;
    const Syntax& source =
        statement[0].is("MODEL") && statement[0][1].is("FROM") ? statement[0][1][0] : statement[0][1];
    if (source.kind != Syntax::Kind::string) return true;
    DECANT_LET(content, files_(source.text));
    DECANT_LET(copy, folder_->keep_copy(content));
    object.file = copy;
    return true;
}

Status Keeper::keep(const Runtime& runtime, std::string_view script) {
    if (!folder_) return Ok{};
    DECANT_LET(statements, parse_script(script));
    bool has_changed = false;
    for (const Syntax& statement : statements) {
        DECANT_LET(changes, note(statement, script));
        has_changed = has_changed || changes;
        // Those that read a replaced query have started afresh too.
        for (const auto& [name, query] : runtime.catalog().queries)
            if (changes && statement.is("CREATE") &&
                runtime.catalog().upstream_of(*query).contains(subject_of(statement)))
                objects_[lower(name)].clauses.clear();
    }
    return has_changed ? store(runtime) : Ok{};
}

Status Keeper::store(const Runtime& runtime) {
    if (!folder_) return Ok{};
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
    return folder_->store(objects_);
}

}  // namespace decant
