"""The targets of `./dev bars`, `./dev repairs`, `./dev reduction` and `./dev regressions`, but for that of speed."""
import shutil
import sys

from harness import ROOT, Test, real_data, unavailable

sys.path.insert(0, str(ROOT / "tests" / "bench"))
import bars  # noqa: E402
import reduction  # noqa: E402
import regressions  # noqa: E402
import repairs  # noqa: E402


class Targets(Test):
    def check(self, parts):
        for figure in (figure for part in parts for figure in part()):
            self.assertTrue(figure.holds(), figure.line())

    def test_error_bars_of_real_data(self):
        for folder in ("field", "faults"):
            real_data(folder)
        self.check(bars.TARGETS)

    def test_repairs_of_simulated_data(self):
        self.check(repairs.SIMULATED)

    def test_repairs_of_real_data(self):
        for folder in ("repair", "faults", "intel-lab", "field"):
            real_data(folder)
        self.check(repairs.REAL)

    def test_rows_for_a_stated_error(self):
        for folder in ("field", "faults", "intel-lab", "devices"):
            real_data(folder)
        self.check(reduction.TARGETS)

    def test_models(self):
        for folder in ("nist", "air"):
            real_data(folder)
        if shutil.which("Rscript") is None:
            unavailable("R is not installed")
        self.check(regressions.REAL)
