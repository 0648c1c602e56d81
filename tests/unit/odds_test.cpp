#include "optimizer/forecast/odds.h"

#include <cmath>

#include "tests/unit/catch.h"

namespace decant {
namespace {

TEST_CASE("the odds of keeping a limit follow the misses of the forecast", "[odds]") {
    Odds odds;
    for (int turn = 0; turn < 400; ++turn) odds.add(turn % 2 == 0 ? 0.07 : 0.03);
    const auto chance = [&](double strain) { return std::exp(-odds.surprise(strain)); };
    // The misses are 0.05 ± 0.02, and the chances are from a table of the normal distribution.
    CHECK(std::abs(chance(-0.05) - 0.5) < 0.02);
    CHECK(std::abs(chance(-0.03) - 0.159) < 0.02);
    CHECK(std::abs(chance(-0.09) - 0.977) < 0.01);

    // A search can find its way back from any distance.
    for (int step = 0; step < 500; ++step) REQUIRE(odds.surprise(0.01 * (step + 1)) > odds.surprise(0.01 * step));

    // The children of a parent that was lucky do worse than it.
    odds.rebase(-0.02);
    CHECK(chance(-0.05) < 0.4);
}

}  // namespace
}  // namespace decant
