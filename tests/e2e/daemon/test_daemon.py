"""The control socket, sources, sinks, and stopping."""
import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import DECANT, PATIENCE_S, Test, csv_rows, eventually, json_rows, source

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL ACCURACY 0.5) EVERY 1s REPLAY;"
SUMS = STREAM + "CREATE QUERY q AS FROM s SMOOTH sum(v) AS v OVER 1m"


class Control(Test):
    def test_nc_alone_creates_feeds_and_tails(self):
        daemon = self.serve()

        def nc(port, text):
            return subprocess.run(["nc", "-N", "127.0.0.1", str(port)], input=text, capture_output=True, text=True,
                                  timeout=PATIENCE_S, check=True).stdout

        self.assertEqual(nc(daemon.port, SUMS + ";\n"), '{"ok":true}\n' * 2)
        tail = self.background("nc", "-N", "127.0.0.1", str(daemon.port))
        tail.stdin.write("TAIL q;\n")
        tail.stdin.close()
        tail.stdin = None
        self.assertEqual(tail.stdout.readline(), '{"ok":true}\n')
        nc(daemon.source_ports[0], "s,id=a v=1 60000000000\ns,id=a v=2 61000000000\n")
        nc(daemon.port, "FLUSH s;\n")
        row = json.loads(tail.stdout.readline())
        self.assertEqual(list(row), ["ts", "id", "v", "v_accuracy", "v_confidence", "v_completeness", "v_amount",
                                     "timeliness"])
        self.assertEqual((row["ts"], row["v"], row["v_accuracy"]), ("1970-01-01T00:01:00Z", 3, 1))

    def test_an_error_has_its_place_and_the_connection_goes_on(self):
        daemon = self.serve(STREAM)
        error = daemon.control.ask("\nCREATE QUERY q AS\nFROM s\nPOINT vv > 0;")["error"]
        self.assertEqual((error["code"], error["line"], error["column"]), ("unknown_column", 3, 7))
        self.assertEqual(error["excerpt"], "POINT vv > 0;\n      ^~")
        self.assertEqual(daemon.ask("SHOW QUERIES;"), {"ok": True, "rows": []})

    def test_statements_may_be_cut_anywhere(self):
        control = self.serve(STREAM).control
        for byte in "-- a comment; with a semicolon\nCREATE QUERY q AS FROM s WHERE id <> ';é'".encode():
            control.socket.send(bytes([byte]))
        self.assertEqual(control.ask(";"), {"ok": True})

    def test_a_statement_that_is_too_long_or_cut_off_is_not_run(self):
        daemon = self.serve(STREAM)
        client = daemon.connect()
        self.assertEqual(client.ask("DROP STREAM s" + " " * 3_000_000 + ";")["error"]["code"], "limit")
        client.socket.sendall(b"DROP STREAM s")
        client.socket.shutdown(socket.SHUT_WR)
        self.assertEqual([reply["error"]["code"] for reply in client.rest()], ["syntax"])
        self.assertEqual(daemon.show("STREAMS")["name"], "s")

    def test_a_browser_cannot_post_statements(self):
        daemon = self.serve(STREAM)
        browser = daemon.connect()
        browser.socket.sendall(b"POST / HTTP/1.1\r\nHost: x\r\n\r\n; DROP STREAM s;")
        self.assertEqual(browser.rest(), [])
        self.assertEqual(daemon.show("STREAMS")["name"], "s")

    def test_every_statement_of_a_flood_gets_its_reply(self):
        control = self.serve(SUMS).control
        with ThreadPoolExecutor() as pool:
            pool.submit(control.socket.sendall, b"EXPLAIN q;" * 20_000)
            time.sleep(0.5)
            self.assertTrue(all(reply["ok"] for reply in control.take(20_000)))

    def test_tables_come_only_from_the_data_folder(self):
        (self.folder / "data").mkdir()
        secret = self.write("secret.csv", "id\n1\n")
        self.write("data/open.csv", "id\n1\n")
        (self.folder / "data/link.csv").symlink_to(secret)
        daemon = self.serve(data="data")
        for path in ("../secret.csv", secret, "link.csv"):
            self.assertEqual(daemon.control.ask(f"CREATE TABLE t FROM '{path}';")["error"]["code"], "outside_data")
        daemon.ask("CREATE TABLE t FROM 'open.csv';")
        self.assertEqual(daemon.show("TABLES")["rows"], 1)

    def test_a_unix_socket_is_taken_over_after_a_kill(self):
        config = self.write("unix.yaml", "control: unix:decant.sock\nstate: none\n")
        for _ in range(2):
            daemon = self.background(DECANT, "serve", config)
            self.assertEqual(daemon.stdout.readline(), "decant ready\n")
            self.assertIn("another daemon", self.decant("serve", config, status=1).stderr)
            self.assertEqual(self.decant("submit", "-e", STREAM, "--server=unix:decant.sock").stdout, '{"ok":true}\n')
            daemon.kill()
            daemon.wait()


class Readings(Test):
    def test_every_format_on_both_transports_keeps_the_neighbours_of_a_bad_line(self):
        lines = {"line": "s,id={id} v={v} 60000000000\n", "json": '{{"ts":60,"id":"{id}","v":{v}}}\n',
                 "csv": "60;{id};{v}\n"}
        sources = [source(transport, form, stream="s") for transport in ("tcp", "udp") for form in lines]
        daemon = self.serve(SUMS, sources)
        rows, rejects = daemon.tail("q"), daemon.tail("sys.rejects")
        for i, settings in enumerate(sources):
            line = lines[settings["format"]]
            text = line.format(id=i, v=1) + "nonsense\n" + line.format(id=i, v=2)
            (daemon.feed if settings["listen"].startswith("tcp") else daemon.datagram)(text, i)
        daemon.ask("FLUSH s;")
        self.assertEqual([(row["id"], row["v"]) for row in rows.take(6)], [(str(i), 3) for i in range(6)])
        self.assertEqual({(row["reason"], row["raw"]) for row in rejects.take(6)}, {("malformed", "nonsense")})
        self.assertEqual([daemon.show("STREAMS")[name] for name in ("received", "accepted", "rejected")], [18, 12, 6])

    def test_a_header_over_udp_holds_for_its_sender_only(self):
        daemon = self.serve(STREAM, [source("udp", "csv", stream="s")])
        rows = daemon.tail("s")
        with socket.socket(type=socket.SOCK_DGRAM) as logger:
            for text in (b"v,id,ts\n", b"1,a,60\n"):
                logger.sendto(text, ("127.0.0.1", daemon.source_ports[0]))
            daemon.datagram("61;b;2,5")
        self.assertEqual([(row["id"], row["v"]) for row in rows.take(2)], [("a", 1), ("b", 2.5)])

    def test_many_clients_at_once(self):
        daemon = self.serve(SUMS.replace("REPLAY", "REPLAY KEEP REPEATS"))
        tails = [daemon.tail("q") for _ in range(50)]
        feeders = [daemon.connect(daemon.source_ports[0]) for _ in range(200)]
        for half in ("s,id=a v=", "1 60000000000\n"):
            for feeder in feeders:
                feeder.socket.sendall(half.encode())
        daemon.ask("FLUSH s;")
        self.assertEqual([tail.read()["v"] for tail in tails], [200] * 50)

    def test_a_live_window_closes_on_a_silent_feed(self):
        daemon = self.serve("CREATE STREAM s (ts TIME, v REAL) EVERY 100ms LATENESS 100ms;"
                            "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 1s;")
        rows = daemon.tail("q")
        daemon.feed("s v=7\n")
        row = rows.read()
        self.assertEqual((row["v"], row["v_completeness"]), (7, 0.1))

    def test_tail_formats(self):
        daemon = self.serve(STREAM)
        tails = [daemon.tail("s", f"FORMAT {form} QUALITY none") for form in ("csv", "line")]
        daemon.feed("s,id=a v=1.5 60000000000\n")
        daemon.ask("DROP STREAM s;")
        self.assertEqual([tail.lines.read() for tail in tails],
                         [b"ts,id,v\n1970-01-01T00:01:00Z,a,1.5\n", b"s,id=a v=1.5 60000000000\n"])


class Stopping(Test):
    def test_with_no_state_sigterm_closes_the_windows_and_a_restart_appends(self):
        for start in (60, 120):
            daemon = self.serve(SUMS + " INTO out;", state="none",
                                sinks={"out": {"to": "file:out/clean.csv", "format": "csv"}})
            tail = daemon.tail("q")
            daemon.connect(daemon.source_ports[0]).socket.sendall(f"s,id=a v={start} {start}000000000\n".encode())
            daemon.stop()
            self.assertEqual([row["v"] for row in tail.rest()], [start])
        self.assertEqual([row["v"] for row in csv_rows((self.folder / "out/clean.csv").read_text())], ["60.0", "120.0"])

    def test_a_sink_follows_its_file_when_that_is_rotated(self):
        daemon = self.serve(STREAM + "CREATE QUERY q AS FROM s INTO out;", sinks={"out": {"to": "file:out.json"}})
        daemon.feed("s v=1 60000000000\n")
        eventually(lambda: daemon.show("SINKS")["written"])
        (self.folder / "out.json").rename(self.folder / "old.json")
        daemon.feed("s v=2 61000000000\n")
        daemon.stop()
        self.assertEqual([[row["v"] for row in json_rows((self.folder / name).read_text())]
                          for name in ("old.json", "out.json")], [[1], [2]])
