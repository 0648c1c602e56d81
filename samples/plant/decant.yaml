control: 127.0.0.1:7400
state: state
sources:
  - connect: mqtt://127.0.0.1:1883
    format: sparkplug
    topic: spBv1.0/plant/#
    stream: meters
sinks:
  database: {to: "postgres://postgres@127.0.0.1:5432/postgres"}
scripts: [plant.esp]
