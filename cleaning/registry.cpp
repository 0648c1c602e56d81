#include "cleaning/registry.h"

#include "cleaning/aggregates/binding.h"
#include "cleaning/merge/group_detector.h"
#include "cleaning/model/model_file.h"
#include "cleaning/repair/method.h"
#include "cleaning/smooth/filter.h"
#include "cleaning/stages/stages.h"

namespace decant {

const Registry& cleaning_registry() {
    static const Registry registry{aggregate_names(),
                                   add_point,
                                   add_smooth,
                                   add_merge,
                                   add_arbitrate,
                                   add_virtualize,
                                   {{"auto", add_auto},
                                    {"ewma", add_ewma},
                                    {"hampel", add_hampel},
                                    {"highpass", add_butterworth},
                                    {"kalman", add_kalman},
                                    {"lowpass", add_butterworth},
                                    {"presence", add_presence},
                                    {"speed", add_speed},
                                    {"trend", add_trend}},
                                   {{"auto", add_merge_auto}, {"buddy", add_buddy}},
                                   add_flag,
                                   add_training,
                                   add_prediction,
                                   load_model};
    return registry;
}

}  // namespace decant
