#include "cleaning/model/model_file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cleaning/model/fit.h"
#include "engine/base/collect.h"
#include "engine/data/keys.h"

namespace decant {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view format_name = "decant-model";
constexpr int version = 1;
constexpr std::array<std::string_view, 3> kind_names{"powers", "spline", "levels"};
constexpr std::array<std::pair<const char*, double Fit::*>, 5> figures{{{"error", &Fit::error},
                                                                        {"tail", &Fit::tail},
                                                                        {"freedom", &Fit::freedom},
                                                                        {"correlation", &Fit::correlation},
                                                                        {"accuracy", &Fit::accuracy}}};

Json names_of(const Model& model, const std::vector<size_t>& predictors) {
    return collect(predictors, [&](size_t predictor) { return model.predictors[predictor].name; });
}

// With the coefficients of the predictors as they are, and not as they were scaled.
Json describe_terms(const Model& model, const Fit& fit) {
    Json terms{{{"term", "intercept"}, {"coefficient", nullptr}}};
    long double intercept = fit.coefficients.front();
    size_t first = 1;
    for (const ModelTerm& term : fit.terms) {
        const std::string& name = model.predictors[term.predictor].name;
        const auto own = std::span(fit.coefficients).subspan(first, term.width());
        first += term.width();
        if (term.kind == ModelTerm::Kind::spline)
            terms.push_back({{"term", "s(" + name + ")"}, {"coefficient", nullptr}});
        for (size_t level = 1; level < term.levels.size(); ++level)
            terms.push_back({{"term", name + "=" + term.levels[level]}, {"coefficient", own[level - 1]}});
        if (term.kind != ModelTerm::Kind::powers) continue;
        const std::vector<double> plain = term.plain_coefficients(own);
        intercept += plain.front();
        for (size_t power = 1; power < plain.size(); ++power)
            terms.push_back(
                {{"term", power == 1 ? name : fmt::format("{}^{}", name, power)}, {"coefficient", plain[power]}});
    }
    terms[0]["coefficient"] = static_cast<double>(intercept);
    return terms;
}

Json saved(const Variable& variable) {
    return {{"name", variable.name}, {"expression", variable.expression}, {"is_text", variable.is_text}};
}

Json saved(const std::string& key, const Model& model, const Fit& fit) {
    Json json{{"sensor", Json::array()},
              {"family", fit.family},
              {"rows", fit.rows},
              {"terms", Json::array()},
              {"candidates", Json::array()}};
    for (size_t part = 0; part < model.keys.size(); ++part) json["sensor"].push_back(key_part(key, part));
    for (const ModelTerm& term : fit.terms)
        json["terms"].push_back({{"predictor", term.predictor},
                                 {"kind", kind_names.at(static_cast<size_t>(term.kind))},
                                 {"degree", term.degree},
                                 {"lowest", term.lowest},
                                 {"highest", term.highest},
                                 {"is_centred", term.is_centred},
                                 {"levels", term.levels}});
    for (const Candidate& candidate : fit.candidates)
        json["candidates"].push_back({{"family", candidate.family},
                                      {"degree", candidate.degree},
                                      {"predictors", candidate.predictors},
                                      {"error", candidate.error},
                                      {"is_chosen", candidate.is_chosen}});
    for (const auto& [name, figure] : figures) json[name] = fit.*figure;
    json.update({{"notes", fit.notes}, {"coefficients", fit.coefficients}, {"covariance", fit.covariance}});
    if (fit.is_final) json["is_final"] = true;
    return json;
}

void require(bool holds, const char* what) {
    if (!holds) throw std::invalid_argument(what);
}

Variable variable_of(const Json& json) {
    return {json.at("name"), json.at("expression"), json.at("is_text")};
}

size_t count_of(const Json& json) {
    require(json.is_number_unsigned(), "a count is not a whole number");
    return json;
}

ModelTerm term_of(const Json& json, const Model& model) {
    const auto kind =
        static_cast<size_t>(std::ranges::find(kind_names, json.at("kind").get<std::string>()) - kind_names.begin());
    require(kind < kind_names.size(), "a term is of an unknown kind");
    ModelTerm term{count_of(json.at("predictor")),
                   static_cast<ModelTerm::Kind>(kind),
                   count_of(json.at("degree")),
                   json.at("lowest"),
                   json.at("highest"),
                   json.at("is_centred"),
                   json.at("levels")};
    const bool has_levels = term.kind == ModelTerm::Kind::levels;
    require(term.predictor < model.predictors.size() && model.predictors[term.predictor].is_text == has_levels,
            "a term does not fit its predictor");
    require(has_levels != term.levels.empty() && term.degree <= ModelTerm::highest_degree && term.width() > 0 &&
                term.lowest < term.highest,
            "a term has a wrong degree, range or list of levels");
    return term;
}

std::shared_ptr<const Fit> fit_of(const Json& json, const Model& model) {
    auto fit = std::make_shared<Fit>(Fit{json.at("family"), {}, json.at("coefficients"), json.at("covariance")});
    size_t width = 1;
    for (const Json& term : json.at("terms")) width += fit->terms.emplace_back(term_of(term, model)).width();
    require(fit->coefficients.size() == width && fit->covariance.size() == width * (width + 1) / 2,
            "the coefficients do not fit the terms");
    for (const auto& [name, figure] : figures)
        require(((*fit).*figure = json.at(name)) >= 0, "an error is less than 0");
    require(fit->freedom > 0 && fit->correlation <= 1, "freedom or correlation is out of range");
    fit->rows = count_of(json.at("rows"));
    fit->notes = json.at("notes");
    fit->is_final = json.value("is_final", false);
    for (const Json& other : json.at("candidates")) {
        Candidate& candidate = fit->candidates.emplace_back(
            Candidate{other.at("family"), count_of(other.at("degree")), {}, other.at("error"), other.at("is_chosen")});
        for (const Json& predictor : other.at("predictors"))
            require(candidate.predictors.emplace_back(count_of(predictor)) < model.predictors.size(),
                    "a candidate has an unknown predictor");
    }
    return fit;
}

// Null if it is no model. Nesting is cut off, since the library copies and frees by recursion.
Json parse(std::string_view text) {
    const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
        return std::cmp_less(depth, limits::nesting);
    };
    Json json = Json::parse(text, is_shallow, false);
    return json.is_object() && json.contains("format") && json["format"] == format_name ? json : Json();
}

}  // namespace

Json describe_fit(const Model& model, const Fit& fit) {
    const std::vector<size_t> used = collect(fit.terms, &ModelTerm::predictor);
    Json subsets = Json::array();
    for (const Candidate& candidate : fit.candidates)
        subsets.push_back({{"family", candidate.family},
                           {"degree", candidate.degree > 0 ? Json(candidate.degree) : Json()},
                           {"size", candidate.predictors.size()},
                           {"predictors", names_of(model, candidate.predictors)},
                           {"error", candidate.error},
                           {"chosen", candidate.is_chosen}});
    return {{"family", fit.family}, {"predictors", names_of(model, used)}, {"rows", fit.rows},
            {"error", fit.error},   {"terms", describe_terms(model, fit)}, {"subsets", subsets},
            {"notes", fit.notes}};
}

std::string save_model(const Model& model, const FitsByKey& fits) {
    Json json{{"format", format_name},       {"version", version}, {"target", saved(model.target)},
              {"predictors", Json::array()}, {"keys", model.keys}, {"fits", Json::array()}};
    for (const Variable& predictor : model.predictors) json["predictors"].push_back(saved(predictor));
    for (const auto& [key, fit] : fits) json["fits"].push_back(saved(key, model, *fit));
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

bool is_model_file(std::string_view json) {
    return !parse(json).is_null();
}

Status load_model(Model& model, std::string_view json) {
    const Json file = parse(json);
    if (file.is_null()) return Error{"bad_model", "the file is not a whole model", "write one with SAVE MODEL"};
    try {
        if (file.at("version") != version)
            return Error{"bad_model", fmt::format("the model has version {}, and this Decant reads version {}",
                                                  file.at("version").dump(), version)};
        model.target = variable_of(file.at("target"));
        for (const Json& predictor : file.at("predictors")) model.predictors.push_back(variable_of(predictor));
        require(model.predictors.size() <= limits::predictors, "it has too many predictors");
        model.keys = file.at("keys");
        for (const Json& its : file.at("fits")) {
            std::string key;
            require(its.at("sensor").size() == model.keys.size(), "a sensor does not fit the keys");
            for (const Json& part : its.at("sensor")) append_key_part(key, part.get<std::string>());
            model.fits->add(key, min_time, 0, [fit = fit_of(its, model)] { return FitOrError(fit); });
        }
    } catch (const std::exception& failure) {
        const std::string_view what = failure.what();
        return Error{"bad_model", fmt::format("the model is damaged: {}",
                                              what.substr(what.starts_with('[') ? what.find(' ') + 1 : 0))};
    }
    model.fits->settle(max_time);
    return Ok{};
}

}  // namespace decant
