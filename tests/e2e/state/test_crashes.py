"""Kills at random moments: what was synced is in the sinks once, whatever the disk has forgotten."""
import os
import random
import resource
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import DECANT, IS_SANITIZED, Test, csv_rows, eventually

KILLS = 12 if IS_SANITIZED else 200
SENSORS = 10
SCRIPT = """CREATE STREAM s (ts TIME, id KEY, n REAL) EVERY 1s REPLAY;
CREATE QUERY plain AS FROM s INTO plain;
CREATE QUERY windowed AS FROM s SMOOTH sum(n) AS n OVER 1m MERGE sum(n) AS n INTO windowed;"""
SINKS = {"plain": {"to": "file:out/plain.csv", "quality": "none"}, "windowed": {"to": "file:out/windowed.csv"}}


def readings(first, count):
    return "".join(f"s,id={n % SENSORS} n={n} {1_700_000_040 + n // SENSORS}000000000\n"
                   for n in range(first, first + count)).encode()


class Crashes(Test):
    environment = {}

    def start(self):
        return self.serve(SCRIPT, state="state", sinks=SINKS, environment=self.environment)

    def check_sinks(self, daemon, count):
        daemon.ask("FLUSH s;")
        daemon.stop()
        plain = csv_rows((self.folder / "out/plain.csv").read_text())
        self.assertTrue([int(float(row["n"])) for row in plain] == list(range(count)), "each is there once, in order")
        windows = csv_rows((self.folder / "out/windowed.csv").read_text())
        self.assertEqual(len(windows), len({row["ts"] for row in windows}))
        self.assertEqual(sum(float(row["n_amount"]) for row in windows), count)
        self.assertEqual(sum(float(row["n"]) for row in windows), count * (count - 1) // 2)


class Machine(Crashes):
    """One daemon that is killed again and again. The sender goes on from what the daemon has."""

    def live_once(self, chance, least):
        daemon = self.start()
        first = synced = daemon.show("STREAMS")["received"]
        self.assertGreaterEqual(first, least)
        killer = threading.Timer(chance.uniform(0, 0.7), daemon.process.kill)
        killer.start()
        try:
            with socket.create_connection(("127.0.0.1", daemon.source_ports[0])) as link:
                while True:
                    link.sendall(readings(first, count := chance.randrange(1, 60)))
                    first += count
                    if chance.random() < 0.02:
                        daemon.ask("CHECKPOINT;")
                    synced = daemon.show("STREAMS")["synced"]
                    time.sleep(0.005)
        except (OSError, ValueError):
            pass
        killer.join()
        daemon.crash()
        self.lose_power()
        return synced

    def die_while_starting(self, chance):
        process = self.background(DECANT, "serve", self.folder / "decant.yaml", environment=self.environment,
                                  log=subprocess.DEVNULL)
        time.sleep(chance.uniform(0, 0.03))
        process.kill()
        process.wait()
        self.lose_power()

    def lose_power(self):
        pass

    def endure(self, seed, kills):
        self.setUp()
        chance, synced = random.Random(seed), 0
        for _ in range(kills):
            synced = self.live_once(chance, synced)
            if chance.random() < 0.2:
                self.die_while_starting(chance)
        daemon = self.start()
        received = daemon.show("STREAMS")["received"]
        self.assertGreaterEqual(received, max(synced, 1))
        self.check_sinks(daemon, received)
        self.doCleanups()


class ForgetfulMachine(Machine):
    def setUp(self):
        super().setUp()
        self.notes = self.folder / "notes"
        self.environment = self.disk()

    def synced(self, inode):
        note = self.notes / f"synced-{inode}"
        return note.read_bytes() if note.exists() else b""

    def names_in(self, folder):
        return {name: inode for inode, name in map(str.split, self.synced(folder.stat().st_ino).decode().splitlines())}

    def lose_power(self):
        for folder in filter(Path.exists, (self.folder / "state", self.folder / "out")):
            if folder.name not in self.names_in(self.folder):
                shutil.rmtree(folder)
                continue
            for path in folder.iterdir():
                path.unlink()
            for name, inode in self.names_in(folder).items():
                if (self.notes / f"pin-{inode}").exists():
                    os.link(self.notes / f"pin-{inode}", folder / name)
                    (folder / name).write_bytes(self.synced(inode))


class Kills(Test):
    def endure(self, kind):
        machines = 4
        with ThreadPoolExecutor(machines) as pool:
            list(pool.map(lambda seed: kind().endure(seed, KILLS // machines), range(machines)))

    def test_kills_under_load(self):
        self.endure(Machine)

    def test_kills_on_a_disk_that_forgets_what_was_not_synced(self):
        self.endure(ForgetfulMachine)


class Damage(Crashes):
    def newest(self, prefix):
        return max((self.folder / "state").glob(prefix + "-*"), key=lambda path: int(path.name.split("-")[1]))

    def feed(self, daemon, first, count):
        daemon.feed(readings(first, count))
        eventually(lambda: daemon.show("STREAMS")["synced"] == first + count)

    def crash_after_three_parts(self):
        daemon = self.start()
        self.feed(daemon, 0, 1000)
        daemon.ask("CHECKPOINT;")
        self.feed(daemon, 1000, 100)
        self.feed(daemon, 1100, 100)
        daemon.crash()

    def test_a_damaged_checkpoint_falls_back_and_loses_nothing(self):
        self.crash_after_three_parts()
        path = self.newest("checkpoint")
        path.write_bytes(path.read_bytes()[:-100])
        daemon = self.start()
        self.assertIn("the one before it is used", daemon.log.read_text())
        self.check_sinks(daemon, 1200)

    def test_a_torn_log_loses_only_its_end(self):
        self.crash_after_three_parts()
        path = self.newest("log")
        path.write_bytes(path.read_bytes()[:-100])
        self.check_sinks(self.start(), 1100)

    def test_a_damaged_log_loses_only_that_record(self):
        self.crash_after_three_parts()
        log = bytearray(self.newest("log").read_bytes())
        log[200] ^= 1
        self.newest("log").write_bytes(log)
        daemon = self.start()
        self.assertEqual(daemon.show("STREAMS")["received"], 1100)
        self.assertIn("is damaged in 1 places", daemon.log.read_text())

    def test_another_file_in_the_place_of_a_sink_is_not_cut(self):
        self.crash_after_three_parts()
        theirs = "somebody's notes\n" * 10_000
        self.write("out/plain.csv", theirs)
        self.start().stop()
        self.assertTrue((self.folder / "out/plain.csv").read_text().startswith(theirs))

    def test_rows_that_a_failed_log_has_missed_are_not_cut(self):
        self.crash_after_three_parts()
        plain = self.folder / "out/plain.csv"
        written = plain.read_text() + "a row of an hour later\n"
        plain.write_text(written)
        os.utime(plain, (time.time() + 3600,) * 2)
        daemon = self.start()
        daemon.stop()
        self.assertIn("rows that the log has missed", daemon.log.read_text())
        self.assertTrue(plain.read_text().startswith(written))

    def test_a_full_disk_loses_no_spool_and_no_table(self):
        self.write("out", "a file where the folder belongs")
        daemon = self.start()
        self.feed(daemon, 0, 50_000)
        self.write("places.csv", "id,room\n" + "".join(f"{n},a\n" for n in range(2000)))
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (5000, resource.RLIM_INFINITY))
        script = "SCRIPT 'CREATE TABLE p FROM ''places.csv''; CREATE QUERY a AS FROM s JOIN p USING (id)';"
        self.assertEqual(daemon.control.ask(script)["error"]["code"], "not_stored")
        self.assertFalse(daemon.control.ask("CHECKPOINT;")["ok"])
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        daemon.ask("CREATE QUERY b AS FROM a;")
        daemon.crash()
        (self.folder / "out").unlink()
        daemon = self.start()
        self.assertEqual([row["name"] for row in daemon.ask("SHOW QUERIES;")["rows"]], ["a", "b", "plain", "windowed"])
        self.check_sinks(daemon, 50_000)

    def test_a_query_that_is_removed_after_a_crash_still_writes_its_rows(self):
        self.crash_after_three_parts()
        self.check_sinks(self.serve(SCRIPT.split(";")[0], state="state", sinks=SINKS), 1200)

    def test_a_full_disk_is_reported_and_loses_no_row(self):
        daemon = self.start()
        tail = daemon.tail("plain")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (5000, resource.RLIM_INFINITY))
        daemon.connect(daemon.source_ports[0]).socket.sendall(readings(0, 3000))
        self.assertIn("cannot write", eventually(lambda: daemon.ask("SHOW STREAMS;").get("state_fault")))
        self.assertLess(daemon.show("STREAMS")["synced"], 3000)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        self.assertEqual([row["n"] for row in tail.take(3000)], list(range(3000)))
        self.feed(daemon, 3000, 100)
        daemon.crash()
        self.check_sinks(self.start(), 3100)

    def test_a_spool_outlasts_a_crash(self):
        self.write("out", "a file where the folder belongs")
        daemon = self.start()
        self.feed(daemon, 0, 70_000)
        daemon.ask("CHECKPOINT;")
        self.assertTrue(list((self.folder / "state").glob("spool-*")))
        self.feed(daemon, 70_000, 30_000)
        daemon.crash()
        self.start().stop()
        (self.folder / "out").unlink()
        daemon = self.start()
        eventually(lambda: daemon.show("SINKS")["queued"] == 0)
        daemon.ask("CHECKPOINT;")
        self.check_sinks(daemon, 100_000)
        self.assertFalse(list((self.folder / "state").glob("spool-*")))
