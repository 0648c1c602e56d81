"""After any lateness, repeats, edits and crashes, `decant export` agrees with `decant run`. See ./dev simulate."""
from harness import IS_SANITIZED, Test
from scenario import Scenario
from trial import faults_in


class Simulation(Test):
    def test_export_agrees_with_run(self):
        for seed in (1,) if IS_SANITIZED else (1, 2, 3, 4):
            with self.subTest(seed=seed):
                faults = faults_in(Scenario(seed), self.folder / str(seed))
                self.assertFalse(bool(faults), "\n".join(faults))
