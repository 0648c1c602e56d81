# See /usr/share/doc/decant/docs/reference/config.md. After a change: systemctl reload decant
control: 127.0.0.1:7400
http: 127.0.0.1:7480
state: /var/lib/decant/state
data: /var/lib/decant/data
sources:
  - listen: tcp://127.0.0.1:7401
  - listen: udp://127.0.0.1:7401
scripts: []
