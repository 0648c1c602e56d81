# A container must listen beyond its own loopback, and so needs a token.
tokens:
  admin: {secret: "${DECANT_TOKEN}", role: admin}
control: 0.0.0.0:7400
http: 0.0.0.0:7480
state: /var/lib/decant/state
data: /var/lib/decant/data
sources:
  - {connect: "mqtt://mosquitto:1883", topic: "site/{room}/{mote}", format: json, stream: motes}
sinks:
  clean: {to: "mqtt://mosquitto:1883", topic: "clean/{room}", retain: true}
scripts: [rooms.esp]
