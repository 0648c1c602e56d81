"""With any number of workers the bytes are the same."""
import subprocess
import sys

from harness import ROOT, Test, eventually, source

SCRIPT = """CREATE STREAM env (ts TIME, room KEY, sensor KEY, temp REAL ACCURACY 0.5) EVERY 1s LATENESS 2s REPLAY;
            CREATE QUERY q AS FROM env SMOOTH temp USING auto FLAG temp USING spike(fail => 1) INTO out;"""


def workload(form):
    """600 sensors, of which a tenth fall silent for a while, and some bad lines."""
    lines = subprocess.check_output([sys.executable, ROOT / "tests/bench/workload.py", form, "50", "600"],
                                    text=True).splitlines()
    return [line + "?" * (number % 5000 == 4999) + "\n" for number, line in enumerate(lines)
            if not (number % 10 == 3 and 6000 < number < 20000)]


class Workers(Test):
    def test_run_gives_the_same_bytes(self):
        arguments = ["run", self.write("q.esp", SCRIPT), f"--input=env={self.write('in', ''.join(workload('csv')))}"]
        outputs = {self.decant(*arguments, f"--workers={workers}").stdout for workers in (1, 2, 5)}
        self.assertEqual([text.count("\n") for text in outputs], [len(workload("csv")) - 1])

    def test_the_same_is_told_of_the_sensors_health(self):
        script = self.write("q.esp", SCRIPT + "CREATE QUERY told AS FROM sys.health;")
        arguments = ["run", script, f"--input=env={self.write('in', ''.join(workload('csv')))}", "--output=q=rows.json"]
        outputs = set()
        for workers in (1, 2, 5):
            self.decant(*arguments, "--output=told=told.json", f"--workers={workers}")
            outputs.add((self.folder / "told.json").read_text())
        self.assertEqual([(text.count('"silent"'), text.count('"recovered"')) for text in outputs], [(60, 60)])

    def test_a_daemon_gives_the_same_bytes_also_if_their_number_changes_at_a_restart(self):
        lines, outputs = workload("line"), set()
        for before, after in [(1, 1), (2, 4), (3, 1)]:
            name = f"out-{before}"
            for workers, part in [(before, lines[:12345]), (after, lines[12345:])]:
                daemon = self.serve(SCRIPT, [source(where="sensor <> 's0007'")], workers=workers, state=name + "-state",
                                    sinks={"out": {"to": "file:" + name}})
                daemon.feed("".join(part))
                self.assertEqual(daemon.show("SOURCES")["passed_over"], sum("s0007" in line for line in part))
                if part[-1] == lines[-1]:
                    daemon.ask("FLUSH env;")
                    self.assertEqual(daemon.show("STREAMS")["reasons"], {"bad_time": 6})
                eventually(lambda: daemon.show("SINKS")["queued"] == 0)
                daemon.stop()
            outputs.add((self.folder / name).read_text())
        self.assertEqual([text.count("\n") for text in outputs], [len(lines) - 6 - 50])

    def test_a_flush_waits_for_what_is_being_decoded(self):
        daemon = self.serve(SCRIPT.replace(" INTO out", ""), workers=2)
        lines = [line.replace("temp=", "rssi=1,temp=") for line in workload("line")[:1000]]
        daemon.connect(daemon.source_ports[0]).socket.sendall("".join(lines).encode())
        daemon.ask("FLUSH env;")
        self.assertEqual((daemon.show("QUERIES")["emitted"], daemon.show("STREAMS")["ignored"]), (1000, ["rssi"]))

    def test_their_number_is_checked(self):
        self.assertIn("from 1 to 64", self.decant("check", self.write("bad.yaml", "workers: 0"), status=1).stderr)
