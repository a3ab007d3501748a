"""Fails if a module under src/ includes one that the table in docs/architecture.md does not let it use."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def allowed_uses() -> dict[str, set[str]]:
    """What each module may use: itself, those that its row names, and whatever they may use."""
    rows = re.findall(r"^\| `src/(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    uses: dict[str, set[str]] = {}
    for module, named in rows:
        uses[module] = {module, "kernlap"}.union(*(uses[other] for other in re.findall(r"\w+", named)))
    return uses


def main() -> int:
    uses = allowed_uses()
    faults = [
        f"{file.relative_to(ROOT)} includes {used}/, which its module may not use"
        for file in sorted(ROOT.glob("src/*/*.[ch]pp"))
        if not file.stem.endswith("_test")
        for used in re.findall(r'^#include "(\w+)/', file.read_text(), re.MULTILINE)
        if used not in uses.get(file.parent.name, set())
    ]
    print("\n".join(faults) or f"The dependencies of {len(uses)} modules follow the architecture.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
