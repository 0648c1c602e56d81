"""SPECTRUM and the filters against numpy and scipy."""
import json
import random
import subprocess

from harness import SCIPY_PATH, Test, unavailable

REFERENCE = """
import json, sys
sys.path.insert(0, sys.argv[1])
import numpy as np
from scipy import signal

def filtered(sos, x):
    sos = np.atleast_2d(sos)
    run = lambda x: signal.sosfilt(sos, x, zi=signal.sosfilt_zi(sos) * x[0])[0]
    weights = np.array([run(unit) for unit in np.eye(len(x))])
    return {"v": run(x), "v_confidence": 2.5758293035489004 * np.sqrt((weights ** 2).sum(axis=0))}

def spectrum(x, size):
    bins = np.concatenate([np.fft.rfft(x[start:start + size]) for start in range(0, len(x) - size + 1, size)])
    frequency = np.tile(np.fft.rfftfreq(size, 0.1), len(x) // size)
    scale = np.where(np.isclose(frequency, 0) | np.isclose(frequency, 5), 1, 2) / size
    return {"frequency": frequency, "amplitude": abs(bins) * scale, "cos": np.cos(np.angle(bins)),
            "sin": np.sin(np.angle(bins))}

x = np.array(json.load(sys.stdin))
print(json.dumps({name: list(values) for name, values in eval(sys.argv[2]).items()}))
"""


class AgainstScipy(Test):
    def compare(self, stage, reference):
        rng = random.Random(1)
        values = [20 + i % 7 + rng.gauss(0, 3) for i in range(300)]
        done = subprocess.run(["/usr/bin/env", "/usr/bin/python3", "-c", REFERENCE, SCIPY_PATH, reference],
                              input=json.dumps(values), capture_output=True, text=True)
        if "No module named" in done.stderr or done.returncode == 127:
            unavailable("numpy and scipy are not installed; ./dev test fetches them")
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = self.run_query("CREATE STREAM s (ts TIME UNIT ms, v REAL NOISE 1) EVERY 100ms;"
                              f"CREATE QUERY q AS FROM s {stage};",
                              s="".join(f"{100 * i},{value!r}\n" for i, value in enumerate(values)))
        for name, expected in json.loads(done.stdout).items():
            self.assertEqual(len(rows), len(expected))
            # A highpass starts with no error at all, whose square root magnifies rounding.
            worst = max(abs(row[name] - value) for row, value in list(zip(rows, expected))[name == "v_confidence":])
            self.assertLess(worst, 1e-9, f"{name} of {stage}")

    def test_ewma(self):
        for arguments, alpha in (("", 0.2), ("(alpha => 0.05)", 0.05), ("(halflife => 2s)", 1 - 2 ** -0.05)):
            self.compare(f"SMOOTH v USING ewma{arguments}", f"filtered([{alpha}, 0, 0, 1, {alpha - 1}, 0], x)")

    def test_butterworth(self):
        for kind in ("lowpass", "highpass"):
            for arguments, order, hertz in (("", 2, 1), ("(cutoff => 0.3, order => 1)", 1, 0.3),
                                            ("(period => 500ms, order => 5)", 5, 2),
                                            ("(cutoff => 1, order => 8)", 8, 1)):
                self.compare(f"SMOOTH v USING {kind}{arguments}",
                             f"filtered(signal.butter({order}, {hertz}, '{kind}', fs=10, output='sos'), x)")

    def test_spectrum(self):
        for size in (2, 30, 101, 256):
            self.compare(f"SPECTRUM v OVER {size} ROWS VIRTUALIZE cos(phase) AS cos, sin(phase) AS sin",
                         f"spectrum(x, {size})")
