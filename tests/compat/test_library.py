"""A libdecant snapshot of every version goes on, with the values of a session that was never broken."""
import json
import lzma
import re

from embedding import use_package
from harness import Test, json_rows
from scenario import START, VERSIONS, present_scenario, readings


def push(session, text):
    for stream in ("s", "loggers"):
        session.push(stream, "".join(re.findall(rf"(?m)^{stream},.*\n", text)).encode(), "line")


class KeptSessions(Test):
    def setUp(self):
        super().setUp()
        self.sessions = use_package("pandas").Session

    def half_way(self, scenario):
        """It has open windows, rows that were not taken, and readings that wait to be sorted."""
        for name, text in scenario["files"].items():
            self.write(name, text)
        session = self.sessions.compile(scenario["script"], self.folder, sort=True)
        for output in scenario["outputs"]:
            session.follow(output)
        push(session, scenario["before"])
        session.advance((START + 107) * 10**9)
        return session

    def record(self, path):
        files = present_scenario()["files"]
        script = re.sub(r"ALTER .*", "", files.pop("start.esp"))
        scenario = {"files": files, "script": script, "outputs": [f"q{number}" for number in range(1, 24)],
                    "before": readings(0, 113), "after": readings(113, 170)}
        with lzma.open(path, "xb") as file:
            file.write(json.dumps(scenario).encode() + b"\n" + self.half_way(scenario).snapshot())

    def finish(self, session, scenario):
        push(session, scenario["after"])
        session.finish()
        return {output: json_rows(session.take(output).decode()) for output in scenario["outputs"]}

    def test_each_gives_the_values_of_an_unbroken_session(self):
        for version in VERSIONS:
            text, snapshot = lzma.decompress((version / "libdecant.xz").read_bytes()).split(b"\n", 1)
            scenario = json.loads(text)
            resumed = self.finish(self.sessions.restore(snapshot), scenario)
            for output, rows in self.finish(self.half_way(scenario), scenario).items():
                with self.subTest(version=version.name, output=output):
                    self.assertGreater(len(rows), 1)
                    self.assert_resumed(resumed[output], rows, band=0.5 * (output == "q14"))
