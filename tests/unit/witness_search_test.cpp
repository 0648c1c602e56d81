#include "daemon/connectors/http/witness_search.h"

#include "tests/unit/catch.h"

namespace decant::testing {
namespace {

// Chunk 0 has one row. A chunk of two more comes just after the first look at the spool.
class GrowingSpool final : public Backlog {
public:
    [[nodiscard]] uint64_t last_number() const override { return std::exchange(last_, 1); }
    [[nodiscard]] Chunk copy_of(uint64_t number) const override {
        return {.number = number, .rows = number + 1, .lines = number == 0 ? "1\n" : "2\n3\n"};
    }

private:
    mutable uint64_t last_ = 0;
};

TEST_CASE("rows that come while a witness is sought are tried in their order", "[witness_search]") {
    const GrowingSpool spool;
    WitnessSearch search({0, 1});
    CHECK_FALSE(search.pick(spool).has_value());
    search.start_round();
    const auto witness = search.pick(spool).value_or(WitnessSearch::Candidate{{}, 9});
    CHECK(witness.chunk.number == 1);
    CHECK(witness.row == 0);
}

}  // namespace
}  // namespace decant::testing
