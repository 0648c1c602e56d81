control: 127.0.0.1:7400
state: state
sources:
  - connect: mqtt://127.0.0.1:1883
    topic: stores/readings
    format: json
    stream: stores
sinks:
  # Retained, so that a device which sleeps finds its period when it next connects.
  devices: {to: "mqtt://127.0.0.1:1883", topic: "stores/{sensor}/period", retain: true, quality: none}
  means: {to: "file:means.json"}
scripts: [battery.esp]
