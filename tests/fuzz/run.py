"""Run the fuzzers: run.py BUILD_FOLDER [SECONDS [TARGET...]].

With no time, each makes a fixed number of tries from a fixed seed. An input that fails is left in BUILD_FOLDER.
"""
import gzip
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADER_BYTES = 16
MEMORY_MB = 2048
CSV = 'Title\nts;id;v;n;on;label\ns;;°C;;;\n2024-10-27 02:30:00;a;21,5;7;true;"two\nlines"\n1700000000.25;b;MM;;0;x\n'
RECORD = '{"_quality":{"column":"v","key":{"id":"a"},"from":"1970-01-01T00:00:01Z","to":"1970-01-01T00:00:02Z",' \
         '"rows":2,"accuracy":0.5,"confidence":0.1,"completeness":1,"amount":3}}\n'


def unsealed(snapshot: bytes) -> bytes:
    """Its encoding and its body, which the target seals again."""
    return snapshot[4:5] + snapshot[HEADER_BYTES:]


def seeds() -> dict[str, list[bytes]]:
    tests = "".join(path.read_text() for path in sorted((ROOT / "tests/scripts").glob("*.test")))
    pages = "".join(path.read_text() for path in sorted((ROOT / "docs").rglob("*.md")))
    texts = {
        "language": re.findall(r"CREATE (?:QUERY|MODEL) \w+ (?:AS\s+FROM|ON) s\b[^;]*;|CREATE STREAM [^s][^;]*;",
                               tests),
        "table": ["id,room,x\na,lab,1.5\nb,\"the hall\",\n"],
        "dated": ["id,since,until,x\na,1970-01-01,1970-01-01 00:00:05,1.5\na,,,2\nb,2,1,3\nb,1,9999-12-31,\n"],
        "wide": ["ts,T_5,T(10),w\n1,2.5,3,4\n2,2\nts,w,T_20\n3,1,2,9\n"],
        "model": [(ROOT / "tests/scripts/model-v1.json").read_text()],
        "config": re.findall(r"(?ms)^```yaml\n(.*?)^```", pages),
        "line": ['s,id=a\\ b v=1e3,n=7i,on=t,label="x\\"",v_confidence=0.1 1000000000\n#' + RECORD],
        "json": ['{"ts":1,"id":"a","v":1.5,"a":{"w":[2]},"on":true,"label":"\\u00e9","v_accuracy":1}\n' + RECORD,
                 '{"rows": [\n {"ts": "2024-03-01T12:00:00+01:00",\n "v": null}\n]}', 'topic/a {"v":1,"ts":2}'],
        "csv": [CSV, "1,a,2,3,4,1,x\n#" + RECORD],
        "senml": ['[{"bn":"a/","bt":1.7e9,"bv":1,"n":"v","u":"Cel","v":2},{"n":"on","t":1,"vb":true},{"vs":"x"}]'],
    }
    found = {name: [text.encode() for text in its] for name, its in texts.items()}
    found["packed"] = [gzip.compress(CSV.encode(), mtime=0), CSV.encode("utf-16"), CSV.encode("utf-16-be")]
    # A time, a metric with a name, an alias, a datatype and a double, and a sequence number.
    found["sparkplug"] = [bytes.fromhex("0801" "1210" "0a0176" "1001" "200a" "69000000000000f83f" "1800")]
    found.update(catalog=[], checkpoint=[], log=[])
    for archive in sorted((ROOT / "tests/compat").glob("v*/*folder.tar.xz")):
        with tarfile.open(archive) as tar:
            files = {Path(member.name).name: file.read() for member in tar if (file := tar.extractfile(member))}
        for name, content in files.items():
            if (kind := re.match("catalog|checkpoint", name)) and len(content) < 1e5:
                found[kind[0]].append(unsealed(content))
            elif name.startswith("log-"):
                found["log"] += [unsealed(record[4:]) for record in content.split(b"DREC")[1:]]
    return found


def survives(build: Path, target: str, inputs: list[bytes], seconds: str) -> bool:
    assert inputs, target
    length = [f"-max_total_time={seconds}"] if seconds else ["-runs=1500", "-seed=1"]
    # ASan watches the memory. libFuzzer would start a thread for it, and a leak check that catches a thread
    # starting reports the sanitizer's own blocks (google/sanitizers#1836).
    limits = ["-timeout=120", "-rss_limit_mb=0", f"-malloc_limit_mb={MEMORY_MB}"]
    sanitizer = f"hard_rss_limit_mb={MEMORY_MB}:{os.environ.get('ASAN_OPTIONS', '')}"
    with tempfile.TemporaryDirectory() as corpus:
        for number, content in enumerate(inputs):
            (Path(corpus) / str(number)).write_bytes(content)
        done = subprocess.run([build / "fuzz", corpus, *length, *limits, f"-artifact_prefix={build}/{target}-"],
                              env={**os.environ, "FUZZ_TARGET": target, "ASAN_OPTIONS": sanitizer},
                              capture_output=True, errors="replace")
    report = re.sub(r"(?m)^\t0x.*\n", "", done.stderr)  # A memory map would push the cause out of sight.
    print(target, report.splitlines()[-1] if done.returncode == 0 else report[-6000:], flush=True)
    return done.returncode == 0


def main(build: str, seconds: str = "", *targets: str) -> int:
    results = [survives(Path(build), target, inputs, seconds) for target, inputs in seeds().items()
               if target in targets or not targets]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
