#include "optimizer/forecast/residual_model.h"

#include <cmath>

#include "tests/unit/catch.h"

namespace decant {
namespace {

TEST_CASE("the probability of keeping a limit follows the residuals of the forecast", "[residual_model]") {
    ResidualModel residuals;
    for (int turn = 0; turn < 400; ++turn) residuals.add(turn % 2 == 0 ? 0.07 : 0.03);
    const auto probability = [&](double excess) { return std::exp(-residuals.negative_log_probability(excess)); };
    // The residuals are 0.05 ± 0.02, and the probabilities are from a table of the normal distribution.
    CHECK(std::abs(probability(-0.05) - 0.5) < 0.02);
    CHECK(std::abs(probability(-0.03) - 0.159) < 0.02);
    CHECK(std::abs(probability(-0.09) - 0.977) < 0.01);

    // A search can find its way back from any distance.
    for (int step = 0; step < 500; ++step)
        REQUIRE(residuals.negative_log_probability(0.01 * (step + 1)) >
                residuals.negative_log_probability(0.01 * step));

    // The children of a parent that was lucky do worse than it.
    residuals.rebase(-0.02);
    CHECK(probability(-0.05) < 0.4);
}

}  // namespace
}  // namespace decant
