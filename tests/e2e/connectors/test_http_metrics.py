"""Each source has metrics of its own."""
import re
import subprocess

from harness import Test, eventually
from servers import program, request


class Metrics(Test):
    def test_sources_that_differ_in_where_or_in_nothing_that_is_a_label(self):
        self.write("in.json", "".join(f'{{"ts":{second},"v":{second}}}\n' for second in range(10)))
        watch = {"watch": "in.json", "stream": "s"}
        daemon = self.serve("CREATE STREAM s (ts TIME, site KEY, v REAL) REPLAY LATENESS 1h;", [
            {**watch, "where": "v < 3"}, {**watch, "where": "v < 4 AND \"v\" < 9"},
            {**watch, "where": "v < 3", "set": {"site": "b"}}], http="127.0.0.1:0")
        eventually(lambda: not any(row.get("unread") for row in daemon.ask("SHOW SOURCES;")["rows"]))
        text = request(daemon.ports("http")[0], "GET", "/metrics")[1]
        self.assertEqual(sorted(re.findall(r'^decant_source_passed_over_total.*stream="s"(.*)', text, re.M)), [
            ',where="v < 3",number="2"} 7', ',where="v < 3"} 7', r',where="v < 4 AND \"v\" < 9"} 6'])
        series = [line.rsplit(" ", 1)[0] for line in text.splitlines() if not line.startswith("#")]
        self.assertEqual(len(series), len(set(series)))
        done = subprocess.run([program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
