"""A frame's text and columns come back from decant.clean as they went in."""
import json

from embedding import use_package
from harness import Test

TEXTS = ["a\0b", "a\0c", "\0", "\x01", "\x010", "\x01\0\x011", "=1+1", "'=1+1", "-x", "'", "@a\0"]
RENAMED = "CREATE STREAM s (ts TIME FROM 'when', id KEY, label TEXT FROM 'ts'); CREATE QUERY q AS FROM s;"


def setUpModule():
    global decant, pd
    decant = use_package("pandas")
    import pandas as pd


class Text(Test):
    def test_keys_and_text_are_exact(self):
        keys = [text.replace("\0", "0") for text in TEXTS]
        frame = pd.DataFrame({"ts": range(1, len(TEXTS) + 1), "id": keys, "note": TEXTS})
        rows = decant.clean(frame, "CREATE STREAM s (ts TIME, id KEY, note TEXT);")
        self.assertEqual((list(rows.id), list(rows.note)), (keys, TEXTS))

    def test_a_key_is_refused_and_not_cut(self):
        result = decant.run(pd.DataFrame({"ts": 1, "id": ["a", "a\0b"]}), "CREATE STREAM s (ts TIME, id KEY);")
        self.assertEqual((list(result.rows.id), list(result.rejects.reason)), (["a"], ["bad_value"]))

    def test_a_time_from_an_unset_clock_is_rejected(self):
        result = decant.run(pd.DataFrame({"ts": [1700000000, 5, 1700000001], "v": [1, 2, 3]}),
                            "CREATE STREAM s (ts TIME, v REAL);")
        self.assertEqual((list(result.rows.v), list(result.rejects.reason)), ([1, 3], ["bad_time"]))

    def test_a_column_with_the_name_of_the_time(self):
        times = pd.to_datetime(["2024-01-01", "2024-01-02"], utc=True)
        for frame in (pd.DataFrame({"when": times, "ts": ["x", "y"]}), pd.DataFrame({"TS": ["x", "y"]}, index=times)):
            rows = decant.clean(frame.assign(id="a"), RENAMED)
            self.assertEqual((list(rows.ts), list(rows.label)), (list(times), ["x", "y"]))

    def test_a_step_of_spark_keeps_both(self):
        from decant.groups import Split
        line = json.dumps({"decant:time": "2024-01-01T00:00:00Z", "id": "a", "ts": "x\0y"}).encode()
        row = json.loads(Split.of(RENAMED).step(None, [("s", 1_704_067_200_000, line)], 1_704_067_300_000).rows[0])
        self.assertEqual((row["ts"], row["id"], row["label"]), ("2024-01-01T00:00:00Z", "a", "x\0y"))
