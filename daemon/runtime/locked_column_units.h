// A stream's units, for decoders on several threads.
#pragma once

#include <mutex>

#include "engine/data/column_units.h"

namespace decant {

class LockedColumnUnits final : public ColumnUnits {
public:
    std::string settle(const std::string& field, const std::string& unit) override {
        const std::scoped_lock lock(mutex_);
        return ColumnUnits::settle(field, unit);
    }
    [[nodiscard]] ByField all() const override {
        const std::scoped_lock lock(mutex_);
        return ColumnUnits::all();
    }

private:
    mutable std::mutex mutex_;
};

}  // namespace decant
