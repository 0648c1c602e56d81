"""A real InfluxDB agrees with `decant run` too, but for what it cannot erase, which is counted."""
from harness import Test
from scenario import Scenario
from trial import faults_in


class Influx(Test):
    def test_it_agrees_with_run(self):
        faults = faults_in(Scenario(5), self.folder, with_influx=True)
        self.assertFalse(bool(faults), "\n".join(faults))
