// ewma(alpha => 0.2) or ewma(halflife => 30s): an exponentially weighted moving average.
#include <cmath>

#include "cleaning/smooth/filter.h"

namespace decant {

Status add_ewma(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"alpha", "halflife"}));
    DECANT_TRY(request.check_either("alpha", "halflife"));
    DECANT_LET(alpha, request.number("alpha", 0.2, slowest_filter, 1));
    DECANT_LET(halflife_s, request.seconds("halflife"));
    const auto design = [alpha = alpha, halflife_s = halflife_s](double period_s) {
        const double weight = halflife_s > 0 ? std::max(1 - std::exp2(-period_s / halflife_s), slowest_filter) : alpha;
        return std::vector<Section>{{.b0 = weight, .a1 = weight - 1}};
    };
    return add_filter(plan, request, design, request.find("halflife"));
}

}  // namespace decant
