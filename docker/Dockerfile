# From the top of the checkout: docker build -f docker/Dockerfile -t decant .
# Debian 12's librdkafka cannot log in to Kafka 4 by SCRAM.
FROM debian:13-slim AS build
COPY packaging/build-packages.txt /tmp/
# Only Debian 12 needs Boost's version spelled out.
RUN apt-get update && sed 's/1[.]81-dev/-dev/' /tmp/build-packages.txt | xargs apt-get install -y --no-install-recommends
COPY . /src
RUN cmake -S /src -B /build -G Ninja -DDECANT_TESTS=OFF && cmake --build /build && cd /build && cpack

FROM debian:13-slim
COPY --from=build /build/decant_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/decant_*.deb && rm -rf /tmp/*.deb /var/lib/apt/lists/*
COPY docker/decant.yaml docker/rooms.esp /etc/decant/
RUN chmod 0644 /etc/decant/*
USER decant
VOLUME /var/lib/decant
EXPOSE 7400 7480
HEALTHCHECK CMD reply=$(decant submit -e 'SHOW STREAMS;') && ! printf %s "$reply" | grep -q '"state_fault":'
ENTRYPOINT ["decant"]
CMD ["serve", "/etc/decant/decant.yaml"]
