"""Run clang-tidy on every file of a build: tidy.py BUILD_FOLDER.

A file that passed is remembered by a hash of all it is made of, outside the clone, and is not checked again.
"""
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "decant-tidy"


def fingerprint(entry: dict[str, str], tool: bytes) -> str:
    command = shlex.split(entry["command"])
    flags = [word for word in command[:command.index("-o")] if word != "-Werror"]
    rule = subprocess.check_output([*flags, "-M", entry["file"]], cwd=entry["directory"], text=True)
    digest = hashlib.sha256(tool + " ".join(flags).replace(str(ROOT), "").encode())
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update((Path(entry["directory"]) / path).read_bytes())
    return digest.hexdigest()


def passes(entry: dict[str, str], build: str, tool: bytes) -> bool:
    stamp = CACHE / fingerprint(entry, tool)
    if stamp.exists():
        return True
    # Warnings are the compiler's job, and clang finds some in libstdc++ itself.
    done = subprocess.run([TIDY, "--quiet", "-p", build, "--extra-arg=-w", entry["file"]],
                          capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(build: str) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    tool = subprocess.check_output([TIDY, "--version"]).splitlines()[0] + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((Path(build) / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(entry, build, tool), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
