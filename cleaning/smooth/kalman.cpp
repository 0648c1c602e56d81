// kalman(sigmas => 4): a reading far from a Kalman filter's prediction is an outlier, unless it starts a step.
#include "cleaning/repair/method.h"

namespace decant {
namespace {

class Kalman final : public RepairMethod {
public:
    explicit Kalman(double sigmas) : RepairMethod({readings_to_predict}, {readings_to_confirm}, sigmas) {}

    [[nodiscard]] size_t first_good(const SignalHistory& history, std::span<const Reading> readings) const override {
        if (needs_start(history, readings.front().time)) return first_at_start(history, readings);
        return first_expected_or_step(readings, [&](Time time) { return history.tracker.expect(time); }, plain_sigmas);
    }
};

}  // namespace

Status add_kalman(Plan& plan, const MethodRequest& request) {
    DECANT_TRY(request.check_arguments({"sigmas"}));
    DECANT_LET(sigmas, sigmas_of(request, 4));
    return add_repair(plan, request, std::make_shared<Kalman>(sigmas));
}

}  // namespace decant
