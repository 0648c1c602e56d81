// A runtime to what a checkpoint holds, and back.
#include <fmt/format.h>

#include "cleaning/model/model_file.h"
#include "daemon/runtime/runtime.h"

namespace decant {
namespace {

void save_fits(const ModelSpec& spec, SavedObject& saved) {
    timeline_of(spec).for_each_fit([&](const std::string& key, Time from, const std::shared_ptr<const Fit>& fit) {
        saved.fits.push_back({key, from, save_model(*spec.model, {{key, fit}})});
    });
    saved.fits_settled = spec.model->fits->settled();
}

Status restore_fits(const SavedObject& saved, FitStore& store) {
    for (const SavedFit& fit : saved.fits) {
        const auto read = std::make_shared<FitTimeline>(nullptr);
        Model model{saved.definition.name, {}, {}, {}, read};
        DECANT_TRY(load_model(model, fit.model));
        for (const auto& [key, state] : read->newest(true))
            store.add(fit.key, fit.from, 0, [made = state.fit] { return FitOrError(made); });
    }
    store.settle(saved.fits_settled);
    return Ok{};
}

}  // namespace

SavedRuntime Runtime::save() {
    SavedRuntime saved;
    for (const auto& [name, stream] : streams_)
        if (is_built_in(name)) stream->save(saved.objects.emplace_back(SavedObject{{name, ""}}));
    for (const std::string& name : catalog_.names_in_order()) {
        SavedObject& object = saved.objects.emplace_back(SavedObject{catalog_.definition_of(name)});
        if (streams_.contains(name)) streams_.at(name)->save(object);
        if (queries_.contains(name)) queries_.at(name)->save(object);
        if (!trainings_.contains(name)) continue;
        trainings_.at(name)->save(object);
        save_fits(*catalog_.models.at(name), object);
    }
    saved.own = snapshot_of("runtime", health_, unclaimed_, notes_, newest_change_, newest_reading_);
    return saved;
}

Status Runtime::revive(const SavedObject& saved) {
    const std::string& name = saved.definition.name;
    reviving_ = &saved;
    const Status defined = is_built_in(name) ? Ok{} : define(saved.definition);
    reviving_ = nullptr;
    if (!defined) return defined.error();
    if (streams_.contains(name)) return streams_.at(name)->restore(saved);
    if (queries_.contains(name)) return queries_.at(name)->finish_restoring(saved);
    if (!trainings_.contains(name)) return Ok{};
    DECANT_TRY(restore_fits(saved, *catalog_.models.at(name)->model->fits));
    return trainings_.at(name)->finish_restoring(saved);
}

std::vector<std::string> Runtime::restore(const SavedRuntime& saved) {
    std::vector<std::string> faults;
    for (const SavedObject& object : saved.objects)
        if (const Status revived = revive(object); !revived)
            faults.push_back(fmt::format("{}: {}", object.definition.name, revived.error().text()));
    const Status own = restore_from(saved.own, "runtime", health_, unclaimed_, notes_, newest_change_, newest_reading_);
    if (!own) faults.push_back("sys.health: " + own.error().text());
    return faults;
}

}  // namespace decant
