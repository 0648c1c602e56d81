// The last step of a model's own plan: it keeps a segment of rows, and hands a copy to the store whenever a fit is due.
#include <fmt/format.h>

#include "cleaning/model/fit.h"
#include "cleaning/model/segment.h"
#include "cleaning/stages/stages.h"
#include "engine/base/text.h"
#include "engine/exec/sensor_states.h"
#include "engine/ops/ops.h"

namespace decant {
namespace {

// Its rows come in order. Their fields are the target, the predictors, whether the row trains, whether it validates,
// and the measurements that all those are made of, with their marks of repair.
class Training final : public Operator {
public:
    struct Spec {
        std::shared_ptr<const Model> model;
        Schema schema;
        FitOptions options;
        Extent size;
        Extent every;
        bool has_roles;
        Duration lag;  // The time from a window's label to its last instant, if rows are windows.
    };
    static constexpr std::string_view quality_rule = "values that were repaired or filled count as missing";
    static FrameId state_id(const Spec& spec) {
        return {"train", 1, fingerprint_of(spec.schema.fingerprint(), spec.model->predictors.size())};
    }

    Training(const Spec& spec, const OperatorContext& context)
        : spec_(spec),
          model_(*spec.model),
          width_(Segment::first_predictor + model_.predictors.size()),
          keys_(context.keys),
          rejects_(context.rejects),
          sensors_(context),
          levels_(model_.predictors.size()) {}

    void push(Batch& batch) override {
        const auto no_room = [] {
            return fmt::format("the limit training_cells, {}, is reached; train on fewer rows or sensors",
                               limits::training_cells);
        };
        const std::vector<int64_t>& trains = batch.columns[1 + levels_.size()].ints;
        const std::vector<int64_t>& validates = batch.columns[2 + levels_.size()].ints;
        for (size_t row = 0; row < batch.size(); ++row) {
            meet_deadlines(batch.times[row]);
            const SensorId id = is_per_sensor() ? batch.sensors[row] : no_sensor;
            // A sensor that is alive keeps its segment, also while none of its rows count.
            if (sensors_.has(id)) sensors_.hear(id);
            if (!batch.kept(row) || (trains[row] != 1 && validates[row] != 1)) continue;
            Window& window = is_per_sensor() ? sensors_.hear(id) : whole_;
            if (window.is_done != 0) continue;
            Role role = validates[row] == 1 ? Role::validates : Role::trains;
            if (trains[row] != 1) role = Role::only_validates;
            if (make_room(window, batch.times[row]))
                add_row(window, id, batch, row, role);
            else
                rejects_.reject(Reason::limit, no_room, spec_.schema, batch, row);
        }
    }

    void advance(const Progress& progress) override {
        meet_deadlines(progress.watermark);
        // A recording that is shorter than a segment still gives a fit, to be saved.
        if (progress.last)
            for_each_window([&](Window& window, SensorId id) {
                if (window.fits == 0 && window.fresh > 0) hand_over(window, id, window.times.back() + 1);
            });
        // While a JOIN holds its rows back, a sensor is not silent.
        Progress here = progress;
        if (progress.watermark != min_time)
            here.stream_watermark = std::min(progress.stream_watermark, progress.watermark);
        // A sensor that comes back still has its fit, and one that has gone gets the fit that was due.
        sensors_.sweep(here, [&](SensorId /*id*/, Window& window) {
            if (window.is_done != 0 || window.due != max_time) return false;
            rows_ -= window.size();
            return true;
        });
        model_.fits->settle(progress.last || whole_.is_done != 0 ? max_time : progress.watermark + spec_.lag);
        next().advance(progress);
    }

    void persist(Archive& archive) override {
        archive(1, whole_, 2, sensors_, 3, levels_, 4, rows_, 5, rows_to_search_, 6, soonest_);
    }

private:
    struct Window {
        std::vector<double> cells;
        std::vector<Time> times;
        uint64_t first = 0;  // Rows before it have been dropped.
        int64_t fresh = 0;   // Rows since the last fit.
        uint64_t fits = 0;
        uint64_t is_done = 0;
        Time due = max_time;

        [[nodiscard]] size_t size() const { return times.size() - first; }
        void persist(Archive& archive) { archive(1, cells, 2, times, 3, first, 4, fresh, 5, fits, 6, is_done, 7, due); }
    };

    [[nodiscard]] bool is_per_sensor() const { return !model_.keys.empty(); }

    void for_each_window(const auto& action) {
        if (!is_per_sensor()) return action(whole_, no_sensor);
        for (const SensorId id : sensors_.known()) action(sensors_[id], id);
    }

    void drop_oldest(Window& window) {
        --rows_;
        if (2 * ++window.first < window.times.size()) return;
        const auto dropped = static_cast<ptrdiff_t>(std::exchange(window.first, 0));
        window.times.erase(window.times.begin(), window.times.begin() + dropped);
        window.cells.erase(window.cells.begin(), window.cells.begin() + (dropped * static_cast<ptrdiff_t>(width_)));
    }

    void drop_before(Window& window, Time end) {
        while (spec_.size.time > 0 && window.size() > 0 && window.times[window.first] < end - spec_.size.time)
            drop_oldest(window);
    }

    bool make_room(Window& window, Time time) {
        drop_before(window, time);
        const bool is_full = (rows_ + 1) * width_ > limits::training_cells;
        if (is_full && window.size() == 0) return false;
        if (is_full || (spec_.size.rows > 0 && std::cmp_greater_equal(window.size(), spec_.size.rows)))
            drop_oldest(window);
        return true;
    }

    // After a search that finds none, the next waits for a sixteenth of the rows to change.
    size_t unused_level(size_t predictor) {
        if (rows_to_search_ > 0) return limits::predictor_levels;
        std::array<bool, limits::predictor_levels> is_used{};
        for_each_window([&](const Window& window, SensorId /*id*/) {
            for (size_t row = window.first; row < window.times.size(); ++row)
                if (const double level = window.cells[(row * width_) + Segment::first_predictor + predictor];
                    !is_null(level))
                    is_used.at(static_cast<size_t>(level)) = true;
        });
        const auto place = static_cast<size_t>(std::ranges::find(is_used, false) - is_used.begin());
        if (place == is_used.size()) rows_to_search_ = rows_ / 16;
        return place;
    }

    double number_for(size_t predictor, const Column& column, size_t row) {
        if (column.type == Type::real) return column.reals[row];
        if (column.null_at(row)) return null_real;
        std::vector<std::string>& levels = levels_[predictor];
        auto place = static_cast<size_t>(std::ranges::find(levels, column.texts[row]) - levels.begin());
        if (place == limits::predictor_levels) place = unused_level(predictor);
        if (place == limits::predictor_levels) return null_real;
        levels.resize(std::max(levels.size(), place + 1));
        levels[place] = column.texts[row];
        return static_cast<double>(place);
    }

    void add_row(Window& window, SensorId id, const Batch& batch, size_t row, Role role) {
        const auto is_repaired = [&](const Column& column) {
            return column.type == Type::boolean ? column.ints[row] == 1
                                                : !is_null(column.reals[row]) && column.quality.completeness[row] == 0;
        };
        const Column& target = batch.columns.front();
        const bool is_usable = std::ranges::none_of(std::span(batch.columns).subspan(3 + levels_.size()), is_repaired);
        window.cells.insert(window.cells.end(), {is_usable ? target.reals[row] : null_real,
                                                 target.quality.accuracy[row], static_cast<double>(role)});
        for (size_t i = 0; i < levels_.size(); ++i) window.cells.push_back(number_for(i, batch.columns[1 + i], row));
        const Time time = window.times.emplace_back(batch.times[row]);
        ++rows_;
        ++window.fresh;
        rows_to_search_ -= std::min<uint64_t>(rows_to_search_, 1);
        if (window.fits == 0 && spec_.size.time > 0) schedule(window, std::min(window.due, time + spec_.size.time));
        if (window.fits > 0 && spec_.every.time > 0 && window.due == max_time)
            schedule(window, floor_to(time, spec_.every.time) + spec_.every.time);
        if (window.fresh == (window.fits == 0 ? spec_.size.rows : spec_.every.rows)) hand_over(window, id, time + 1);
    }

    void schedule(Window& window, Time due) { soonest_ = std::min(soonest_, window.due = due); }

    void meet_deadlines(Time now) {
        if (now < soonest_) return;
        soonest_ = max_time;
        for_each_window([&](Window& window, SensorId id) {
            if (window.due <= now) hand_over(window, id, std::exchange(window.due, max_time));
            soonest_ = std::min(soonest_, window.due);
        });
    }

    void hand_over(Window& window, SensorId id, Time from) {
        drop_before(window, from);
        const auto cells = std::span(window.cells).subspan(window.first * width_);
        auto segment = std::make_shared<Segment>(
            Segment{model_.predictors, levels_, {cells.begin(), cells.end()}, spec_.has_roles, window.fits > 0});
        const auto make = [segment, options = spec_.options, fresh = static_cast<size_t>(window.fresh),
                           is_final = !spec_.every.is_set()]() -> FitOrError {
            // Else a reference that has gone would leave each refit fewer of the same rows.
            if (segment->is_refit && !segment->has_target_in_last(fresh) &&
                segment->has_target_in_last(segment->rows()))
                return Error{"cannot_fit", "no row since the last fit has a value to learn from"};
            DECANT_LET(made, fit_segment(*segment, options));
            auto fit = std::make_shared<Fit>(*made);
            fit->is_final = is_final;
            return std::shared_ptr<const Fit>(fit);
        };
        model_.fits->add(is_per_sensor() ? std::string(keys_->key(id)) : "", from + spec_.lag, cells.size(), make);
        window.fresh = 0;
        ++window.fits;
        if (spec_.every.is_set()) return;
        rows_ -= window.size();
        window = {.cells = {}, .times = {}, .fits = 1, .is_done = 1};
    }

    const Spec& spec_;
    const Model& model_;
    size_t width_;
    std::shared_ptr<KeyTable> keys_;
    RowRejects& rejects_;
    Window whole_;
    SensorStates<Window> sensors_;
    std::vector<std::vector<std::string>> levels_;
    uint64_t rows_ = 0;
    uint64_t rows_to_search_ = 0;
    Time soonest_ = max_time;
};

Result<FitOptions> options_of(const MethodRequest& request) {
    const std::vector<std::string> families{"linear", "polynomial", "gam", "best"};
    const auto number = static_cast<size_t>(std::ranges::find(families, request.name) - families.begin());
    if (number == families.size())
        return Error{"unknown_method", "no family " + quote(request.name), suggest(request.name, families),
                     request.span};
    const auto family = static_cast<FitOptions::Family>(number);
    std::vector<std::string> known{"select", "outliers"};
    if (family == FitOptions::Family::polynomial) known.emplace_back("degree");
    if (family <= FitOptions::Family::polynomial) known.emplace_back("intercept");
    DECANT_TRY(request.check_arguments(known));
    DECANT_LET(degree, request.count("degree", 0, ModelTerm::highest_degree));
    DECANT_LET(select, request.choice("select", {"best", "all"}));
    DECANT_LET(intercept, request.choice("intercept", {"true", "false"}));
    DECANT_LET(outliers, request.choice("outliers", {"drop", "keep"}));
    return FitOptions{family, static_cast<size_t>(degree), select == 0, intercept == 0, outliers == 0};
}

}  // namespace

Status add_training(Plan& plan, const TrainingRequest& request) {
    DECANT_LET(options, options_of(request.family));
    options.favours_new_rows = options.family == FitOptions::Family::best && request.every.is_set();
    if (static_cast<size_t>(request.size.rows) * (Segment::first_predictor + request.predictors.size()) >
        limits::training_cells)
        return Error{"limit", fmt::format("a segment would have more than {} values", limits::training_cells)};
    std::vector<NamedExpr> fields{request.target};
    std::set<size_t> read = request.target.expr.fields();
    for (const NamedExpr& predictor : request.predictors) {
        fields.push_back(predictor);
        read.merge(predictor.expr.fields());
    }
    fields.push_back({request.trains ? request.trains->expr : make_constant(Type::boolean, {.integer = 1}), "trains"});
    fields.push_back(
        {request.validates ? request.validates->expr : make_constant(Type::boolean, {.integer = 0}), "validates"});
    const Schema& schema = plan.output.schema;
    for (const size_t field : read)
        if (schema.fields[field].measured)
            fields.push_back(
                {make_column(schema, {ColumnRef::Kind::field, field}), "raw " + schema.fields[field].name});
    // A repair may have been mixed into another column.
    for (size_t field = 0; field < schema.fields.size(); ++field) {
        const auto mark = schema.find(schema.fields[field].name + "_repaired");
        const auto is_related = [&](size_t other) {
            return std::ranges::find_first_of(schema.fields[field].ancestors, schema.fields[other].ancestors) !=
                   schema.fields[field].ancestors.end();
        };
        if (mark && mark->kind == ColumnRef::Kind::field && schema.fields[mark->index].type == Type::boolean &&
            std::ranges::any_of(read, is_related))
            fields.push_back({make_column(schema, *mark), "raw " + schema.name_of(*mark)});
    }
    const std::optional<WindowSpec>& window = plan.output.window;
    const Duration lag =
        window && window->kind == WindowSpec::Kind::duration && !window->size.tuned() ? window->size.largest - 1 : 0;
    add_projection(plan, "compute", "the target and the predictors", fields);
    add_reorder(plan, Ordering::across_sensors);
    plan.add<Training>(
        "train", request.model->name + " USING " + request.family.text,
        {request.model, schema, options, request.size, request.every, request.validates.has_value(), lag});
    return Ok{};
}

}  // namespace decant
