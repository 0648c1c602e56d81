"""Tokens, roles and TLS."""
import json
import ssl
import subprocess

from harness import Test, certificate, eventually, json_rows, source

STREAM = "CREATE STREAM s (ts TIME, v REAL) REPLAY;"
SECRETS = {role: f"it's-the-{role}-secret" for role in ("read", "write", "admin")}
TOKENS = {role + "er": {"secret": secret, "role": role} for role, secret in SECRETS.items()}


def greeting(role):
    return "AUTH '{}';\n".format(SECRETS.get(role, role).replace("'", "''"))


class Tokens(Test):
    def start(self, sources=None):
        daemon = self.serve(STREAM, sources, tokens=TOKENS, state="state")
        daemon.ask(greeting("admin"))
        return daemon

    def enter(self, daemon, role):
        connection = daemon.connect()
        self.assertEqual(connection.ask(greeting(role)), {"ok": True})
        return connection

    def test_each_role_has_its_statements(self):
        daemon = self.start()
        statements = {"SHOW STREAMS;": "read admin", "TAIL s;": "read admin", "FEED s;": "write admin",
                      "EXPLAIN s;": "read write admin", "FLUSH s;": "admin", "CHECKPOINT;": "admin",
                      "SCRIPT 'SHOW QUERIES; CREATE QUERY q AS FROM s;';": "admin", "DROP QUERY q;": "admin"}
        for statement, allowed in statements.items():
            for role in SECRETS:
                error = self.enter(daemon, role).ask(statement).get("error", {})
                self.assertEqual(error.get("code"), None if role in allowed else "forbidden", statement)

    def test_without_a_good_token_nothing_gets_in(self):
        daemon = self.start([source(), source(open=True)])
        for start in ("", greeting("a-wrong-secret"), "AUTH '';", "AUTH '" + "x" * 5000):
            for port in (daemon.port, daemon.source_ports[0]):
                self.assertEqual(daemon.connect(port).ask(start + "DROP STREAM s;\ns v=1 1\n")["error"]["code"],
                                 "unauthorized")
        daemon.feed(greeting("read") + "s v=1 1\n")
        self.assertEqual(daemon.show("STREAMS")["received"], 0)
        self.assertEqual([row["denied"] for row in daemon.ask("SHOW SOURCES;")["rows"]], [5, 0, 4])
        daemon.feed(greeting("write") + "s v=1 1\n")
        daemon.feed("s v=2 2\n", 1)
        self.assertEqual(daemon.show("STREAMS")["accepted"], 2)

    def test_a_connection_that_never_says_who_it_is_is_closed(self):
        self.assertEqual(self.start().connect().rest(), [])

    def test_a_token_that_is_withdrawn_loses_its_connections(self):
        daemon = self.start()
        tail = self.enter(daemon, "read")
        tail.ask("TAIL s;")
        daemon.reload(tokens={"adminer": TOKENS["adminer"]})
        self.assertEqual(tail.rest(), [])
        self.assertEqual(daemon.show("STREAMS")["name"], "s")

    def test_no_secret_is_logged_or_stored(self):
        daemon = self.start([source(), source("udp", open=True)])
        rejects = self.enter(daemon, "read")
        rejects.ask("TAIL sys.rejects;")
        daemon.feed(greeting("write") * 2)
        daemon.datagram(greeting("write"), 1)
        daemon.feed(greeting("read"))
        daemon.datagram(f' auth  "{SECRETS["write"]}";', 1)
        for name in ("decant.yaml", "state/catalog"):
            self.assertEqual(daemon.control.ask(f"CREATE TABLE t FROM '{name}';")["error"]["code"], "outside_data")
        said = json.dumps(rejects.take(3))
        for broken in ({"ops": SECRETS["admin"]}, {SECRETS["admin"]: "admin"}, {"ops": {SECRETS["admin"]: "admin"}},
                       {"ops": {"secret": "admin", "role": SECRETS["admin"]}}):
            self.assertIn("nothing has changed", daemon.reload(tokens=broken))
        daemon.stop()
        said += daemon.log.read_text() + "".join(path.read_text("latin-1") for path in self.folder.glob("state/*"))
        self.assertNotIn("s-the-", said)

    def test_what_could_let_anybody_in_is_refused(self):
        for config, cause in (({"control": "0.0.0.0:7400"}, "only with a token"),
                              ({"tokens": TOKENS, "sources": [source("udp")]}, "open: true"),
                              ({"tokens": {"a": {"secret": "short", "role": "read"}}}, "from 12 to")):
            self.assertIn(cause, self.decant("check", self.write("a.yaml", json.dumps(config)), status=1).stderr)
        config = self.write("a.yaml", json.dumps({"control": "0.0.0.0:7400", "tokens": TOKENS}))
        self.assertIn("in the clear", self.decant("check", config).stderr)


class Tls(Test):
    def setUp(self):
        super().setUp()
        self.files = certificate(self.folder, "daemon")
        self.daemon = self.serve(STREAM, [source(tls=self.files)], tokens=TOKENS,
                                 control={"listen": "127.0.0.1:0", "tls": self.files})
        self.options = [f"--server=tls://127.0.0.1:{self.daemon.port}", "--token", SECRETS["admin"]]

    def test_clients_and_devices_use_it(self):
        trusting = [*self.options, "--ca", self.files["cert"]]
        self.decant("send", "s", self.write("a.csv", "ts,v\n" + "".join(f"{t},1\n" for t in range(9000))), *trusting)
        subprocess.run(["openssl", "s_client", "-connect", f"127.0.0.1:{self.daemon.source_ports[0]}", "-CAfile",
                        self.files["cert"], "-verify_return_error", "-nocommands"], check=True, capture_output=True,
                       input=(greeting("write") + "s v=7 9000000000000\n").encode())
        rows = json_rows(self.decant("tail", "s", "--since", "1970-01-01T02:29:59Z", "--limit", 2, *trusting).stdout)
        self.assertEqual([row["v"] for row in rows], [1, 7])

    def test_a_client_trusts_no_other_certificate_or_name(self):
        other = certificate(self.folder, "other")["cert"]
        for options, cause in (([], "self-signed"), (["--ca", other], "self-signed"), (["--ca", "none"], "No such")):
            self.assertIn(cause, self.decant("submit", "-e", "SHOW STREAMS;", *self.options, *options, status=1).stderr)
        by_name = [self.options[0].replace("127.0.0.1", "localhost"), "--ca", self.files["cert"]]
        self.assertIn("mismatch", self.decant("submit", "-e", "SHOW STREAMS;", *by_name, status=1).stderr)

    def test_plain_text_is_turned_away_and_a_reload_renews_the_certificate(self):
        self.daemon.feed(greeting("write") + "s v=1 1\n")
        eventually(lambda: "TLS failed" in self.daemon.log.read_text())
        old = self.daemon.connect(tls=ssl.create_default_context(cafile=self.files["cert"]))
        old.ask(greeting("read"))
        certificate(self.folder, "daemon")
        self.daemon.reload()
        new = self.daemon.connect(tls=ssl.create_default_context(cafile=self.files["cert"]))
        new.ask(greeting("read"))
        self.assertEqual([link.ask("SHOW STREAMS;")["rows"][0]["received"] for link in (old, new)], [0, 0])
