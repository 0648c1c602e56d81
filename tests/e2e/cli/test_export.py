"""decant export: what it asks, and what it makes of the answer."""
import gzip

from harness import Test
from mock_daemon import MockDaemon

WHOLE = b'{"ok":true,"complete":true,"history_from":"2024-03-01T00:00:00Z"}\n'
ROWS = b"ts,v\n1,2\n"
END = b'{"_end":1}\n'


class Answers(Test):
    def export(self, answer, *options, status=0):
        self.mock = MockDaemon(self, answer)
        return self.decant("export", "q", self.mock.server, *options, status=status)

    def test_text_stays_text(self):
        self.export(WHOLE + END, "--from=7d", "--to=2024-05-01'; DROP", '--key=a"b=it\'s=1', "--key=c=", "--format=csv")
        self.assertEqual(self.mock.statement.decode(), """EXPORT "q" FROM 7d TO '2024-05-01''; DROP' """
                         """WHERE "a""b" = 'it''s=1' AND "c" = '' FORMAT csv QUALITY inline;""")
        self.assertIn("NAME=VALUE", self.decant("export", "q", "--key=mote", status=2).stderr)

    def test_only_rows_are_printed(self):
        rows = b'{"_end":3,"v":1}\n' * 50_000
        done = self.export(WHOLE + rows + END)
        self.assertEqual((done.stdout, done.stderr), (rows.decode(), ""))

    def test_a_start_before_the_history_is_warned_of(self):
        answer = WHOLE.replace(b'"complete":true', b'"complete":false') + END
        self.assertIn("only to 2024-03-01T00:00:00Z", self.export(answer, "--from=9d").stderr)
        self.assertEqual(self.export(answer).stderr, "")

    def test_an_export_that_is_not_whole_fails_and_spoils_no_file(self):
        failed = b'{"_error":{"code":"bad_state","message":"a block is damaged"}}\n'
        self.write("old.csv", "as it was")
        for ending, message in ((b"", "before the export was whole"), (END[:-3], "before the export was whole"),
                                (failed, "a block is damaged")):
            done = self.export(WHOLE + ROWS + ending, status=1)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, ROWS.decode())
            for name in ("old.csv", "new.csv"):
                self.export(WHOLE + ROWS + ending, "-o", name, status=1)
            self.assertEqual({path.name: path.read_text() for path in self.folder.iterdir()}, {"old.csv": "as it was"})

    def test_a_files_name_gives_its_format(self):
        self.export(WHOLE + ROWS + END, "-o", "week.csv.gz")
        self.assertIn(b"FORMAT csv", self.mock.statement)
        self.assertEqual(gzip.decompress((self.folder / "week.csv.gz").read_bytes()), ROWS)
