"""The secrets in a sink's address and headers show nowhere."""
import html
import json
from urllib.parse import quote, unquote

from harness import Test, eventually
from hook import Hook
from servers import request

SCRIPT = "CREATE STREAM s (ts TIME, v REAL) REPLAY; CREATE QUERY q AS FROM s INTO out;"
PATH = "/services/T0ZQ1/Xk29fjqPZm41LLw7/hush%2Dhush?key=zebra9&wait=1"
SECRETS = ["T0ZQ1", "Xk29fj", "41LLw7", "hush", "zebra9", "giraffe", "okapi", "YW5uOm9rYXBp"]


class Secrets(Test):
    def check_hidden(self, text):
        self.assertEqual([secret for secret in SECRETS if secret.lower() in text.lower()], [], text[-2000:])

    def test_neither_a_report_nor_an_echo_of_the_request_shows_them(self):
        for number, (status, echo) in enumerate((
                (400, lambda post: f"invalid_token for {post.path} {post.headers['X-Key']}"),
                (404, lambda post: json.dumps({"error": "invalid_token " + unquote(post.path)}).replace("/", r"\/")),
                (403, lambda post: f"<html><title>invalid_token {html.escape(post.path)}</title></html>"),
                (401, lambda post: f"invalid_token {quote(post.path, safe='')} {post.headers['Authorization']}"),
                (422, lambda post: f"invalid_token {post.path[:25]}... okapi"))):
            hook = Hook(self, lambda post: (status, echo(post)))
            daemon = self.serve(SCRIPT, http="127.0.0.1:0", state=f"state{number}", sinks={"out": {
                "to": hook.url + PATH, "headers": {"X-Key": "giraffe"}, "username": "ann", "password": "okapi"}})
            daemon.feed("s v=1 1\n")
            eventually(lambda: (sink := daemon.show("SINKS"))["fault"] or sink["lost"])
            sink, metrics = daemon.show("SINKS"), request(daemon.ports("http")[0], "GET", "/metrics")[1]
            daemon.stop()
            stored = "".join(path.read_text("latin-1") for path in (self.folder / f"state{number}").iterdir())
            self.check_hidden(json.dumps(sink) + metrics + stored + daemon.log.read_text())
            self.assertEqual(sink["to"], hook.url + "/...")
            self.assertIn(f"it answers {status}: invalid_token", sink["fault"])
            self.assertIn("the sink out", daemon.log.read_text())

    def test_the_paths_of_influxdb_stay(self):
        for path, shown in (("", "/"), ("/write?p=okapi", "/write"), ("/hush/api/v2/write", "/.../api/v2/write")):
            daemon = self.serve(sinks={"out": {"to": "http://127.0.0.1:1" + path}})
            self.assertEqual(daemon.show("SINKS")["to"], "http://127.0.0.1:1" + shown)

    def test_an_error_in_the_config_does_not_quote_them(self):
        url = "https://hooks.invalid/services/Xk29fjqPZm41LLw7"
        for text in (f'sinks:\n  out: {{to: "{url}", batch: none}}', f'sinks:\n  out: {{"{url}"}}',
                     f'sinks:\n  out: {{to: "{url}" batch: 1}}', f"sinks:\n  out: {url}",
                     f'sinks:\n  out: {{to: "{url[8:]}"}}', f'sinks:\n  out: {{to: "htps:{url[7:]}"}}',
                     'sinks:\n  out: {to: "http://hooks.invalid?k=zebra9", gzip: 2}',
                     'sinks:\n  out: {to: "http://hooks.invalid", headers: {X-Key: giraffe}, gzip: 2}',
                     f'sources:\n  - {{listen: 7401, unmatched: "{url}"}}', 'http: "http://ann:okapi@hooks.invalid"'):
            said = self.decant("check", self.write("a.yaml", text), status=1).stderr
            self.assertRegex(said, "a.yaml:[12]:")
            self.check_hidden(said)
