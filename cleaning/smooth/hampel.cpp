// hampel(window => 7, sigmas => 3): a reading far from the median of those around it is an outlier.
#include "cleaning/repair/method.h"

namespace decant {
namespace {

class Hampel final : public RepairMethod {
public:
    Hampel(Horizon half, double sigmas) : RepairMethod(half, half, sigmas / 2), sigmas_(sigmas) {}

    [[nodiscard]] size_t first_good(const SignalHistory& history, std::span<const Reading> readings) const override {
        return first_near_median(history, readings, sigmas_);
    }

private:
    double sigmas_;
};

}  // namespace

Status add_hampel(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"window", "sigmas"}));
    DECANT_LET(window, window_of(request, 7, 3));
    DECANT_LET(sigmas, sigmas_of(request, 3));
    return add_repair(plan, request, std::make_shared<Hampel>(Horizon{window.rows / 2, (window.time + 1) / 2}, sigmas));
}

}  // namespace decant
