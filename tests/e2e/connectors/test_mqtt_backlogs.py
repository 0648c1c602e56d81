"""Retained and queued messages that have no timestamp, against Mosquitto."""
from harness import eventually
from servers import Mosquitto
from stepped import SteppedTest, seconds_of

HOUR = 3600
THERMOSTAT = "CREATE STREAM s (id KEY, setpoint REAL STEPS, v REAL);"


def values(numbers):
    return [f'{{"v":{number}}}' for number in numbers]


class Untimed(SteppedTest):
    def setUp(self):
        super().setUp()
        self.broker = Mosquitto(self).start()

    def subscribe(self, script, **settings):
        daemon = self.start(script, [{"connect": self.broker.url, "topic": "site/{id}", "format": "json",
                                      "stream": "s", **settings}])
        eventually(lambda: daemon.show("SOURCES")["connections"])
        return daemon

    def after_outage(self, script, outage_s, payloads):
        daemon = self.subscribe(script)
        self.broker.publish("site/a", *values([0]))
        self.output(1)
        daemon.stop()
        self.broker.publish("site/a", *payloads)
        self.step_to(outage_s)
        return self.subscribe(script)

    def test_a_retained_message_gives_its_steps_once(self):
        self.broker.publish("site/a", '{"setpoint":21,"v":19}', retain=True)
        self.broker.publish("site/b", '{"v":18}', retain=True)
        daemon = self.subscribe(THERMOSTAT)
        self.assert_counts(daemon, 1, 1, "unknown age")
        self.assertEqual(daemon.show("STREAMS")["blanked"], 1)
        row, = self.output(1)
        self.assertEqual((row["id"], row["setpoint"], row["v"]), ("a", 21, None))
        self.assertAlmostEqual(seconds_of(row), self.now(), delta=30)
        # The next message is read only after the two are acknowledged. Otherwise the broker would send them twice.
        self.broker.publish("site/c", " ", qos=0)
        eventually(lambda: daemon.show("SOURCES")["messages"] == 3)
        daemon.stop()
        daemon = self.subscribe(THERMOSTAT)
        eventually(lambda: daemon.show("SOURCES")["repeats"] == 2, state=lambda: daemon.show("SOURCES"))
        self.assert_counts(daemon, 1, 1)

    def test_a_retained_level_is_used_again_once_its_sensor_is_forgotten(self):
        script = THERMOSTAT.replace(";", " FORGET AFTER 1m;")
        self.broker.publish("site/a", '{"setpoint":21}', retain=True)
        daemon = self.subscribe(script)
        self.output(1)
        for count in (2, 3):
            self.step_to(count * HOUR)
            self.broker.publish("site/b", '{"setpoint":5}')
            self.output(count)
        daemon.stop()
        self.subscribe(script)
        self.assertEqual([row["id"] for row in self.output(4)], list("abba"))

    def test_queued_messages_go_on_from_their_sensors_last_reading(self):
        daemon = self.after_outage("CREATE STREAM s (id KEY, v REAL) EVERY 10s;", HOUR + 5, values(range(1, 361)))
        rows = self.output(361)
        self.assertEqual([row["v"] for row in rows], list(range(361)))
        self.assert_apart(rows, 10)
        self.broker.publish("site/a", *values([361]))
        self.assertAlmostEqual(seconds_of(self.output(362)[-1]), self.now(), delta=30)
        self.assert_counts(daemon, 362, 0)

    def test_a_short_queue_ends_with_the_subscription(self):
        self.after_outage("CREATE STREAM s (id KEY, v REAL) EVERY 1m;", HOUR, values([1, 2]))
        self.assert_apart(self.output(3), 60)
        self.broker.publish("site/a", *values([3]))
        self.assertAlmostEqual(seconds_of(self.output(4)[-1]), self.now(), delta=30)

    def test_with_no_period_a_long_queue_is_counted_but_for_its_steps(self):
        daemon = self.after_outage(THERMOSTAT, HOUR, ['{"setpoint":17}', *values(range(100))])
        self.assert_counts(daemon, 2, 100, "waited at the broker")
        self.assertEqual(self.output(2)[1]["setpoint"], 17)

    def test_with_no_period_a_short_outage_loses_nothing(self):
        self.assert_counts(self.after_outage(THERMOSTAT, 20, values(range(100))), 101, 0)
