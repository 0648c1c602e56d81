"""Whatever happens to history.db, live cleaning goes on, no row is revised from part of its input, and it is shown."""
import contextlib
import random
import sqlite3

from harness import eventually
from kept import DAY, Kept, lines, minutes

SUMS = """CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 1m LATENESS 0 REPLAY;
          CREATE QUERY q AS FROM s SMOOTH count(v) AS v OVER 1h;"""
SENSORS = [f"m{number}" for number in range(20)]


def fleet(first, end):
    """m0 misses the first minute of each hour."""
    rng = random.Random(first)
    return "".join(lines([60 * minute], rng.random(), sensor) for minute in range(first, end) for sensor in SENSORS
                   if minute % 60 or sensor != "m0")


def fault_of(daemon):
    return daemon.ask("SHOW STREAMS;").get("history_fault")


class Damage(Kept):
    def start(self):
        return self.serve(SUMS, state=f"state-{self.round}")

    def fill(self, number=0):
        self.round = number
        self.file = self.folder / f"state-{number}/history.db"
        daemon = self.start()
        daemon.feed(fleet(0, 1230))
        daemon.ask("CHECKPOINT;")
        return daemon

    def check_after_loss(self, daemon):
        tail = daemon.tail("q", "WITH REVISIONS")
        daemon.feed(minutes(600, 601, "m0"))
        eventually(lambda: fault_of(daemon))
        self.assertIn("history.db are lost", fault_of(daemon))
        eventually(lambda: daemon.show("STREAMS")["rejected"] + daemon.show("QUERIES")["rejected"] == 1)
        daemon.feed(fleet(1230, 1330))
        self.assertEqual([(row["v"], row.get("revision")) for row in tail.take(40)],
                         2 * [(59, None), *[(60, None)] * 19])
        daemon.feed(minutes(1260, 1261, "m0"))
        self.assertEqual([(row["v"], row["revision"]) for row in tail.take(1)], [(60, 1)])
        daemon.stop()
        self.assertIsNone(fault_of(self.start()))

    def test_it_is_deleted_under_the_daemon(self):
        daemon = self.fill()
        self.file.unlink()
        eventually(lambda: fault_of(daemon))
        self.check_after_loss(daemon)

    def test_it_is_damaged_while_the_daemon_is_down(self):
        def scramble(start, end):
            return lambda data: data[:start] + random.Random(1).randbytes(len(data[start:end])) + data[end:]

        def flip_bits(data):
            return bytes(byte ^ (place > 20_000 and place % 1000 == 500) for place, byte in enumerate(data))

        harms = [None, lambda data: b"", lambda data: data[:len(data) // 2], scramble(0, 100), scramble(20_000, 10**9),
                 flip_bits]
        for number, harm in enumerate(harms):
            with self.subTest(harm=number):
                self.fill(number).stop()
                self.file.write_bytes(harm(self.file.read_bytes())) if harm else self.file.unlink()
                self.check_after_loss(self.start())

    def test_it_is_deleted_with_its_log_after_a_crash(self):
        self.fill().crash()
        for file in self.file.parent.glob("history.db*"):
            file.unlink()
        self.check_after_loss(self.start())

    def test_a_file_that_is_locked_stops_the_start_and_keeps_its_rows(self):
        self.fill().stop()
        with contextlib.closing(sqlite3.connect(self.file)) as other:
            other.execute("SELECT count(*) FROM blocks").fetchall()
            self.assertIn("history.db: database is locked", self.decant("serve", "decant.yaml", status=1).stderr)
        self.assertEqual(len(self.export(self.start(), "s")), 1230 * 20 - 21)

    def test_rows_that_a_query_has_lost_are_not_given_again(self):
        script = SUMS.replace("1h", "2m")
        daemon = self.serve(script, state="state")
        daemon.feed(fleet(0, 1230))
        daemon.stop()
        # The shelves are sealed in the order of streams and then queries.
        with contextlib.closing(sqlite3.connect(self.folder / "state/history.db")) as file, file:
            file.execute("UPDATE blocks SET bytes = zeroblob(99) WHERE id = (SELECT max(id) FROM blocks)")
        daemon = self.serve(script, state="state")
        tail = daemon.tail("q")
        daemon.feed(lines([1, 36001], sensor="m9"))
        eventually(lambda: fault_of(daemon))
        self.assertEqual({row["ts"] for row in self.close(daemon, tail)}, {"2023-11-15T20:28:00Z"})


class Bytes(Kept):
    def test_the_oldest_rows_make_room(self):
        daemon = self.serve(SUMS, state="state", limits={"history_bytes": "1MB"})
        for first in range(0, 10_000, 500):
            daemon.feed(fleet(first, first + 500))
            daemon.ask("CHECKPOINT;")
            self.assertLessEqual(sum(file.stat().st_size for file in self.folder.glob("state/history.db*")), 1_000_000)
        self.assertIsNone(fault_of(daemon))
        self.assertGreater(daemon.show("STREAMS")["history_from"], "2023-11-16")
        daemon.feed(minutes(0, 1, "m0") + minutes(9900, 9901, "m0"))
        self.assertEqual(self.values(daemon, "q", "--key=id=m0", f"--from={DAY + 9840 * 60}"), [59, 60])
        self.assertEqual(daemon.show("STREAMS")["reasons"], {"late": 1})

    def test_rows_go_once_they_are_older_than_the_history(self):
        daemon = self.serve(SUMS.replace("REPLAY", "REPLAY HISTORY 1d"), state="state")
        sizes = []
        for day in range(6):
            daemon.feed(fleet(1440 * day, 1440 * (day + 1)))
            for _ in range(2):
                daemon.ask("CHECKPOINT;")
            sizes.append(daemon.show("STREAMS")["history_bytes"])
        self.assertLess(sizes[-1], 2.1 * sizes[0])
        self.assertEqual(daemon.show("STREAMS")["history_from"], "2023-11-19T23:59:00Z")
