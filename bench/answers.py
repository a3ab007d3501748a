#!/usr/bin/env python3
"""Prints how often `explain` and `diff` are right about programs whose truth is known."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

# The finding that each planted problem should give.
PROBLEMS = {
    "host": "host_bound",
    "overlapped_host": "host_bound",
    "kernel": "dominant_kernel",
    "overlapped_kernel": "dominant_kernel",
    "build": "build_in_loop",
    "user_event": "user_event",
    "finish": "finish_after_launch",
    "blocking": "blocking_transfers",
    "launch": "launch_bound",
    "upload": "repeated_transfers",
    "allocation": "allocation_in_loop",
    "groups": "few_work_groups",
    "workers": "unbalanced_workers",
}
REGRESSIONS = ["uniform", "rare", "regrouped", "renamed", "slower_host"]


class Bench:
    def __init__(self, options: argparse.Namespace, folder: str) -> None:
        self.options = options
        self.folder = folder
        self.host_us = 0
        for _ in range(2):  # The first fills the driver's cache.
            self.record("healthy", "none")
        healthy = self.answer("explain", "healthy")
        self.host_us = healthy["iterations"][0]["period_ns"] // 1000
        print(f"On {healthy['devices'][0]['name']}, where a healthy iteration takes {self.host_us} us")

    def kernlap(self, *arguments: object, check: bool = True) -> subprocess.CompletedProcess[bytes]:
        command = [str(word) for word in (self.options.build.resolve() / "bin/kernlap", *arguments)]
        return subprocess.run(command, capture_output=True, cwd=self.folder, check=check)

    def answer(self, *arguments: object) -> Any:
        return json.loads(self.kernlap(*arguments, "--format", "json").stdout)

    def record(self, trace: str, problem: str, amount: float = 1) -> str:
        program = (self.options.build.resolve() / "bench/planted", self.options.device, problem, self.options.rounds)
        self.kernlap("run", "--quiet", "--force", "-o", trace, "--", *program, amount, self.host_us)
        return trace

    def steady_findings(self, trace: str) -> list[Any]:
        return [finding for finding in self.answer("explain", trace)["findings"] if finding["phase"] == "steady"]

    def phase_time(self, trace: str, *names: str) -> float:
        return float(sum(row["total_ns"] for row in self.answer("report", trace)["phases"] if row["phase"] in names))

    def steady_share(self, trace: str) -> float:
        """Of the launches. A finding about the steady state says nothing of the others."""
        rows = self.answer("report", trace, "--split", "phase")["rows"]
        return float(sum(row["count"] for row in rows if row["phase"] == "steady") / sum(row["count"] for row in rows))

    def explain(self) -> None:
        """Applies each problem's fix, and compares what that saved with what the finding predicted."""
        for problem in ("none", "leak"):
            print(f"{problem:18}", [finding["kind"] for finding in self.steady_findings(self.record("t", problem))])
        print(f"{'':18} first  predicted ms  measured ms  of the loop   error")
        for problem, kind in PROBLEMS.items():
            self.record("t", problem, 0)
            firsts, predicted, before, after = 0, [], [], []
            for _ in range(self.options.repeats):
                findings = self.steady_findings(self.record("t", problem))
                firsts += bool(findings) and findings[0]["kind"] == kind
                predicted.append(sum(finding["saving_ns"] for finding in findings if finding["kind"] == kind))
                before.append(self.phase_time("t", "steady"))
                share = self.steady_share("t")
                after.append(share * self.phase_time(self.record("t", problem, 0), "warm-up", "steady"))
            claim = statistics.median(predicted)
            saved = statistics.median(slow - fixed for slow, fixed in zip(before, after, strict=True))
            print(
                f"{problem:18}{firsts:4}/{self.options.repeats}{claim / 1e6:14.1f}{saved / 1e6:13.1f}"
                f"{saved / statistics.median(before):13.0%}{claim / saved - 1:+8.0%}"
            )

    def diff(self) -> None:
        """Counts the gate's exit statuses, for identical runs and for each shape of regression."""
        statuses: dict[str, Counter[int]] = {name: Counter() for name in ["identical", *REGRESSIONS]}
        for pair in range(self.options.pairs):
            shape = REGRESSIONS[pair % len(REGRESSIONS)]
            self.record("before", "none")
            for name, after in (("identical", ("none", 1)), (shape, (shape, self.options.factor))):
                self.record("after", *after)
                statuses[name][self.kernlap("diff", "before", "after", "--fail-above", 10, check=False).returncode] += 1
        print(f"{'':12}exit 0  exit 1  exit 2   (regressions are {self.options.factor} times slower)")
        for name, counts in statuses.items():
            print(f"{name:12}{counts[0]:6}{counts[1]:8}{counts[2]:8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["explain", "diff"])
    parser.add_argument("--device", default="")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--rounds", type=int, default=1000, help="the length of the kernels")
    parser.add_argument("--repeats", type=int, default=3, help="how often explain's fixes are measured")
    parser.add_argument("--pairs", type=int, default=100, help="how many runs diff gets of each sort")
    parser.add_argument("--factor", type=float, default=2, help="how much slower a regression is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        getattr(Bench(options, folder), options.command)()


if __name__ == "__main__":
    main()
