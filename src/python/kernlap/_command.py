"""The programs and libraries that the package holds."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from . import Error

COMMAND = Path(__file__).parent / "bin/kernlap"
LIBRARIES = Path(__file__).parent / "lib/kernlap"


def main() -> None:
    """Becomes the `kernlap` command, without what starting Python changed. A profiled program would inherit that."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    os.execve(COMMAND, ["kernlap", *sys.argv[1:]], {name: value for name, _, value in entries if name})


def run_command(*arguments: str | Path) -> None:
    result = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise Error(result.stderr.strip().removeprefix("kernlap: "))


def onnxruntime_library() -> str:
    """The path to give to `onnxruntime.register_execution_provider_library`."""
    from ._traces import HAS_PROVIDER

    if not HAS_PROVIDER:
        raise Error(
            "this kernlap was built without the headers of ONNX Runtime 1.24 or later, so it has no provider. Install "
            "them, as conda-forge's onnxruntime-cpp does, name their folder in ONNXRUNTIME_INCLUDE_DIR, and install "
            "kernlap again, with pip's --no-cache-dir and --force-reinstall"
        )
    return str(LIBRARIES / "libkernlap_core.so")
