// Chooses the periods of devices under SAMPLE AUTO AT SOURCE. What they leave out cannot be replayed, so it goes by how
// rough each signal is, and corrects that by the error bars that come of it.
#pragma once

#include <set>

#include "engine/quality/roughness.h"
#include "optimizer/replay/by_sensor.h"
#include "optimizer/search/round.h"

namespace decant {

class SleepControl {
public:
    struct Order {
        std::optional<std::string> key;  // Nothing: for all devices.
        double rate;
        SwapReason reason;
        bool is_repeat = false;
    };

    // The arguments must outlive it. The graph has a `sleep_parameter`.
    SleepControl(const Graph& graph, Pipeline& live, const Goal& goal);

    // What the readings since the last call ask for. `wanted` has the rates that it asked for before.
    std::vector<Order> take_orders(const Parameters& wanted);
    [[nodiscard]] bool has_forgotten(std::string_view key) const { return devices_.has_forgotten(key); }
    [[nodiscard]] bool is_learning() const;

private:
    // A limit on a column's confidence or error, as it bears on the readings.
    struct Need {
        Limit limit;
        std::vector<size_t> fields{};        // Of the readings.
        double factor = 1;                   // What the query multiplies them by,
        std::optional<WindowSpec> window{};  // and over which window it averages them,
        bool sums = false;                   // or adds them up.
        bool is_exact = true;                // False: the query does more, and only its bars tell the effect.
    };
    struct Device {
        std::vector<Roughness> signals;  // By field.
        std::vector<double> scales;      // By need: what the bars have taught, as a factor on the variance allowed.
        Time last = min_time;
        Time grown = min_time;
        double periods = 0;  // What it should sleep for. 0 until that is known.
        size_t need = 0;     // The one that decides it.
        double asked = 0;
        uint64_t strays = 0;  // Readings in a row that came at another period than was asked.
        uint64_t strays_to_repeat = 0;
    };

    [[nodiscard]] Need trace(const Limit& limit) const;
    void take_readings(const Batch& batch);
    void take_results(const Batch& batch);
    void learn(size_t need, double figure, Device* device);
    void check_obedience(const std::string& key, Device& device, Time time);
    void choose(Device& device, const ParameterValues& values, Time time) const;
    [[nodiscard]] double periods_for(size_t need, const Device& device, const ParameterValues& values) const;
    [[nodiscard]] double longest_allowed(const ParameterValues& values) const;
    [[nodiscard]] double window_periods(const Need& need, const ParameterValues& values) const;
    [[nodiscard]] std::optional<Order> order_for(const Device& device, double rate) const;

    const Graph& graph_;
    const Pipeline& live_;
    const Goal& goal_;
    size_t parameter_;
    Duration period_;
    Range periods_;
    std::vector<Need> needs_;
    BySensor<Device> devices_;
    std::vector<double> shared_scales_;  // By need, where the results are no one sensor's.
    std::set<std::string> heard_;        // Since the last orders.
    std::set<std::string> straying_;
    Time newest_ = min_time;
    Watcher of_readings_;
    Watcher of_results_;
};

}  // namespace decant
