"""The long run of the simulation: ./dev simulate --help."""
import argparse
import concurrent.futures
import functools
import os
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

from scenario import TROUBLES, Scenario
from trial import faults_in


def try_seed(options, seed):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "seed"
        try:
            scenario = Scenario(seed, [trouble for trouble in TROUBLES if trouble not in options.without])
            faults = faults_in(scenario, folder, with_influx="influx" not in options.without)
        except Exception:
            faults = traceback.format_exc(limit=-4).splitlines()
        if options.keep and (faults or options.seeds == 1):
            shutil.rmtree(options.keep / f"seed-{seed}", ignore_errors=True)
            shutil.copytree(folder, options.keep / f"seed-{seed}")
    return faults


def main():
    parser = argparse.ArgumentParser(prog="./dev simulate")
    parser.add_argument("seeds", type=int, nargs="?", default=200, help="how many seeds to try")
    parser.add_argument("--first", type=int, default=1, metavar="SEED")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the files of failing seeds, or of a lone one")
    parser.add_argument("--without", nargs="+", default=[], choices=[*TROUBLES, "influx"])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds, failed = range(options.first, options.first + options.seeds), []
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        for seed, faults in zip(seeds, pool.map(functools.partial(try_seed, options), seeds)):
            if faults:
                failed.append(seed)
                print(f"seed {seed}", *faults, sep="\n  ", flush=True)
    print(f"{len(seeds) - len(failed)} of {len(seeds)} seeds pass" + f"; these fail: {failed}" * bool(failed))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
