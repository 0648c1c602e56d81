#include "optimizer/forecast/forecast.h"

#include <cmath>

#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

TEST_CASE("a forecast follows each parameter, whatever it was asked before", "[forecast]") {
    const Compiled compiled = compile(R"(
        CREATE STREAM s (ts TIME, v REAL) EVERY 1s;
        CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER AUTO(1 TO 50) ROWS
        JOIN (FROM s SAMPLE AUTO(0.01 TO 1) USING mean SELECT v AS w) WITHIN 1h
        SELECT (v + w) / 2 AS v;)");
    const Graph graph(compiled.plan);
    const Genome genome(graph, {1, 1}, {std::nullopt, std::nullopt});
    Goal goal;
    goal.limits.push_back({{Aspect::amount, 0}});
    Forecast forecast(genome, goal);
    // A result has the readings of a window on one side, and those of a block on the other.
    const auto amount = [&](double rows, double rate) {
        return std::lround(forecast.predict(genome.describe({rows, rate})).front().mean);
    };
    CHECK(amount(10, 0.5) == 10 + 2);
    CHECK(amount(10, 0.5) == 10 + 2);
    CHECK(amount(30, 0.5) == 30 + 2);
    CHECK(amount(30, 0.125) == 30 + 8);
    CHECK(amount(10, 0.5) == 10 + 2);

    // A replay of another setting shows that each row stands for three readings.
    ReplayResult outcome;
    for (const Node& node : graph.nodes()) {
        EdgeStats& edge = outcome.edges.emplace_back();
        edge.columns.assign(node.schema->fields.size(), {.amount = node.in_head() ? 3 : null_real});
    }
    forecast.learn(genome.describe({20, 0.25}), outcome);
    CHECK(amount(10, 0.5) == 30 + 6);
}

TEST_CASE("a deadband that is twice as wide is forecast to pass half the rows", "[forecast]") {
    const Compiled compiled =
        compile("CREATE STREAM s (ts TIME, v REAL) EVERY 1s; CREATE QUERY q AS FROM s DEADBAND v AUTO(0.1 TO 10);");
    const Graph graph(compiled.plan);
    const Genome genome(graph, {1}, {std::nullopt});
    Goal goal;
    goal.limits.push_back({{Aspect::volume}});
    Forecast forecast(genome, goal);
    const double narrow = forecast.predict(genome.describe({1})).front().mean;
    const double wide = forecast.predict(genome.describe({2})).front().mean;
    CHECK(std::abs((narrow / wide) - 2) < 1e-9);
}

}  // namespace
}  // namespace decant::testing
