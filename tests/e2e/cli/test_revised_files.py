"""Files that hold revisions, as another daemon writes them for those who ask, and data that only looks like it."""
import json

from harness import Test, json_rows

STREAM = "CREATE STREAM s (ts TIME, id KEY, v REAL) REPLAY;"
# Time, value, revision and withdrawn. The second row is revised twice, the third withdrawn, and the fourth comes back.
ROWS = [(1, 10, 0, False), (2, 20, 0, False), (3, 30, 0, False), (4, 40, 0, False), (2, 22, 2, False),
        (3, None, 1, True), (4, None, 1, True), (2, 21, 1, False), (4, 42, 2, False)]


def as_json(time, value, revision, withdrawn):
    marks = {"revision": revision, "withdrawn": withdrawn} if revision else {}
    return json.dumps({"ts": time, "id": "a", **({} if value is None else {"v": value}), **marks}) + "\n"


def as_csv(time, value, revision, withdrawn):
    return f"{time},a,{value or ''}," + (f"{revision},{str(withdrawn).lower()}\n" if revision else ",\n")


def as_line(time, value, revision, withdrawn):
    marks = f"revision={revision}i,withdrawn={str(withdrawn).lower()}"
    fields = [f"v={value}"] * bool(value) + [marks] * bool(revision)
    return f"s,id=a {','.join(fields)} {time}000000000\n"


FORMATS = [("", as_json), ("ts,id,v,revision,withdrawn\n", as_csv), ("", as_line)]


class RevisedFiles(Test):
    def clean(self, text, script=STREAM):
        done = self.decant("run", self.write("run.esp", script), "--input=s=" + self.write("in", text),
                           "--quality=none")
        return json_rows(done.stdout), done.stderr

    def test_only_the_highest_revision_is_used(self):
        for header, spell in FORMATS:
            with self.subTest(spell.__name__):
                rows, summary = self.clean(header + "".join(spell(*row) for row in ROWS))
                self.assertEqual([row["v"] for row in rows], [10, 22, 42])
                self.assertIn("9 received, 3 accepted, 6 rejected\n  6 repeat: ", summary)
                self.assertNotIn("ignored", summary)

    def test_many_revisions_are_resolved_across_batches_and_fast_paths(self):
        times = range(1_700_000_000, 1_700_005_000)
        for header, spell in FORMATS:
            with self.subTest(spell.__name__):
                rows, _ = self.clean(header + "".join(spell(time, revision + 1, revision, False)
                                                      for revision in range(3) for time in times))
                self.assertEqual([row["v"] for row in rows], [3] * len(times))

    def test_a_foreign_revision_is_ignored_as_any_other_name(self):
        for extra in ({"revision": 2}, {"revision": "1.2b", "withdrawn": False}, {"revision": 2, "withdrawn": 1}):
            with self.subTest(extra):
                second = json.dumps({"ts": 1, "id": "a", "v": 2, **extra})
                rows, summary = self.clean(as_json(1, 1, 0, False) + second)
                self.assertEqual([row["v"] for row in rows], [1, 2])
                self.assertIn("ignored: " + ", ".join(extra), summary)

    def test_a_declared_revision_is_a_column(self):
        rows, _ = self.clean(as_json(1, 1, 0, False) + as_json(1, 2, 3, False),
                             STREAM.replace("v REAL", "v REAL, revision INT"))
        self.assertEqual([(row["v"], row["revision"]) for row in rows], [(1, None), (2, 3)])

    def test_keep_others_keeps_only_a_foreign_revision(self):
        rows, _ = self.clean('{"ts":1,"id":"a","v":1,"revision":7,"x":1}\n'
                             '{"ts":2,"id":"a","v":2,"x":2,"revision":1,"withdrawn":false}\n',
                             STREAM.replace("REPLAY", "REPLAY KEEP OTHERS"))
        self.assertEqual([list(row.items())[3:] for row in rows], [[("revision", 7), ("x", 1)], [("x", 2)]])

    def test_a_stream_with_no_time_cannot_take_a_revision(self):
        rows, summary = self.clean(as_json(1, 1, 0, False) + as_json(1, 2, 1, False),
                                   "CREATE STREAM s (id KEY, v REAL);")
        self.assertEqual([row["v"] for row in rows], [1])
        self.assertIn("a revision needs the time", summary)
