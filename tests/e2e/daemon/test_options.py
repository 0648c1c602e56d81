"""Options that no other test has a use for."""
from harness import Test, csv_rows, eventually
from servers import Mosquitto

STREAM = "CREATE STREAM s (ts TIME, v REAL NOISE 1) REPLAY;"


class Options(Test):
    def test_a_tail_as_csv_and_one_with_quality_windows(self):
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s QUALITY WINDOW 2;")
        table, windows = daemon.tail("q", "FORMAT csv QUALITY none"), daemon.tail("q", "QUALITY windows")
        daemon.feed("s v=1 0\ns v=2 1000000000\n")
        self.assertEqual(csv_rows((table.lines.readline() + table.lines.readline()).decode()),
                         [{"ts": "1970-01-01T00:00:00Z", "v": "1.0"}])
        first, _, record = windows.take(3)
        self.assertEqual((list(first), record["_quality"]["rows"]), (["ts", "v"], 2))

    def test_qos_reaches_the_broker_both_ways(self):
        broker = Mosquitto(self, "allow_anonymous true", "log_type all").start()
        self.serve(STREAM + "CREATE QUERY q AS FROM s INTO out;",
                   [{"connect": broker.url, "topic": "in", "format": "json", "stream": "s", "qos": 0}],
                   sinks={"out": {"to": broker.url, "topic": "out", "qos": 0}})
        log = broker.folder / "log"
        eventually(lambda: "in (QoS 0)" in log.read_text())
        broker.publish("in", '{"ts":1,"v":1}')
        eventually(lambda: "'out'" in log.read_text())
        self.assertRegex(log.read_text(), r"Received PUBLISH .*q0.*'out'")

    def predictions(self, clauses, truth):
        rows = self.run_query(f"""CREATE STREAM s (ts TIME, x REAL, y REAL) EVERY 1s;
            CREATE MODEL m ON s PREDICT y FROM x {clauses};
            CREATE QUERY q AS FROM s VIRTUALIZE predict(m) AS guess;""",
                              s="".join(f"{n},{n * 7 % 20},{truth(n, n * 7 % 20)}\n" for n in range(600)))
        return [(row["x"], row["guess"]) for row in rows[-20:]]

    def test_polynomial_and_best_find_a_parabola(self):
        for method in ("polynomial", "best"):
            for x, guess in self.predictions(f"USING {method} TRAIN OVER 200 ROWS VALIDATE WHERE x = 5 OR x = 12",
                                             lambda n, x: x * x + 0.01 * (n % 3 - 1)):
                self.assertAlmostEqual(guess, x * x, delta=0.05)

    def test_training_leaves_out_what_its_where_does(self):
        for x, guess in self.predictions("USING linear TRAIN OVER 100 ROWS WHERE y < 100",
                                         lambda n, x: 500 if n % 3 == 0 else 2 * x):
            self.assertAlmostEqual(guess, 2 * x, delta=1e-6)
