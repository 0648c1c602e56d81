// How many of each sensor's readings a query's POINTs have rejected. A reading that passes costs it nothing.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/health/health.h"

namespace decant {

class RuleRejects {
public:
    struct Figures {
        uint64_t total = 0;
        double recent = 0;  // The share of about the last hundred readings.
    };

    void count(std::string_view key) {
        key_ = key;
        if (sensors_.size() < limits::sensors || sensors_.contains(key_)) ++sensors_[key_].fresh;
    }

    // Call about once a second. The stream's health tells how many readings the fresh rejects were among.
    void settle(const Health& health) {
        boost::unordered::erase_if(sensors_,
                                   [&](const auto& entry) { return health.last_reading_of(entry.first) == min_time; });
        for (auto& [key, sensor] : sensors_) {
            const auto readings = static_cast<uint64_t>(health.sensor(health.keys().find(key)).readings);
            sensor = {sensor.with(readings), readings, 0};
        }
    }

    // `readings` are all that the sensor has sent.
    [[nodiscard]] Figures of(std::string_view key, uint64_t readings) const {
        const auto sensor = sensors_.find(std::string(key));
        return sensor == sensors_.end() ? Figures() : sensor->second.with(readings);
    }

    void persist(Archive& archive) { archive(1, sensors_); }

private:
    struct Sensor {
        Figures settled{};
        uint64_t readings = 0;  // Those that it had sent by then.
        uint64_t fresh = 0;

        void persist(Archive& archive) { archive(1, settled.total, 2, readings, 3, fresh); }

        [[nodiscard]] Figures with(uint64_t all_readings) const {
            constexpr uint64_t remembered = 100;
            const auto since = static_cast<double>(std::max(fresh, all_readings - std::min(all_readings, readings)));
            if (since == 0) return settled;
            return {settled.total + fresh,
                    std::lerp(static_cast<double>(fresh) / since, settled.recent, std::exp(-since / remembered))};
        }
    };

    boost::unordered_flat_map<std::string, Sensor> sensors_;
    std::string key_;
};

}  // namespace decant
