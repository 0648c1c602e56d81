"""MQTT in and out, against Mosquitto."""
import json
import signal
import subprocess
import time

from harness import Test, certificate, eventually, json_rows
from servers import Mosquitto, free_port, program

STREAM = "CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL) REPLAY;"


def reading(second):
    return json.dumps({"ts": second, "v": second})


class Mqtt(Test):
    def start(self, broker, script=STREAM, source=None, **settings):
        source = {"connect": broker.url, "topic": "site/{room}/{id}", "format": "json", "stream": "s", **(source or {})}
        daemon = self.serve(script, [source], **settings)
        eventually(lambda: daemon.show("SOURCES")["connections"] or daemon.show("SOURCES")["fault"])
        return daemon

    def test_topic_parts_are_columns_on_the_way_in_and_out(self):
        broker = Mosquitto(self).start()
        take = broker.subscribe("clean/#")
        daemon = self.start(broker, STREAM + "CREATE QUERY q AS FROM s VIRTUALIZE 'a/+#' AS odd INTO out;", sinks={
            "out": {"to": broker.url, "topic": "clean/{query}/{room}-{odd}", "quality": "none", "retain": True}})
        broker.publish("site/lab/1", reading(1))
        broker.publish("site/hall/2", reading(2))
        self.assertEqual([(topic, json.loads(payload)) for topic, payload in take(2)], [
            ("clean/q/lab-a___", {"ts": "1970-01-01T00:00:01Z", "room": "lab", "id": "1", "v": 1, "odd": "a/+#"}),
            ("clean/q/hall-a___", {"ts": "1970-01-01T00:00:02Z", "room": "hall", "id": "2", "v": 2, "odd": "a/+#"})])
        self.assertIn("needs a column 'odd'",
                      daemon.control.ask("CREATE QUERY r AS FROM s INTO out;")["error"]["message"])

    def test_bare_values_and_line_protocol(self):
        broker = Mosquitto(self).start()
        daemon = self.serve("CREATE STREAM s (id KEY, v REAL);", [
            {"connect": broker.url, "topic": "bare/{id}", "format": "csv", "columns": ["v"], "stream": "s"},
            {"connect": broker.url, "topic": "line/{id}/#"}])
        eventually(lambda: daemon.log.read_text().count("subscribed") == 2)
        tail = daemon.tail("s")
        for topic, payload, row in (("bare/a", "21.5", ("a", 21.5)), ("line/b/x", "s v=1", ("b", 1)),
                                    ("line/c/x/y", "s v=2", ("c", 2))):
            broker.publish(topic, payload)
            self.assertEqual(tuple(map(tail.read().get, ("id", "v"))), row)

    def test_fault_17_a_restart_a_bad_payload_and_a_retained_message(self):
        broker = Mosquitto(self).start()
        broker.publish("site/a/1", reading(1), retain=True)
        daemon = self.start(broker, state="state")
        rejects = daemon.tail("sys.rejects")
        broker.publish("site/a/1", "offline", reading(2))
        self.assertIn("site/a/1", rejects.read()["detail"])
        eventually(lambda: daemon.show("STREAMS")["accepted"] == 2)
        broker.stop()
        eventually(lambda: daemon.show("SOURCES")["fault"])
        broker.start()
        eventually(lambda: daemon.show("SOURCES")["repeats"] > 0)
        daemon.stop()
        broker.publish("site/a/2", reading(3))
        daemon = self.start(broker, state="state")
        eventually(lambda: daemon.show("SOURCES")["repeats"] > 0)
        broker.publish("site/a/2", reading(4))
        eventually(lambda: daemon.show("STREAMS")["accepted"] >= 4)
        self.assertEqual((daemon.show("STREAMS")["accepted"], daemon.show("STREAMS")["rejected"]), (4, 1))

    def test_a_retained_message_with_no_time_is_not_taken_for_new(self):
        broker = Mosquitto(self).start()
        broker.publish("site/a/1", '{"v":1}', retain=True)
        daemon = self.start(broker, "CREATE STREAM s (id KEY, v REAL);")
        self.assertIn("unknown age", eventually(lambda: daemon.show("STREAMS")["examples"])["bad_time"])

    def test_kills_lose_and_double_no_message(self):
        broker, count = Mosquitto(self).start(), 3000
        settings = {"state": "state", "sinks": {"out": {"to": "file:out.json"}}}
        script = STREAM + "CREATE QUERY q AS FROM s INTO out;"
        self.start(broker, script, **settings).stop()
        broker.publish("site/a/1", *map(reading, range(count)))
        for goal in range(100, count, 200):
            daemon = self.start(broker, script, **settings)
            eventually(lambda: daemon.show("STREAMS")["received"] >= goal, pause_s=0)
            daemon.crash()
        daemon = self.start(broker, script, **settings)
        eventually(lambda: daemon.show("STREAMS")["received"] >= count)
        daemon.stop()
        values = [-1, *(row["v"] for row in json_rows((self.folder / "out.json").read_text())), count]
        self.assertEqual([pair for pair in zip(values, values[1:]) if pair[1] != pair[0] + 1], [])

    def test_nothing_is_acknowledged_before_it_is_logged(self):
        broker = Mosquitto(self, "allow_anonymous true", "log_type all").start()
        slow = self.folder / "slow"
        daemon = self.start(broker, source={"client_id": "gateway"}, state="state", environment=self.disk(slow))
        tail = daemon.tail("s")
        slow.touch()
        broker.publish("site/a/1", reading(1))
        tail.read()
        broker.publish("site/a/1", reading(2))
        self.assertNotIn("PUBACK from gateway", (broker.folder / "log").read_text())
        slow.unlink()
        eventually(lambda: (broker.folder / "log").read_text().count("PUBACK from gateway") == 2)

    def test_a_backlog_that_waits_at_the_broker_is_not_late(self):
        script = ("CREATE STREAM s (ts TIME, id KEY, v REAL) LATENESS 0;"
                  "CREATE QUERY q AS FROM s SMOOTH count(*) AS n OVER 100ms;")
        broker = Mosquitto(self).start()
        daemon, start = self.start(broker, script, state="state"), time.time()
        broker.publish("site/a/1", reading(round(start, 3)))
        eventually(lambda: daemon.show("STREAMS")["received"])
        daemon.stop()
        broker.publish("site/a/1", *(reading(round(time.time() + 0.5 + n / 1000, 3)) for n in range(50)))
        broker.stop()
        daemon = self.start(broker, script, state="state")
        time.sleep(2)
        broker.start()
        eventually(lambda: daemon.show("STREAMS")["received"] == 51)
        self.assertEqual(daemon.show("STREAMS")["reasons"], {})

    def test_a_kept_session_loses_its_old_subscription(self):
        broker = Mosquitto(self).start()
        daemon = self.start(broker, source={"client_id": "gateway"})
        daemon.reload(sources=[{**daemon.config["sources"][0], "topic": "new/{id}/{room}"}])
        eventually(lambda: daemon.show("SOURCES")["connections"])
        tail = daemon.tail("s")
        broker.publish("site/lab/7", reading(1))
        broker.publish("new/8/hall", reading(2))
        self.assertEqual((tail.read()["room"], daemon.show("SOURCES")["messages"]), ("hall", 1))

    def test_a_row_that_the_broker_refuses_costs_only_itself(self):
        broker = Mosquitto(self, "allow_anonymous true", "max_packet_size 500").start()
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s INTO out;",
                            sinks={"out": {"to": broker.url, "topic": "out"}})
        daemon.feed("".join(f"s,id={'x' * size} v=1 1\n" for size in (1, 1, 600, 1, 1)))
        eventually(lambda: daemon.show("SINKS")["queued"] == 0)
        self.assertEqual((daemon.show("SINKS")["written"], daemon.show("SINKS")["lost"]), (4, 1))

    def test_a_sink_waits_for_its_broker(self):
        broker = Mosquitto(self).start()
        take = broker.subscribe("out")
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s INTO out;",
                            sinks={"out": {"to": broker.url, "topic": "out"}})
        daemon.feed("s v=0 0\n")
        eventually(lambda: daemon.show("SINKS")["written"] == 1)
        broker.stop()
        daemon.feed("".join(f"s v={n} {n}\n" for n in range(1, 500)))
        eventually(lambda: daemon.show("SINKS")["fault"])
        broker.start()
        self.assertEqual([json.loads(payload)["v"] for _, payload in take(500)], list(range(500)))

    def test_tls_and_passwords(self):
        files, passwords = certificate(self.folder, "broker"), self.write("passwords", "")
        subprocess.run([program("mosquitto_passwd"), "-b", passwords, "ann", "her-own-word"], check=True)
        broker = Mosquitto(self, f"certfile {files['cert']}", f"keyfile {files['key']}", f"password_file {passwords}")
        broker.start().options += ["--cafile", files["cert"], "-u", "ann", "-P", "her-own-word"]
        good = {"username": "ann", "password": "her-own-word", "tls": {"ca": files["cert"]}}
        for change, cause in (({"password": "another-word"}, "not authorised"), ({"tls": True}, "verify failed"),
                              ({"connect": f"mqtts://localhost:{broker.port}"}, "host name")):
            daemon = self.start(broker, source={**good, **change})
            self.assertIn(cause, daemon.show("SOURCES")["fault"])
            daemon.stop()
            self.assertNotIn("-word", daemon.log.read_text())
        daemon = self.start(broker, source={"connect": f"mqtts://127.0.0.1:{free_port()}"})
        self.assertRegex(daemon.show("SOURCES")["fault"], "no connection|refused")
        take = broker.subscribe("out")
        self.start(broker, STREAM + "CREATE QUERY q AS FROM s INTO out;", good,
                   sinks={"out": {"to": broker.url, "topic": "out", **good}})
        broker.publish("site/a/1", *map(reading, range(100)))
        self.assertEqual([json.loads(payload)["v"] for _, payload in take(100)], list(range(100)))

    def test_a_broker_that_hangs_does_not_hold_up_a_reload(self):
        broker = Mosquitto(self).start()
        daemon = self.start(broker)
        broker.process.send_signal(signal.SIGSTOP)
        self.addCleanup(broker.process.send_signal, signal.SIGCONT)
        daemon.reload(sources=[{"connect": broker.url, "topic": "other"}])
        self.assertEqual(daemon.show("SOURCES")["topic"], "other")
        daemon.reload(sources=[])
        self.assertEqual(daemon.show("SOURCES")["format"], "control")
