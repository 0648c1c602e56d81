"""Five weeks of nine real motes, against an answer that was computed with pandas."""
from concurrent.futures import ThreadPoolExecutor

from harness import DECANT, Test, csv_rows, eventually, json_rows, real_data

SCRIPT = """
CREATE STREAM motes (ts TIME FROM ('date', 'time'), mote KEY, temp REAL) EVERY 31s REPLAY;
CREATE QUERY lab AS FROM motes POINT temp BETWEEN 0 AND 50 SMOOTH avg(temp) AS temp OVER 5m MERGE avg(temp) AS temp;
"""
COLUMNS = "--columns=date,time,epoch,mote,temp,humidity,light,volt"


class IntelLab(Test):
    def setUp(self):
        super().setUp()
        self.files = sorted(real_data("intel-lab").glob("Node*.txt"))
        self.assertEqual(len(self.files), 9)

    def check(self, output):
        rows, expected = json_rows(output), csv_rows(real_data("intel-lab/expected-5m.csv").read_text())
        self.assertEqual((len(rows), len(expected)), (8090, 8090))
        for row, wanted in zip(rows, expected):
            self.assertEqual((row["ts"], row["temp_amount"]), (wanted["ts"], int(wanted["temp_amount"])))
            self.assertAlmostEqual(row["temp"], float(wanted["temp"]), delta=1e-6)

    def run_files(self, files):
        return self.decant("run", self.write("lab.esp", SCRIPT), COLUMNS, *(f"--input=motes={file}" for file in files))

    def test_run(self):
        done = self.run_files(self.files)
        self.check(done.stdout)
        self.assertIn("422292 received, 422292 accepted, 0 rejected\n", done.stderr)
        self.assertIn("8090 emitted, 73712 rejected\n  73712 point", done.stderr)

    def test_a_daemon_gives_the_same_bytes_as_run(self):
        daemon = self.serve(SCRIPT)
        tail = self.background(DECANT, "tail", "lab", "--limit=8090", daemon.server)
        eventually(lambda: daemon.show("QUERIES")["subscribers"])
        with ThreadPoolExecutor() as pool:
            reading = pool.submit(tail.stdout.read)
            self.decant("send", "motes", *self.files, COLUMNS, daemon.server)
            self.decant("submit", "-e", "FLUSH motes;", daemon.server)
            output = reading.result()
        self.check(output)
        self.assertTrue(output == self.run_files(reversed(self.files)).stdout)
        self.assertEqual(daemon.show("QUERIES")["reasons"], {"point": 73712})
        self.assertEqual([daemon.show("STREAMS")[count] for count in ("accepted", "rejected")], [422292, 0])
