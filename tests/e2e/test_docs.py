"""The manual stays true: its limits, its examples and its links."""
import re

from harness import ROOT, Test, certificate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Docs(Test):
    def test_every_limit_is_stated(self):
        limits = re.findall(r"size_t (\w+) = ([\d']+);", (ROOT / "engine/base/limits.h").read_text())
        stated = re.findall(r"(?m)^\| `(\w+)` \| ([\d,]+) \|", (ROOT / "docs/limits.md").read_text())
        self.assertEqual({(name, value.replace("'", ",")) for name, value in limits}, set(stated))

    def test_examples_are_valid(self):
        kinds = {"sql": ("check", "example.esp"), "yaml": ("check", "example.yaml"), "test": ("test", "example.test")}
        self.write("lab.esp", "")
        certificate(self.folder, "daemon")
        self.write("places.csv", "mote,room\n1,a\n")
        blocks = re.findall(r"(?ms)^```(sql|yaml|test)\n(.*?)^```", "".join(page.read_text() for page in PAGES))
        self.assertGreater(len(blocks), 3)
        for kind, text in blocks:
            with self.subTest(text):
                self.decant(kinds[kind][0], self.write(kinds[kind][1], text))

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page}: {target}")
