#include "optimizer/control/demand.h"

#include "optimizer/replay/figures.h"

namespace decant {

size_t Demand::slot_at(Time time) const {
    return static_cast<size_t>((time - floor_to(time, per_)) / (per_ / Duration{slots})) % slots;
}

std::array<double, Demand::slots> Demand::profile() const {
    constexpr double even_share = 0.2;  // So much is spread over the period, for what no past one has had.
    Mean mean;
    for (const double rate : usual_) mean.add(rate);
    const auto at = [&](size_t slot) {
        return is_null(usual_.at(slot % slots)) ? mean.value() : usual_.at(slot % slots);
    };
    std::array<double, slots> rates{};
    for (size_t slot = 0; slot < slots; ++slot)
        rates.at(slot) =
            std::lerp((at(slot + slots - 1) + (2 * at(slot)) + at(slot + 1)) / 4, mean.value(), even_share);
    return rates;
}

void Demand::observe(Time now, Duration length, double amount, double memory_s) {
    constexpr double memory_in_periods = 4;
    const double seconds = to_seconds(length);
    const double periods = age_s_ / to_seconds(per_);
    const size_t slot = slot_at(now - (length / 2));
    if (slot != slot_ && slot_s_ > 0) {
        double& usual = usual_.at(slot_ % slots);
        const double rate = std::exchange(slot_amount_, 0) / std::exchange(slot_s_, 0);
        usual =
            is_null(usual) ? rate : std::lerp(usual, rate, 1 / std::min(1 + std::floor(periods), memory_in_periods));
    }
    slot_ = slot;
    slot_amount_ += amount;
    slot_s_ += seconds;
    age_s_ += seconds;

    // The first settings are far from the right one, so what they showed is soon forgotten.
    const double kept = std::exp(-seconds / std::min(memory_s, age_s_ / 3));
    const double usual = periods >= 1 ? profile().at(slot) : null_real;
    recent_ = (recent_ * kept) + amount;
    recent_s_ = (recent_s_ * kept) + seconds;
    recent_usual_ = (recent_usual_ * kept) + (is_null(usual) ? amount : usual * seconds);
    profiled_s_ = (profiled_s_ * kept) + (is_null(usual) ? 0 : seconds);
}

double Demand::rest(Time now, double row) const {
    // The present says less and less of later slots: in a sixth of the period, its say falls by e.
    const double fading_s = to_seconds(per_) / 6;
    const Time end = floor_to(now, per_) + per_;
    if (!is_known()) return 0;
    if (profiled_s_ == 0 || recent_usual_ == 0) return (recent_ + (row / 3)) / recent_s_ * to_seconds(end - now);
    const double liveliness = (recent_ + (row / 2)) / (recent_usual_ + (row / 2));
    const std::array<double, slots> rates = profile();
    double rest = 0;
    for (Time from = now; from < end;) {
        const Time to = floor_to(from, per_ / Duration{slots}) + (per_ / Duration{slots});
        const double say = std::exp(-to_seconds(from - now) / fading_s);
        const double factor = liveliness < 1 ? std::pow(liveliness, say) : std::lerp(1, liveliness, say);
        rest += rates.at(slot_at(from)) * factor * to_seconds(to - from);
        from = to;
    }
    return rest;
}

}  // namespace decant
