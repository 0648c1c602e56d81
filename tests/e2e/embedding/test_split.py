"""The keys that libdecant tells are sound: groups that never meet, restored at each step, give what one run gives."""
import json
from collections import defaultdict
from datetime import datetime, timezone

from embedding import START_MS, plant, use_package
from harness import Test, json_rows

STREAM = "CREATE STREAM s (ts TIME, site KEY, id KEY, v REAL ACCURACY 1%, w REAL, label TEXT) {};"
PLAIN = STREAM.format("EVERY 1s LATENESS 2s")
PLACES = "CREATE TABLE places FROM 'places.csv';"
OTHER = "CREATE STREAM o (ts TIME, site KEY, x REAL) EVERY 5s;"
MODEL = "CREATE MODEL m ON s PREDICT v FROM {} USING linear TRAIN OVER 30 ROWS EVERY 20 ROWS {};"
BY_SENSOR = [
    "POINT v < 40 WHERE w > 5 VIRTUALIZE v / w AS ratio",
    "POINT v < 40 SMOOTH avg(v) AS a, median(v) AS b, max(v) AS c, count(*) AS n, increase(w) AS i OVER 6s EVERY 2s",
    "SMOOTH slope(v) AS v OVER 4 ROWS EVERY 1 ROWS",
    "SAMPLE 0.3 SMOOTH sum(v) AS v OVER 7s",
    "SAMPLE 2.5 SMOOTH w USING ewma SMOOTH v USING lowpass",
    "RESAMPLE EVERY 700ms MAX GAP 5s",
    "DEDUPLICATE ON (label) WITHIN 3s JOIN places USING (id)",
    "SMOOTH v USING auto SMOOTH w USING kalman",
    "SMOOTH v USING hampel(window => 4s) SMOOTH w USING trend",
    "FLAG v USING spike(fail => 9), rate(suspect => 3)",
    "SMOOTH USING presence(epoch => 1s)",
]
BY_SITE = [
    "POINT v < 40 SMOOTH avg(v) AS v OVER 4s MERGE avg(v) AS v, count(*) AS n BY site",
    "MERGE median(v) AS v BY site, label OVER 3s",
    "MERGE avg(v) AS v BY site REJECT OUTLIERS",
    "SMOOTH v USING auto MERGE v BY site USING auto",
    "MERGE v BY site OVER 3s USING buddy",
    "SAMPLE 0.3 MERGE avg(v) AS v BY site",
    "SMOOTH v USING auto MERGE avg(v) AS v BY site",
    "SMOOTH avg(v) AS v OVER 2 ROWS MERGE avg(v) AS v BY site OVER 5s",
    "RESAMPLE EVERY 2s MAX GAP 9s MERGE avg(v) AS v BY site SMOOTH avg(v) AS v OVER 10s",
    "WHERE w > 6.5 MERGE avg(v) AS v, count(*) AS n BY site",
    "JOIN (FROM s MERGE avg(w) AS mean BY site OVER 3s) USING (site) WITHIN 6s",
]


def setUpModule():
    global decant, Split
    decant = use_package("pandas")
    from decant.groups import Split


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


class Splitting(Test):
    def check(self, script, keys, silence=range(60, 100), **more):
        """Site b falls silent for a while, and c for good. A last reading elsewhere moves the time on."""
        readings = list(plant(150, silences={"b": silence, "c": range(90, 150)}))
        readings += [dict(row, ts=row["ts"] + 2 * silence.stop * 1000) for row in readings[:300] if silence.stop > 150]
        end_ms = readings[-1]["ts"] + 300_000
        inputs = {"s": readings, **more}
        self.write("places.csv", "id,floor\na0,1\nb1,2\n")
        last = {"ts": end_ms, "site": "z", "id": "z", "v": 1, "w": 1}
        whole = self.run_query(script, "--output=sys.rejects=rejects.json", "--output=q", "--format=json",
                               **{name: lines([*rows, last]) for name, rows in inputs.items()})
        split = Split.of(self.folder / "run.esp")
        self.assertEqual(split.description["keys"], keys)

        groups, found, rejects = defaultdict(list), [], []
        for name, rows in inputs.items():
            for row in rows:
                groups[tuple(row[key] for key in keys)].append((name, row["ts"], lines([row]).encode()))
        stops = [*range(START_MS, START_MS + 170_000, 7_300), end_ms]
        for group in groups.values():
            state = None
            for before, watermark in zip([0] + stops, stops):
                # They come early, and backwards.
                due = [reading for reading in group[::-1] if before + 1500 <= reading[1] < watermark + 1500]
                state, rows, rejected = split.step(state, due, watermark)
                found += map(json.loads, rows)
                rejects += map(json.loads, rejected)

        end = datetime.fromtimestamp(end_ms // 1000 - 60, timezone.utc)

        def comparable(rows):
            return sorted(json.dumps(row) for row in rows if row["ts"] < f"{end:%FT%T}")
        self.assertGreater(len(whole), 20)
        self.assertEqual(comparable(found), comparable(whole))
        self.assertEqual(sorted(row["raw"] for row in rejects),
                         sorted(row["raw"] for row in json_rows((self.folder / "rejects.json").read_text())))

    def test_each_stage(self):
        for stages, keys in ((BY_SENSOR, ["site", "id"]), (BY_SITE, ["site"])):
            for stage in stages:
                with self.subTest(stage):
                    self.check(f"{PLAIN} {PLACES} CREATE QUERY q AS FROM s {stage};", keys)

    def test_a_chain_keeps_only_the_keys_that_all_its_queries_keep(self):
        self.check(PLAIN + "CREATE QUERY p AS FROM s SMOOTH count(*) AS n OVER 3s ARBITRATE site FOR id BY n;"
                           "CREATE QUERY q AS FROM p WHERE n > 1;", ["id"])

    def test_a_join_goes_on_in_a_group_that_the_other_stream_lacks(self):
        other = [{"ts": START_MS + 5000 * i, "site": "a", "x": i % 7} for i in range(30)]
        self.check(PLAIN + OTHER + "CREATE QUERY q AS FROM s JOIN o USING (site) WITHIN 9s;", ["site"], o=other)

    def test_a_model_for_each_sensor(self):
        self.check(PLAIN + MODEL.format("w", "PER SENSOR") + "CREATE QUERY q AS FROM s SMOOTH v USING model(m);",
                   ["site", "id"])

    def test_a_silence_beyond_max_ahead(self):
        self.check(PLAIN + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 5s MERGE avg(v) AS v BY site;", ["site"],
                   silence=range(60, 4000))

    def test_a_group_that_is_forgotten_leaves_no_state(self):
        split = Split.of(PLAIN + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 5 ROWS;")
        state, rows, _ = split.step(None, [("s", START_MS, lines([{"ts": START_MS, "v": 7}]).encode())], START_MS + 9)
        self.assertEqual(rows, [])
        with self.assertRaisesRegex(decant.Error, "another script"):
            Split.of(PLAIN).step(state, [], START_MS)
        state, rows, _ = split.step(state, [], START_MS + 3 * 86_400_000)
        self.assertEqual((state, [json.loads(row)["v"] for row in rows]), (None, [7]))

    def test_what_cannot_be_split_says_why(self):
        query = "CREATE QUERY q AS FROM "
        merged = "CREATE QUERY p AS FROM s MERGE avg(w) AS mean BY label;"
        for script, why in [
            (PLAIN + query + "s MERGE avg(v) AS v;", r"q brings together .* \(merge avg"),
            (PLAIN + merged + query + "p WHERE mean > 0;", "p brings together .*BY label"),
            (PLAIN + "CREATE QUERY p AS FROM s ARBITRATE site FOR id BY v;" + query + "p MERGE avg(v) AS v BY site;",
             "q can be split only by site, and what comes before it by id"),
            (PLAIN + "CREATE QUERY p AS FROM s ARBITRATE site FOR id BY v SELECT w AS u;" + query +
             "s JOIN p USING (site) WITHIN 2s;", "q can be split only by site"),
            (PLAIN + OTHER + query + "s JOIN o WITHIN 9s;", "join o WITHIN 9s"),
            (PLAIN + MODEL.format("w", "") + query + "s SELECT predict(m) AS p;", "m is trained on all sensors"),
            (PLAIN + MODEL.format("w, label", "PER SENSOR") + query + "s SELECT predict(m) AS p;", "text"),
            (PLAIN + query + "s SMOOTH avg(v) AS v OVER AUTO(2s TO 9s) REQUIRE confidence(v) <= 1;", "tunes itself"),
            (PLAIN + query + "s SAMPLE AUTO(0.2 TO 1); ALTER QUERY q MINIMIZE volume;", "ALTER"),
            (STREAM.format("") + query + "s MERGE count(*) AS n BY site;", "timestamps of all groups"),
            (PLAIN + query + "s SAMPLE 0.3 MERGE count(*) AS n BY site;", "counts after a SAMPLE"),
            (PLAIN + query + "sys.health WHERE event = 'silent';", "sys.health is about all sensors"),
            ("CREATE STREAM s (id KEY, v REAL);", "no TIME column"),
            ("CREATE STREAM s (ts TIME, v REAL);", "no KEY"),
        ]:
            with self.subTest(script), self.assertRaisesRegex(decant.Error, "cannot be split: .*" + why):
                Split.of(script)
