#!/usr/bin/env python3
"""Lists the source files for scripts/tidy, each as a translation unit of its own.

The build compiles a folder as one unit, after a precompiled header. clang-tidy gets neither, so it also shows
that each file includes what it needs. This writes build/tidy/compile_commands.json, and prints a line of
source, object and command for each file.
"""

import json
import re
from pathlib import Path

root = Path(__file__).resolve().parents[1]
units = []
for unit in json.loads((root / "build/compile_commands.json").read_text()):
    compiled = Path(unit["file"])
    sources = [compiled]
    if compiled.parent.name == "Unity":
        sources = [root / name for name in re.findall(r'#include "(.+)"', compiled.read_text())]
    command = re.sub(r" -Winvalid-pch -include \S+", "", unit["command"])
    for source in sources:
        # The build also compiles generated files, and those of nanobind in the environment.
        if source.is_relative_to(root) and source.relative_to(root).parts[0] not in ("build", ".conda"):
            units.append(unit | {"file": str(source), "command": command.replace(str(compiled), str(source))})

(root / "build/tidy").mkdir(exist_ok=True)
(root / "build/tidy/compile_commands.json").write_text(json.dumps(units, indent=1))
for unit in units:
    print(unit["file"], unit["output"], unit["command"], sep="\t")
