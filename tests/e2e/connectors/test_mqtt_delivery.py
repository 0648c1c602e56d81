"""What MQTT counts as delivered, in both directions, against Mosquitto."""
import contextlib
import json
import re
import resource
import signal
import socket
import subprocess
import threading

from harness import ROOT, Test, eventually
from servers import Mosquitto, program

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;"
GAUGE = "CREATE STREAM s (id KEY, v REAL);"
TIP = '{"v":0.2}'


def reading(second):
    return json.dumps({"ts": second, "v": second})


class OldBroker:
    """Stands before a broker, and answers MQTT 5 as one that knows only 3.1.1: with `refusal`, and a close."""

    def __init__(self, test, broker, refusal=b"\x20\x02\x00\x01"):
        self.broker, self.refusal, self.listener = broker, refusal, socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self.listener.getsockname()[1]}"
        test.addCleanup(self.listener.close)
        test.addCleanup(self.listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=self.listener.accept()[:1], daemon=True).start()

    def serve(self, client):
        with contextlib.suppress(OSError), client:
            greeting = client.recv(4096)
            if b"MQTT\x05" in greeting:
                return client.sendall(self.refusal)
            with socket.create_connection(("127.0.0.1", self.broker.port)) as server:
                server.sendall(greeting)
                threading.Thread(target=self.copy, args=(server, client), daemon=True).start()
                self.copy(client, server)

    def copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


class Sources(Test):
    def start(self, broker, script=STREAM, **settings):
        source = {"connect": broker.url, "topic": "site/{id}", "format": "json", "stream": "s", **settings}
        daemon = self.serve(script, [source], state="state")
        eventually(lambda: daemon.show("SOURCES")["connections"])
        return daemon

    def check_counts(self, daemon, messages, received):
        eventually(lambda: daemon.show("SOURCES")["messages"] >= messages)
        self.assertEqual(daemon.show("STREAMS")["received"], received)

    def fill_disk(self, daemon, size=1):
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def test_nothing_is_acknowledged_while_the_disk_is_full(self):
        broker = Mosquitto(self, "allow_anonymous true", "log_type all").start()
        daemon = self.start(broker, client_id="gateway")
        daemon.ask("CHECKPOINT;")
        self.fill_disk(daemon)
        broker.publish("site/a", *map(reading, range(500)))
        eventually(lambda: "state_fault" in daemon.ask("SHOW STREAMS;"))
        daemon.crash()
        self.assertNotIn("PUBACK from gateway", (broker.folder / "log").read_text())
        self.check_counts(self.start(broker, client_id="gateway"), 500, 500)

    def test_it_goes_on_when_there_is_room_again(self):
        broker = Mosquitto(self).start()
        daemon = self.start(broker, GAUGE)
        self.fill_disk(daemon)
        broker.publish("site/a", *[TIP] * 1000)
        eventually(lambda: "state_fault" in daemon.ask("SHOW STREAMS;"))
        self.assertLess(daemon.show("STREAMS")["received"], 1000)
        # The broker sends again what has no acknowledgement.
        broker.stop()
        broker.start()
        self.fill_disk(daemon, resource.RLIM_INFINITY)
        eventually(lambda: daemon.show("SOURCES")["repeats"] and daemon.show("STREAMS")["synced"] >= 1000)
        tail = daemon.tail("s")
        broker.publish("site/last", TIP)
        eventually(lambda: tail.read()["id"] == "last", pause_s=0)
        self.assertEqual(daemon.show("STREAMS")["received"], 1001)

    def test_equal_messages_under_the_old_ids_of_a_broker_that_has_lost_its_sessions(self):
        broker = Mosquitto(self).start()
        daemon = self.start(broker, GAUGE)
        broker.publish("site/a", *[TIP] * 100)
        self.check_counts(daemon, 100, 100)
        daemon.stop()
        broker.stop()
        (broker.folder / "mosquitto.db").unlink()
        self.start(broker.start(), GAUGE).stop()
        broker.publish("site/a", *[TIP] * 100)
        self.check_counts(self.start(broker, GAUGE), 100, 200)

    def crash_broker(self, broker):
        broker.process.kill()
        broker.process.wait()
        broker.start()

    def test_equal_messages_under_the_old_ids_of_a_broker_that_has_gone_back(self):
        broker = Mosquitto(self).start()
        self.start(broker, GAUGE).stop()
        broker.stop()
        daemon = self.start(broker.start(), GAUGE)
        broker.publish("site/a", *[TIP] * 100)
        self.check_counts(daemon, 100, 100)
        daemon.stop()
        self.crash_broker(broker)
        broker.publish("site/a", *[TIP] * 100)
        self.check_counts(self.start(broker, GAUGE), 100, 200)

    def test_timed_messages_that_a_broker_brings_back_count_once(self):
        broker = Mosquitto(self).start()
        self.start(broker).stop()
        broker.publish("site/a", *map(reading, range(100)))
        broker.stop()
        daemon = self.start(broker.start())
        self.check_counts(daemon, 100, 100)
        daemon.stop()
        self.crash_broker(broker)
        self.check_counts(self.start(broker), 100, 100)

    def test_a_session_of_mqtt_3_goes_on_in_mqtt_5_and_stays(self):
        broker = Mosquitto(self).start()
        self.start(OldBroker(self, broker), client_id="gateway").stop()
        for first in (0, 10):
            broker.publish("site/a", *map(reading, range(first, first + 10)))
            daemon = self.start(broker, client_id="gateway")
            eventually(lambda: daemon.show("STREAMS")["received"] == first + 10)
            daemon.stop()
            broker.stop()
            broker.start()
        self.assertEqual(re.findall(r"as gateway \((p\d)", (broker.folder / "log").read_text()), ["p2", "p5", "p5"])

    def test_a_grant_of_qos_0_is_a_fault(self):
        broker = Mosquitto(self, "allow_anonymous true", "max_qos 0").start()
        daemon = self.start(broker)
        self.assertIn("only QoS 0", daemon.show("SOURCES")["fault"] or "")
        self.assertIn("only QoS 0", daemon.log.read_text())
        daemon.stop()
        self.assertIsNone(self.start(broker, qos=0).show("SOURCES")["fault"])

    def test_our_own_config_queues_messages_of_qos_0(self):
        ours = (ROOT / "docker/mosquitto.conf").read_text().splitlines()
        broker = Mosquitto(self, *(line for line in ours if not line.startswith(("listener", "persistence")))).start()
        self.start(broker).stop()
        subprocess.run([program("mosquitto_pub"), *broker.options, "-q", "0", "-t", "site/a", "-m", reading(1)],
                       check=True)
        broker.publish("site/last", reading(2))
        daemon = self.start(broker)
        eventually(lambda: daemon.show("SOURCES")["messages"] == 2)


class Sinks(Test):
    def start(self, broker, topic="out/{id}", **settings):
        self.daemon = self.serve("CREATE STREAM s (ts TIME, id KEY, v REAL, note TEXT) REPLAY KEEP REPEATS;"
                                 "CREATE QUERY q AS FROM s INTO out;", state="none",
                                 sinks={"out": {"to": broker.url, "topic": topic, **settings}})

    def feed(self, *keys):
        self.daemon.feed("".join(f"s,id={key} v=1 1\n" for key in keys))

    def check_counts(self, written, lost):
        eventually(lambda: self.daemon.show("SINKS")["queued"] == 0)
        self.assertEqual(tuple(map(self.daemon.show("SINKS").get, ("written", "lost"))), (written, lost))

    def broker_with_acl(self, rules):
        return Mosquitto(self, "allow_anonymous true", f"acl_file {self.write('acl', rules)}").start()

    def test_a_row_that_the_acl_denies_is_lost_while_others_are_taken(self):
        broker = self.broker_with_acl("topic read #\ntopic write out/a\n")
        take = broker.subscribe("out/#")
        self.start(broker)
        self.feed("b")
        eventually(lambda: self.daemon.show("SINKS")["fault"] or self.daemon.show("SINKS")["written"])
        self.feed(*"b" * 300, *"aba")
        self.check_counts(2, 302)
        self.assertEqual([topic for topic, _ in take(2)], ["out/a"] * 2)
        self.assertIn("not authorised", self.daemon.log.read_text())

    def test_rows_wait_while_the_broker_refuses_them_all(self):
        broker = self.broker_with_acl("topic read #\n")
        take = broker.subscribe("out/#")
        self.start(broker)
        self.feed(*range(500))
        eventually(lambda: self.daemon.show("SINKS")["fault"] or self.daemon.show("SINKS")["written"])
        sink = self.daemon.show("SINKS")
        self.assertEqual((sink["written"], sink["lost"], sink["queued"]), (0, 0, 500))
        self.assertIn("not authorised", sink["fault"])
        self.write("acl", "topic readwrite #\n")
        broker.process.send_signal(signal.SIGHUP)
        self.check_counts(500, 0)
        self.assertCountEqual([topic for topic, _ in take(500)], [f"out/{n}" for n in range(500)])

    def test_a_row_that_is_too_long_is_lost(self):
        self.start(Mosquitto(self, "allow_anonymous true", "message_size_limit 500").start())
        self.feed("a", "x" * 600, "b")
        self.check_counts(2, 1)

    def test_no_size_near_the_limit_of_packets_holds_up_the_rest(self):
        self.start(Mosquitto(self, "allow_anonymous true", "max_packet_size 300").start(), "out", quality="none")
        self.feed(*("x" * size for size in range(200, 300)), "a")
        eventually(lambda: self.daemon.show("SINKS")["queued"] == 0)
        self.assertGreater(min(map(self.daemon.show("SINKS").get, ("written", "lost"))), 20)

    def test_a_broker_without_qos_1_keeps_the_rows_waiting(self):
        self.start(Mosquitto(self, "allow_anonymous true", "max_qos 0").start())
        self.feed("a")
        self.assertIn("qos: 0", eventually(lambda: self.daemon.show("SINKS")["fault"]))

    def test_any_text_makes_a_topic(self):
        broker = Mosquitto(self).start()
        take = broker.subscribe("out/#")
        self.start(broker, "out/{id}/{note}")
        self.feed(*(f"é{odd}z" for odd in "\x7f\x80\x9f\ufdd0\uffff\U0001fffe"))
        self.daemon.feed(f's,id=a note="{"é" * 40_000}" 1\n')
        self.check_counts(7, 0)
        self.assertEqual([topic for topic, _ in take(7)], ["out/é_z/_"] * 6 + ["out/a/" + "é" * 32_764])

    def test_the_client_id_is_stable_or_given(self):
        broker = Mosquitto(self).start()
        for settings in ({}, {}, {"client_id": "cleaner"}):
            self.start(broker, **settings)
            self.feed("a")
            self.check_counts(1, 0)
            self.daemon.stop()
        first, second, given = re.findall(r"connected from \S+ as (\S+)", (broker.folder / "log").read_text())
        self.assertRegex(first, "^decant[0-9a-f]{16}$")
        self.assertEqual((second, given), (first, "cleaner"))

    def test_a_client_id_is_not_shared(self):
        sink = {"to": "mqtt://127.0.0.1:1", "topic": "out", "client_id": "one"}
        for config in ({"sinks": {"a": sink, "b": sink}},
                       {"sinks": {"a": sink}, "sources": [{"connect": sink["to"], "topic": "in", "client_id": "one"}]}):
            done = self.decant("check", self.write("c.yaml", json.dumps(config)), status=1)
            self.assertIn("same client_id", done.stderr)

    def test_a_broker_that_knows_only_mqtt_3(self):
        broker = Mosquitto(self, "allow_anonymous true", "max_packet_size 500").start()
        for old in (OldBroker(self, broker), OldBroker(self, broker, b"")):
            self.start(old)
            self.feed("a")
            self.check_counts(1, 0)
            self.daemon.stop()
        self.start(old)
        self.feed("a", "x" * 600, "b")
        self.check_counts(2, 1)
