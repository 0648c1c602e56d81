// Detectors for sensors that should all read alike: REJECT OUTLIERS, REJECT n SIGMA and buddy.
#include <fmt/format.h>

#include "cleaning/kernels/median.h"
#include "cleaning/kernels/resolution.h"
#include "cleaning/merge/group_detector.h"
#include "cleaning/repair/method.h"

namespace decant {
namespace {

// ESP's rule, by the mean and the standard deviation of the instant.
class SigmaRule final : public GroupDetector {
public:
    explicit SigmaRule(double sigmas) : sigmas_(sigmas) {}

    void judge(std::span<Observation> group) override {
        double count = 0;
        double mean = 0;
        double squares = 0;
        for (const Observation& observation : group) {
            if (is_null(observation.value)) continue;
            const double offset = observation.value - mean;
            mean += offset / ++count;
            squares += offset * (observation.value - mean);
        }
        constexpr double rounding = 1 + 1e-9;
        for (Observation& observation : group) {
            observation.estimate = mean;
            observation.is_outvoted =
                count > 1 && std::abs(observation.value - mean) > rounding * sigmas_ * std::sqrt(squares / (count - 1));
        }
    }

private:
    double sigmas_;
};

// A sensor is outvoted far from the median of the trusted ones around it, by their usual spread. It is not trusted
// again before it has come well back, so sensors that fail one after another do not become a majority.
class Consensus final : public GroupDetector {
public:
    struct Options {
        double sigmas;
        bool by_distance = false;
        double radius = unknown;
    };

    Consensus(const Options& options, const Level& level) : options_(options) {
        for (size_t freedom = 0; freedom < factors_.size(); ++freedom)
            factors_.at(freedom) = level.estimation_factor(static_cast<double>(freedom));
    }

    void judge(std::span<Observation> group) override {
        for (const Observation& observation : group)
            if (observation.id >= sensors_.size()) sensors_.resize(observation.id + 1);
        if (options_.by_distance) {
            find_buddies(group);
            views_.clear();
            for (const std::vector<size_t>& buddies : buddies_) views_.push_back(view_of(group, buddies));
        } else {
            everyone_.resize(group.size());
            std::iota(everyone_.begin(), everyone_.end(), 0);
            views_.assign(1, view_of(group, everyone_));
        }
        for (size_t i = 0; i < group.size(); ++i) decide(group[i], views_[options_.by_distance ? i : 0]);
    }

    void forget(const std::vector<SensorId>& ids) override {
        for (const SensorId id : ids)
            if (id < sensors_.size()) sensors_[id] = {};
    }
    void persist(Archive& archive) override {
        archive.framed({"consensus"}, [&] { archive(1, sensors_); });
    }

private:
    static constexpr double memory = 200;
    static constexpr uint64_t windows_to_appeal = 10;

    struct Sensor {
        double spread = 0;  // The usual variance among those around it.
        double freedom = 0;
        double miss = 0;  // This sensor's mean square distance from the group's median.
        double windows = 0;
        uint64_t outvoted_run = 0;
        uint64_t appeal_run = 0;
        double last = null_real;
        Resolution resolution;

        void persist(Archive& archive) {
            archive(1, spread, 2, freedom, 3, miss, 4, windows, 5, outvoted_run, 6, appeal_run, 7, last, 8, resolution);
        }
    };

    // Statistics of the trusted sensors around one sensor.
    struct View {
        double count = 0;
        Centre centre{null_real, 0};
        double variance = 0;  // Their variance, far values left out.
        double noise = 0;
        double accuracy = 0;
        // The centre of the outvoted sensors that are not stuck, if they are the majority.
        Centre rivals{null_real, 0};
    };

    // Finds each sensor's buddies: those within the radius, itself among them; the nearest if they are many.
    void find_buddies(std::span<const Observation> group) {
        const auto same = [](double a, double b) { return a == b || (is_null(a) && is_null(b)); };
        const auto stands_still = [&](const Observation& observation, const std::array<double, 3>& place) {
            return std::ranges::equal(observation.place, place, same);
        };
        if (std::ranges::equal(group, places_, stands_still)) return;
        places_ = collect(group, &Observation::place);
        buddies_.assign(group.size(), {});
        std::vector<std::pair<double, size_t>> near;
        for (size_t own = 0; own < group.size(); ++own) {
            near.clear();
            for (size_t other = 0; other < group.size(); ++other) {
                double square = 0;
                for (size_t axis = 0; axis < 3; ++axis)
                    square += std::pow(places_[own].at(axis) - places_[other].at(axis), 2);
                // With no radius, one that has no place is still heard, after all the others.
                if (is_null(square)) square = unknown;
                if (square <= options_.radius * options_.radius) near.emplace_back(other == own ? -1 : square, other);
            }
            const size_t count = std::min(near.size(), limits::neighbours + 1);
            std::ranges::partial_sort(near, near.begin() + static_cast<ptrdiff_t>(count));
            for (size_t i = 0; i < count; ++i) buddies_[own].push_back(near[i].second);
        }
    }

    View view_of(std::span<const Observation> group, const std::vector<size_t>& members) {
        const auto gather = [&](double Observation::* part) {
            values_.clear();
            for (const size_t member : members)
                if (const Observation& observation = group[member];
                    !is_null(observation.value) && sensors_[observation.id].outvoted_run == 0)
                    values_.push_back(observation.*part);
            return std::span(values_);
        };
        View view{static_cast<double>(gather(&Observation::value).size())};
        if (view.count == 0) return view;
        view.centre = centre_of(values_);
        double kept = 0;
        for (const double distance : values_) {
            if (distance > 5 * view.centre.sigma && view.count > 2) continue;
            view.variance += distance * distance;
            ++kept;
        }
        view.variance /= std::max(1.0, kept - 1);
        view.noise = std::ranges::min(gather(&Observation::variance));
        view.accuracy = median_of(gather(&Observation::accuracy));
        values_.clear();
        for (const size_t member : members)
            if (const Observation& observation = group[member]; !is_null(observation.value) &&
                                                                sensors_[observation.id].outvoted_run > 0 &&
                                                                observation.value != sensors_[observation.id].last)
                values_.push_back(observation.value);
        if (static_cast<double>(values_.size()) > view.count) view.rivals = centre_of(values_);
        return view;
    }

    void decide(Observation& observation, const View& view) {
        Sensor& sensor = sensors_[observation.id];
        const bool is_trusted = sensor.outvoted_run == 0 && !is_null(observation.value);
        const double others = view.count - (is_trusted ? 1 : 0);
        if (!is_null(observation.value) && !is_null(sensor.last))
            sensor.resolution.observe(sensor.last, observation.value);
        sensor.last = observation.value;
        if (others < 1) return;
        const double median = view.centre.median;
        const double least = std::max(sensor.resolution.near(median) / 2,
                                      std::isfinite(view.noise) && sensor.windows > 10 ? std::sqrt(view.noise) : 0);
        // The spread of two sensors is only their disagreement, so it counts from three sensors on.
        const double present = view.count > 2 ? view.centre.sigma : 0;
        const double usual = std::max(std::sqrt(sensor.spread), least);
        const double sigma = std::max(usual, present) * (1 + (1.5 / (sensor.freedom + view.count - 1 + 1e-9)));
        const double distance = std::abs(observation.value - median);
        observation.estimate = median;
        observation.estimate_accuracy = view.accuracy;
        const double tolerance = (options_.sigmas * sigma) + observation.accuracy + view.accuracy;
        const double miss =
            std::max({sensor.miss * (1 + (1 / others)), sensor.spread / 2, present * present, least * least});
        observation.estimate_variance = or_unknown(
            miss * (1 + (1 / others)) *
            factors_.at(std::min(static_cast<size_t>(sensor.freedom + view.count - 1), factors_.size() - 1)));
        if (is_null(observation.value)) return;

        // One bad window is a spike, and is forgiven at once.
        const bool is_far = distance > tolerance * (sensor.outvoted_run > 1 ? 0.5 : 1);
        if (is_trusted && view.count == 2) {
            // With no majority both stay, and each allows for the other being right.
            if (sensor.freedom == 0 ? distance > (options_.sigmas * guess_resolution(median)) + observation.accuracy
                                    : 2 * distance > tolerance)
                observation.disagreement = distance;
        } else {
            observation.is_outvoted =
                !wins_appeal(sensor, view.rivals.sigma <= 2 * usual &&
                                         std::abs(observation.value - view.rivals.median) <= tolerance / 2) &&
                is_far;
        }
        sensor.outvoted_run = observation.is_outvoted ? sensor.outvoted_run + 1 : 0;
        if (view.count > 1 && observation.disagreement == 0)
            learn(sensor, view, usual, observation.is_outvoted ? null_real : distance);
    }

    // Sensors that fail seldom agree. A majority that does has seen something real.
    static bool wins_appeal(Sensor& sensor, bool is_with_majority) {
        sensor.appeal_run =
            is_with_majority ? sensor.appeal_run + 1 : sensor.appeal_run - std::min<uint64_t>(sensor.appeal_run, 1);
        if (sensor.appeal_run < windows_to_appeal) return false;
        // The sensor stays trusted for long enough to move the median.
        if (sensor.outvoted_run > 0) sensor.appeal_run += windows_to_appeal;
        return true;
    }

    static void learn(Sensor& sensor, const View& view, double usual, double distance) {
        constexpr double clip = 9;
        sensor.windows = std::min(sensor.windows + 1, memory);
        sensor.freedom = std::min(sensor.freedom + view.count - 1, memory);
        const double most = sensor.windows > 3 ? clip * usual * usual : std::numeric_limits<double>::max();
        sensor.spread += (std::min(view.variance, most) - sensor.spread) / sensor.windows;
        if (!is_null(distance)) sensor.miss += (std::min(distance * distance, most) - sensor.miss) / sensor.windows;
    }

    Options options_;
    std::array<double, 31> factors_{};  // Student's factors, by degrees of freedom.
    std::vector<Sensor> sensors_;
    std::vector<std::array<double, 3>> places_;  // The places from which `buddies_` was worked out.
    std::vector<std::vector<size_t>> buddies_;
    std::vector<size_t> everyone_;
    std::vector<View> views_;
    std::vector<double> values_;
};

std::optional<Position> find_position(const Schema& schema) {
    const auto number_named = [&](std::initializer_list<std::string_view> names) -> std::optional<size_t> {
        for (const std::string_view name : names)
            if (const auto column = schema.find(name);
                column && column->kind == ColumnRef::Kind::field && is_numeric(schema.fields[column->index].type))
                return column->index;
        return std::nullopt;
    };
    const auto latitude = number_named({"lat", "latitude"});
    const auto longitude = number_named({"lon", "lng", "long", "longitude"});
    if (latitude && longitude) return Position{*latitude, *longitude, true};
    const auto x = number_named({"x"});
    const auto y = number_named({"y"});
    return x && y ? std::optional(Position{*x, *y, false}) : std::nullopt;
}

constexpr double usual_sigmas = 4;

}  // namespace

Status add_buddy(Plan& plan, const MergeMethodRequest& request) {
    const MethodRequest& method = request.method;
    DECANT_TRY(method.check_arguments({"radius", "sigmas"}));
    DECANT_LET(radius, method.number("radius", unknown, 0, std::numeric_limits<float>::max()));
    DECANT_LET(sigmas, sigmas_of(method, usual_sigmas));
    const std::optional<Position> position = find_position(plan.output.schema);
    if (!position && radius != unknown)
        return Error{"wrong_arguments", "a radius needs the columns lat and lon, or x and y",
                     "JOIN a table of places first", method.span};
    DECANT_LET(columns, add_marks(plan, method));
    const Consensus::Options options{sigmas, position.has_value(), radius};
    return add_group_repair(
        plan, {.text = text_of(method),
               .columns = columns,
               .by = request.by,
               .window = request.window,
               .make_detector = [options](const Level& level) { return std::make_unique<Consensus>(options, level); },
               .position = position});
}

Status add_rejection(Plan& plan, const std::set<size_t>& fields, const std::vector<NamedColumn>& by, double sigmas) {
    if (fields.empty()) return Error{"type_mismatch", "REJECT needs an aggregate of a REAL column"};
    const auto columns =
        collect(fields, [&](size_t field) { return RepairedColumn{plan.output.schema.fields[field].name, field, 0}; });
    const auto make_detector = [sigmas](const Level& level) -> std::unique_ptr<GroupDetector> {
        if (sigmas > 0) return std::make_unique<SigmaRule>(sigmas);
        return std::make_unique<Consensus>(Consensus::Options{usual_sigmas}, level);
    };
    return add_group_repair(plan, {sigmas > 0 ? fmt::format("{} SIGMA", sigmas) : "OUTLIERS", columns, by, std::nullopt,
                                   make_detector, true, sigmas == 0});
}

}  // namespace decant
