#include "cleaning/stages.h"

#include "cleaning/aggregates/binding.h"

namespace decant {

const Registry& cleaning_registry() {
    static const Registry registry{aggregate_names(), add_point, add_smooth, add_merge, add_arbitrate, add_virtualize};
    return registry;
}

}  // namespace decant
