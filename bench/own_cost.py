#!/usr/bin/env python3
"""Prints kernlap's own cost for each call and each launch, on the fake driver."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PYTHON_LOOP = Path(__file__).resolve().with_name("python_launches.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--launches", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    build = options.build.resolve()
    environment = os.environ | {"OCL_ICD_VENDORS": str(build / "tests/libfake_driver.so")}

    def measure(mode: str, *run_options: str) -> list[float]:
        with tempfile.TemporaryDirectory() as folder:
            prefix = [str(build / "bin/kernlap"), "run", "--force", "-o", folder, *run_options] if run_options else []
            native = [str(build / "bench/own_cost"), mode, str(options.launches)]
            command = prefix + ([sys.executable, str(PYTHON_LOOP)] if mode == "python" else native)
            return [float(word) for word in subprocess.check_output(command, env=environment).split()]

    ways = [[], ["--sample", "32"], ["--paused"], ["--stacks"]]
    # Interleaved, so that a change in the machine's speed falls on every way alike.
    rounds = [
        [measure("bare"), measure("timed"), *(measure("bare", "--quiet", *way) for way in ways)]
        for _ in range(options.repeats)
    ]
    best = [[min(column) for column in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)]
    (clock, call, launch), (_, _, by_hand), *ours = best
    print(f"A clock read: {clock:.0f} ns. The driver: {launch:.0f} ns a launch, {by_hand:.0f} ns timed by hand.")
    print("ns added to: a call   a bare launch   one timed by hand")
    for way, (_, our_call, our_launch) in zip(ways, ours, strict=True):
        print(f"{our_call - call:19.0f}{our_launch - launch:16.0f}{our_launch - by_hand:20.0f}  kernlap run", *way)
    pairs = [(*measure("python", "-q"), *measure("python", "-q", "--stacks")) for _ in range(options.repeats)]
    plain, with_stacks = (min(column) for column in zip(*pairs, strict=True))
    print(
        f"--stacks adds {with_stacks - plain:.0f} ns to a launch from 30 frames deep in Python {sys.version.split()[0]}"
    )


if __name__ == "__main__":
    main()
