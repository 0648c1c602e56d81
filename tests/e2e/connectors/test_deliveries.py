"""However a reading comes again, it counts once. Equal readings of one delivery all count."""
import json
import urllib.request

from harness import Test, eventually, json_rows, source

DAY = 1_700_006_400  # A midnight.
RAIN = """CREATE STREAM s (ts TIME, id KEY, v REAL PULSES) EVERY 1h REPLAY;
          CREATE QUERY q AS FROM s SMOOTH sum(v) AS mm OVER 1d;"""
PLAIN = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;"


def lines(seconds, value=1):
    return "".join(f"s,id=a v={value} {DAY + second}000000000\n" for second in seconds)


def hours(first, last):
    return lines(range(first * 3600, (last + 1) * 3600, 3600))


class Counting(Test):
    def expect(self, daemon, accepted, repeats):
        eventually(lambda: daemon.show("STREAMS")["received"] >= accepted + repeats)
        stream = daemon.show("STREAMS")
        self.assertEqual((stream["accepted"], stream["rejected"]), (accepted, repeats), stream)
        self.assertEqual(stream["reasons"], {"repeat": repeats} if repeats else {})


class Senders(Counting):
    def start(self, script, sources=None):
        return self.serve(script, sources, state="state", http={"listen": "127.0.0.1:0"})

    def post(self, daemon, body, path="/write"):
        urllib.request.urlopen(f"http://127.0.0.1:{daemon.ports('http')[0]}{path}", body.encode()).close()

    def assert_half_a_day(self, rows):
        self.assertEqual([(row["mm"], row["mm_completeness"]) for row in rows], [(12, 0.5)])

    def day_of(self, daemon, tail):
        daemon.ask("FLUSH s;")
        return tail.take(1)

    def test_a_client_resends_a_request(self):
        daemon = self.start(RAIN)
        tail = daemon.tail("q")
        for _ in range(2):
            self.post(daemon, hours(0, 11))
        self.expect(daemon, 12, 12)
        self.assert_half_a_day(self.day_of(daemon, tail))

    def test_a_client_resends_a_batch_on_its_connection_and_on_a_new_one(self):
        daemon = self.start(PLAIN)
        daemon.feed(lines(range(1000)) * 2)
        self.expect(daemon, 1000, 1000)
        daemon.feed(lines(range(1000)))
        self.expect(daemon, 1000, 2000)

    def test_two_downloads_overlap(self):
        files = [self.write("one.lp", hours(0, 8)), self.write("two.lp", hours(3, 11))]
        done = self.decant("run", self.write("run.esp", RAIN), *("--input=s=" + file for file in files))
        self.assert_half_a_day(json_rows(done.stdout))
        self.assertIn("18 received, 12 accepted, 6 rejected\n  6 repeat: ", done.stderr)

        daemon = self.start(RAIN)
        tail = daemon.tail("q")
        self.decant("send", daemon.server, "s", *files)
        self.expect(daemon, 12, 6)
        self.decant("send", daemon.server, "s", files[1])
        self.expect(daemon, 12, 15)
        self.assert_half_a_day(self.day_of(daemon, tail))

    def test_two_tips_in_one_minute_in_one_file_are_two_tips(self):
        tips = self.write("tips.lp", lines([60, *range(100, 6000), 60], 0.25))
        for kind in ("REAL", "REAL PULSES"):
            script = PLAIN.replace("REAL", kind) + "CREATE QUERY q AS FROM s SMOOTH sum(v) AS mm OVER 1d;"
            rows = json_rows(self.decant("run", self.write("run.esp", script), "--input=s=" + tips).stdout)
            self.assertEqual([row["mm"] for row in rows], [5902 * 0.25])
        daemon = self.start(PLAIN)
        self.decant("send", daemon.server, "s", tips)
        self.expect(daemon, 5902, 0)
        self.decant("send", daemon.server, "s", tips)
        self.expect(daemon, 5902, 5902)

    def test_files_that_are_sent_together_are_a_delivery_each(self):
        daemon = self.start(PLAIN)
        self.decant("send", daemon.server, "s", self.write("one.lp", lines([1, 1, 2])),
                    self.write("two.lp", lines([1, 1, 1, 2, 3])))
        self.expect(daemon, 5, 3)

    def test_a_request_is_one_delivery_whatever_its_units_of_time(self):
        daemon = self.start(PLAIN)
        self.post(daemon, f"s,id=a v=1 {DAY}\ns,id=a v=1 {DAY}000\n", "/api/v3/write_lp?db=lab")
        self.expect(daemon, 2, 0)

    def test_each_datagram_is_a_delivery(self):
        daemon = self.start(PLAIN, [source("udp")])
        for _ in range(3):
            daemon.datagram(lines([1, 1]))
        self.expect(daemon, 2, 4)


def csv_of(numbers, ending="\n"):
    return "".join(line + ending for line in ["ts,id,v", *(f"{DAY + n},a,{n}" for n in numbers)])


class WatchedFiles(Counting):
    def start(self, script=PLAIN, pattern="log.*"):
        return self.serve(script, [{"watch": pattern, "stream": "s"}], state="state")

    def test_a_ring_gives_each_reading_once(self):
        daemon = self.start()
        for turn in range(3):
            self.write("log.csv", csv_of(range(10 * turn, 100 + 10 * turn)))
            self.expect(daemon, 100 + 10 * turn, 90 * turn)

    def test_a_json_array_that_is_rewritten_gives_each_reading_once(self):
        daemon = self.start()
        for count, repeats in ((100, 0), (101, 100)):
            self.write("log.json", json.dumps([{"ts": DAY + n, "id": "a", "v": n} for n in range(count)]))
            self.expect(daemon, count, repeats)

    def test_a_file_that_is_saved_again_with_crlf_gives_each_reading_once(self):
        daemon = self.start()
        for ending, repeats in (("\n", 0), ("\r\n", 100)):
            self.write("log.csv", csv_of(range(100), ending))
            self.expect(daemon, 100, repeats)

    def test_a_file_that_only_grows_is_one_delivery_across_a_restart(self):
        self.write("log.csv", csv_of([1]))
        daemon = self.start()
        self.expect(daemon, 1, 0)
        daemon.stop()
        with (self.folder / "log.csv").open("a") as log:
            log.write(f"{DAY + 1},a,1\n")
        self.expect(self.start(), 2, 0)

    def test_a_renamed_folder_keeps_its_bookmarks(self):
        outer = self.folder
        self.folder = outer / "old"
        self.folder.mkdir()
        self.write("log.csv", csv_of(range(100)))
        daemon = self.start()
        self.expect(daemon, 100, 0)
        for name, count in (("new", 101), ("old", 102)):
            daemon.stop()
            daemon.has_crashed = True  # Its log is no longer where it was.
            self.folder = self.folder.rename(outer / name)
            self.write("log.csv", csv_of(range(count)))
            daemon = self.start()
            self.expect(daemon, count, 0)

    def test_2500_files_of_the_same_ten_minutes_lose_nothing(self):
        (self.folder / "logs").mkdir()
        text = "ts,v\n" + "".join(f"{DAY + 10 * n},1\n" for n in range(60))
        for number in range(2500):
            self.write(f"logs/{number}.csv", text)
        # With no history, a reading that came too late would show.
        daemon = self.start("""CREATE STREAM s (ts TIME, id KEY, v REAL) EVERY 10s REPLAY HISTORY NONE;
                               CREATE QUERY q AS FROM s SMOOTH count(v) AS n OVER 1m;""", "logs/{id}.csv")
        self.expect(daemon, 150_000, 0)
        daemon.ask("FLUSH s;")
        self.assertEqual(daemon.show("QUERIES")["emitted"], 25_000)
        for number in (0, 2499):
            with (self.folder / f"logs/{number}.csv").open("a") as log:
                log.write(f"{DAY + 700},1\n")
        self.expect(daemon, 150_002, 0)
