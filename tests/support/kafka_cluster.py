"""librdkafka's mock cluster, in a process of its own, and a client for it or for the broker in DECANT_KAFKA."""
import ctypes
import json
import os
import subprocess
import sys
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p

from harness import IS_SANITIZED, PATIENCE_S, eventually, unavailable

REAL_BROKERS = os.environ.get("DECANT_KAFKA")
PARTITIONS = 4
PRODUCER, CONSUMER = 0, 1
ANY_PARTITION, BEGINNING, COPY = -1, -2, 2
NO_LEADER = -1
END_OF_FIELDS, TOPIC_FIELD, PARTITION_FIELD, VALUE_FIELD, KEY_FIELD, FLAGS_FIELD, TIME_FIELD = 0, 2, 3, 4, 5, 7, 8


class Message(ctypes.Structure):
    _fields_ = [("error", c_int), ("topic", c_void_p), ("partition", c_int32), ("value", c_void_p),
                ("value_size", c_size_t), ("key", c_void_p), ("key_size", c_size_t), ("offset", c_int64)]


class Place(ctypes.Structure):
    _fields_ = [("topic", c_char_p), ("partition", c_int32), ("offset", c_int64)]


LIBRARY = ctypes.CDLL("librdkafka.so.1")


def call(name, *arguments, gives=c_int):
    function = getattr(LIBRARY, "rd_kafka_" + name)
    function.restype = gives
    result = function(*(part.encode() if isinstance(part, str) else part for part in arguments))
    return c_void_p(result) if gives is c_void_p else result


def handle(kind, settings):
    conf, why = call("conf_new", gives=c_void_p), ctypes.create_string_buffer(512)
    for name, value in {"log_level": "0", "reconnect.backoff.max.ms": "200", **settings}.items():
        assert call("conf_set", conf, name, value, why, c_size_t(len(why))) == 0, why.value
    return call("new", kind, conf, why, c_size_t(len(why)), gives=c_void_p)


class Cluster:
    """Topics are made on first use, with four partitions. A real broker must be set to do the same."""

    def __init__(self, test):
        self.test, self.prefix, self.mock, self.brokers = test, uuid.uuid4().hex[:8], None, REAL_BROKERS
        if not REAL_BROKERS:
            self.mock = subprocess.Popen([sys.executable, "-B", __file__], stdin=subprocess.PIPE, text=True,
                                         stdout=subprocess.PIPE)
            test.addCleanup(self.mock.communicate)
            self.brokers = self.mock.stdout.readline().strip()
        self.groups = {}
        self.url = "kafka://" + self.brokers
        self.session = "6s" if REAL_BROKERS or IS_SANITIZED else "3s"
        self.producer = self.client(PRODUCER, {"partitioner": "murmur2_random", "enable.idempotence": "true"})

    def client(self, kind, settings):
        client = handle(kind, {"bootstrap.servers": self.brokers, **settings})
        self.test.addCleanup(call, "destroy", client)
        return client

    def open(self, client, name):
        topic = call("topic_new", client, name, None, gives=c_void_p)
        self.test.addCleanup(call, "topic_destroy", topic)
        return topic

    def topic(self, name):
        name = f"{self.prefix}-{name}"
        eventually(lambda: self.ends(name))
        return name

    def ends(self, name):
        ends, start, end = [], c_int64(), c_int64()
        self.open(self.producer, name)
        for partition in range(PARTITIONS):
            if call("query_watermark_offsets", self.producer, name, partition, byref(start), byref(end), 10_000):
                return None
            ends.append(end.value)
        return ends

    def send(self, name, messages, partition=ANY_PARTITION, sent_ms=0):
        """Each is a key, or None, and a value. `sent_ms` is their Kafka timestamp, if that is not the present."""
        topic = self.open(self.producer, name)
        for key, value in messages:
            value = value.encode() if isinstance(value, str) else value
            assert call("producev", self.producer, TOPIC_FIELD, topic, PARTITION_FIELD, partition, FLAGS_FIELD, COPY,
                        VALUE_FIELD, value, c_size_t(len(value)), KEY_FIELD, key, c_size_t(len(key or "")),
                        TIME_FIELD, c_int64(sent_ms), END_OF_FIELDS) == 0
        assert call("flush", self.producer, PATIENCE_S * 1000) == 0

    def follow(self, name):
        """Gives a function that lists the partition, key and value of every message so far."""
        consumer = self.client(CONSUMER, {"fetch.wait.max.ms": "20"})
        topic, seen = self.open(consumer, name), []
        for partition in range(PARTITIONS):
            call("consume_start", topic, partition, c_int64(BEGINNING))
            self.test.addCleanup(call, "consume_stop", topic, partition)

        def so_far():
            for number in range(PARTITIONS):
                while pointer := call("consume", topic, number, 0, gives=POINTER(Message)):
                    got = pointer.contents
                    if not got.error:
                        seen.append((number, ctypes.string_at(got.key, got.key_size).decode(),
                                     got.value and ctypes.string_at(got.value, got.value_size)))
                    call("message_destroy", pointer)
            return seen
        return so_far

    def committed(self, group, name):
        """The group's offset in each partition, as Kafka's tools would fetch it."""
        if group not in self.groups:
            self.groups[group] = self.client(CONSUMER, {"group.id": group, "enable.auto.commit": "false"})
        wanted = call("topic_partition_list_new", PARTITIONS, gives=c_void_p)
        places = [call("topic_partition_list_add", wanted, name, number, gives=POINTER(Place)) for number in
                  range(PARTITIONS)]
        call("committed", self.groups[group], wanted, 10_000)
        offsets = [max(0, place.contents.offset) for place in places]
        call("topic_partition_list_destroy", wanted)
        return offsets

    def tell_mock(self, function, *arguments):
        if REAL_BROKERS:
            unavailable("only the mock cluster can be made to fail")
        print(json.dumps([function, *arguments]), file=self.mock.stdin, flush=True)
        self.mock.stdout.readline()

    def set_brokers(self, state):
        """Up or down."""
        for broker in (1, 2):
            self.tell_mock("broker_set_" + state, broker)

    def set_leader(self, name, partition, broker):
        """Broker 1 or 2, or NO_LEADER."""
        self.tell_mock("partition_set_leader", name, partition, broker)


class SideBySide(unittest.TestSuite):
    """These tests mostly wait for a group to settle."""

    def run(self, result, debug=False):
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda test: test(result), self))
        return result


def side_by_side(loader, suites, pattern):
    """A module's `load_tests`."""
    return SideBySide(test for suite in suites for test in suite)


def serve():
    cluster = call("mock_cluster_new", handle(PRODUCER, {}), 2, gives=c_void_p)
    print(call("mock_cluster_bootstraps", cluster, gives=c_char_p).decode(), flush=True)
    for function, *arguments in map(json.loads, sys.stdin):
        call("mock_" + function, cluster, *arguments)
        print(flush=True)


if __name__ == "__main__":
    serve()
    os._exit(0)
