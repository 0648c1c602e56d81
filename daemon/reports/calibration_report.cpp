// SHOW CALIBRATION: how often a query's error bars have held in its own tests.
#include "daemon/reports/report.h"

namespace decant {
namespace {

struct Counts {
    AuditCount total;
    AuditCount recent;
};

// A query's bars rest on those of the queries that it reads.
void find_upstream(const Catalog& catalog, const std::string& name, std::set<std::string, NameOrder>& found) {
    const auto query = catalog.queries.find(name);
    if (query == catalog.queries.end() || !found.insert(name).second) return;
    find_upstream(catalog, query->second->source, found);
    for (const std::string& joined : query->second->joined) find_upstream(catalog, joined, found);
}

}  // namespace

Json show_calibration(const Dataflow& dataflow, const DaemonStatus& daemon, const std::string& name) {
    // With fewer, a few unlucky misses would decide the summary.
    constexpr uint64_t fewest_tests = 200;
    std::set<std::string, NameOrder> queries;
    find_upstream(dataflow.catalog(), name, queries);
    std::map<Audit::Subject, Counts> counts;
    const auto add = [&](const Audit::Subject& subject, const AuditTally& tally) {
        counts[subject].total.add(tally.total());
        counts[subject].recent.add(tally.recent());
    };
    for (const std::string& query : queries) {
        const std::vector<const Dataflow*> parts = daemon.parts_with(query);
        for (const Dataflow* part : parts.empty() ? std::vector{&dataflow} : parts)
            part->queries().at(query)->pipeline->read_audit(add);
    }

    Json rows = Json::array();
    double lowest = unknown;
    for (const auto& [subject, count] : counts) {
        if (count.total.tests == 0) continue;
        const double coverage = static_cast<double>(count.recent.held) / static_cast<double>(count.recent.tests);
        if (count.recent.tests >= fewest_tests) lowest = std::min(lowest, coverage);
        rows.push_back({{"column", subject.first},
                        {"test", audit_test_names.at(static_cast<size_t>(subject.second))},
                        {"coverage", coverage},
                        {"tests", count.total.tests},
                        {"held", count.total.held}});
    }
    return {{"level", dataflow.queries().at(name)->spec->plan->level.probability()},
            {"coverage", number_or_null(lowest)},
            {"rows", rows}};
}

}  // namespace decant
