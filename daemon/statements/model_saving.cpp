#include "daemon/statements/model_saving.h"

#include "cleaning/model/model_file.h"

namespace decant {
namespace {

Result<NewFile> file_of_model(const ModelSpec& spec, const command::SaveModel& request, const RuntimeOptions& options) {
    FitsByKey fits;
    std::string failure = "its first segment is not full";
    for (const auto& [key, state] : timeline_of(spec).newest(true)) {
        if (state.fit) fits[key] = state.fit;
        failure = state.failure;
    }
    if (fits.empty()) return Error{"no_fit", request.model + " has no fit to save: " + failure};
    if (!options.write_file) return Error{"cannot_write", "this command writes no models"};
    const auto old = options.read_file(request.path);
    if (old && !old->empty() && !is_model_file(*old))
        return Error{"cannot_write", quote(request.path) + " is there already, and is no model", "choose another name"};
    std::string json = save_model(*spec.model, fits);
    if (json.size() > limits::table_bytes) return Error{"limit", "the model is too large to be read again"};
    // A file that cannot be read is not known to be a model.
    return NewFile{request.path, std::move(json), static_cast<bool>(old)};
}

// Follows what a script will do to the models. A FLUSH may complete a fit and cannot be undone, so it is tried on a
// copy of the runtime.
class ModelPreview {
public:
    explicit ModelPreview(Runtime& runtime) : runtime_(runtime) {}

    void note(const Command& command) {
        if (const auto* create = std::get_if<command::CreateModel>(&command))
            created_[create->model->model->name] = create->model;
        if (const auto* flush = std::get_if<command::Flush>(&command);
            flush != nullptr && runtime_.dataflow.streams().contains(flush->stream))
            flushes_.push_back(*flush);
    }

    Result<std::shared_ptr<const ModelSpec>> model(const std::string& name) {
        if (created_.contains(name)) return created_.at(name);
        const std::shared_ptr<const ModelSpec> running = runtime_.dataflow.catalog().models.at(name);
        if (flushes_.empty() || !running->training) return running;
        if (!copy_) {
            const RuntimeOptions& options = runtime_.dataflow.options();
            copy_ = std::make_unique<Runtime>(RuntimeOptions{options.read_file, options.wall, options.replay});
            DECANT_LET(faults, copy_->restore(runtime_.save()));
            if (!faults.empty()) return Error{"no_fit", join(faults, "; "), "send the FLUSH by itself first"};
        }
        for (const command::Flush& flush : flushes_) copy_->executor.apply(flush);
        return copy_->dataflow.catalog().models.at(name);
    }

private:
    Runtime& runtime_;
    ByName<std::shared_ptr<const ModelSpec>> created_;
    std::vector<command::Flush> flushes_;
    std::unique_ptr<Runtime> copy_;
};

}  // namespace

Status save_model_files(const Dataflow& dataflow, std::span<const command::SaveModel> requests) {
    const Catalog& catalog = dataflow.catalog();
    std::vector<NewFile> files;
    for (const command::SaveModel& request : requests) {
        if (!catalog.models.contains(request.model)) return catalog.not_found(request.model, {"model"});
        DECANT_LET(file, file_of_model(*catalog.models.at(request.model), request, dataflow.options()));
        files.push_back(std::move(file));
    }
    return files.empty() ? Ok{} : dataflow.options().write_file(files);
}

Status save_models_ahead(Runtime& runtime, std::span<const Command> script) {
    const RuntimeOptions& options = runtime.dataflow.options();
    ModelPreview preview(runtime);
    std::vector<NewFile> files;
    for (const Command& command : script) {
        preview.note(command);
        const auto* request = std::get_if<command::SaveModel>(&command);
        if (request == nullptr) continue;
        DECANT_LET(spec, preview.model(request->model));
        DECANT_LET(file, file_of_model(*spec, *request, options));
        files.push_back(std::move(file));
    }
    return files.empty() ? Ok{} : options.write_file(files);
}

}  // namespace decant
