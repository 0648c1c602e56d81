"""samples/gateway: a daily volume, and a backlog."""
import collections

from harness import eventually, json_rows
from jobs import Job

VALUES_IN_A_ROW = 3 + 4 / 20
START, HOUR = 1_709_251_200, 3600


def second_of(line):
    return int(line.split()[-1]) // 10 ** 9 - START


class Gateway(Job):
    SAMPLE = "gateway"

    def check_days(self, lines):
        self.decant("run", self.script, "--as-arrived", "--input=wells=" + self.write("wells.line", "".join(lines)),
                    "--output=temps=temps.json", "--output=levels=levels.json")
        temps, levels = (json_rows((self.folder / name).read_text()) for name in ("temps.json", "levels.json"))
        self.assertEqual(sum(row["temp_amount"] for row in temps), len(lines))
        for rows in (temps, levels):
            # A row of the backlog counts on the day on which it leaves.
            days, today = collections.Counter(), ""
            for row in rows:
                today = max(today, row["ts"][:10])
                days[today] += VALUES_IN_A_ROW
            self.assertEqual(len(days), 3)
            self.assertLessEqual(max(days.values()), 10_000, days)
            self.assertGreater(min(days.values()), 6_000, days)

    def test_each_day_keeps_its_volume_with_a_window_and_with_a_deadband(self):
        self.check_days(self.simulate().splitlines(keepends=True))

    def test_a_deadband_does_not_bring_a_quality_record_for_every_row(self):
        day = "".join(line for line in self.simulate().splitlines(keepends=True) if second_of(line) < 24 * HOUR)
        rows = json_rows(self.decant("run", self.script, "--input=wells=-", "--quality=windows", stdin=day).stdout)
        self.assertLessEqual(sum(4 if "_quality" in row else 3 for row in rows), 10_000)

    def test_also_if_the_backlog_comes_just_before_midnight_or_after_it(self):
        lines = sorted(self.simulate().splitlines(keepends=True), key=second_of)
        for end in (47.9 * HOUR, 50 * HOUR):
            def arrival(line):
                return end if "logger=5" in line and end - 6 * HOUR <= second_of(line) < end else second_of(line)
            with self.subTest(end):
                self.check_days(sorted(lines, key=arrival))

    def test_nobody_waits_for_the_backlog_none_of_it_is_lost_and_the_bytes_are_told(self):
        daemon = self.start()
        lines = [line for line in self.simulate().splitlines(keepends=True) if 29 * HOUR <= second_of(line) < 37 * HOUR]
        upload = next(n for n, line in enumerate(lines) if "logger=5" in line and second_of(line) == 30 * HOUR)
        daemon.ask("CREATE QUERY used AS FROM temps SELECT amount(temp) AS readings;")
        used = daemon.tail("used", "QUALITY none")

        def times(name, logger):
            written = (self.folder / name).read_text().split("\n")[:-1] if (self.folder / name).exists() else []
            return [second_of(line) for line in written if f",logger={logger} " in line]

        daemon.feed("".join(lines[:upload]))
        for name in ("temps.line", "levels.line"):
            eventually(lambda: all(max(times(name, logger), default=0) >= 34 * HOUR for logger in range(1, 5)))
            self.assertLess(max(times(name, 5)), 30 * HOUR)
        daemon.feed("".join(lines[upload:]))
        daemon.ask("FLUSH wells;")
        queries = self.shown("QUERIES")
        self.assertEqual([daemon.show("STREAMS")["rejected"], *(row["rejected"] for row in queries.values())], [0] * 4)
        self.assertEqual(sum(row["readings"] for row in used.take(queries["used"]["emitted"])), len(lines))
        for name in ("temps", "levels"):
            eventually(lambda: self.shown("SINKS")[name + "_out"]["written"] == queries[name]["emitted"])
            eventually(lambda: self.shown("SINKS")[name + "_out"]["bytes"]
                       == (self.folder / f"{name}.line").stat().st_size)
            self.assertLessEqual(set(range(30, 36)), {time // HOUR for time in times(name + ".line", 5)})
