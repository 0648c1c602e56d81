// What each kind of subscriber gets of the rows that change or withdraw earlier ones.
#include "daemon/runtime/publisher.h"

#include "daemon/connectors/mqtt/retained_times.h"
#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

struct Listener final : Subscriber {
    void write(const std::string& its_header, std::string_view its_lines, size_t its_rows) override {
        header = its_header;
        lines += its_lines;
        rows += its_rows;
    }
    void cannot_erase(size_t withdrawn, size_t blanked) override { unerased = {withdrawn, blanked}; }

    std::string header;
    std::string lines;
    size_t rows = 0;
    std::pair<size_t, size_t> unerased;
};

struct Published {
    struct Row {
        Time seconds;
        double value;
        int64_t revision = 0;
    };

    explicit Published(const std::string& column = "v")
        : plan(compile("CREATE STREAM s (ts TIME, id KEY, " + column +
                       " REAL) REPLAY; CREATE QUERY q AS FROM s QUALITY WINDOW 3;")
                   .plan) {}

    std::shared_ptr<Listener> listen(Format format, Revisions revisions, QualityForm quality = QualityForm::none) {
        auto listener = std::make_shared<Listener>();
        publisher.add(listener, {.format = format, .quality = quality, .measurement = "q", .revisions = revisions});
        return listener;
    }

    [[nodiscard]] Batch batch_of(const std::vector<Row>& rows) const {
        Batch batch(plan->output.schema, std::make_shared<KeyTable>());
        std::string key;
        append_key_part(key, "a");
        for (const Row& row : rows) {
            batch.start_row(row.seconds * second, batch.keys->intern(key), RowState::kept, {});
            batch.revisions.set(batch.size() - 1, batch.size(), row.revision);
            batch.columns[0].push(Measurement{.value = row.value});
        }
        return batch;
    }

    // A first row, then a change, a row that is blanked and one that is withdrawn.
    void tell_story() {
        publisher.push(batch_of({{4, 1.5}}));
        publisher.amend(batch_of({{1, 2.5, 1}, {2, null_real, 2}, {3, null_real, -3}}), 1);
    }

    std::shared_ptr<const Plan> plan;
    Publisher publisher{plan, [] { return min_time; }};
};

// Each row as the seconds of its time, and each quality record as its seconds from and to, and its rows.
std::string outline_of(std::string_view lines) {
    std::string outline;
    for (const std::string_view line : split(lines, '\n')) {
        const auto after = [&](std::string_view label, size_t skipped, size_t length) {
            return std::string(line.substr(line.find(label) + label.size() + skipped, length));
        };
        if (line.starts_with(R"({"_quality")"))
            outline += '[' + after(R"("from":")", 17, 2) + '-' + after(R"("to":")", 17, 2) + ' ' +
                       after(R"("rows":)", 0, 1) + "] ";
        else if (!line.empty())
            outline += after(R"("ts":")", 17, 2) + ' ';
    }
    return outline;
}

TEST_CASE("only those who ask get marked revisions", "[publisher]") {
    Published query;
    const auto plain = query.listen(Format::line, Revisions::none);
    const auto store = query.listen(Format::line, Revisions::overwrite);
    const auto line = query.listen(Format::line, Revisions::marked);
    const auto json = query.listen(Format::json, Revisions::marked);
    const auto csv = query.listen(Format::csv, Revisions::marked);
    const auto table = query.listen(Format::table, Revisions::marked);
    query.tell_story();

    CHECK(plain->lines == "q,id=a v=1.5 4000000000\n");
    CHECK(store->lines == "q,id=a v=1.5 4000000000\n q,id=a v=2.5 1000000000\n q,id=a _empty=true 2000000000\n");
    CHECK(line->lines ==
          "q,id=a v=1.5 4000000000\nq,id=a v=2.5,revision=1i,withdrawn=false 1000000000\n"
          "q,id=a revision=2i,withdrawn=false 2000000000\nq,id=a revision=3i,withdrawn=true 3000000000\n");
    CHECK(json->lines == R"({"ts":"1970-01-01T00:00:04Z","id":"a","v":1.5}
{"ts":"1970-01-01T00:00:01Z","id":"a","v":2.5,"revision":1,"withdrawn":false}
{"ts":"1970-01-01T00:00:02Z","id":"a","v":null,"revision":2,"withdrawn":false}
{"ts":"1970-01-01T00:00:03Z","id":"a","v":null,"revision":3,"withdrawn":true}
)");
    CHECK(csv->header + csv->lines ==
          "ts,id,v,revision,withdrawn\n1970-01-01T00:00:04Z,a,1.5,,\n1970-01-01T00:00:01Z,a,2.5,1,false\n"
          "1970-01-01T00:00:02Z,a,,2,false\n1970-01-01T00:00:03Z,a,,3,true\n");
    CHECK(table->header.ends_with("v  revision  withdrawn\n"));
    CHECK(table->lines.ends_with("-         3       true\n"));
    CHECK(std::vector{plain->rows, store->rows, line->rows} == std::vector<size_t>{1, 3, 4});
    CHECK(store->unerased == std::pair<size_t, size_t>(1, 1));
    CHECK(line->unerased == std::pair<size_t, size_t>(0, 0));
}

TEST_CASE("a withdrawn row has no quality", "[publisher]") {
    Published query;
    const auto line = query.listen(Format::line, Revisions::marked, QualityForm::inline_columns);
    const auto csv = query.listen(Format::csv, Revisions::marked, QualityForm::inline_columns);
    query.publisher.push(query.batch_of({{3, null_real, -1}}));
    CHECK(line->lines == "q,id=a revision=1i,withdrawn=true 3000000000\n");
    CHECK(csv->header == "ts,id,v,v_accuracy,v_confidence,v_completeness,v_amount,timeliness,revision,withdrawn\n");
    CHECK(csv->lines == "1970-01-01T00:00:03Z,a,,,,,,,1,true\n");
}

TEST_CASE("a column that has the name of a mark gives way", "[publisher]") {
    Published query("revision");
    const auto marked = query.listen(Format::line, Revisions::marked);
    const auto plain = query.listen(Format::line, Revisions::none);
    query.publisher.push(query.batch_of({{1, 7, 2}}));
    CHECK(marked->lines == "q,id=a revision_=7.0,revision=2i,withdrawn=false 1000000000\n");
    CHECK(plain->lines == "q,id=a revision=7.0 1000000000\n");
}

TEST_CASE("each quality record covers the times of its rows, and no revision", "[publisher]") {
    Published query;
    const auto marked = query.listen(Format::json, Revisions::marked, QualityForm::windows);
    const auto plain = query.listen(Format::json, Revisions::none, QualityForm::windows);
    query.publisher.push(query.batch_of({{20, 1}, {21, 1}}));
    query.publisher.amend(query.batch_of({{11, 1, 1}, {12, null_real, -1}}), 0);
    query.publisher.push(query.batch_of({{22, 1}, {23, 1}, {5, 1}, {7, 1}, {6, 1}}));
    CHECK(outline_of(plain->lines) == "20 21 22 [20-22 3] 23 [23-23 1] 05 07 06 [05-07 3] ");
    CHECK(outline_of(marked->lines) == "20 21 11 [11-11 1] 12 22 [20-22 3] 23 [23-23 1] 05 07 06 [05-07 3] ");
}

TEST_CASE("a run goes on after a revision and a restart", "[publisher]") {
    Published before;
    Published after;
    std::vector<std::shared_ptr<Listener>> listeners;
    for (Published* query : {&before, &after})
        for (const Revisions revisions : {Revisions::none, Revisions::marked})
            listeners.push_back(query->listen(Format::json, revisions, QualityForm::windows));
    before.publisher.push(before.batch_of({{20, 1}, {21, 1}}));
    before.publisher.amend(before.batch_of({{11, 1, 1}}), 0);
    REQUIRE(restore_from(snapshot_of({"publisher"}, before.publisher), {"publisher"}, after.publisher));
    after.publisher.push(after.batch_of({{22, 1}}));
    CHECK(outline_of(listeners[2]->lines) == "22 [20-22 3] ");
    CHECK(outline_of(listeners[3]->lines) == "22 [20-22 3] ");
}

TEST_CASE("a topic that is forgotten still keeps its newer retained row", "[publisher]") {
    RetainedTimes retained;
    const auto topics = static_cast<Time>(limits::sensors) + 1;
    Time admitted = 0;
    for (Time topic = 1; topic <= topics; ++topic) admitted += retained.admit(std::to_string(topic), topic) ? 1 : 0;
    CHECK(admitted == topics);
    CHECK_FALSE(retained.admit("2", 1));
    CHECK(retained.admit("2", topics));
    CHECK(retained.admit("2", topics));
    CHECK(retained.admit("2", max_time));
    CHECK(retained.admit("2", topics));
}

}  // namespace
}  // namespace decant::testing
