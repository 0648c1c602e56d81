// A runtime to what a checkpoint holds, and back.
#include "daemon/runtime/runtime.h"

#include <fmt/format.h>

#include "cleaning/model/model_file.h"

namespace decant {
namespace {

// Spools, bookmarks and encoders are read too late to refuse a later version. So this version rises with theirs.
constexpr FrameId runtime_id{"runtime", 4};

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

Status restore_object(const SavedObject& saved, Runtime& runtime) {
    const Dataflow& dataflow = runtime.dataflow;
    const std::string& name = saved.definition.name;
    if (name == marks_table) return runtime.executor.redo({name, saved.definition.edits});
    if (!is_built_in(name))
        DECANT_TRY(runtime.define_on(narrow_streams_read_by(saved.definition.statement, saved.snapshot),
                                     saved.definition, &saved));
    if (dataflow.streams().contains(name)) return dataflow.streams().at(name)->restore(saved);
    if (dataflow.queries().contains(name)) return dataflow.queries().at(name)->finish_restoring(saved);
    if (!dataflow.trainings().contains(name)) return Ok{};
    DECANT_TRY(restore_fits(saved, *dataflow.catalog().models.at(name)->model->fits));
    return dataflow.trainings().at(name)->finish_restoring(saved);
}

}  // namespace

SavedRuntime Runtime::save() {
    SavedRuntime saved;
    const Catalog& catalog = dataflow.catalog();
    for (const auto& [name, stream] : dataflow.streams())
        if (is_built_in(name)) stream->save(saved.objects.emplace_back(SavedObject{{name, ""}}));
    if (Definition marks = catalog.definition_of(std::string(marks_table)); !marks.edits.empty())
        saved.objects.push_back({std::move(marks)});
    for (const std::string& name : catalog.names_in_order()) {
        SavedObject& object = saved.objects.emplace_back(SavedObject{catalog.definition_of(name)});
        if (dataflow.streams().contains(name)) dataflow.streams().at(name)->save(object);
        if (dataflow.queries().contains(name)) dataflow.queries().at(name)->save(object);
        if (!dataflow.trainings().contains(name)) continue;
        dataflow.trainings().at(name)->save(object);
        save_fits(*catalog.models.at(name), object);
    }
    saved.own = snapshot_of(runtime_id, *this);
    if (dataflow.past != nullptr) saved.past = dataflow.past->save();
    return saved;
}

Result<std::vector<std::string>> Runtime::restore(const SavedRuntime& saved) {
    std::vector<std::string> faults;
    const auto tolerate = [&](const std::string& name, const Status& restored) -> Status {
        if (!restored) faults.push_back(fmt::format("{}: {}", name, restored.error().text()));
        return restored || restored.error().code != "later_version" ? Status(Ok{})
                                                                    : Error{"later_version", faults.back()};
    };
    for (const SavedObject& object : saved.objects)
        DECANT_TRY(tolerate(object.definition.name, restore_object(object, *this)));
    DECANT_TRY(tolerate("sys.health", restore_from(saved.own, runtime_id, *this)));
    const Status past = dataflow.past != nullptr ? dataflow.past->restore(saved.past) : Ok{};
    if (!past && past.error().code == "cannot_open") return past.error();
    DECANT_TRY(tolerate("the history", past));
    return faults;
}

Status Runtime::define_on(StreamSpecs streams, const Definition& definition, const SavedObject* saved) {
    const auto exchange = [&] {
        for (auto& stream : streams) std::swap(dataflow.catalog_.streams.at(stream->name), stream);
    };
    exchange();
    Status defined = executor.define(definition, saved);
    exchange();
    return defined;
}

void Runtime::persist(Archive& archive) {
    archive(1, system.health, 2, dataflow.unclaimed_, 3, dataflow.offsets_, 4, system.newest_change_, 5,
            dataflow.newest_reading_);
}

}  // namespace decant
