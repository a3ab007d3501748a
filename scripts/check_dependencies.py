"""Fails if a source or a public header includes a module that the table in docs/architecture.md does not allow."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Module:
    name: str
    folder: Path
    public_headers: list[Path]
    may_use: set[str]  # Itself, those that its row names, and whatever they may use.


def read_modules() -> list[Module]:
    table = (ROOT / "docs/architecture.md").read_text()
    modules: dict[str, Module] = {}
    for path, headers, named in re.findall(r"^\| `(src/[\w/]+)/` \|.*\|(.*)\|(.*)\|$", table, re.MULTILINE):
        folder = ROOT / path
        may_use = {folder.name}.union(*(modules[other].may_use for other in re.findall(r"\w+", named)))
        public = [ROOT / "include/kernlap" / header for header in re.findall(r"`(.*?)`", headers)]
        modules[folder.name] = Module(folder.name, folder, public, may_use)
    return list(modules.values())


def owner(file: Path, modules: list[Module]) -> Module | None:
    """The module that has the file as a public header, or else the innermost one whose folder holds it."""
    owners = [module for module in modules if file in module.public_headers or module.folder in file.parents]
    return max(owners, key=lambda module: len(module.folder.parts), default=None)


def faults_of(file: Path, modules: list[Module]) -> list[str]:
    module = owner(file, modules)
    if module is None:
        return [f"{file.relative_to(ROOT)} belongs to no module in the table"]
    faults = []
    for included in re.findall(r'^#include "(\w+/.*)"', file.read_text(), re.MULTILINE):
        used = owner(ROOT / ("include" if included.startswith("kernlap/") else "src") / included, modules)
        if used is None or used.name not in module.may_use:
            faults.append(f"{file.relative_to(ROOT)} includes {included}, which {module.name} may not use")
    return faults


def main() -> int:
    modules = read_modules()
    files = sorted([*ROOT.glob("src/**/*.[ch]pp"), *ROOT.glob("include/kernlap/*")])
    faults = [fault for file in files if not file.stem.endswith("_test") for fault in faults_of(file, modules)]
    print("\n".join(faults) or f"The dependencies of {len(modules)} modules follow the architecture.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
