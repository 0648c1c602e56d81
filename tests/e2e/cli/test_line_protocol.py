"""InfluxData's corpus of line protocol. docs/reference/input.md lists where Decant departs from it, and why."""
import base64
import json
import re
import subprocess

from harness import DECANT, Test, json_rows, real_data

TYPES = {"float": "REAL", "int": "INT", "uint": "REAL", "string": "TEXT", "bool": "BOOL"}
# By the corpus's error.
TAKEN_ANYWAY = "duplicate tag key|expected tag value after|value out of range|invalid character|\\\\x01|\\\\t"
LENIENT_NUMBERS = rb"=(?i:nan|-|-123u|1\.0i|9e10i)( |$)"
# Two backslashes, the ends of 64 bits, and over a kilobyte of tags.
READ_OTHERWISE = rb'\\\\|922337203685477580[68]|18446744073709551615u|tag100='


def as_bytes(text):
    return text.encode() if isinstance(text, str) else base64.b64decode(text["binary"])


def is_utf8(data):
    return data.decode(errors="replace").encode() == data


def source(name):
    return "FROM '{}'".format(name.replace("'", "''"))


class Corpus(Test):
    def read(self, case, columns):
        """The rows, and whether any line was rejected."""
        script = f"CREATE STREAM s ({', '.join(columns)}); CREATE QUERY q AS FROM s;"
        precision = case["precision"][1:].replace("µ", "u")
        done = subprocess.run([DECANT, "run", self.write("s.esp", script), "--input=s=-", "--input-format=line",
                               f"--precision={precision}", "--as-arrived", "--quality=none"],
                              input=as_bytes(case["text"]), capture_output=True, check=False)
        self.assertIn(b" received, ", done.stderr)
        return json_rows(done.stdout.decode()), b" accepted, 0 rejected\n" not in done.stderr

    def check_refused(self, case, error):
        text = as_bytes(case["text"])
        names = {name.decode() for name in re.findall(rb"[ ,](value|v|f|\w{99,})=", text[text.find(b" "):])}
        has_time = ["ts TIME"] if "get time" in error else []
        if self.read(case, has_time + [f"c{i} REAL {source(name)}" for i, name in enumerate(names or ["v"])])[1]:
            return True
        self.assertTrue(re.search(TAKEN_ANYWAY, error) or re.search(LENIENT_NUMBERS, text) or not is_utf8(text), error)
        return False

    def check_read(self, case, points):
        text = as_bytes(case["text"])
        columns = {}
        for point in points:
            columns.update({tag["key"]: "KEY" for tag in point["tags"]})
            columns.update({field["key"]: TYPES[next(iter(field["value"]))] for field in point["fields"]})
        has_time = all(re.search(rb" -?\d+ *$", line) for line in text.splitlines() if b"=" in line)
        declared = [f"c{i} {kind} {source(name)}" for i, (name, kind) in enumerate(columns.items())]
        rows, _ = self.read(case, ["ts TIME"] * has_time + declared or ["v REAL"])
        expected = [{**{tag["key"]: tag["value"] for tag in point["tags"]},
                     **{field["key"]: next(iter(field["value"].values())) for field in point["fields"]}}
                    for point in points]
        got = [{name: row[f"c{i}"] for i, name in enumerate(columns) if name in point}
               for row, point in zip(rows, expected)]
        if len(rows) == len(points) and got == expected:
            return True
        self.assertRegex(text, READ_OTHERWISE)
        return False

    def test_every_case_gives_its_verdict_or_a_known_difference(self):
        cases = json.loads(real_data("devices/line_protocol/corpus_nofuzz.json").read_text())["decode"].values()
        same = 0
        for case in cases:
            with self.subTest(str(case["input"]["text"])[:200]):
                output = case["output"]
                same += (self.check_refused(case["input"], output["error"]) if "error" in output
                         else self.check_read(case["input"], output.get("result") or []))
        self.assertEqual(len(cases), 240)
        self.assertGreaterEqual(same, 195)
