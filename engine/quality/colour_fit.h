// Splits a ladder of variances into noise and signal. What cannot be told from noise counts as noise.
#pragma once

#include "engine/data/colour.h"
#include "engine/quality/ladder.h"

namespace decant {

struct ColourFit {
    Colour colour;
    float ratio = 1;          // The variance of the noise, over that which shows from one reading to the next.
    uint8_t quiet_rungs = 1;  // On so many of the lowest rungs the signal hardly shows.

    void persist(Archive& archive) { archive(1, colour, 2, ratio, 3, quiet_rungs); }
};

ColourFit fit_colour(const Ladder& ladder);

// What noise of this colour, and of variance 1, gives on a rung.
double rung_gain(size_t rung, const Colour& colour);

}  // namespace decant
