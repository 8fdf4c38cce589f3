"""Each rule of scripts/layering.py fails on a small tree that breaks it."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/layering.py"
SOUND = {
    "accel/CMakeLists.txt": "lockstep_library(accel USES low)",
    "accel/large.cpp": "\n" * 100,
    "low/CMakeLists.txt": "lockstep_library(low)",
    "low/include/lockstep/low.h": "",
    "low/include/lockstep/detail/shared.h": "namespace lockstep::detail::inline liblow {}",
    "low/src/private.h": "",
    "high/CMakeLists.txt": "lockstep_library(high USES low\n  LINKS other)",
    "high/include/lockstep/high.h": '#include "lockstep/low.h"',
    "high/src/a/a.h": '#include "b/b.h"\n#include "lockstep/detail/shared.h"',
    "high/src/b/b.h": "",
    "cli/main.cpp": '#include "lockstep/high.h"',
}


def check(changes):
    with tempfile.TemporaryDirectory() as root:
        for name, text in (SOUND | changes).items():
            file = Path(root, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text + "\n")
        return subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)


class Layering(unittest.TestCase):
    def test_a_sound_tree_passes(self):
        result = check({})
        self.assertEqual((result.returncode, result.stdout), (0, ""))

    def test_each_fault_is_named(self):
        for file, text, message in [
            ("low/src/x.cpp", '#include "lockstep/high.h"', "low may use only"),
            ("low/src/x.cpp", "#include <lockstep/high.h>", "low may use only"),
            ("accel/x.cpp", '#include "lockstep/high.h"', "accel may use only"),
            ("high/src/x.cpp", '#include "../../low/src/private.h"', "private header"),
            ("high/src/x.cpp", '#include "low/src/private.h"', "private header"),
            ("low/include/lockstep/detail/x.h", '#include "private.h"', "private header"),
            ("cli/x.cpp", '#include "lockstep/detail/shared.h"', "not public"),
            ("high/include/lockstep/x.h", '#include "lockstep/detail/shared.h"', "not public"),
            ("high/src/b/b.cpp", '#include "a/a.h"', "folders include each other"),
            ("low/CMakeLists.txt", "lockstep_library(low USES high)", "libraries use each other"),
            ("high/src/x.cpp", "namespace lockstep::detail {}", "inline libhigh"),
            ("high/src/x.cpp", "namespace lockstep::detail::inline liblow {}", "inline libhigh"),
            ("high/src/x.cpp", "\n" * 50, "over a fifth"),
        ]:
            with self.subTest(file=file, text=text):
                result = check({file: text})
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stdout)


if __name__ == "__main__":
    unittest.main()
