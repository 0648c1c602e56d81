"""Runs a PostgreSQL cluster for tests in other languages, until its input ends.

It prints {"port": ..., "url": ...}. Then it takes one SELECT on each line, and answers with one line of JSON: the rows,
or {"error": ...}. The lines `stop` and `start` do that to the server, and are answered with [].
"""
import contextlib
import json
import signal
import sys

from servers import Postgres


def answer(database, line):
    if line in ("stop", "start"):
        getattr(database, line)()
        return []
    try:
        return database.rows(line.rstrip(";"))
    except AssertionError as error:
        return {"error": str(error)}


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with contextlib.ExitStack() as cleanups:
        database = Postgres(cleanups.callback).start()
        print(json.dumps({"port": database.port, "url": database.url}), flush=True)
        for line in sys.stdin:
            print(json.dumps(answer(database, line.strip())), flush=True)


if __name__ == "__main__":
    main()
