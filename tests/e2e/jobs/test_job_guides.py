"""The guides for programs that the tests do not have: all of each page that is Decant's is run."""
import json
import re

from harness import ROOT, Daemon, Test, eventually, json_rows
from jobs import Configured
from servers import Mosquitto, request


class Guides(Test):
    def follow(self, page, broker_port=0):
        blocks = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "docs/guide" / page).read_text()))
        config = blocks["yaml"].replace(":1883", f":{broker_port}").replace(":7480", ":0")
        daemon = Daemon(Configured(self, config + "control: 127.0.0.1:0\n"), "", [], {})
        self.decant("submit", daemon.server, self.write("page.esp", blocks["sql"]))
        return daemon, blocks

    def test_home_assistant(self):
        broker = Mosquitto(self).start()
        take = broker.subscribe("#")
        daemon, _ = self.follow("home-assistant.md", broker.port)
        eventually(lambda: daemon.show("SOURCES")["connections"])
        broker.publish("zigbee2mqtt/hall", '{"temperature":-100}', '{"temperature":18.5}')
        messages = dict(take(6))
        [config] = [json.loads(text) for topic, text in messages.items() if topic.startswith("homeassistant/")]
        self.assertEqual((config["device"]["name"], config["device_class"]), ("indoors hall", "temperature"))
        self.assertEqual(json.loads(messages[config["state_topic"]])["temperature"], 18.5)
        self.assertEqual(messages["cmnd/hall-heater/POWER"], "ON")

    def test_modbus_and_opc_ua(self):
        daemon, blocks = self.follow("modbus-opc-ua.md")
        self.assertEqual(request(daemon.ports("http")[0], "POST", "/write?db=telegraf", blocks["text"])[0], 204)
        daemon.ask("FLUSH modbus;")
        daemon.ask("FLUSH opcua;")
        eventually(lambda: daemon.show("SINKS")["written"] == 2)
        meter, oven = json_rows((self.folder / "clean.json").read_text())
        self.assertEqual((meter["voltage"], round(meter["kwh"], 6), oven["temp"]), (230.1, 0.02, 181.5))
