"""A state folder that takes no writes: nothing is acknowledged, and nothing is lost or doubled once it works again."""
import json
import resource
import shutil
import socket
import subprocess

from harness import DECANT, PATIENCE_S, Test, eventually, source
from servers import request

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;"


def lines(first, count):
    return "".join(f"s,id=a v={n} {n}000000000\n" for n in range(first, first + count))


class Fault(Test):
    """Files cannot grow."""
    environment = None

    def start(self, *sources):
        self.daemon = self.serve(STREAM, [source(), *sources], self.environment, state="state", http="127.0.0.1:0")
        self.port = self.daemon.ports("http")[0]

    def limit_files(self, size):
        resource.prlimit(self.daemon.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def break_disk(self):
        self.limit_files(1)

    def mend_disk(self):
        self.limit_files(resource.RLIM_INFINITY)

    def write_lines(self, body, path="/write"):
        return request(self.port, "POST", path, body)

    def cause_fault(self):
        self.break_disk()
        self.assertFalse(self.daemon.control.ask("CHECKPOINT;")["ok"])

    def recover(self):
        self.mend_disk()
        eventually(lambda: request(self.port, "GET", "/healthz")[0] == 200)

    def received(self):
        return self.daemon.show("STREAMS")["received"]

    def received_after_crash(self):
        self.daemon.crash()
        self.start()
        return self.received()


class Writes(Fault):
    def test_a_write_gets_503_and_its_retry_counts_once(self):
        self.start()
        self.assertEqual(self.write_lines(lines(0, 10))[0], 204)
        self.break_disk()
        for path in ("/write", "/write", "/api/v2/write", "/api/v3/write_lp", "/api/v3/write_lp?no_sync=true"):
            status, text, headers = self.write_lines(lines(10, 5000), path)
            self.assertEqual((status, headers["Retry-After"]), (503, "1"))
            self.assertIn("cannot write", text)
        for path in ("/healthz", "/health"):
            status, text, _ = request(self.port, "GET", path)
            self.assertEqual((status, json.loads(text)["status"]), (503, "fail"))
        self.recover()
        # Telegraf adds what it has gathered since. The same lines after that are new readings.
        self.assertEqual(self.write_lines(lines(10, 5020))[0], 204)
        self.assertEqual(self.received(), 5030)
        self.assertEqual(self.write_lines(lines(10, 5020))[0], 204)
        self.assertEqual(self.received_after_crash(), 10_050)

    def test_a_retry_after_a_crash_counts_once(self):
        self.start()
        self.assertEqual(self.write_lines(lines(0, 10))[0], 204)
        self.break_disk()
        self.assertEqual(self.write_lines(lines(10, 5000))[0], 503)
        self.recover()
        self.daemon.ask("CHECKPOINT;")
        self.received_after_crash()
        self.assertEqual(self.write_lines(lines(10, 5000))[0], 204)
        self.assertEqual(self.received(), 5010)


class FailingSync(Writes):
    def setUp(self):
        super().setUp()
        self.environment = {**self.disk(), "FAILING_DISK": str(self.folder / "failing")}

    def break_disk(self):
        self.write("failing", "")

    def mend_disk(self):
        (self.folder / "failing").unlink()

    def test_no_part_of_a_refused_write_is_replayed(self):
        self.start()
        self.assertEqual(self.write_lines(lines(0, 10))[0], 204)
        self.break_disk()
        self.assertEqual(self.write_lines(lines(10, 5000))[0], 503)
        self.assertEqual(self.received_after_crash(), 10)


class RemovedFolder(Writes):
    def break_disk(self):
        shutil.rmtree(self.folder / "state")

    def mend_disk(self):
        (self.folder / "state").mkdir()

    def test_an_idle_daemon_notices_and_writes_everything_anew(self):
        self.start()
        self.write("places.csv", "id,room\na,lab\n")
        self.daemon.ask("CREATE TABLE places FROM 'places.csv';")
        self.daemon.ask("CREATE QUERY q AS FROM s JOIN places USING (id);")
        (self.folder / "places.csv").unlink()
        self.break_disk()
        eventually(lambda: request(self.port, "GET", "/healthz")[0] == 503)
        self.recover()
        self.assertIn("another daemon has", self.decant("serve", self.folder / "decant.yaml", status=1).stderr)
        self.received_after_crash()
        self.assertEqual(self.daemon.show("QUERIES")["name"], "q")


class Senders(Fault):
    def test_connections_and_files_wait_and_datagrams_go_on(self):
        self.start(source("udp"), {"watch": "*.lp", "format": "line"})
        tail, early = self.daemon.tail("s"), self.daemon.connect(self.daemon.source_ports[0])
        early.socket.sendall(lines(0, 1).encode())
        tail.read()
        self.cause_fault()
        early.socket.sendall(lines(1, 10).encode())
        with socket.create_connection(("127.0.0.1", self.daemon.source_ports[0])) as late:
            late.sendall(lines(11, 100).encode())
        self.write("logger.lp", lines(111, 1000))
        eventually(lambda: any(row.get("files") for row in self.daemon.ask("SHOW SOURCES;")["rows"]))
        self.daemon.datagram("s,id=b v=-1 1", 1)
        self.assertEqual((tail.read()["v"], self.received()), (-1, 2))
        self.mend_disk()
        eventually(lambda: self.daemon.show("STREAMS")["synced"] == 1112)
        self.assertEqual(self.received_after_crash(), 1112)

    def test_send_is_refused_at_its_start(self):
        self.start()
        self.break_disk()
        done = self.decant("send", self.daemon.server, "s", self.write("in.lp", lines(0, 10)), status=1)
        self.assertIn("cannot write", done.stderr)
        self.assertEqual(self.received(), 0)

    def test_what_send_has_sent_is_on_the_disk(self):
        self.start()
        self.decant("send", self.daemon.server, "s", self.write("in.lp", lines(0, 10)))
        self.assertEqual(self.daemon.show("STREAMS")["synced"], 10)

    def test_send_waits_if_the_disk_fails_under_it(self):
        self.start()
        self.limit_files(5000)
        sender = subprocess.Popen([DECANT, "send", self.daemon.server, "s", self.write("in.lp", lines(0, 5000))],
                                  stderr=subprocess.DEVNULL)
        self.addCleanup(sender.kill)
        eventually(lambda: "state_fault" in self.daemon.ask("SHOW STREAMS;"))
        self.assertIsNone(sender.poll())
        self.mend_disk()
        self.assertEqual(sender.wait(PATIENCE_S), 0)
        self.assertEqual(self.received_after_crash(), 5000)


class Statements(Fault):
    def names(self):
        return [row["name"] for row in self.daemon.ask("SHOW QUERIES;")["rows"]]

    def test_a_change_is_refused_whole_but_for_a_drop(self):
        self.start()
        self.daemon.ask("CREATE QUERY old AS FROM s;")
        self.break_disk()
        for statement in ("CREATE QUERY q AS FROM s;", "FLUSH s;", "CHECKPOINT;",
                          "SCRIPT 'DROP QUERY old; CREATE QUERY q AS FROM s;';"):
            self.assertEqual(self.daemon.control.ask(statement).get("error", {}).get("code"), "cannot_write")
        self.assertEqual(self.names(), ["old"])
        self.assertEqual(self.daemon.control.ask("DROP QUERY old;")["error"]["code"], "not_stored")
        self.mend_disk()
        self.daemon.ask("CREATE QUERY q AS FROM s;")
        self.received_after_crash()
        self.assertEqual(self.names(), ["q"])

    def test_a_flush_is_on_the_disk_when_it_is_answered(self):
        self.start()
        self.daemon.feed(lines(0, 10))
        self.daemon.ask("FLUSH s;")
        self.assertEqual(self.daemon.show("STREAMS")["synced"], 10)
