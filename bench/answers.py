#!/usr/bin/env python3
"""Prints how often `explain` and `diff` are right about programs whose truth is known."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

# For each planted problem: the finding that should come first, and the cause that should get the planted time.
PROBLEMS = {
    "none": (None, None),
    "host": ("host_bound", "host"),
    "build": ("build_in_loop", "build"),
    "user_event": ("user_event", "user_event"),
    "finish": ("finish_after_launch", None),
    "blocking": ("blocking_transfers", None),
    "launch": ("launch_bound", None),
    "upload": ("repeated_transfers", None),
    "allocation": ("allocation_in_loop", None),
    "groups": ("few_work_groups", None),
    "workers": ("unbalanced_workers", "host"),
    "leak": ("leak", None),
}


class Bench:
    def __init__(self, options: argparse.Namespace, folder: str) -> None:
        self.options = options
        self.folder = folder

    def kernlap(self, *arguments: object) -> Any:
        command = [str(word) for word in (self.options.build.resolve() / "bin/kernlap", *arguments)]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, cwd=self.folder, check=True).stdout)

    def record(self, trace: str, problem: str, factor: float = 1) -> int:
        program = (self.options.build.resolve() / "bench/planted", self.options.device, problem, self.options.rounds)
        return int(self.kernlap("run", "--quiet", "--force", "-o", trace, "--", *program, factor))

    def explain(self) -> None:
        for problem, (expected, cause) in PROBLEMS.items():
            planted = self.record(problem, problem)
            answer = self.kernlap("explain", problem, "--format", "json")
            idle = {row["cause"]: row["total_ns"] for row in answer["idle"]}
            kinds = [f"{row['kind']} {row['share'] or 0:.0%}" for row in answer["findings"]]
            is_first = expected == (answer["findings"][0]["kind"] if kinds else None)
            adds_up = answer["busy_ns"] + sum(idle.values()) == answer["span_ns"]
            share = f"; {cause} got {idle[cause] / planted:.0%} of the planted time" if cause else ""
            print(f"{problem:11}{'right' if is_first and adds_up else 'WRONG'}: {', '.join(kinds) or 'none'}{share}")
        print("On", answer["devices"][0]["name"])

    def diff(self) -> None:
        flagged = rows = found = 0
        for pair in range(self.options.pairs):
            self.record("before", "none")
            self.record("same", "none")
            alike = self.kernlap("diff", "before", "same", "--format", "json")["rows"]
            rows += len(alike)
            flagged += sum(row["verdict"] in ("slower", "faster") for row in alike)
            if pair >= self.options.slower:
                continue
            self.record("slower", "none", self.options.factor)
            changed = self.kernlap("diff", "before", "slower", "--format", "json")["rows"]
            found += any((row["name"], row["verdict"]) == ("third", "slower") for row in changed)
        print(f"Identical runs: {flagged} of {rows} rows flagged. A kernel {self.options.factor}x slower: ", end="")
        print(
            f"found in {found} of {min(self.options.slower, self.options.pairs)}. Times (ns):",
            sorted(row["before_ns"] for row in alike),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["explain", "diff"])
    parser.add_argument("--device", default="")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--rounds", type=int, default=2000, help="the length of the kernels")
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--slower", type=int, default=20, help="how many pairs also get a slower run")
    parser.add_argument("--factor", type=float, default=2, help="how much slower one kernel is made")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        getattr(Bench(options, folder), options.command)()


if __name__ == "__main__":
    main()
