// Tests of a query's error bars on readings that it has. It is for people to read: no result depends on it, and it is
// no part of a snapshot.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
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

// One kind of test on one column.
class AuditTally {
public:
    void record(bool held) {
        total_.add({1, held ? 1U : 0U});
        if (total_.tests - newer_.tests >= enough) older_ = std::exchange(newer_, total_);
    }
    // Until then every chance of a test is taken, so that slow sensors get a figure too.
    [[nodiscard]] bool has_enough() const { return total_.tests >= enough; }

    [[nodiscard]] AuditCount total() const { return total_; }
    [[nodiscard]] AuditCount recent() const { return {total_.tests - older_.tests, total_.held - older_.held}; }

private:
    static constexpr uint64_t enough = 5'000;

    AuditCount total_;
    AuditCount older_;
    AuditCount newer_;
};

class Audit {
public:
    using Subject = std::pair<std::string, AuditTest>;

    // Good for as long as the audit is.
    AuditTally& tally(const std::string& column, AuditTest test) { return tallies_[{column, test}]; }
    // For a worker, which must not count where others do.
    Audit& add_part() { return parts_.emplace_back(); }

    // A subject may come more than once.
    using Reader = std::function<void(const Subject&, const AuditTally&)>;
    void read(const Reader& reader) const {
        for (const auto& [subject, tally] : tallies_) reader(subject, tally);
        for (const Audit& part : parts_) part.read(reader);
    }

private:
    std::map<Subject, AuditTally> tallies_;
    std::list<Audit> parts_;
};

// Null where nothing is audited.
inline AuditTally* tally_in(Audit* audit, const std::string& column, AuditTest test) {
    return audit != nullptr ? &audit->tally(column, test) : nullptr;
}

}  // namespace decant
