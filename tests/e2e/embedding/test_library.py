"""libdecant as it is installed. tests/embed/embed_test.c has its behaviour."""
import re
import subprocess

from embedding import LIBRARY, examples
from harness import ROOT, Test, json_rows


class Library(Test):
    def test_it_exports_what_its_header_declares_and_no_more(self):
        declared = re.findall(r"(?m)^\S.* (decant_\w+)\(", (ROOT / "daemon/embed/decant.h").read_text())
        exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True).split()
        self.assertGreater(len(declared), 10)
        self.assertEqual(sorted(exported), sorted(declared))

    def test_the_example_of_the_manual_builds_against_a_prefix(self):
        subprocess.run(["cmake", "--install", LIBRARY.parent, "--prefix", self.folder], check=True, capture_output=True)
        libraries = next(self.folder.rglob("libdecant.so.1")).parent
        subprocess.run(["cc", "-std=c99", "-Wall", "-Wpedantic", "-Werror", f"-I{self.folder}/include",
                        self.write("example.c", examples("reference/embedding.md", "c")[0]),
                        f"-L{libraries}", "-ldecant", f"-Wl,-rpath,{libraries}", "-o", self.folder / "example"],
                       check=True)
        rows = json_rows(subprocess.check_output(self.folder / "example", text=True).strip())
        self.assertEqual([(row["ts"], row["v"]) for row in rows], [("1970-01-01T00:01:40Z", 21)])
