"""A standalone cluster on loopback gives what `decant run` gives, though a worker is killed on the way."""
import contextlib
import importlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import warnings
from datetime import datetime, timezone
from pathlib import Path
from unittest import addModuleCleanup

from embedding import START_MS, examples, plant, use_package
from harness import PATIENCE_S, ROOT, Test, json_rows

AIR = "CREATE STREAM s (ts TIME, site KEY, id KEY, v REAL ACCURACY 1%, w REAL) EVERY 1s LATENESS 2s;"
LIGHT_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def setUpModule():
    global decant, spark, sql, processes
    decant = use_package("pandas", "pyarrow", "pyspark")
    from pyspark.sql import SparkSession, functions as sql
    importlib.import_module("decant.spark")
    warnings.simplefilter("ignore", ResourceWarning)  # pyspark leaves sockets to the collector.
    folder = tempfile.TemporaryDirectory()
    addModuleCleanup(folder.cleanup)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_DIRS=folder.name, PYSPARK_PYTHON=sys.executable)
    cluster = subprocess.Popen([ROOT / "python/cluster.sh", folder.name, "0"], stdout=subprocess.PIPE, text=True,
                               start_new_session=True)
    addModuleCleanup(end_cluster, cluster)
    said = "".join(cluster.stdout.readline() for _ in range(4))
    processes = {name: int(number) for name, number in re.findall(r"(\S+) is process (\d+)", said)}
    spark = SparkSession.builder.master(re.search(r"ready at (\S+)", said)[1]).config(map={
        "spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": 2, "spark.locality.wait": 0, "spark.executor.memory": "512m",
        "spark.sql.session.timeZone": "Asia/Kathmandu", "spark.sql.warehouse.dir": folder.name,
        "spark.driver.extraJavaOptions": LIGHT_JAVA, "spark.executor.extraJavaOptions": LIGHT_JAVA,
        "spark.cores.max": 2, "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{PATIENCE_S}s",
        "spark.sql.execution.arrow.maxRecordsPerBatch": 300,  # So that a group comes in several pieces.
        "spark.shuffle.io.retryWait": "1s", "spark.log.level": "OFF"}).getOrCreate()
    addModuleCleanup(spark.stop)


def end_cluster(cluster):
    cluster.terminate()
    cluster.communicate(timeout=PATIENCE_S)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(cluster.pid, signal.SIGKILL)


def family_of(process):
    children = "".join(path.read_text() for path in Path(f"/proc/{process}/task").glob("*/children")).split()
    return [process] + [member for child in children for member in family_of(int(child))]


def comparable(rows):
    return sorted(rows, key=lambda row: [str(value) for value in row.values()])


class Job:
    """Lines of CSV go in as files, and rows come out as Parquet."""

    def __init__(self, test, name, schema, script, **options):
        self.folder = test.folder / name
        (self.folder / "in").mkdir(parents=True)
        stream = spark.readStream.csv(str(self.folder / "in"), schema).withColumn("ts", sql.timestamp_millis("ts"))
        self.query = decant.spark.clean(stream, script, **options).writeStream.start(
            str(self.folder / "out"), "parquet", checkpointLocation=str(self.folder / "state"))
        test.addCleanup(self.query.stop)
        self.files = 0

    def feed(self, lines):
        self.files += 1
        (self.folder / "next").write_text("".join(lines))
        (self.folder / "next").rename(self.folder / "in" / f"{self.files}.csv")

    def rows(self):
        self.query.processAllAvailable()
        return spark.read.parquet(str(self.folder / "out")).toArrow().to_pylist()

    def counted(self, name):
        return sum(batch.observedMetrics["decant"][name] for batch in self.query.recentProgress
                   if "decant" in batch.observedMetrics)


class Cluster(Test):
    def assert_as_run(self, job, script, stream, lines):
        """But for the last line, which only moves the time on."""
        done = self.decant("run", script, f"--input={stream}={self.write('all.csv', ''.join(lines[:-1]))}")
        expected = [dict(row, ts=datetime.fromisoformat(row["ts"])) for row in json_rows(done.stdout)]
        found = [dict(row, ts=row["ts"].astimezone(timezone.utc)) for row in job.rows()]
        self.assertEqual(len(found), len(expected))
        for row, wanted in zip(comparable(found), comparable(expected)):
            self.assertEqual(row, wanted)
        self.assertEqual(job.counted("rejected"), sum(map(int, re.findall(r"(\d+) rejected", done.stderr))))
        return found

    def test_the_standard_query_and_a_repair_outlive_a_worker(self):
        standard = ROOT / "tests/bench/standard.esp"
        workload = subprocess.check_output([sys.executable, ROOT / "tests/bench/workload.py", "csv", "120", "200"],
                                           text=True).splitlines(True)[1:]
        # One room falls silent in the middle of a window.
        rooms = [line for line in workload if ",r003," not in line or int(line[:13]) < START_MS + 25_000]
        air = ["{ts},{site},{id},{v},{w}\n".format(**row).replace("None", "") for row in plant(120)]
        self.run_query(AIR + "CREATE MODEL m ON s PREDICT v FROM w TRAIN OVER 500 ROWS; SAVE MODEL m TO 'm.json';",
                       s="".join(air))
        repair = self.write("repair.esp", AIR + "CREATE MODEL m FROM 'm.json';"
                                                "CREATE QUERY q AS FROM s SMOOTH v USING model(m);")
        rooms.append(f"{START_MS + 200_000},last,s,20\n")
        air.append(f"{START_MS + 200_000},last,s,20,5\n")
        jobs = {Job(self, "rooms", "ts long, room string, sensor string, temp double", standard): rooms,
                Job(self, "air", "ts long, site string, id string, v double, w double", repair): air}

        def feed(start, end):
            for job, lines in jobs.items():
                job.feed(lines[int(start * len(lines)):int(end * len(lines))][::-1])

        feed(0, 0.37)
        for job, lines in jobs.items():
            self.assertTrue(0 < len(job.rows()) < len(lines))
        doomed = max((family_of(processes[name]) for name in ("worker-0", "worker-1")), key=len)
        self.assertGreater(len(doomed), 2, "its executor has run groups in Python")
        self.assert_listens_on_loopback_only([os.getpid(), *processes.values()])
        feed(0.37, 0.71)
        for process in doomed:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        for job in jobs:
            job.query.processAllAvailable()
        feed(0.71, 1)

        room_job, air_job = jobs
        means = self.assert_as_run(room_job, standard, "env", rooms)
        self.assertEqual(len(means), 19 * 12 + 3)
        repaired = self.assert_as_run(air_job, repair, "s", air)
        self.assertEqual(len(repaired), len(air) - 1)
        self.assertGreater(sum(row["v_repaired"] for row in repaired), 40)

    def assert_listens_on_loopback_only(self, parents):
        sockets = set()
        for process in {member for parent in parents for member in family_of(parent)}:
            for link in Path(f"/proc/{process}/fd").glob("*"):
                with contextlib.suppress(OSError):
                    sockets.add(os.readlink(link))
        table = [line.split() for path in Path("/proc/net").glob("tcp*") for line in path.read_text().splitlines()[1:]]
        hosts = [row[1].split(":")[0] for row in table if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
        self.assertGreater(len(hosts), 5)
        self.assertEqual({host[-8:] for host in hosts}, {"0100007F"})

    def test_what_is_late_or_has_no_time_is_rejected_and_a_wrong_clock_makes_nothing_late(self):
        job = Job(self, "late", "ts long, site string, id string, v double",
                  AIR + "CREATE QUERY q AS FROM s SMOOTH avg(v) AS v OVER 10s;", rejects=True)
        job.feed([f"{START_MS},a,1,1\n", f"{START_MS + 60_000},a,1,2\n", "5000000000000,b,1,3\n"])
        job.query.processAllAvailable()
        job.feed([f"{START_MS + 1000},a,1,4\n", f"{START_MS + 61_000},a,1,5\n", ",a,1,6\n"])
        self.assertEqual(sorted((row["reason"], json_rows(row["raw"])[0]["v"]) for row in job.rows()),
                         [("bad_time", 6), ("late", 4)])

    def test_two_streams_are_joined_by_a_key_that_each_spells_in_its_own_way(self):
        def stream(name, schema, lines):
            (self.folder / name).mkdir()
            self.write(f"{name}/1.json", lines)
            return spark.readStream.json(str(self.folder / name), schema)

        frames = {"s": stream("s", "At timestamp, tags struct<site: int>, n long",
                              '{"At":"1970-01-01T00:01:40.000001Z","tags":{"site":7},"n":9007199254740993}\n'
                              '{"At":101,"tags":{"site":8}}\n{"At":900}\n'),
                  "o": stream("o", "ts timestamp, site string, open boolean",
                              '{"ts":99,"site":"7","open":true}\n{"ts":900}\n')}
        joined = decant.spark.clean(frames, """
            CREATE STREAM s (ts TIME FROM 'at' FORMAT '%Y', site KEY FROM 'tags.site', n INT);
            CREATE STREAM o (ts TIME, site KEY, open BOOL) LATENESS 1s;
            CREATE QUERY q AS FROM s JOIN o USING (site) WITHIN 5s;""")
        joined.writeStream.trigger(availableNow=True).start(
            f"{self.folder}/out", "parquet", checkpointLocation=f"{self.folder}/state").awaitTermination()
        rows = spark.read.parquet(f"{self.folder}/out").select(sql.unix_micros("ts"), "site", "n", "open").collect()
        self.assertEqual(sorted(map(tuple, rows)),
                         [(100_000_001, "7", 2**53 + 1, True), (101_000_000, "8", None, None)])

    def test_a_column_with_the_name_of_the_time_keeps_its_text(self):
        (self.folder / "in").mkdir()
        self.write("in/1.json", '{"at":100,"id":"a","ts":"x\\u0000y"}\n{"at":900,"id":"c"}\n')
        frame = spark.readStream.json(str(self.folder / "in"), "at timestamp, id string, ts string")
        rows = decant.spark.clean(frame, "CREATE STREAM s (ts TIME FROM 'at', id KEY, label TEXT FROM 'ts');")
        rows.writeStream.trigger(availableNow=True).start(
            f"{self.folder}/out", "parquet", checkpointLocation=f"{self.folder}/state").awaitTermination()
        found = spark.read.parquet(f"{self.folder}/out").select(sql.unix_seconds("ts"), "id", "label").collect()
        self.assertEqual(list(map(tuple, found)), [(100, "a", "x\0y")])

    def test_a_call_that_cannot_work_says_why(self):
        stream = spark.readStream.csv(str(self.folder), "ts long, site string, id string, v double")
        timed = stream.withColumn("ts", sql.timestamp_millis("ts"))
        for frame, query, why in [(timed, "CREATE QUERY q AS FROM s MERGE avg(v) AS v;", "q cannot be split: .*merge"),
                                  (stream, "", "is bigint"), (timed.drop("site"), "", "no column 'site'"),
                                  (spark.range(1), "", "no streaming frame")]:
            with self.assertRaisesRegex(decant.Error, why):
                decant.spark.clean(frame, AIR + query)

    def test_the_example_of_the_manual(self):
        (self.folder / "readings").mkdir()
        self.write("readings/1.csv", "2024-03-01T10:00:00Z,a,1,20\n2024-03-01T10:00:01Z,a,2,23\n"
                                     "2024-03-01T10:00:20Z,b,3,9\n")
        # The workers have working folders of their own.
        exec(re.sub('"(readings|rooms|state)"', rf'"{self.folder}/\1"', examples("guide/spark.md", "python")[0]), {})
        self.assertEqual([(row.room, row.temp) for row in spark.read.parquet(f"{self.folder}/rooms").collect()],
                         [("a", 21.5)])
