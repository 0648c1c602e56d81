"""samples/home: rtl_433, zigbee2mqtt and Tasmota, through a real broker."""
import collections
import json

from harness import eventually, real_data
from jobs import Job
from servers import Mosquitto

MEASURES = ("temperature", "humidity", "pressure", "kwh")


def values(rows):
    return [(name, row[name]) for row in rows for name in MEASURES if row.get(name) is not None]


class Home(Job):
    SAMPLE = "home"

    def setUp(self):
        super().setUp()
        self.broker = Mosquitto(self).start()
        self.take = self.broker.subscribe("clean/#")
        self.start({1883: self.broker.port})
        eventually(lambda: self.daemon.log.read_text().count("subscribed to") == 4)

    def cleaned(self, repeats, **received):
        """All that is published, by topic, once the streams have received so much. The repeats are the radio's."""
        eventually(lambda: all(self.shown("STREAMS")[name]["received"] >= count for name, count in received.items()))
        for name, stream in self.shown("STREAMS").items():
            self.assertEqual((stream["received"], stream["reasons"]),
                             (received.get(name, stream["received"]), {"repeat": repeats} if name == "radio" else {}))
        self.sensors = self.shown("SENSORS", "sensor")
        for name in self.shown("STREAMS"):
            self.daemon.ask(f"FLUSH {name};")
        topics = collections.defaultdict(list)
        for topic, payload in self.take(sum(query["emitted"] for query in self.shown("QUERIES").values())):
            topics[topic.removeprefix("clean/")].append(json.loads(payload))
        return topics

    def publish_real_files(self):
        heard = real_data("devices/rtl_433/xaa_excerpt.jsonl").read_text().splitlines()
        self.broker.publish("rtl_433/pi/events", *heard)
        lines = real_data("devices/zigbee2mqtt/issue798_aqara_glitch.txt").read_text().splitlines()
        self.broker.publish("zigbee2mqtt/glitching", *(line.split(" ", 1)[1] for line in lines))
        self.broker.publish("zigbee2mqtt/healthy", *(line.split(" ", 1)[1] for line in lines[1:]))
        for file in real_data("devices/tasmota").iterdir():
            self.broker.publish(f"tele/{file.stem.split('-')[-1]}/SENSOR", json.dumps(json.loads(file.read_text())))
        declared = ("time", "model", "id", "temperature_C", "humidity")
        readings = {tuple(map(json.loads(line).get, declared)) for line in heard}
        return self.cleaned(len(heard) - len(readings), radio=10, zigbee=7, probes=6)

    def test_real_devices_give_each_reading_once_and_no_other(self):
        topics = self.publish_real_files()
        self.assertIn(("pressure", 983), values(topics["glitching"]))
        self.assertEqual([pair for pair in values(topics.pop("glitching")) if pair[0] != "pressure"],
                         [("temperature", 19.32), ("humidity", 51.45)])
        self.assertEqual({topic: values(rows) for topic, rows in topics.items()}, {
            "Acurite-609TXC/194": [("temperature", 13.5), ("humidity", 87)] * 2,
            "Acurite-606TX/134": [("temperature", 15.9)] * 2,
            "Acurite-Tower/11524": [("temperature", 14.1), ("humidity", 86)],
            "LaCrosse-TX141THBv2/168": [("temperature", 13.6), ("humidity", 84)],
            "healthy": [("temperature", 19.32), ("humidity", 51.45), ("pressure", 983)],
            "multi/DS1": [("temperature", 25.37)], "multi/DS2": [("temperature", 30.44)],
            "multi/DS3": [("temperature", 25.81)], "multi/DHT22": [("temperature", 33.2)],
            "single/DHT22": [("temperature", 25.4)], "payload/SonoffSC": [("temperature", 25)]})

    def test_the_simulated_home(self):
        self.simulate("-h", "127.0.0.1", "-p", self.broker.port)
        # The last message of all, so that the plug's count is known.
        self.broker.publish("tele/last/SENSOR", '{"Time":"never"}')
        eventually(lambda: self.daemon.ask("SHOW SOURCES;")["rows"][3]["passed_over"] == 2)
        topics = self.cleaned(2, radio=3, zigbee=4, probes=3)
        hours = topics.pop("fridge")
        # Each hour has twelve steps of 0.01, whatever the glitch and the reset.
        self.assertEqual([round(hour["kwh"], 9) for hour in hours[:3]], [0.12, 0.12, 0.12])
        self.assertEqual([hour["kwh_completeness"] for hour in hours[:3]], [1, 1, 1])
        self.assertEqual({topic: values(rows) for topic, rows in topics.items()}, {
            "Acurite-Tower/77": [("temperature", 4.5), ("humidity", 88)],
            "hall": [("temperature", 20.4), ("humidity", 48.2), ("pressure", 1003)], "cellar": [("pressure", 1004)],
            "boiler/DS18B20-1": [("temperature", 61.5)], "boiler/DS18B20-2": [("temperature", 44)]})

    def test_a_healthy_sensor_is_complete_in_every_row_and_in_show_sensors(self):
        topics = self.publish_real_files()
        del topics["glitching"]
        for row in (row for rows in topics.values() for row in rows):
            for name in set(MEASURES) & set(row):
                self.assertEqual(row[name + "_completeness"], None if row[name] is None else 1, row)
        for sensor in self.sensors.values():
            self.assertEqual(sensor["completeness"], 1, sensor)
            for column in sensor["columns"].values():
                self.assertEqual(column["completeness"], None if column["value"] is None else 1, sensor)
