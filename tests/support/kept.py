"""For the tests of the history."""
from harness import Test, json_rows

HOUR = 3600
DAY = 1_700_006_400  # A midnight.


def lines(seconds, value=1, sensor="a"):
    return "".join(f"s,id={sensor} v={value} {DAY + second}000000000\n" for second in seconds)


def minutes(first, end, sensor="a"):
    return lines(range(first * 60, end * 60, 60), sensor=sensor)


class Kept(Test):
    def export(self, daemon, name, *options):
        return json_rows(self.decant("export", daemon.server, name, "--format=json", *options).stdout)

    def values(self, daemon, name, *options):
        return [row["v"] for row in self.export(daemon, name, *options)]

    def close(self, daemon, tail, name="q"):
        """Gives all that the tail gets, with the windows that are still open."""
        daemon.ask(f"DROP QUERY {name};")
        return tail.rest()
