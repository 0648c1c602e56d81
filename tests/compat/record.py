"""Keeps what the built Decant stores, for all later ones to open: python/in_conda.sh python3 tests/compat/record.py vN

Run it before a release that stores anything otherwise than the last. DECANT names another build. It overwrites nothing.
"""
import hashlib
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).resolve().parent
WRITERS = {"folder.tar.xz": ("scenario", "Scenario"), "mqtt-folder.tar.xz": ("test_brokers", "KeptMqttPositions"),
           "kafka.xz": ("test_brokers", "KeptKafkaSnapshots"), "libdecant.xz": ("test_library", "KeptSessions"),
           "history-folder.tar.xz": ("test_history", "KeptHistory"),
           "tuning-folder.tar.xz": ("test_tuning", "KeptTuning"),
           "tables-folder.tar.xz": ("test_tables", "KeptTables"),
           "plant-folder.tar.xz": ("test_plant", "KeptPlant")}

if __name__ == "__main__":
    sys.path.append(str(HERE.parent / "support"))
    version = HERE / sys.argv[1]
    version.mkdir(exist_ok=True)
    for name, (module, kind) in WRITERS.items():
        if (version / name).exists():
            continue
        writer = getattr(import_module(module), kind)()
        writer.setUp()
        try:
            writer.record(version / name)
        finally:
            writer.doCleanups()
        with (HERE / "SHA256SUMS").open("a") as sums:
            print(f"{hashlib.sha256((version / name).read_bytes()).hexdigest()}  {version.name}/{name}", file=sums)
