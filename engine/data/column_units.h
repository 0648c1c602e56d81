// The unit in which each column of a stream first came, where it declares none. Every decoder of the stream shares it,
// so that two senders cannot mix units. A runtime whose decoders have threads overrides it with a lock.
#pragma once

#include <map>
#include <string>

namespace decant {

class ColumnUnits {
public:
    using ByField = std::map<std::string, std::string>;

    virtual ~ColumnUnits() = default;

    // Gives the column's unit, which is `unit` unless it had one.
    virtual std::string settle(const std::string& field, const std::string& unit) {
        return units_.try_emplace(field, unit).first->second;
    }
    [[nodiscard]] virtual ByField all() const { return units_; }

    void restore(const ByField& units) {
        for (const auto& [field, unit] : units) settle(field, unit);
    }

private:
    ByField units_;
};

}  // namespace decant
