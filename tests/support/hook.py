"""A server for an HTTP sink, whose answers a test decides."""
import http.server
import json
import threading


class Hook:
    def __init__(self, test, answer):
        """`answer` gets the request, with its body as `text`, and gives a status and a body."""
        self.answer, self.requests = answer, 0
        hook = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                self.text = self.rfile.read(int(self.headers["Content-Length"])).decode()
                hook.requests += 1
                status, body = hook.answer(self)
                body = (body if isinstance(body, str) else json.dumps(body)).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        test.addCleanup(server.server_close)
        test.addCleanup(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"
