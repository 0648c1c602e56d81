#include "cleaning/stages.h"

#include "cleaning/aggregates/binding.h"
#include "cleaning/methods/filter.h"

namespace decant {

const Registry& cleaning_registry() {
    static const Registry registry{aggregate_names(),
                                   add_point,
                                   add_smooth,
                                   add_merge,
                                   add_arbitrate,
                                   add_virtualize,
                                   {{"ewma", add_ewma}, {"highpass", add_highpass}, {"lowpass", add_lowpass}}};
    return registry;
}

}  // namespace decant
