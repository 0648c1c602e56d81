"""samples/telegraf: the requests that Telegraf makes, on their way to a real InfluxDB."""
import gzip

from harness import eventually
from jobs import Job
from servers import InfluxDb, request

ODD = r'''disk,host=pi,path=/a\ b\,c free=9007199254740993i,ro=true,label="say \"hi\" \\" 1700000000000000001
Climate,host=pi temp=500 1700000000000000002
climate,room=süd,a\=b=c\,d temp=20,count=-9007199254740993i,whole=3,note="a, b=\"c\" \\",on=T 1700000000000000003
climate,room=süd battery=7i 1700000000000000004
'''


class Telegraf(Job):
    SAMPLE = "telegraf"

    def setUp(self):
        super().setUp()
        self.influx = InfluxDb(self).start()
        for database in ("lab", "direct"):
            self.influx.ask(f"CREATE DATABASE {database}")
        self.port = self.start({8086: self.influx.port}).ports("http")[0]

    def stored(self, database):
        """As the database spells it, so that no digit is lost."""
        return [request(self.influx.port, "GET", f"/query?db={database}&epoch=ns&q={query}")[1]
                for query in ("SELECT+*+FROM+/.*/+GROUP+BY+*", "SHOW+FIELD+KEYS")]

    def check_arrives_as(self, sent, expected):
        self.assertEqual(request(self.port, "POST", "/query?q=CREATE+DATABASE+%22lab%22")[0], 200)
        self.assertEqual(request(self.port, "POST", "/write?db=lab", gzip.compress(sent.encode()),
                                 Content_Encoding="gzip", Content_Type="text/plain; charset=utf-8")[0], 204)
        self.assertEqual(request(self.influx.port, "POST", "/write?db=direct", expected.encode())[0], 204)
        eventually(lambda: (sink := self.daemon.show("SINKS"))["written"] + sink["lost"] == sent.count("\n"))
        self.assertEqual(self.stored("lab"), self.stored("direct"))

    def test_only_the_bad_values_differ_from_a_direct_write(self):
        lines = self.simulate() + ODD
        self.assertEqual(lines.count("temp=122.15,"), 3)
        self.check_arrives_as(lines, lines.replace("temp=122.15,", ""))
        self.assertIn('["battery","integer"]', self.stored("lab")[1])

    def test_the_backslashes_of_windows_paths_stay(self):
        lines = r"climate,path=C:\Users\a,share=\\host\logs temp=20,in\out=1i 1" + "\n"
        self.check_arrives_as(lines, lines)
