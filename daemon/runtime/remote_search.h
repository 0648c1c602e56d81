// Another process that runs rounds for a daemon's queries.
#pragma once

#include "daemon/runtime/tuning_thread.h"
#include "lang/catalog.h"

namespace decant {

// Called on the runtime's thread.
class RemoteSearch {
public:
    virtual ~RemoteSearch() = default;

    [[nodiscard]] virtual bool serves(const QuerySpec& query) const = 0;
    // It must see to it that the job gets done, here if need be.
    virtual void take(const std::shared_ptr<const QuerySpec>& query, const std::shared_ptr<TuningJob>& job) = 0;
    [[nodiscard]] virtual const std::string& name() const = 0;
};

}  // namespace decant
