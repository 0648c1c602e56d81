control: 127.0.0.1:7400
sources:
  - listen: tcp://127.0.0.1:7401
    format: line
  - listen: udp://127.0.0.1:7402
    format: json
    stream: motes
scripts: [rooms.esp]
