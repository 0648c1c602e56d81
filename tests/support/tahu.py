"""Drives tahu_node.js, an edge node on Eclipse Tahu's own Sparkplug client."""
import json
import signal

from harness import ROOT, unavailable
from servers import program

REBIRTH = [{"name": "Node Control/Rebirth", "type": "Boolean", "value": True}]


def metric(name, value, kind="Double", **more):
    """A number for a name is an alias."""
    return {"alias" if isinstance(name, int) else "name": name, "value": value, "type": kind, **more}


def quality(code):
    return {"Quality": {"type": "Int32", "value": code}}


class EdgeNode:
    def __init__(self, test, broker, name="edge", group="plant"):
        if not (ROOT / "node_modules/sparkplug-client").exists():
            unavailable("Tahu's client is not installed; run npm ci")
        self.process = test.background(program("node"), ROOT / "tests/support/tahu_node.js", broker.url, group, name)
        self.commands = []
        test.assertEqual(self.event(), "connected")

    def event(self):
        return json.loads(self.process.stdout.readline())

    def call(self, *call):
        print(json.dumps(call), file=self.process.stdin, flush=True)

    def publish(self, kind, device, time_ms, *metrics, **options):
        """`kind` is Birth, Data or Death. With no device, the message is the node's."""
        payload = {"timestamp": time_ms, "metrics": metrics}
        self.call(*([f"publishDevice{kind}", device] if device else [f"publishNode{kind}"]), payload, options)

    def sync(self):
        """Returns when the broker has all that was published."""
        self.call("sync")
        while (event := self.event()) != "synced":
            self.commands.append(event)

    def has_command(self):
        self.sync()
        return bool(self.commands)

    def die(self):
        """The broker then publishes its will."""
        self.sync()
        self.process.send_signal(signal.SIGKILL)
