"""Datagrams that are read together stay messages of their own."""
import signal
import socket

from harness import Test, source


class Datagrams(Test):
    def send_at_once(self, daemon, texts):
        links = [socket.socket(type=socket.SOCK_DGRAM) for _ in texts]
        daemon.process.send_signal(signal.SIGSTOP)
        for link, text in zip(links, texts):
            self.addCleanup(link.close)
            link.sendto(text.encode(), ("127.0.0.1", daemon.source_ports[0]))
        daemon.process.send_signal(signal.SIGCONT)

    def test_each_has_its_own_time_of_arrival(self):
        daemon = self.serve("CREATE STREAM s (ts TIME, id KEY, v REAL);", [source("udp")])
        tail = daemon.tail("s")
        self.send_at_once(daemon, ["s,id=a v=1"] * 5)
        self.assertEqual(len({row["ts"] for row in tail.take(5)}), 5)

    def test_one_senders_base_is_not_anothers(self):
        daemon = self.serve("CREATE STREAM s (ts TIME, n KEY, v REAL);", [source("udp", "senml", stream="s")])
        tail = daemon.tail("s")
        self.send_at_once(daemon, ['{"bn":"a/","bv":100,"n":"t","v":1}', '{"n":"b/t","v":2}'])
        self.assertEqual([(row["n"], row["v"]) for row in tail.take(2)], [("a/t", 101), ("b/t", 2)])
