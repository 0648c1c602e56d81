"""samples/drift, run as its README says, against the truth of its simulation."""
import re
import shlex
import shutil
import subprocess
import sys

from harness import ROOT, Test, csv_rows


class Drift(Test):
    def test_the_corrected_values_are_the_truth_within_their_bars(self):
        shutil.copytree(ROOT / "samples/drift", self.folder, dirs_exist_ok=True)
        subprocess.run([sys.executable, "simulate.py"], cwd=self.folder, check=True)
        self.decant(*shlex.split(re.search(r"(?m)^decant (run .*)$", (self.folder / "README.md").read_text())[1]))

        def read(name):
            return csv_rows((self.folder / name).read_text())

        truth = {(row["probe"], row["ts"].replace(" ", "T") + "-05:00"): float(row["ph"]) for row in read("truth.csv")}
        raw_errors = [float(row["ph"]) - truth["bridge", row["ts"].replace(" ", "T") + "-05:00"]
                      for row in read("downloads/bridge_20240527.csv")]
        self.assertGreater(max(raw_errors), 0.4)

        rows = read("corrected.csv")
        self.assertEqual(len(rows), 2 * 31 * 48 - 58 * 2)  # The battery was flat for 58 hours.
        last_visits = {"bridge": "2024-05-27T09", "weir": "2024-05-27T13"}
        for row in rows:
            self.assertEqual(row["provisional"] == "true", row["ts"] >= last_visits[row["probe"]], row)
            if row["provisional"] == "false":
                bar = float(row["ph_accuracy"]) + float(row["ph_confidence"] or 0)
                self.assertLess(abs(float(row["ph"]) - truth[row["probe"], row["ts"]]), min(bar, 0.04), row)
        self.assertEqual(sum(row["ph_repaired"] == "true" for row in rows), 4)
