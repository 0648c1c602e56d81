// A normal distribution of the forecast's residuals on one limit, which says how likely a setting is to keep it.
#pragma once

namespace decant {

class ResidualModel {
public:
    // `residual` is a replay's excess over the limit, less the excess that was forecast.
    void add(double residual);
    // The forecast is now anchored at the replay that had this residual.
    void rebase(double residual);
    // Minus the logarithm of the probability that the limit is kept, where the forecast gives this excess.
    [[nodiscard]] double negative_log_probability(double excess) const;

private:
    double mean_ = 0;
    double variance_ = 1e-4;  // The prior is a standard deviation of 1%, and weighs as one replay.
    double count_ = 1;
};

}  // namespace decant
