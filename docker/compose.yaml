# DECANT_TOKEN=$(openssl rand -hex 16) docker compose -f docker/compose.yaml up
services:
  mosquitto:
    image: eclipse-mosquitto:2
    volumes: ["./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro", "messages:/mosquitto/data"]
    ports: ["127.0.0.1:1883:1883"]
    restart: unless-stopped

  decant:
    build: {context: .., dockerfile: docker/Dockerfile}
    environment:
      DECANT_TOKEN: ${DECANT_TOKEN:?set it to a secret of 12 characters or more}
    ports: ["127.0.0.1:7400:7400", "127.0.0.1:7480:7480"]
    volumes: ["state:/var/lib/decant"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on: [mosquitto]
    restart: unless-stopped

volumes:
  messages:
  state:
