/* libdecant from C: embed_test FILE, where the FILE is a kept snapshot of `half_way`. */
#include <decant.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(claim) expect((claim), #claim, __LINE__)
#define FAILS(call, code) EXPECT((call) == -1 && strcmp(decant_error_code(), code) == 0)

static const int64_t second = 1000000000;
static const char* const script =
    "CREATE STREAM motes (ts TIME, room KEY, mote KEY, temp REAL ACCURACY 0.5 NOISE 0) EVERY 5s LATENESS 2s;"
    "CREATE QUERY rooms AS FROM motes POINT temp < 50 SMOOTH avg(temp) AS temp OVER 10s MERGE avg(temp) AS temp BY "
    "room;";
static int failures = 0;

static void expect(int holds, const char* claim, int line) {
    if (holds) return;
    printf("line %d: expected %s (last error: %s)\n", line, claim, decant_error_message());
    ++failures;
}

static int push(decant_session* session, const char* csv) {
    return decant_push(session, "motes", "csv", csv, strlen(csv), 0);
}

static const char* take(decant_session* session, const char* output) {
    decant_bytes rows;
    EXPECT(decant_take(session, output, &rows) == 0 && strlen(rows.data) == rows.size);
    return rows.data;
}

static int has(const char* text, const char* part) {
    return strstr(text, part) != NULL;
}

static decant_session* start(unsigned flags) {
    decant_session* session = NULL;
    EXPECT(decant_compile(script, NULL, flags, &session) == 0);
    EXPECT(decant_follow(session, NULL, "json") == 0);
    return session;
}

static void silence_closes_a_window_at_its_end_plus_the_lateness(unsigned flags) {
    decant_session* session = start(flags);
    EXPECT(push(session, "100,a,1,20\n105,a,1,22\n") == 0);
    EXPECT(decant_advance(session, 108 * second) == 0);
    EXPECT(decant_advance(session, (112 * second) - 1) == 0);
    EXPECT(*take(session, NULL) == 0);
    EXPECT(decant_advance(session, 112 * second) == 0);
    EXPECT(has(take(session, NULL), "{\"ts\":\"1970-01-01T00:01:40Z\",\"room\":\"a\",\"temp\":21.0,"));

    /* One is late. The other comes after a silence of more than MAX AHEAD, and is used all the same. */
    EXPECT(push(session, "109,a,1,30\n90000,a,1,7\n") == 0);
    EXPECT(decant_advance(session, 200000 * second) == 0);
    EXPECT(has(take(session, NULL), "{\"ts\":\"1970-01-02T01:00:00Z\",\"room\":\"a\",\"temp\":7.0,"));
    decant_bytes report;
    EXPECT(decant_report(session, &report) == 0);
    EXPECT(has(report.data, "\"received\":4,\"accepted\":3,\"rejected\":1,\"reasons\":{\"late\":1}"));
    decant_close(session);
}

/* It has a row that was not taken, a window that is open, and readings that wait. */
static decant_session* half_way(void) {
    decant_session* session = start(DECANT_SORT);
    EXPECT(decant_follow(session, "sys.rejects", "csv") == 0);
    EXPECT(push(session, "115,a,1,12\n110,a,1,10\n100,a,1,20\n105,a,1,99\n110,a,2,30\n") == 0);
    EXPECT(decant_advance(session, 113 * second) == 0);
    return session;
}

static void goes_on_from(const void* snapshot, size_t size) {
    decant_session* session = NULL;
    EXPECT(decant_restore(snapshot, size, &session) == 0);
    EXPECT(push(session, "115,a,2,32\n") == 0);
    EXPECT(decant_finish(session) == 0);
    const char* rows = take(session, "rooms");
    EXPECT(has(rows, "00:01:40Z\",\"room\":\"a\",\"temp\":20.0,\"temp_accuracy\":0.5,"));
    EXPECT(has(rows, "\"temp_completeness\":0.5,\"temp_amount\":1,"));
    EXPECT(has(rows, "00:01:50Z\",\"room\":\"a\",\"temp\":21.0,\"temp_accuracy\":0.5,"));
    EXPECT(has(rows, "\"temp_completeness\":1.0,\"temp_amount\":4,"));
    EXPECT(has(take(session, "sys.rejects"), ",motes,point,rooms,"));
    decant_close(session);
}

static void damaged_snapshots_are_refused(decant_bytes snapshot) {
    static char copy[1 << 16];
    decant_session* session = NULL;
    EXPECT(snapshot.size > 0 && snapshot.size <= sizeof copy);
    if (snapshot.size > sizeof copy) return;
    memcpy(copy, snapshot.data, snapshot.size);
    for (size_t at = 0; at < snapshot.size; at += 1 + (at / 16)) {
        FAILS(decant_restore(copy, at, &session), "bad_snapshot");
        copy[at] = (char)(copy[at] ^ 1);
        /* Bytes 4 to 7 are a version. */
        FAILS(decant_restore(copy, snapshot.size, &session), at / 4 == 1 ? "later_version" : "bad_snapshot");
        copy[at] = snapshot.data[at];
        EXPECT(session == NULL);
    }
}

static void bad_calls_fail_and_harm_nothing(void) {
    decant_session* session = NULL;
    decant_bytes bytes;
    FAILS(decant_compile("CREATE STREAM s (ts TIME);\nCREATE QUERY q AS FROM s POINT v > 0;", NULL, 0, &session),
          "unknown_column");
    EXPECT(has(decant_error_message(), "script:2:32"));
    FAILS(decant_compile("CREATE TABLE t FROM 't.csv';", NULL, 0, &session), "no_folder");
    FAILS(decant_compile(NULL, NULL, 0, &session), "usage");
    FAILS(decant_compile(script, NULL, 64, &session), "usage");
    FAILS(decant_compile(script, NULL, 0, NULL), "usage");
    FAILS(decant_restore(NULL, 9, &session), "usage");
    FAILS(decant_finish(NULL), "usage");
    decant_close(NULL);

    session = start(0);
    FAILS(decant_push(session, NULL, "csv", "", 0, 0), "unknown_stream");
    FAILS(decant_push(session, "rooms", "csv", "", 0, 0), "unknown_stream");
    FAILS(decant_push(session, "sys.rejects", "csv", "", 0, 0), "usage");
    FAILS(decant_push(session, "motes", NULL, "", 0, 0), "usage");
    FAILS(decant_push(session, "motes", "csv", NULL, 1, 0), "usage");
    FAILS(decant_follow(session, "nothing", "csv"), "unknown_query");
    FAILS(decant_follow(session, "motes", "senml"), "usage");
    FAILS(decant_follow(session, "ROOMS", "csv"), "usage");
    FAILS(decant_take(session, "motes", &bytes), "usage");
    FAILS(decant_take(session, NULL, NULL), "usage");
    FAILS(decant_advance(session, INT64_MIN), "bad_time");
    FAILS(decant_advance(session, INT64_MAX), "bad_time");
    EXPECT(push(session, "100,a,1,20\n") == 0);
    EXPECT(decant_finish(session) == 0);
    FAILS(push(session, "200,a,1,20\n"), "usage");
    FAILS(decant_snapshot(session, &bytes), "usage");
    EXPECT(has(take(session, NULL), "\"temp\":20.0,"));
    decant_close(session);
}

static void any_bytes_and_any_time_are_survived(unsigned flags) {
    static const char* const formats[] = {"json", "csv", "line", "senml"};
    char noise[4096];
    uint32_t state = 1;
    for (size_t i = 0; i < sizeof noise; ++i) {
        state = (state * 1664525U) + 1013904223U;
        noise[i] = (char)(state >> 24U);
    }
    decant_session* session = start(flags);
    EXPECT(decant_advance(session, -2208988800 * second) == 0);
    EXPECT(push(session, "1900-01-01T00:00:01Z,a,1,5\n") == 0);
    for (size_t i = 0; i < 4; ++i) EXPECT(decant_push(session, "motes", formats[i], noise, sizeof noise, 0) == 0);
    EXPECT(decant_advance(session, 5680281600 * second) == 0);
    EXPECT(decant_advance(session, 0) == 0);
    EXPECT(has(take(session, NULL), "\"temp\":5.0,"));
    decant_bytes report;
    EXPECT(decant_report(session, &report) == 0 && has(report.data, "\"malformed\":"));
    decant_close(session);
}

static void the_kept_snapshot_still_opens(const char* path) {
    static char kept[1 << 16];
    FILE* file = fopen(path, "rb");
    EXPECT(file != NULL);
    if (file == NULL) return;
    goes_on_from(kept, fread(kept, 1, sizeof kept, file));
    fclose(file);
}

int main(int count, char** arguments) {
    if (count != 2) return 2;
    EXPECT(decant_abi() == DECANT_ABI);
    for (unsigned flags = 0; flags <= DECANT_SORT; ++flags) {
        silence_closes_a_window_at_its_end_plus_the_lateness(flags);
        any_bytes_and_any_time_are_survived(flags);
    }
    bad_calls_fail_and_harm_nothing();

    decant_session* session = half_way();
    decant_bytes bytes;
    EXPECT(decant_describe(session, NULL, &bytes) == 0 && has(bytes.data, "\"keys\":[\"room\"],\"cannot_split\":null"));
    EXPECT(decant_snapshot(session, &bytes) == 0);
    goes_on_from(bytes.data, bytes.size);
    damaged_snapshots_are_refused(bytes);
    decant_close(session);
    the_kept_snapshot_still_opens(arguments[1]);
    return failures == 0 ? 0 : 1;
}
