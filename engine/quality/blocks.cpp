#include "engine/quality/blocks.h"

namespace decant {
namespace {

// docs/internals/calibration.md says on which data these were chosen. All are ratios of variances.
// The upper variance falls by this share in a calmer window. A wild one raises it only a little of the way.
constexpr double fall = 0.07;
constexpr double least_rise = 2;
// The next window may be livelier than those.
constexpr double headroom = 1.5;
// The pooled variance takes in no more than this many times itself. Chance makes it of the noise over the root of its
// freedom.
constexpr double largest_ratio = 4;
constexpr double by_chance = 2.7;
constexpr double memory_in_freedom = 500;
constexpr double fewest_windows = 4;

float narrowed(double variance) {
    return static_cast<float>(
        std::clamp<double>(variance, -std::numeric_limits<float>::max(), std::numeric_limits<float>::max()));
}

}  // namespace

void Reach::learn(const MeanSquare& spread, double overlap) {
    if (spread.freedom <= 0 || !std::isfinite(spread.seen + spread.noise)) return;
    const double own = spread.sure_excess();
    const double upper = upper_;
    const double from = std::max(upper, spread.noise);
    if (own <= upper)
        upper_ = narrowed(std::max(own, upper * (1 - (fall / overlap))));
    else if (own <= from || from == 0 || !is_known())
        upper_ = narrowed(own);
    else
        upper_ = narrowed(std::min(own, from * std::pow(std::max(least_rise, std::cbrt(own / from)), 1 / overlap)));
    const double usual = usual_;
    const double excess = std::min(spread.seen, largest_ratio * (spread.noise + std::max(0.0, usual))) - spread.noise;
    const double freedom = std::min(spread.freedom, memory_in_freedom / fewest_windows) / overlap;
    freedom_ = static_cast<float>(std::min(freedom_ + freedom, memory_in_freedom));
    usual_ = narrowed(usual + ((excess - usual) * freedom / freedom_));
}

double Reach::variance(double noise) const {
    const double usual = usual_;
    const bool is_clear = is_known() && usual * std::sqrt(freedom_) > by_chance * noise;
    const double highest = std::max<double>(upper_, is_clear ? usual : 0);
    // A signal that has long had the same spread in every window needs no headroom.
    const double uneven = is_clear ? std::min(headroom, highest / usual) : headroom;
    return std::lerp(headroom, uneven, freedom_ / memory_in_freedom) * highest;
}

Blocks::Blocks(const Window& window, Reach& past, const Level& level) : squared_z_(squared(level.z())) {
    if (window.lost > 0) {
        measure(window);
        // With no past, the signal may be a trend of which only a part has shown.
        const double own = window.spread.sure_excess() / (past.is_known() ? shown_ : squared(shown_));
        reach_ = std::max(own, past.variance(window.spread.noise));
    }
    if (shown_ > 0.5) past.learn(window.spread, window.overlap);
}

void Blocks::measure(const Window& window) {
    // Runs that chance makes, with this margin, are covered by the rule for single readings. A loss above this counts
    // as chance only if it does not come from the longest run.
    constexpr double highest_random_loss = 0.35;
    constexpr double margin = 1.2;
    constexpr double shortest_block = 2.5;
    const double lost = window.lost;
    // From here on the unit is the time from one row to the next.
    const double rows = window.rows / (1 - lost);
    const double step_s = window.length_s / rows;
    const double missing = rows * lost;
    if (!(step_s > 0)) return;
    const Spacing& spacing = window.spacing;
    const auto run_of = [&](double gap_s) { return std::clamp(gap_s / step_s, 0.0, missing); };
    const double before = run_of(window.first_s - (step_s / 2));
    const double after = run_of(window.length_s - window.first_s - spacing.last_s_ - (step_s / 2));
    const double inside = run_of(spacing.longest_ - step_s);
    const double inner_squares =
        (spacing.squares_ / squared(step_s)) - (2 * spacing.last_s_ / step_s) + window.rows - 1;
    const double squares =
        std::min(squared(before + 0.5) + squared(after + 0.5) + std::clamp(inner_squares, 0.0, inside * missing),
                 squared(missing));

    shown_ = std::max(1 - (std::sqrt(squares) / rows), 1 - lost + window.in_band);
    const double others = missing - std::max({before, after, inside});
    const double chance = std::max(std::min(lost, highest_random_loss), others / (others + window.rows));
    const double clumps = std::max(0.0, squares - (margin * missing * (1 + chance) / (1 - chance))) / squared(rows);
    // Each block is off by itself. But together they cannot move a mean by more than sqrt(lost / came) deviations, nor
    // by more than a single reading is off.
    blur_ = std::min({headroom * clumps / shown_, lost / (squared_z_ * (1 - lost)), headroom});
    const auto share_of = [&](double run) { return run >= shortest_block ? run / rows : 0; };
    before_ = share_of(before);
    after_ = share_of(after);
    longest_ = blur_ > 0 ? std::max({before_, after_, share_of(inside)}) : 0;
}

double Blocks::of_change(double share) const {
    // In deviations: a trend spans 3.5 in a window, and a signal that wanders gets further in a small part of one.
    constexpr double whole_span = 3.5;
    constexpr double in_a_part = 5;
    return reach_ * std::min(squared(whole_span), squared(in_a_part) * share) / squared_z_;
}

}  // namespace decant
