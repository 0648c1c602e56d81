"""Stands in for a daemon's control port, to show a command an answer that a sound daemon would not give."""
import contextlib
import socket
import threading


class MockDaemon:
    """Answers one statement with these bytes. It then closes, unless it `stalls`."""

    def __init__(self, test, answer, stalls=False):
        self.statement = b""
        listener = socket.create_server(("127.0.0.1", 0))
        self.server = f"--server=127.0.0.1:{listener.getsockname()[1]}"
        test.addCleanup(listener.close)
        threading.Thread(target=self.serve, args=(listener, answer, stalls), daemon=True).start()

    def serve(self, listener, answer, stalls):
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            while not self.statement.endswith(b";") and (piece := client.recv(4096)):
                self.statement += piece
            client.sendall(answer)
            if stalls:
                client.recv(1)
