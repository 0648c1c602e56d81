"""Kafka in and out: against librdkafka's mock cluster, or the brokers in DECANT_KAFKA=HOST:PORT[,HOST:PORT]."""
import json
import lzma
import os
import random
import signal
import socket
import time
from datetime import datetime

from harness import ROOT, Test, eventually, json_rows, source
from kafka_cluster import Cluster, side_by_side
from servers import free_port, request

STREAM = "CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL ACCURACY 0.5) EVERY 1s LATENESS 2s REPLAY;"
QUERY = "CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s MERGE sum(v) AS v BY room INTO out;"
ROOMS = [f"room{number}" for number in range(12)]
KEPT_SNAPSHOT = ROOT / "tests/compat/v1/first-kafka-snapshot.xz"
load_tests = side_by_side


def value(second, room, mote):
    return (7 * second + 3 * ROOMS.index(room) + mote) % 23


def readings(start, end, rooms=ROOMS):
    return [(room, json.dumps({"ts": second, "room": room, "id": mote, "v": value(second, room, mote)}))
            for second in range(start, end) for room in rooms for mote in (1, 2)]


def sums(end, rooms=ROOMS):
    """Of the windows before `end`."""
    return {(start, room): sum(value(second, room, mote) for second in range(start, start + 10) for mote in (1, 2))
            for start in range(0, end, 10) for room in rooms}


def place_of(row):
    return int(datetime.fromisoformat(row["ts"].replace("Z", "+00:00")).timestamp()), row["room"]


def timeless(row):
    return {name: part for name, part in row.items() if "timeliness" not in name}


class Kafka(Test):
    def setUp(self):
        super().setUp()
        self.cluster = Cluster(self)
        self.input, self.output = self.cluster.topic("in"), self.cluster.topic("out")
        self.state_topic = f"decant.{self.cluster.prefix}.{self.input}"
        self.messages = self.cluster.follow(self.output)

    def start(self, script=STREAM + QUERY, shares=True, more_sources=(), picking=None, **settings):
        own = {"connect": self.cluster.url, "topic": self.input, "format": "json", "stream": "s", **(picking or {})}
        if shares:
            own.update(group=self.cluster.prefix, session=self.cluster.session)
        settings.setdefault("sinks", {"out": {"to": self.cluster.url, "topic": self.output}})
        return self.serve(script, [own, *more_sources], **settings)

    def send(self, messages, **where):
        self.cluster.send(self.input, messages, **where)

    def await_shares(self, *daemons):
        def are_even():
            shares = [daemon.show("SOURCES")["partitions"] for daemon in daemons]
            return all(shares) and sorted(sum(shares, [])) == [0, 1, 2, 3]
        eventually(are_even)

    def await_received(self, count, *daemons):
        eventually(lambda: sum(daemon.show("STREAMS")["received"] for daemon in daemons) == count)

    def await_saved(self, count, *daemons):
        self.await_received(count, *daemons)
        eventually(lambda: all(daemon.show("SOURCES")["unsaved"] == 0 for daemon in daemons))

    def rows(self):
        return [json.loads(text) for _, _, text in self.messages()]

    def check(self, expected, rows=None):
        """No row is missing, and a repeated one is the same. Gives how many are repeated."""
        rows = rows or self.rows
        eventually(lambda: {place_of(row) for row in rows()} >= set(expected))
        first, found = {}, rows()
        for row in found:
            self.assertEqual(first.setdefault(place_of(row), timeless(row)), timeless(row))
        self.assertEqual({place: row["v"] for place, row in first.items()}, expected)
        return len(found) - len(first)


class Groups(Kafka):
    def test_one_of_two_is_killed(self):
        one, two = self.start(), self.start()
        self.await_shares(one, two)
        self.send(readings(0, 25))
        self.await_saved(25 * 24, one, two)
        killed_at = random.randrange(35, 90)
        for second in range(25, 105):
            self.send(readings(second, second + 1))
            if second == killed_at:
                eventually(lambda: one.show("SINKS")["queued"] == 0)
                one.crash()
        self.await_received(105 * 24, two)
        self.check(sums(100))
        self.assertLess(two.show("SOURCES")["messages"], 105 * 24, "it went on from a snapshot")
        self.assertEqual({key for _, key, _ in self.messages()}, set(ROOMS))
        alone = self.run_query(STREAM + QUERY, s="".join(text + "\n" for _, text in readings(0, 105)))
        self.assertEqual({place_of(row): timeless(row) for row in self.rows()},
                         {place_of(row): timeless(row) for row in alone if place_of(row)[0] < 100})

    def test_one_joins_one_stops_and_all_start_again(self):
        one = self.start()
        self.send(readings(0, 15))
        self.await_received(15 * 24, one)
        two = self.start()
        self.await_shares(one, two)
        tail = two.tail("q")
        self.send(readings(15, 35))
        self.await_received(35 * 24, one, two)
        one.stop()
        self.send(readings(35, 55))
        self.await_received(55 * 24, two)
        two.stop()
        self.assertEqual({place_of(row)[1] for row in tail.rest() if place_of(row)[0] == 40}, set(ROOMS))
        self.send(readings(55, 75))
        three = self.start()
        self.await_received(75 * 24, three)
        self.assertEqual(self.check(sums(70)), 0)
        self.assertEqual((three.show("SOURCES")["messages"], three.show("QUERIES")["emitted"]), (20 * 24, 7 * 12))

    def test_one_that_was_frozen_cannot_undo_a_newer_snapshot(self):
        stored = self.cluster.follow(self.state_topic)
        one = self.start()
        self.send(readings(0, 15))
        self.await_saved(15 * 24, one)
        self.send(readings(15, 18))
        self.await_received(18 * 24, one)
        one.process.send_signal(signal.SIGSTOP)
        self.addCleanup(one.process.send_signal, signal.SIGCONT)
        two = self.start()
        self.await_received(18 * 24, two)
        self.send(readings(18, 45))
        self.await_saved(45 * 24, two)
        two.crash()
        one.process.send_signal(signal.SIGTERM)
        one.process.send_signal(signal.SIGCONT)
        one.process.wait()
        three = self.start()
        self.send(readings(45, 55))
        self.await_saved(55 * 24, three)
        self.assertEqual(three.show("SOURCES")["messages"], 10 * 24)
        self.check(sums(50))
        # What compaction would leave.
        eventually(lambda: sum(map(bool, {(number, key): text for number, key, text in stored()}.values())) == 4)

    def test_rows_that_wait_for_a_sink_hold_the_snapshot_back(self):
        one = self.start(sinks={"out": {"to": f"tcp://127.0.0.1:{free_port()}", "spool": "8KB"}})
        self.send(readings(0, 105))
        eventually(lambda: one.show("SINKS")["fault"] and one.show("SINKS")["queued"],
                   state=lambda: (one.show("SINKS"), one.show("SOURCES"), one.log.read_text()))
        self.await_shares(one)
        eventually(lambda: one.show("SOURCES")["lag"])
        self.assertEqual(one.show("SINKS")["lost"], 0)
        one.reload(sources=[])
        one.crash()
        self.start()
        self.check(sums(100))

    def test_a_file_that_is_cut_back_after_a_crash_loses_nothing(self):
        settings = {"state": "state", "sinks": {"out": {"to": "file:out.json"}}}
        one = self.start(**settings)
        self.send(readings(0, 35))
        self.await_saved(35 * 24, one)
        one.crash()
        self.send(readings(35, 55))
        self.await_saved(55 * 24, self.start(**settings))
        self.assertEqual(self.check(sums(50), lambda: json_rows((self.folder / "out.json").read_text())), 0)

    def test_an_outage_is_no_silence(self):
        script = STREAM.replace(" REPLAY", "") + QUERY
        one, lone = self.start(script), self.start(script, False, sinks={"out": {"to": "file:lone.json"}})
        self.await_shares(one)
        # The first window has nine seconds to go.
        self.send(readings(0, 4))
        self.await_received(2 * 4 * 24, one, lone)
        self.cluster.set_brokers("down")
        went_down = time.monotonic()
        eventually(lambda: all(daemon.show("SOURCES")["connections"] == 0 for daemon in (one, lone)))
        eventually(lambda: time.monotonic() - went_down > 10)
        self.assertIn("refused", one.show("SOURCES")["fault"])
        self.assertEqual(lone.show("QUERIES")["emitted"], 0)
        self.cluster.set_brokers("up")
        self.send(readings(4, 10))
        # Now the feed is silent indeed, and that closes the window.
        self.check(sums(10))
        eventually(lambda: lone.show("SINKS")["written"] == 12)
        self.check(sums(10), lambda: json_rows((self.folder / "lone.json").read_text()))
        eventually(lambda: one.show("SOURCES")["fault"] is None)

    def test_bad_messages_and_keys_and_statements(self):
        one = self.start(more_sources=[source()], http="127.0.0.1:0", picking={"where": "v < 100", "unmatched": "odd"},
                         script=STREAM, sinks={"out": {"to": "file:out.json"}, "odd": {"to": "file:odd.json"}})
        rejects = one.tail("sys.rejects")
        self.await_shares(one)
        one.ask("CREATE QUERY each AS FROM s SMOOTH sum(v) AS v OVER 10s;")
        tail = one.tail("each")

        def reading(mote, v=1, room="a"):
            return json.dumps({"ts": 1, "room": room, "id": mote, "v": v})
        self.send([("a1", reading(1)), ("a2", reading(2)), ("a1", "{oops"), (None, reading(3)),
                   ("a1", reading(1, 500))], partition=2)
        self.assertIn("partition 2, offset 2", rejects.read()["detail"])
        self.assertRegex(rejects.read()["detail"], "partition 2, offset 3: .* keyed by room, id, and this has no key")
        self.send([("a1", reading(1))], partition=3)
        self.assertRegex(rejects.read()["detail"], "partition 3, offset 0: .*'a,1' came with .* in partition 2")
        eventually(lambda: "must be keyed" in (one.show("SOURCES")["fault"] or ""))
        one.feed("s,room=a,id=1 v=1 1000000000\n")
        self.assertIn("its only source", rejects.read()["detail"])
        self.assertEqual(tuple(map(one.show("STREAMS").get, ("accepted", "rejected", "sensors"))), (2, 4, 2))
        metrics = request(one.ports("http")[0], "GET", "/metrics")[1]
        self.assertIn('decant_readings_accepted_total{stream="s"} 2', metrics)
        self.assertEqual(one.ask("SHOW SENSORS;")["sensors"], 2)
        eventually(lambda: (self.folder / "odd.json").exists() and "500" in (self.folder / "odd.json").read_text())

        one.ask("CREATE STREAM other (ts TIME, room KEY, id KEY, w REAL);")
        for statement, cause in ((QUERY, "must be keyed by room, but 'a' came with"),
                                 ("CREATE QUERY r AS FROM s MERGE avg(v) AS v OVER 1s;", "share no key"),
                                 ("CREATE QUERY r AS FROM other JOIN s USING (room, id) WITHIN 1s;", "reads other"),
                                 ("CREATE MODEL m ON s PREDICT v FROM hour(ts) AS h USING linear TRAIN OVER 9 ROWS;",
                                  "trained on each partition"),
                                 ("ALTER QUERY each REQUIRE completeness(v) >= 0.5;", "would not move")):
            self.assertIn(cause, one.control.ask(statement)["error"]["message"])
        one.ask("DROP QUERY each;")
        self.assertEqual(sorted((row["id"], row["v"]) for row in tail.rest()), [("1", 1), ("2", 1)])

    def test_a_changed_script_disturbs_only_what_has_changed(self):
        count = "CREATE QUERY n AS FROM s SMOOTH count(*) AS v OVER {};"
        one = self.start(STREAM + QUERY + count.format("1h"))
        tail = one.tail("n")
        self.send(readings(0, 15))
        self.await_received(15 * 24, one)
        self.assertIn("share no key", one.reload(STREAM + QUERY + "CREATE QUERY n AS FROM s MERGE avg(v) AS v;"))
        one.reload(STREAM + QUERY + count.format("2h"))
        self.assertEqual([row["v"] for row in tail.take(24)], [15] * 24)
        self.send(readings(15, 25))
        self.await_received(25 * 24, one)
        one.stop()
        two = self.start(STREAM + QUERY)
        self.send(readings(25, 35))
        self.await_received(35 * 24, two)
        self.assertEqual(self.check(sums(30)), 0)
        two.ask("FLUSH s;")
        eventually(lambda: len(self.rows()) == 4 * 12)

    def test_a_snapshot_in_pieces_and_one_that_is_kept(self):
        stored = self.cluster.follow(self.state_topic)
        rooms = ROOMS[:2]
        self.send([("x", "covered by the snapshot")] * 20 + readings(5, 15, rooms), partition=0)
        self.send([("x", json.dumps({"ts": 1, "room": "hall", "id": mote, "v": 1})) for mote in range(5000)],
                  partition=1)
        kept = lzma.decompress(KEPT_SNAPSHOT.read_bytes())
        self.cluster.send(self.state_topic, [(f"{20:020}-0-1/0/1", kept), (f"{30:020}-0-2/0/2", "one half")], 0)
        one = self.start()
        self.await_saved(5060, one)
        self.check(sums(10, rooms))
        eventually(lambda: any(number == 1 and key.split("/")[1] == "1" for number, key, _ in stored()))
        one.stop()
        self.cluster.send(self.state_topic, [(f"{99:020}-0-1/0/1", "damaged")], 3)
        two = self.start()
        self.await_received(5060, two)
        eventually(lambda: "partition 3 is not read" in (two.show("SOURCES")["fault"] or ""))
        two.ask("FLUSH s;")
        eventually(lambda: [row["v"] for row in self.rows() if row["room"] == "hall"] == [5000])


class Alone(Kafka):
    def test_any_query_runs_on_a_backlog_and_a_crash_repeats_nothing(self):
        script = STREAM + QUERY.replace("BY room", "VIRTUALIZE 'all' AS room")
        settings = {"shares": False, "state": "state", "sinks": {"out": {"to": "file:out.json"}}}
        self.send(readings(0, 205) + [("room1", "{oops")])
        one = self.start(script, **settings)
        eventually(lambda: one.show("STREAMS")["synced"] == 205 * 24 + 1)
        self.assertRegex(one.show("STREAMS")["examples"]["malformed"], r"partition \d, offset \d+")
        self.send(readings(205, 305))
        one.crash()
        two = self.start(script, **settings)
        self.await_received(305 * 24 + 1, two)
        eventually(lambda: two.show("SINKS")["written"] == 30)
        expected = {(start, "all"): sum(sums(300)[start, room] for room in ROOMS) for start in range(0, 300, 10)}
        self.assertEqual(self.check(expected, lambda: json_rows((self.folder / "out.json").read_text())), 0)
        self.assertEqual(two.show("STREAMS")["rejected"], 1)

    def test_messages_that_were_deleted_unread_are_counted(self):
        self.send(readings(0, 1), partition=0)
        one = self.start(STREAM, False, state="state")
        self.await_received(24, one)
        one.stop()
        # The mock cluster keeps 5 MB.
        for second in range(1, 11):
            self.send([(key, text + " " * 30_000) for key, text in readings(second, second + 1)], partition=0)
        two = self.start(STREAM, False, state="state")
        eventually(lambda: two.show("STREAMS")["received"] + two.show("SOURCES")["skipped"] == 11 * 24)
        self.assertEqual(two.show("SOURCES")["skipped"] > 0, self.cluster.mock is not None)

    def test_a_sink_feeds_a_group_and_outlasts_an_outage(self):
        edge = self.serve(STREAM + "CREATE QUERY q AS FROM s MERGE sum(v) AS v BY room OVER 1s INTO out;",
                          [source(form="json", stream="s")],
                          sinks={"out": {"to": self.cluster.url, "topic": self.input}})
        leaver = self.start()
        self.await_shares(leaver)
        self.cluster.set_brokers("down")
        leaver.stop()
        edge.feed("".join(text + "\n" for _, text in readings(0, 30)))
        self.assertIn("refused", eventually(lambda: edge.show("SINKS")["fault"]))
        self.cluster.set_brokers("up")
        self.start("CREATE STREAM s (ts TIME, room KEY, v REAL) EVERY 1s LATENESS 2s REPLAY;"
                   "CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 10s INTO out;")
        self.check(sums(20))


class Settings(Test):
    def test_a_mistake_is_named(self):
        self.write("a.esp", STREAM + "CREATE QUERY q AS FROM s MERGE avg(v) AS v;")
        plain = {"connect": "kafka://127.0.0.1:1,127.0.0.1:2", "topic": "t"}
        for change, cause in (({"group": "g", "stream": "s"}, "share no key"), ({"topic": "a/b"}, "letters, digits"),
                              ({"group": "g"}, "needs stream"), ({"session": "6s"}, "is for a group"),
                              ({"qos": 1}, "is for MQTT"), ({"password": "hidden"}, "both username and password"),
                              ({"connect": "kafka://127.0.0.1:1,127.0.0.1:x"}, "needs a host"),
                              ({"connect": "mqtt://127.0.0.1", "group": "g"}, "is for Kafka")):
            config = json.dumps({"sources": [{**plain, **change}], "scripts": ["a.esp"]})
            said = self.decant("check", self.write("a.yaml", config), status=1).stderr
            self.assertEqual((cause in said, "hidden" in said), (True, False), said)

    def test_tls_and_a_password_are_used(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            daemon = self.serve(STREAM, [{"connect": f"kafka://127.0.0.1:{server.getsockname()[1]}", "topic": "t",
                                          "tls": True, "username": "ann", "password": "hidden",
                                          "sasl": "scram-sha-512"}])
            with server.accept()[0] as link:
                self.assertEqual(link.recv(2), b"\x16\x03", "a TLS handshake")
        self.assertIn("sasl_ssl://", eventually(lambda: daemon.show("SOURCES")["fault"]))
        self.assertNotIn("hidden", daemon.log.read_text())

    def test_without_kafka_it_has_no_thread(self):
        tasks = f"/proc/{self.serve(STREAM).process.pid}/task"
        for task in os.listdir(tasks):
            with open(f"{tasks}/{task}/comm") as name:
                self.assertNotRegex(name.read(), "^(rdk:|kafka-[lg])")
