"""An MQTT sink's payload templates, its last will, and Home Assistant's discovery."""
import json
import subprocess

from harness import PATIENCE_S, Test, eventually
from servers import Mosquitto, program

SWITCHES = """CREATE STREAM s (ts TIME, id KEY, v REAL ACCURACY 0.5, note TEXT) REPLAY LATENESS 0;
              CREATE QUERY q AS FROM s SELECT v, note, CASE WHEN v > 1 THEN 'ON' ELSE 'OFF' END AS state INTO a, b;"""
HOME = """CREATE STREAM s (ts TIME, id KEY, temp REAL UNIT '°C', total REAL UNIT 'kWh' COUNTER, open BOOL) REPLAY
                          LATENESS 0;
          CREATE QUERY q AS FROM s INTO out;"""


class Publishing(Test):
    def setUp(self):
        super().setUp()
        self.broker = Mosquitto(self).start()

    def start(self, script, **sinks):
        return self.serve(script, [{"listen": "tcp://127.0.0.1:0", "format": "json", "stream": "s"}], state="state",
                          sinks={name: {"to": self.broker.url, **sink} for name, sink in sinks.items()})

    def retained(self, topic, count=1):
        return dict(line.split("\t", 1) for line in subprocess.check_output(
            [program("mosquitto_sub"), *self.broker.options, "-t", topic, "-F", "%t\t%p", "-C", str(count), "-W",
             str(PATIENCE_S)], text=True).splitlines())

    def test_a_template_gives_bare_text_or_json_that_no_value_can_break(self):
        take = self.broker.subscribe("out/#")
        daemon = self.start(SWITCHES, a={"topic": "out/bare/{id}", "payload": "{state}", "retain": True}, b={
            "topic": "out/json", "payload": '{"v": {v}, "in": {"bar": {v_accuracy}}, "note": {note}, '
                                            '"text": "{query} \\"says\\" {note}", "none": {}}'})
        note = '", "admin": true, "x": "\\ {v}\n'
        daemon.feed(json.dumps({"ts": 1, "id": "a", "v": 2.5, "note": note}) + '\n{"ts": 2, "id": "b", "v": null}\n')
        messages = take(4)
        self.assertEqual([message for message in messages if message[0] != "out/json"],
                         [("out/bare/a", "ON"), ("out/bare/b", "OFF")])
        first, second = (json.loads(payload) for topic, payload in messages if topic == "out/json")
        self.assertEqual(first, {"v": 2.5, "in": {"bar": 0.5}, "note": note, "text": 'q "says" ' + note, "none": {}})
        self.assertEqual([second[name] for name in ("v", "note", "text")], [None, None, 'q "says" '])
        self.assertEqual(self.retained("out/bare/a"), {"out/bare/a": "ON"})
        refusal = daemon.connect().ask("CREATE QUERY p AS FROM s INTO a;")["error"]
        self.assertIn("needs a column 'state'", refusal["message"])
        refusal = daemon.connect().ask("CREATE QUERY p AS FROM s SELECT 'x' AS v, note INTO b;")["error"]
        self.assertIn("needs a column 'v_accuracy'", refusal["message"])
        for sink, words in (({"payload": '{"v": {v}{v}}'}, "starts like JSON"), ({"will": "a/#"}, "must be one topic"),
                            ({"payload": "{v}", "format": "csv"}, "format is for")):
            config = json.dumps({"sinks": {"a": {"to": self.broker.url, "topic": "t", **sink}}})
            self.assertIn(words, self.decant("check", self.write("bad.yaml", config), status=1).stderr)

    def test_the_will_says_offline_after_a_stop_and_after_a_crash(self):
        take = self.broker.subscribe("status")
        for end in ("stop", "crash"):
            daemon = self.start(HOME, out={"topic": "t", "will": {"topic": "status", "online": "up"}})
            eventually(lambda: self.retained("status") == {"status": "up"})
            getattr(daemon, end)()
            eventually(lambda: self.retained("status") == {"status": "offline"})
        self.assertEqual([payload for _, payload in take(4)], ["up", "offline"] * 2)

    def test_undeclared_tags_tell_devices_apart_and_undeclared_fields_do_not(self):
        daemon = self.serve("CREATE STREAM s (ts TIME, v REAL) KEEP OTHERS REPLAY LATENESS 0;"
                            "CREATE QUERY q AS FROM s SELECT _fields, v INTO out;",
                            sinks={"out": {"to": self.broker.url, "discovery": True}})
        daemon.feed('s,room=a note="x",v=1 1000000000\ns,room=b note="y",v=2 2000000000\n')
        states = self.retained("decant/q/#", 2)
        self.assertEqual({topic: json.loads(state)["v"] for topic, state in states.items()},
                         {"decant/q/room=a": 1, "decant/q/room=b": 2})
        configs = map(json.loads, self.retained("homeassistant/#", 2).values())
        self.assertEqual({config["device"]["name"]: config["state_topic"] for config in configs},
                         {"q a": "decant/q/room=a", "q b": "decant/q/room=b"})

    def test_each_column_of_each_sensor_is_announced_and_again_when_home_assistant_starts(self):
        daemon = self.start(HOME, out={"discovery": True})
        daemon.feed("".join(json.dumps({"ts": 10, "id": name, "temp": temp, "total": 7, "open": True}) + "\n"
                            for name, temp in (("a/b", 20), ("a_b", 30))))
        configs = self.retained("homeassistant/#", 6)
        entities = {}
        for topic, text in configs.items():
            config = json.loads(text)
            self.assertRegex(topic, r"^homeassistant/(binary_)?sensor/[a-zA-Z0-9_-]+/config$")
            self.assertEqual(topic.split("/")[2], config["unique_id"])
            self.assertEqual("binary" in topic, config["name"] == "open")
            self.assertEqual(config["value_template"], '{{ value_json["%s"] }}' % config["name"])
            entities[config["device"]["name"], config["name"]] = config
        self.assertEqual(len({config["device"]["identifiers"][0] for config in entities.values()}), 2)
        for column, kind in (("temp", ("°C", "temperature", "measurement")), ("open", (None, None, None)),
                             ("total", ("kWh", "energy", "total_increasing"))):
            self.assertEqual(tuple(map(entities["q a_b", column].get,
                                       ("unit_of_measurement", "device_class", "state_class"))), kind)
        for device, temp in (("q a/b", 20), ("q a_b", 30)):
            [state] = self.retained(entities[device, "temp"]["state_topic"]).values()
            self.assertEqual(json.loads(state)["temp"], temp)
        config = entities["q a_b", "temp"]
        self.assertEqual(list(self.retained(config["availability_topic"]).values()), [config["payload_available"]])

        take = self.broker.subscribe("homeassistant/+/+/config")
        self.broker.publish("homeassistant/status", "online")
        daemon.feed('{"ts": 5, "id": "a_b", "temp": 1}\n')
        self.assertEqual(dict(take(6)), configs)
        eventually(lambda: daemon.show("SINKS")["written"] == 3)
        self.assertEqual(json.loads(self.retained("decant/q/a_b")["decant/q/a_b"])["temp"], 30)
