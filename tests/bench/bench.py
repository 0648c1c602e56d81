"""Run Decant beside its baselines and peers, and check every answer, for the table of docs/internals/performance.md."""
import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from speed import duckdb, flink, history, idle, latency, memory, optimizer, release, table, tcp, udp
from speed.inputs import STANDARD_SECONDS, Workload
from speed.peers import Unavailable
from speed.setting import Setting

PARTS: dict[str, Callable[[Setting], Iterator[table.Figure]]] = {
    "tcp": tcp.measure, "flink": flink.measure, "duckdb": duckdb.measure, "udp": udp.measure,
    "latency": latency.measure, "idle": idle.measure, "optimizer": optimizer.measure, "memory": memory.measure,
    "history": history.measure, "release": release.measure}


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=list(PARTS),
                        help=f"any of {','.join(PARTS)}")
    parser.add_argument("--release", type=Path, help="the build folder of an earlier release, to compare with")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=STANDARD_SECONDS,
                        help=f"of the workload, for a quick try; the targets are for {STANDARD_SECONDS}")
    options = parser.parse_args()
    if unknown := set(options.only) - set(PARTS):
        parser.error(f"no part is called '{min(unknown)}'; there are {', '.join(PARTS)}")
    if options.rounds < 1 or options.seconds < 10:
        parser.error("it takes at least 1 round and 10 seconds")
    return options


def main() -> int:
    options = read_options()
    build = options.build.resolve()
    setting = Setting(build, options.rounds, Workload(build, options.seconds),
                      options.release and options.release.resolve())
    lines, all_met = [], True
    for part in (part for part in PARTS if part in options.only):
        print(f"Measuring {part}", file=sys.stderr)
        try:
            figures = list(PARTS[part](setting))
            lines += [figure.line(part) for figure in figures]
            all_met &= all(figure.met() for figure in figures)
        except Unavailable as reason:
            print(f"{part} is left out: {reason}", file=sys.stderr)
        except (table.Fault, OSError) as fault:
            print(f"{part} failed: {fault}", file=sys.stderr)
            lines.append(table.failure(part))
            all_met = False
    print(f"{setting.workload.readings:,} readings; rounds: {setting.rounds}\n", table.HEAD, *lines, sep="\n")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
