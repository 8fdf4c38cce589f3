#!/usr/bin/env python3
"""usage: scripts/layering.py [ROOT]

Checks that the libraries keep their order, as docs/architecture.md describes it. The order comes from the
USES list in each library's CMakeLists.txt. Prints each fault, and exits 1 if there is one.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<(lockstep/[^>]+)>)', re.MULTILINE)
NAMESPACE = re.compile(r"^namespace (?:lockstep::)?detail\b(?:::inline lib(\w+))?", re.MULTILINE)
LARGEST_SHARE = 1 / 5
MAY_BE_LARGER = "accel"  # it holds three back ends
CLIENTS = ("cli", "python")


def libraries_in(root: Path) -> dict[str, set[str]]:
    """Maps each library to those that its link list names."""
    uses = {}
    for file in sorted(root.glob("*/CMakeLists.txt")):
        if call := re.search(
            r"^lockstep_library\((\w+)(?:\s+USES([a-z\s]+))?", file.read_text(), re.MULTILINE
        ):
            uses[call[1]] = set((call[2] or "").split())
    return uses | {client: set(uses) for client in CLIENTS}


def loop_in(graph: dict[str, set[str]]) -> str | None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


class Tree:
    def __init__(self, root: Path, uses: dict[str, set[str]]) -> None:
        self.root = root
        self.below: dict[str, set[str]] = {}
        for library in TopologicalSorter(uses).static_order():
            self.below[library] = uses[library].union(*(self.below[used] for used in uses[library]))
        self.texts = {
            file.relative_to(root): file.read_text()
            for library in uses
            for file in sorted((root / library).rglob("*"))
            if file.suffix in (".h", ".cpp", ".cuh", ".proto", ".sv", ".v")
        }

    def resolve(self, file: Path, name: str) -> Path | None:
        """The project's header that an #include in `file` names."""
        own = Path(file.parts[0])
        shared = [Path(library, "include") for library in self.below] + [own / "plugins/include"]
        for folder in (file.parent, own / "src", own, *shared, Path()):
            header = (self.root / folder / name).resolve()
            if header.is_file() and header.is_relative_to(self.root):
                return header.relative_to(self.root)
        return None

    def include_faults(self) -> Iterator[str]:
        folders: dict[str, set[str]] = {}
        for file, text in self.texts.items():
            for quoted, angled in INCLUDE.findall(text):
                if (header := self.resolve(file, quoted or angled)) is None:
                    continue
                user, owner = file.parts[0], header.parts[0]
                if owner != user and owner not in self.below[user]:
                    yield f"{file}: includes {header}, but {user} may use only: {sorted(self.below[user])}"
                elif "include" not in header.parts and (owner != user or "include" in file.parts):
                    yield f"{file}: includes the private header {header}"
                elif "detail" in header.parts and (user in CLIENTS or file.parent.name == "lockstep"):
                    yield f"{file}: includes {header}, which is not public"
                elif header.parent != file.parent and "include" not in header.parts:
                    folders.setdefault(str(file.parent), set()).add(str(header.parent))
        if loop := loop_in(folders):
            yield f"these folders include each other in a loop: {loop}"

    def namespace_faults(self) -> Iterator[str]:
        for file, text in self.texts.items():
            library = file.parts[0]
            if file.is_relative_to("accel/plugins/include"):  # it is compiled into the user's plug-in
                continue
            # A public header may declare a class of a lower library, to avoid including it.
            allowed = {library} | (self.below[library] if file.parent.name == "lockstep" else set())
            if any(name not in allowed for name in NAMESPACE.findall(text)):
                yield f"{file}: expected namespace lockstep::detail::inline lib{library}"

    def size_faults(self) -> Iterator[str]:
        lines = dict.fromkeys(self.below, 0)
        for file, text in self.texts.items():
            lines[file.parts[0]] += text.count("\n")
        total = sum(lines.values())
        for library, count in lines.items():
            if library != MAY_BE_LARGER and count > LARGEST_SHARE * total:
                yield f"{library} has {count} of {total} lines, which is over a fifth; split it"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve()
    uses = libraries_in(root)
    if loop := loop_in(uses):
        print(f"these libraries use each other in a loop: {loop}")
        return 1
    tree = Tree(root, uses)
    faults = [*tree.include_faults(), *tree.namespace_faults(), *tree.size_faults()]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
