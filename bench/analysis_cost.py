#!/usr/bin/env python3
"""Prints what a long run costs: the trace's size, the memory added to the program, and the time to analyse it."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """Wall seconds, and the peak megabytes of the largest process."""
    begin = time.monotonic()
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    return time.monotonic() - begin, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default="Portable", help="part of the platform's name, or Fake")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--launches", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="of each analysis; the best counts")
    options = parser.parse_args()
    build = options.build.resolve()
    kernlap = str(build / "bin/kernlap")
    environment = dict(os.environ)
    program = [str(build / "bench/launch_loop"), options.platform, "bare", str(options.launches), "0"]
    if options.platform == "Fake":
        environment["OCL_ICD_VENDORS"] = str(build / "tests/libfake_driver.so")
        program = [str(build / "tests/scenario"), "storm", str(options.launches), "100"]

    with tempfile.TemporaryDirectory() as trace:
        # So that no measured run builds the kernel.
        measure([word.replace(str(options.launches), "100") for word in program], environment)
        bare, bare_memory = measure(program, environment)
        _, memory = measure([kernlap, "run", "--quiet", "-o", trace, "--", *program], environment)
        size = sum(file.stat().st_size for file in Path(trace).iterdir())
        print(f"{options.launches} launches: {bare:.2f} s bare")
        print(f"Recording adds {memory - bare_memory:.1f} MB, and writes {size / options.launches:.1f} bytes a launch")
        for words in (["report"], ["explain"], ["explain", "--format", "json"]):
            seconds, peak = min(measure([kernlap, *words, trace], environment) for _ in range(options.repeats))
            print(f"{seconds:6.2f} s {seconds / bare:5.2f}x bare {peak:6.0f} MB ", *words)


if __name__ == "__main__":
    main()
