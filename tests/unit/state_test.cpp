// Snapshots and swaps that must be refused.
#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

Compiled smoothing_over(const std::string& window) {
    return compile("CREATE STREAM s (ts TIME, v REAL); CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER " + window);
}

TEST_CASE("a snapshot that is damaged, cut short or of another plan is refused", "[state]") {
    const Compiled compiled = smoothing_over("5s");
    Transcript transcript(*compiled.plan);
    const std::string snapshot = Rig(compiled, transcript, transcript).pipeline->snapshot();
    const auto opens = [&](const Compiled& as, const std::string& bytes) {
        return static_cast<bool>(Pipeline::instantiate(as.plan, {}, bytes, transcript, transcript));
    };
    CHECK(opens(compiled, snapshot));
    CHECK_FALSE(opens(smoothing_over("6s"), snapshot));
    for (size_t at = 1; at < snapshot.size(); ++at) {
        std::string damaged = snapshot;
        damaged[at] = static_cast<char>(damaged[at] + 1);
        CHECK_FALSE(opens(compiled, damaged));
        CHECK_FALSE(opens(compiled, snapshot.substr(0, at)));
    }
}

TEST_CASE("a proposal is refused if it is stale or out of range", "[state]") {
    const Compiled compiled = smoothing_over("AUTO(2 TO 9) ROWS");
    Transcript transcript(*compiled.plan);
    const Rig rig(compiled, transcript, transcript);
    CHECK(rig.pipeline->apply({0, {10}}).error().code == "bad_parameter");
    CHECK(rig.pipeline->apply({0, {4}}));
    CHECK(rig.pipeline->apply({0, {5}}).error().code == "stale_proposal");
    CHECK(rig.pipeline->parameters().values == std::vector<double>{4});
}

}  // namespace
}  // namespace decant::testing
