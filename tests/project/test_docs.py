"""The manual stays true: its limits, its examples and its links. test_tutorial.py runs the guide's sessions."""
import re

from harness import ROOT, Test, certificate

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *sorted((ROOT / "samples").rglob("*.md"))]


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links_of(page):
    return re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", prose_of(page))


def anchors_of(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)$", prose_of(page))}


class Docs(Test):
    def test_every_limit_is_stated(self):
        limits = re.findall(r"size_t (\w+) = ([\d']+);", (ROOT / "engine/base/limits.h").read_text())
        stated = re.findall(r"(?m)^\| `(\w+)` \| ([\d,]+) \|", (ROOT / "docs/reference/limits.md").read_text())
        self.assertEqual({(name, value.replace("'", ",")) for name, value in limits}, set(stated))

    def test_examples_are_valid(self):
        kinds = {"sql": ("check", "example.esp"), "yaml": ("check", "example.yaml"), "test": ("test", "example.test")}
        self.write("lab.esp", "")
        certificate(self.folder, "daemon")
        self.write("places.csv", "mote,room\n1,a\n")
        # The files that a guide page saves depend on each other, and are checked by running that page.
        pages = "".join(re.sub(r"(?ms)\b(Save|Append) [^\n]*`:\n\n```.*?^```", "", page.read_text())
                        if "```console" in page.read_text() else page.read_text() for page in PAGES)
        blocks = re.findall(r"(?ms)^```(sql|yaml|test)\n(.*?)^```", pages)
        self.assertGreater(len(blocks), 10)
        for kind, text in blocks:
            with self.subTest(text):
                self.decant(kinds[kind][0], self.write(kinds[kind][1], text))

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in links_of(page):
                with self.subTest(f"{page}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_readme_lists_every_page(self):
        self.assertEqual(set(MANUAL) - {ROOT / path for path, _ in links_of(ROOT / "README.md")}, set())
