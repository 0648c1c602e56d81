"""Readings without timestamps that have waited in a sender or a file are not piled up at their time of arrival."""
import os
import time
import urllib.request

from harness import eventually, source
from stepped import SteppedTest, seconds_of

MINUTELY = "CREATE STREAM s (id KEY, v REAL, w REAL) EVERY 1m;"
UNPLANNED = "CREATE STREAM s (id KEY, v REAL);"
HOUR = 3600


def lines(numbers, sensors="a"):
    return "".join(f"s,id={sensor} v={number}\n" for number in numbers for sensor in sensors)


class Senders(SteppedTest):
    def after_silence(self, silence_s, script=MINUTELY, **settings):
        daemon = self.start(script, [source(), source("udp")], http={"listen": "127.0.0.1:0"}, **settings)
        daemon.feed(lines([0], "ab"))
        self.step_to(silence_s)
        return daemon

    def post(self, daemon, body):
        urllib.request.urlopen(f"http://127.0.0.1:{daemon.ports('http')[0]}/write", body.encode()).close()

    def assert_spread(self, count, step_s, sensors="a"):
        rows = self.output(2 + count * len(sensors))[2:]
        for sensor in sensors:
            its = [row for row in rows if row["id"] == sensor]
            self.assertEqual([row["v"] for row in its], list(range(1, count + 1)))
            self.assert_apart(its, step_s)
            self.assertAlmostEqual(seconds_of(its[-1]), self.now(), delta=30)

    def test_a_buffer_that_comes_in_pieces_over_tcp_is_spread_over_the_silence(self):
        daemon = self.after_silence(HOUR)
        link = daemon.connect(daemon.source_ports[0]).socket
        link.sendall(lines([1], "ab").encode())
        daemon.feed("")  # Meanwhile the daemon reads the first piece.
        link.sendall(lines(range(2, 61), "ab").encode())
        self.assert_spread(60, 60, "ab")

    def test_a_long_buffer_is_spread_by_decoding_threads_too(self):
        daemon = self.after_silence(20_000, MINUTELY.replace("1m", "1s"), workers=2)
        daemon.feed(lines(range(1, 20_001)))
        self.assert_spread(20_000, 1)

    def test_a_buffer_in_datagrams_is_spread_and_a_stop_does_not_lose_it(self):
        daemon = self.after_silence(HOUR)
        daemon.datagram(lines(range(1, 31)), 1)
        daemon.datagram(lines(range(31, 61)), 1)
        daemon.stop()
        self.assert_spread(60, 60)

    def test_a_request_is_spread(self):
        self.post(self.after_silence(HOUR), lines(range(1, 61)))
        self.assert_spread(60, 60)

    def test_more_readings_than_planned_share_the_silence(self):
        self.post(self.after_silence(HOUR), lines(range(1, 121)))
        times = [seconds_of(row) for row in self.output(122)]
        self.assertAlmostEqual(times[2] - times[0], 30, delta=1)
        self.assertAlmostEqual(times[-1] - times[-2], 30, delta=1)

    def test_lines_with_different_columns_share_a_period(self):
        self.post(self.after_silence(HOUR), "s,id=a v=1\ns,id=a w=2\n" * 30)
        rows = self.output(62)[2:]
        self.assert_apart(rows[::2], 60)
        self.assertAlmostEqual(seconds_of(rows[1]), seconds_of(rows[0]), delta=0.001)

    def test_a_buffer_that_comes_a_request_at_a_time_is_counted(self):
        daemon = self.after_silence(HOUR)
        for number in range(1, 11):
            self.post(daemon, lines([number]))
        self.assert_counts(daemon, 2 + 4, 6, "came in pieces")
        self.step_to(HOUR + 60)
        self.post(daemon, lines([11]))
        self.assert_counts(daemon, 2 + 5, 6)

    def test_an_ordinary_burst_keeps_its_time_of_arrival(self):
        daemon = self.after_silence(60)
        daemon.feed(lines(range(1, 61), "ac"))
        self.assert_apart(self.output(122)[2:], 0)


class Files(SteppedTest):
    def watch(self, script):
        return self.start(script, [{"watch": "*.lp", "stream": "s"}])

    def old_file(self, text):
        written = int(time.time()) - HOUR
        os.utime(self.write("old.lp", text), (written, written))
        return written

    def add(self, text, name="old.lp"):
        with (self.folder / name).open("a") as file:
            file.write(text)
        os.utime(self.folder / name, (self.now(), self.now()))

    def test_old_lines_go_back_from_the_last_change_of_their_file(self):
        written = self.old_file(lines(range(30_000), "ab"))
        self.watch(MINUTELY)
        rows = self.output(60_000)
        self.assertEqual([(seconds_of(row), row["v"]) for row in rows if row["id"] == "b"],
                         [(written - 60 * (29_999 - number), number) for number in range(30_000)])
        self.add(lines(range(5)))
        self.assertAlmostEqual(seconds_of(self.output(60_005)[-1]), self.now(), delta=30)

    def test_lines_from_while_the_daemon_was_down_are_spread(self):
        self.add(lines([0]))
        daemon = self.watch(MINUTELY)
        self.output(1)
        daemon.stop()
        self.step_to(HOUR)
        self.add(lines(range(1, 61)))
        self.watch(MINUTELY)
        self.assert_apart(self.output(61)[1:], 60)

    def test_with_no_period_only_the_last_line_has_a_time(self):
        written = self.old_file(lines(range(10)))
        daemon = self.watch(UNPLANNED)
        self.assert_counts(daemon, 1, 9, "declare EVERY")
        self.assertEqual([(seconds_of(row), row["v"]) for row in self.output(1)], [(written, 9)])
        self.add(lines(range(10)))
        self.assert_counts(daemon, 11, 9)
        daemon.stop()
        # A short stop is no reason to doubt the lines of a file, however old the file is.
        self.add(lines(range(10)))
        self.assert_counts(self.watch(UNPLANNED), 21, 9)

    def test_a_replay_with_no_period_takes_all_lines(self):
        self.old_file(lines(range(10)))
        self.assert_counts(self.watch(UNPLANNED.replace(";", " REPLAY;")), 10, 0)

    def test_only_the_end_of_a_large_file_is_dated(self):
        line = f"s,id=a v=1,x={'1' * 1010}\n"
        self.old_file(line * 5000)
        daemon = self.watch(MINUTELY)
        eventually(lambda: daemon.show("STREAMS")["received"] == 5000)
        self.assertAlmostEqual(daemon.show("STREAMS")["accepted"], 4 * 2**20 // len(line), delta=2)
