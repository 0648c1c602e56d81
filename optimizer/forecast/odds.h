// How far replays fall from the forecast, and so how likely a setting is to keep a limit.
#pragma once

namespace decant {

class Odds {
public:
    // By how much more a replay strained the limit than was forecast.
    void add(double miss);
    // The forecast is now anchored at the replay that had this miss.
    void rebase(double miss);
    // Minus the logarithm of the chance that the limit is kept, where the forecast gives this strain.
    [[nodiscard]] double surprise(double strain) const;

private:
    double mean_ = 0;
    double variance_ = 1e-4;
    double count_ = 1;
};

}  // namespace decant
