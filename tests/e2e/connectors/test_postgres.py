"""The PostgreSQL sink, against a real server."""
import json
import os
import re
import signal
import tempfile
from pathlib import Path

from harness import Test, certificate, eventually
from servers import Postgres, request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL ACCURACY 0.5) LATENESS 0 REPLAY;"
PLAIN = STREAM + "CREATE QUERY q AS FROM s INTO db;"
SUMS = STREAM + "CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s WHERE v > 0 POINT v < 100 ELSE NULL INTO db;"


def send(daemon, values, sensor="a"):
    """The values are by their seconds."""
    daemon.feed("".join(f"s,id={sensor} v={value} {second}000000000\n" for second, value in values.items()))


class PostgresSink(Test):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.tls = certificate(Path(folder.name), "database")
        cls.database = Postgres(cls.addClassCleanup, cls.tls).start()

    def setUp(self):
        super().setUp()
        self.database.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def daemon(self, script=PLAIN, sources=None, **sink):
        return self.serve(script, sources, state="state", http="127.0.0.1:0",
                          sinks={"db": {"to": self.database.url, **sink}})

    def await_counts(self, daemon, **counts):
        eventually(lambda: ({"queued": 0, "lost": 0} | counts).items() <= daemon.show("SINKS").items(),
                   state=lambda: daemon.show("SINKS"))

    def await_fault(self, daemon, words, row=0):
        def sink():
            return daemon.ask("SHOW SINKS;")["rows"][row]
        eventually(lambda: words in (sink()["fault"] or ""), state=sink)
        self.assertEqual(sink()["lost"], 0)

    def values(self, table="q", column="v"):
        rows = self.database.rows(f"SELECT extract(epoch FROM ts) AS second, {column} AS v FROM {table}")
        self.assertEqual(len(rows), len({row["second"] for row in rows}))
        return {row["second"]: row["v"] for row in rows}

    def columns(self, table):
        return {row["attname"]: row["type"] for row in self.database.rows(
            f"SELECT attname, atttypid::regtype AS type FROM pg_attribute WHERE attrelid = '{table}'::regclass "
            "AND attnum > 0")}

    def test_each_query_gets_a_typed_table_which_grows_with_it(self):
        daemon = self.daemon("CREATE STREAM s (at TIME, id KEY, v REAL ACCURACY 0.5, n INT, ok BOOL, note TEXT) REPLAY "
                             "LATENESS 0; CREATE QUERY q AS FROM s SELECT v, n, ok, note INTO db;"
                             "CREATE QUERY named AS FROM s SELECT 'q' AS query INTO db;", table="Plant.{query}")
        daemon.feed('s,id=a v=1.5,n=9007199254740993i,ok=true,note="x" 1000000000\ns v=2 2000000000\n')
        self.await_counts(daemon, written=4)
        self.assertEqual(self.columns('"Plant".q'), {
            "at": "timestamp with time zone", "id": "text", "n": "bigint", "ok": "boolean", "note": "text",
            **dict.fromkeys(["v", "v_accuracy", "v_confidence", "v_completeness", "v_amount", "timeliness"],
                            "double precision")})
        key = self.database.run("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'q_pkey'")
        self.assertEqual(key, "PRIMARY KEY (id, at)\n")
        self.assertEqual(self.database.run('SELECT at, id, v, v_accuracy, n, ok, note FROM "Plant".q ORDER BY at'),
                         "1970-01-01 00:00:01+00|a|1.5|0.5|9007199254740993|t|x\n1970-01-01 00:00:02+00||2|0.5|||\n")
        self.assertEqual(self.database.run('SELECT query FROM "Plant".named'), "q\nq\n")
        daemon.ask("CREATE OR REPLACE QUERY named AS FROM s SELECT 'q' AS query, 2 * v AS twice INTO db;")
        daemon.feed("s,id=a v=4 3000000000\n")
        eventually(lambda: self.database.rows('SELECT * FROM "Plant".named ORDER BY at')[-1].get("twice") == 8)

    def test_revisions_overwrite_blank_and_delete_in_order_through_an_outage_and_a_crash(self):
        daemon = self.daemon(SUMS)
        send(daemon, {1: 1, 11: 2, 21: 3, 31: 4, 41: 5})
        self.await_counts(daemon, written=4)
        self.assertEqual(self.values(), {0: 1, 10: 2, 20: 3, 30: 4})
        self.database.stop()
        try:
            for queued, late in ((4, {2: 10, 12: 200, 22: -5, 32: -9}), (6, {3: 20, 33: 12}), (7, {51: 6})):
                send(daemon, late)
                self.await_counts(daemon, queued=queued)
            self.await_fault(daemon, "Connection refused")
            daemon.ask("CHECKPOINT;")
            daemon.crash()
            daemon = self.daemon(SUMS)
        finally:
            self.database.start()
        self.await_counts(daemon, written=11, fault=None, overwritten=0)
        self.assertEqual(self.values(), {0: 31, 10: None, 30: 7, 40: 5})
        daemon.crash()
        self.await_counts(self.daemon(SUMS), written=11)
        self.assertEqual(self.values(), {0: 31, 10: None, 30: 7, 40: 5})

    def test_names_and_values_stay_text(self):
        long, text = "é" * 40, "'); DROP TABLE q; -- \\ \" {NULL,} $1\n"
        daemon = self.daemon(f'CREATE STREAM s (ts TIME, id KEY, "{long}" REAL, xmin REAL, "a\'; b{{0}}" TEXT) REPLAY '
                             "LATENESS 0 KEEP OTHERS; CREATE QUERY q AS FROM s INTO db;",
                             [{"listen": "tcp://127.0.0.1:0", "format": "json", "stream": "s"}], table='"a"".b"')
        daemon.feed(json.dumps({"ts": "2024-01-01T00:00:00Z", "id": "NULL", long: 1, "xmin": 2, "a'; b{0}": text + "\0",
                                "more": text}) + "\n")
        self.await_counts(daemon, written=1)
        [row] = self.database.rows('SELECT * FROM "a"".b"')
        self.assertEqual([row[name] for name in ("id", "xmin_", "a'; b{0}", "_fields")],
                         ["NULL", 2, text + "\ufffd", {"more": text}])
        self.assertEqual([value for name, value in row.items() if name.startswith("é") and name.endswith("é")], [1])
        self.assertEqual(sum(name.startswith("é") for name in row), 5)

    def test_rows_within_a_microsecond_are_kept_or_counted(self):
        self.database.run("CREATE TABLE coarse (ts timestamptz, id text, PRIMARY KEY (ts, id))")
        daemon = self.daemon(PLAIN + "CREATE QUERY coarse AS FROM s INTO db;")
        daemon.feed("s,id=a v=1 1000000998\ns,id=a v=2 1000000999\n")
        self.await_counts(daemon, written=4, overwritten=1)
        self.assertEqual(self.database.run("SELECT ts, ts_ns, v FROM q ORDER BY v"),
                         "1970-01-01 00:00:01+00|998|1\n1970-01-01 00:00:01+00|999|2\n")
        daemon.feed("s,id=a v=3 1000000999\n")
        self.await_counts(daemon, written=6, overwritten=3)
        self.assertEqual(self.values("coarse"), {1: 3})

    def test_two_queries_share_a_table_and_one_withdraws_only_its_own_values(self):
        daemon = self.daemon(SUMS + "CREATE QUERY n AS FROM s SMOOTH count(v) AS n OVER 10s INTO db;", table="q")
        send(daemon, {1: 1, 11: 2})
        self.await_counts(daemon, written=2)
        send(daemon, {2: -5})
        self.await_counts(daemon, written=4)
        self.assertEqual(self.database.rows("SELECT v, n FROM q"), [{"v": None, "n": 2}])
        send(daemon, {21: 1})
        self.await_counts(daemon, written=6)
        daemon.ask("DROP QUERY n;")
        send(daemon, {12: -5})
        eventually(lambda: self.values().get(10) is None)
        self.assertEqual(self.values(column="n")[10], 1)

    def beside(self, daemon):
        return re.search(r"go to the table (\S+),", daemon.show("SINKS")["refusal"])[1]

    def test_two_queries_may_not_write_one_column(self):
        daemon = self.daemon(PLAIN + "CREATE QUERY twice AS FROM s SELECT 2 * v AS v INTO db;", table="q")
        send(daemon, {1: 1})
        self.await_fault(daemon, 'both write its column "v"')
        daemon.ask("CREATE OR REPLACE QUERY twice AS FROM s SELECT 2 * v AS w INTO db;")
        send(daemon, {2: 2})
        self.await_counts(daemon, written=4, fault=None)
        self.assertEqual(self.database.run("SELECT v, w FROM q ORDER BY ts"), "1|\n2|4\n")
        self.assertEqual(self.values(self.beside(daemon)), {1: 2})

    def test_edits_of_types_and_keys_lose_no_row(self):
        daemon = self.daemon(STREAM.replace("v REAL", "m INT, n INT, v REAL"))

        def edit(second, stages, n=3):
            daemon.ask(f"CREATE OR REPLACE QUERY q AS FROM s {stages} INTO db;")
            daemon.feed(f"s,id=a m=1i,n={n}i,v=0.5 {second}000000000\n")
        edit(1, "SELECT m AS small, n", 2 ** 53 + 1)
        self.await_counts(daemon, written=1)
        edit(2, "SELECT v AS small, v AS n")
        self.await_counts(daemon, written=2)
        self.assertEqual(list(map(self.columns("q").get, ("small", "n"))), ["double precision", "numeric"])
        edit(3, "SELECT 'three' AS n")
        self.await_fault(daemon, 'its column "n" is numeric, and the query q gives text; change')
        edit(4, "SELECT n")
        self.await_counts(daemon, written=4, fault=None)
        self.assertEqual(self.values(column="n"), {1: 2 ** 53 + 1, 2: 0.5, 4: 3})
        self.assertEqual(self.values(self.beside(daemon), "n"), {3: "three"})
        edit(5, "MERGE avg(v) AS mean OVER 1s")
        send(daemon, {6: 1})
        eventually(lambda: "unique index" in daemon.show("SINKS")["refusal"], state=lambda: daemon.show("SINKS"))
        self.await_counts(daemon, fault=None)
        eventually(lambda: self.values(self.beside(daemon), "mean").get(5) == 0.5)

    def test_a_revised_row_loses_the_columns_that_its_query_has_lost(self):
        daemon = self.daemon(STREAM + "CREATE QUERY q AS FROM s SMOOTH sum(v) AS v, max(v) AS top OVER 10s INTO db;")
        send(daemon, {1: 2, 11: 3})
        self.await_counts(daemon, written=1)
        self.database.run("ALTER TABLE q ADD remark text DEFAULT 'mine'")
        daemon.ask("CREATE OR REPLACE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s INTO db;")
        send(daemon, {2: 40, 21: 1})
        eventually(lambda: self.values()[0] == 42)
        self.assertEqual(self.database.run("SELECT top, top_amount, remark FROM q ORDER BY ts LIMIT 1"), "||mine\n")

    def test_an_undeclared_field_of_text_is_no_part_of_the_key(self):
        daemon = self.daemon("CREATE STREAM s (ts TIME) KEEP OTHERS LATENESS 0 REPLAY;"
                             "CREATE QUERY q AS FROM s INTO db;")
        daemon.feed('s,a/b=1,withdrawn=+ note="x",v=1 1000000000\ns note="y" 2000000000\n')
        self.await_counts(daemon, written=2)
        self.assertEqual(self.database.rows("SELECT _tags, _fields FROM q ORDER BY ts"), [
            {"_tags": {"a/b": "1", "withdrawn_": "+"}, "_fields": {"note": "x", "v": 1}},
            {"_tags": {}, "_fields": {"note": "y"}}])

    def test_a_bad_row_is_lost_alone_but_a_table_that_refuses_all_is_waited_for(self):
        self.database.run("CREATE TABLE q (n serial PRIMARY KEY, ts timestamp, id varchar(3), v int CHECK (v < 50))")
        daemon = self.daemon()
        send(daemon, {1: 99.5, 2: 2.5, 3: 3.5})
        self.await_fault(daemon, 'its column "v" is integer, and the query q gives double precision')
        self.database.run("ALTER TABLE q ALTER v TYPE numeric")
        self.await_counts(daemon, written=2, lost=1)
        send(daemon, {4: 4}, "long")
        self.await_counts(daemon, written=2, lost=2, fault=None)
        self.assertIn("value too long", daemon.show("SINKS")["refusal"])
        self.assertEqual(self.values(), {2: 2.5, 3: 3.5})

    def test_a_wrong_key_and_a_missing_partition_are_waited_for(self):
        self.database.run("CREATE TABLE q (ts timestamptz PRIMARY KEY, id text) PARTITION BY RANGE (ts);"
                          "CREATE TABLE first PARTITION OF q FOR VALUES FROM ('1970-01-01') TO ('1970-01-01 00:01')")
        daemon = self.daemon()
        send(daemon, {1: 1, 90: 2})
        self.await_fault(daemon, 'the query needs one on ("id", "ts")')
        self.database.run("ALTER TABLE q DROP CONSTRAINT q_pkey")
        self.await_fault(daemon, "no partition")
        self.database.run("CREATE TABLE rest PARTITION OF q DEFAULT")
        self.await_counts(daemon, written=2)
        self.assertEqual(self.values(), {1: 1, 90: 2})

    def test_tls_and_passwords_are_checked_and_no_password_shows(self):
        self.database.run("CREATE USER plant PASSWORD 'hunter@two'; GRANT USAGE ON SCHEMA public TO plant")
        address = f"127.0.0.1:{self.database.port}/postgres"
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s INTO a, b, c, d;", http="127.0.0.1:0", sinks={
            "a": {"to": f"postgresql://plant:hunter%40two@{address}?sslmode=disable", "tls": {"ca": self.tls["cert"]}},
            "b": {"to": f"postgres://{address}", "username": "plant", "password": "hunter3"},
            "c": {"to": self.database.url, "tls": True},
            "d": {"to": self.database.url.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1",
                  "tls": {"ca": self.tls["cert"]}}})
        send(daemon, {1: 1})
        for row, words in enumerate(("permission denied", "password authentication failed", "certificate verify failed",
                                     "does not match host name")):
            self.await_fault(daemon, words, row)
        self.database.run("GRANT ALL ON SCHEMA public TO plant")
        self.await_counts(daemon, written=1, to=f"postgresql://{address}")
        shown = [str(daemon.ask("SHOW SINKS;")), request(daemon.ports("http")[0], "GET", "/metrics")[1],
                 daemon.log.read_text()]
        for slip in ("u:hunter@two@h/d", "u:hunter/two@h/d", "u:hunter%2@h/d", "h/d?password=hunter&nonsense=1"):
            config = self.write("bad.yaml", f"sinks:\n  db: {{to: 'postgres://{slip}'}}")
            shown.append(self.decant("check", config, status=1).stderr)
            self.assertIn("no address of PostgreSQL", shown[-1])
        self.assertNotIn("hunter", "".join(shown))

    def test_a_server_that_hangs_does_not_hold_up_the_stop(self):
        daemon = self.daemon(to=self.database.url + "?application_name=hung")
        send(daemon, {1: 1})
        self.await_counts(daemon, written=1)
        backend = int(self.database.run("SELECT pid FROM pg_stat_activity WHERE application_name = 'hung'"))
        os.kill(backend, signal.SIGSTOP)
        try:
            send(daemon, {2: 2})
            daemon.stop()
        finally:
            os.kill(backend, signal.SIGCONT)
        self.assertIn("it does not answer", daemon.log.read_text())
        self.await_counts(self.daemon(), written=2)
        self.assertEqual(self.values(), {1: 1, 2: 2})
