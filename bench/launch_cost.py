#!/usr/bin/env python3
"""Prints what one kernel launch costs: bare, timed by hand, and under `kernlap run`."""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path


def output_of(command: list[str], folder: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    if result.returncode != 0:
        sys.exit(f"{shlex.join(command)} failed:\n{result.stderr}")
    return result.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default="", help="part of the platform's name (default: the first)")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--launches", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=0, help="loop iterations inside the kernel")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peer", action="append", default=[], metavar="COMMAND", help="another profiler to compare")
    options = parser.parse_args()

    kernlap = str(options.build.resolve() / "bin/kernlap")
    program = str(options.build.resolve() / "bench/launch_loop")

    def loop(mode: str) -> list[str]:
        return [program, options.platform, mode, str(options.launches), str(options.rounds)]

    ways = {
        "bare": loop("bare"),
        "timed by hand": loop("timed"),
        "kernlap run": [kernlap, "run", "--quiet", "--force", "-o", "trace", "--", *loop("bare")],
        "kernlap run --stacks": [kernlap, "run", "--quiet", "--force", "-o", "stacks", "--stacks", *loop("bare")],
        "kernlap run --sample 32": [kernlap, "run", "--quiet", "--force", "-o", "sample", "--sample=32", *loop("bare")],
        **{peer: [*shlex.split(peer), *loop("bare")] for peer in options.peer},
    }
    walls: dict[str, list[float]] = {way: [] for way in ways}
    means_by_hand = []
    with tempfile.TemporaryDirectory() as folder:
        # Interleaved, so that a change in the machine's speed falls on every way alike.
        for _ in range(options.repeats):
            for way, command in ways.items():
                device, wall, mean = output_of(command, folder).splitlines()[-3:]
                walls[way].append(int(wall) / 1000)
                if way == "timed by hand":
                    means_by_hand.append(int(mean))
        report = json.loads(output_of([kernlap, "report", "trace", "--format", "json"], folder))
        size = sum(file.stat().st_size for file in Path(folder, "trace").iterdir())

    print(f"{device}: {options.launches} launches, median of {options.repeats} runs")
    print("us/launch          (range)  / by hand")
    by_hand = statistics.median(walls["timed by hand"])
    for way, times in walls.items():
        median = statistics.median(times)
        print(f"{median:9.2f} {f'({min(times):.2f}-{max(times):.2f})':>16} {median / by_hand:9.2f}x  {way}")
    row = report["rows"][0]
    print(f"Mean kernel time: {statistics.median(means_by_hand)} ns by hand, {row['mean_ns']} ns by kernlap")
    print(f"Trace: {size / row['count']:.0f} bytes per launch; clock error {report['devices'][0]['clock_error_ns']} ns")


if __name__ == "__main__":
    main()
