"""A proxy in front of librdkafka's mock cluster, for what the mock lacks: logs that change, new topics and logins."""
import contextlib
import socket
import struct
import threading

METADATA, FIND_COORDINATOR, SASL_HANDSHAKE, API_VERSIONS, CREATE_TOPICS, SASL_AUTHENTICATE = 3, 10, 17, 18, 19, 36
UNKNOWN_TOPIC, POLICY_VIOLATION, AUTHENTICATION_FAILED = 3, 44, 58


def string(text):
    return struct.pack(">h", len(text)) + text.encode()


class Fields:
    def __init__(self, data):
        self.data = data

    def number(self, code):
        size = struct.calcsize(code)
        head, self.data = self.data[:size], self.data[size:]
        return struct.unpack(">" + code, head)[0]

    def string(self):
        size = max(0, self.number("h"))
        head, self.data = self.data[:size], self.data[size:]
        return head.decode()


def frames(link):
    with contextlib.suppress(OSError), link.makefile("rb") as file:
        while len(size := file.read(4)) == 4:
            yield file.read(int.from_bytes(size, "big"))


def send(link, frame):
    with contextlib.suppress(OSError):
        link.sendall(len(frame).to_bytes(4, "big") + frame)


def hang_up(*links):
    for link in links:
        with contextlib.suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, cluster):
        self.aliases, self.links, self.ports = {}, [], {}
        self.missing = set()  # Topics that do not exist until they are created.
        self.created = {}
        self.objection = lambda settings: None
        for address in cluster.brokers.split(","):
            port, server = int(address.rpartition(":")[2]), socket.create_server(("127.0.0.1", 0))
            self.ports[port] = server.getsockname()[1]
            cluster.test.addCleanup(hang_up, server)
            threading.Thread(target=self.accept, args=(server, port), daemon=True).start()
        self.url = "kafka://" + ",".join(f"127.0.0.1:{port}" for port in self.ports.values())

    def swap(self, name, other):
        """From now on the topic has the log of the other, whose name is as long."""
        assert len(name) == len(other)
        self.aliases = {string(name): string(other)}
        hang_up(*self.links)

    def accept(self, server, port):
        with server, contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=(server.accept()[0], port), daemon=True).start()

    def serve(self, client, port):
        with client, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as broker:
            self.links.append(client)
            asked, aliases = {}, self.aliases
            replies = threading.Thread(target=self.pass_replies, args=(broker, client, asked, aliases), daemon=True)
            replies.start()
            for request in frames(client):
                fields = Fields(request)
                kind, version, number, _ = fields.number("h"), fields.number("h"), fields.number("i"), fields.string()
                asked[number] = kind, version
                if reply := self.own_reply(kind, fields):
                    send(client, struct.pack(">i", number) + reply)
                    continue
                for name, other in aliases.items():
                    request = request.replace(name, other)
                send(broker, request)
            hang_up(broker)
            replies.join()

    def own_reply(self, kind, fields):
        if kind == SASL_HANDSHAKE:
            return struct.pack(">hi", 0, 1) + string(fields.string())
        if kind == SASL_AUTHENTICATE:
            return struct.pack(">h", AUTHENTICATION_FAILED) + string("invalid credentials") + bytes(4)
        if kind != CREATE_TOPICS:
            return None
        _, name, _, _, _ = (fields.number("i"), fields.string(), fields.number("i"), fields.number("h"),
                            fields.number("i"))
        settings = {fields.string(): fields.string() for _ in range(fields.number("i"))}
        if not (objection := self.objection(settings)):
            self.created[name] = settings
            self.missing.discard(name)
        return (struct.pack(">ii", 0, 1) + string(name) + struct.pack(">h", POLICY_VIOLATION if objection else 0) +
                string(objection or ""))

    def pass_replies(self, broker, client, asked, aliases):
        for reply in frames(broker):
            kind, version = asked.pop(Fields(reply).number("i"))
            for name, other in aliases.items():
                reply = reply.replace(other, name)
            if kind in (METADATA, FIND_COORDINATOR):
                for port, own in self.ports.items():
                    reply = reply.replace(*(string("127.0.0.1") + struct.pack(">i", one) for one in (port, own)))
            for name in list(self.missing) if kind == METADATA else ():
                reply = reply.replace(bytes(2) + string(name), struct.pack(">h", UNKNOWN_TOPIC) + string(name))
            if kind == METADATA:
                reply = self.with_controller(reply)
            if kind == API_VERSIONS and version == 0:
                more = [(SASL_HANDSHAKE, 0, 1), (SASL_AUTHENTICATE, 0, 0), (CREATE_TOPICS, 4, 4)]
                reply = (reply[:6] + struct.pack(">i", Fields(reply[6:]).number("i") + len(more)) + reply[10:] +
                         b"".join(struct.pack(">hhh", *api) for api in more))
            send(client, reply)
        hang_up(client)

    @staticmethod
    def with_controller(reply):
        """The mock names none. This is version 2 of the reply."""
        fields = Fields(reply[4:])
        for _ in range(fields.number("i")):
            fields.number("i"), fields.string(), fields.number("i"), fields.string()
        fields.string()
        return reply[:-len(fields.data)] + struct.pack(">i", 1) + fields.data[4:]
