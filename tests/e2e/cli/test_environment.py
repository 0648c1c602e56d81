"""An option beats its variable, and a variable beats the default."""
import os
from unittest import mock

from harness import Test, certificate

SCRIPT = "CREATE STREAM s (ts TIME, v REAL) REPLAY; CREATE QUERY q AS FROM s;"
SECRET = "the-admin-secret"


class Variables(Test):
    def use_each_command(self, *options):
        self.decant("send", "s", "-", *options, stdin="ts,v\n1,7\n")
        self.decant("tail", "s", "--limit=0", *options)
        self.decant("shell", *options, stdin="DROP QUERY q;")
        self.decant("submit", "-e", "CREATE QUERY q AS FROM s;", *options)

    def test_the_server(self):
        meant, other = self.serve(SCRIPT), self.serve(SCRIPT)
        with mock.patch.dict(os.environ, DECANT_SERVER=f"127.0.0.1:{other.port}"):
            self.use_each_command(meant.server)
            self.assertEqual(other.ask("SHOW SOURCES;")["rows"][-1]["bytes"], len("SHOW SOURCES;"))
            self.assertEqual([daemon.show("STREAMS")["received"] for daemon in (meant, other)], [1, 0])
            self.use_each_command()
            self.assertEqual([daemon.show("STREAMS")["received"] for daemon in (meant, other)], [1, 1])

    def test_the_token_and_the_certificate(self):
        files = certificate(self.folder, "daemon")
        daemon = self.serve(SCRIPT, control={"listen": "127.0.0.1:0", "tls": files},
                            tokens={"ops": {"secret": SECRET, "role": "admin"}})
        server = f"--server=tls://127.0.0.1:{daemon.port}"
        with mock.patch.dict(os.environ, DECANT_TOKEN="a-wrong-secret", DECANT_CA="none.pem"):
            self.use_each_command(server, "--token", SECRET, "--ca", files["cert"])
        with mock.patch.dict(os.environ, DECANT_TOKEN=SECRET, DECANT_CA=files["cert"]):
            self.use_each_command(server)
            self.assertIn("unauthorized", self.decant("shell", server, "--token", "", status=1).stderr)
            self.assertNotIn(SECRET, self.decant("submit", "--help").stdout)
