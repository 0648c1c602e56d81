"""SAMPLE on ten real motes: do the sampled averages stay within their confidence of the unsampled ones?"""
from harness import Test, json_rows, real_data


class RealMotes(Test):
    def test_hourly_averages_of_a_tenth(self):
        def rows(stages):
            script = ("CREATE STREAM s (ts TIME, mote KEY, t REAL FROM 'truth') EVERY 30s;"
                      f"CREATE QUERY q AS FROM s {stages};")
            done = self.decant("run", self.write("q.esp", script), f"--input=s={real_data('faults/intel.csv')}")
            return {(row["ts"], row.get("mote")): row for row in json_rows(done.stdout)}

        hourly = "SMOOTH avg(t) AS t OVER 1h"
        for stages, least in ((hourly, 0.98), (hourly + " MERGE avg(t) AS t", 0.97)):
            whole, sampled = rows(stages), rows("SAMPLE 0.1 " + stages)
            self.assertEqual(whole.keys(), sampled.keys())
            held = sum(abs(row["t"] - whole[key]["t"]) <= (row["t_confidence"] or 0) for key, row in sampled.items())
            print(f"{stages}: {held / len(whole):.2%} of {len(whole)}")
            self.assertGreaterEqual(held / len(whole), least)
            self.assertEqual(sum(row["t_amount"] for row in sampled.values()), 20160)
