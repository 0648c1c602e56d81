// Turns what streams and queries notice into the rows of sys.health: one when a trouble starts, however many queries
// see it, and one when the last trouble of that column is over.
#pragma once

#include <map>
#include <set>

#include "daemon/runtime/ledger.h"

namespace decant {

constexpr std::string_view health_stream = "sys.health";
constexpr std::string_view health_statement =
    "CREATE STREAM sys.health (stream KEY, sensor KEY, column KEY, event TEXT, detail TEXT, query TEXT, seen INT) "
    "LATENESS 0;";

// Its keys, with commas between them.
std::string sensor_name(std::string_view key);

class HealthBoard {
public:
    // `wall` is `dawn` if there is no wall clock.
    void post(std::vector<RejectQueue::Notice> notices, Time wall, Batch& rows);
    // A query has stopped, or a stream has gone.
    void withdraw(const std::string& name);
    [[nodiscard]] bool is_outvoted(const std::string& stream, std::string_view key, const std::string& column) const;
    void persist(Archive& archive) { archive(troubles_, last_shifts_, newest_); }

private:
    using Subject = std::tuple<std::string, std::string, std::string>;  // Stream, key and column.

    // False if it is no news.
    bool take(const RejectQueue::Notice& notice);

    // Who has found a trouble that still lasts: queries, or no name for the stream.
    std::map<Subject, std::set<std::string>> troubles_;
    std::map<Subject, Time> last_shifts_;
    Time newest_ = dawn;
};

}  // namespace decant
