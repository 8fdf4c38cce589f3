"""The conda recipe has the version of CMakeLists.txt and the libraries of environment.yml."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOR_DEVELOPERS = ("benchmark", "doxygen", "gtest", "verilator")


def packages(text):
    return set(re.findall(r"^ +- (.*?)(?: +#.*)?$", text, re.MULTILINE))


class Recipe(unittest.TestCase):
    def test_it_follows_the_build(self):
        recipe = (ROOT / "conda/recipe.yaml").read_text()
        version = re.search(r"Lockstep VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
        self.assertIn(f"version: {version}\n", recipe)
        libraries = packages(
            (ROOT / "environment.yml").read_text().split("# Libraries")[1].split("# Lint")[0]
        )
        self.assertEqual({name.split()[0] for name in libraries - packages(recipe)}, set(FOR_DEVELOPERS))


if __name__ == "__main__":
    unittest.main()
