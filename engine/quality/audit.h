// Tests of a query's error bars on readings that it has. It is for people to read: no result depends on it, and it is
// no part of a snapshot.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace decant {

enum class AuditTest : uint8_t { reading, mean, gap, fill, twin, twin_mean };
constexpr std::array<std::string_view, 6> audit_test_names{"reading", "mean", "gap", "fill", "twin", "twin_mean"};

struct AuditCount {
    uint64_t tests = 0;
    uint64_t held = 0;

    void add(const AuditCount& other) {
        tests += other.tests;
        held += other.held;
    }
};

// One kind of test on one column. Workers may record side by side.
class AuditTally {
public:
    void record(bool held) {
        tests_.fetch_add(1, std::memory_order_relaxed);
        if (!held) missed_.fetch_add(1, std::memory_order_relaxed);
    }
    // Until then every chance of a test is taken, so that slow sensors get a figure too.
    [[nodiscard]] bool has_enough() const { return tests_ >= enough; }

    [[nodiscard]] AuditCount total() const { return {tests_, tests_ - missed_}; }
    [[nodiscard]] AuditCount recent() const { return {total().tests - older_.tests, total().held - older_.held}; }
    // Between batches.
    void age() {
        if (tests_ - newer_.tests >= enough) older_ = std::exchange(newer_, total());
    }

private:
    static constexpr uint64_t enough = 5'000;

    std::atomic<uint64_t> tests_ = 0;
    std::atomic<uint64_t> missed_ = 0;
    AuditCount older_;
    AuditCount newer_;
};

class Audit {
public:
    using Subject = std::pair<std::string, AuditTest>;

    // Good for as long as the audit is.
    AuditTally& tally(const std::string& column, AuditTest test) { return tallies_[{column, test}]; }
    [[nodiscard]] const std::map<Subject, AuditTally>& tallies() const { return tallies_; }
    void age() {
        for (auto& [subject, tally] : tallies_) tally.age();
    }

private:
    std::map<Subject, AuditTally> tallies_;
};

// Null where nothing is audited.
inline AuditTally* tally_in(Audit* audit, const std::string& column, AuditTest test) {
    return audit != nullptr ? &audit->tally(column, test) : nullptr;
}

}  // namespace decant
