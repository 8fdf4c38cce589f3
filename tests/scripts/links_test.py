"""Every relative link of the manual leads to a file, and to a heading if it names one."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_each_leads_somewhere(self):
        pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "tests/fixtures/README.md"]
        links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http)(\S+?)\)", prose(page))]
        self.assertTrue(links)
        for page, link in links:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            with self.subTest(page=page.name, link=link):
                self.assertTrue(target.exists())
                self.assertTrue(not anchor or anchor in anchors(target))


if __name__ == "__main__":
    unittest.main()
