"""Recording a block of the running program."""

import contextlib
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import Error, _runtime, _traces
from ._arguments import PathLike, path_bytes
from ._command import LIBRARIES

if TYPE_CHECKING:
    from ._trace import Trace

PATIENCE_SECONDS = 10


def attach() -> None:
    """Lets `profile()` work later, on every queue. Call it before the first OpenCL call. It records nothing itself."""
    if _runtime.sees_calls():
        return
    if _runtime.has_loaded_a_driver():
        raise Error(
            "it is too late to get in, because OpenCL has been used already. Call kernlap.attach() before that or, in "
            "a notebook, restart it and begin with %load_ext kernlap"
        )
    layers = [layer for layer in os.environ.get("OPENCL_LAYERS", "").split(":") if layer]
    if not any(layer.endswith("libkernlap_layer.so") for layer in layers):
        os.environ["OPENCL_LAYERS"] = ":".join([*layers, str(LIBRARIES / "libkernlap_layer.so")])


def check_that_calls_are_seen() -> None:
    if _runtime.sees_calls() or (_runtime.count_platforms() > 0 and _runtime.sees_calls()):
        return
    if _runtime.count_platforms() == 0:
        raise Error("there is no OpenCL driver. Install one, and check it with `kernlap doctor`")
    raise Error(
        "kernlap cannot see this program's OpenCL calls, because its loader has no layers, as the CUDA toolkit's has "
        "none. Start it with `kernlap run`, under which profile() works too"
    )


class TemporaryFolder:
    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(suffix=".kernlap")
        weakref.finalize(self, TemporaryFolder.remove, self.path, os.getpid())

    @staticmethod
    def remove(path: str, maker: int) -> None:
        if os.getpid() == maker:
            shutil.rmtree(path, ignore_errors=True)


class Recording:
    """What `profile()` gives. Without a path, its folder lasts as long as it or its trace does."""

    def __init__(self, path: PathLike | None) -> None:
        self._temporary = TemporaryFolder() if path is None else None
        self._trace: Trace | None = None
        self._is_over = False
        self.path = os.path.abspath(self._temporary.path if self._temporary else os.fspath(path or ""))

    @property
    def trace(self) -> "Trace":
        from ._trace import load

        if not self._is_over:
            raise Error("the trace is not ready until its block has ended")
        if self._trace is None:
            self._trace = load(self.path)
            self._trace._folder_owner = self._temporary
        return self._trace


def await_commands() -> None:
    """One that is held back, as by a user event, is left unfinished."""
    left, since = _runtime.close_excerpt(), time.monotonic()
    while left > 0 and time.monotonic() - since < PATIENCE_SECONDS:
        time.sleep(0.001)
        if (now := _runtime.close_excerpt()) < left:
            left, since = now, time.monotonic()


@contextlib.contextmanager
def profile(path: PathLike | None = None, *, force: bool = False) -> Iterator[Recording]:
    """Records all threads' OpenCL work during a block, and at its end waits for that work.

    `path` keeps the trace, for the command to read too. `force` lets it replace an old one.
    """
    attach()
    check_that_calls_are_seen()
    if path is not None and not path_bytes(path, "the trace"):
        raise Error("the trace's path is empty")
    recording = Recording(path)
    claim = _traces.claim(os.fsencode(recording.path), bool(force))
    if not _runtime.begin_excerpt(claim.folder(), claim.prefix()):
        raise Error("another profile() is recording. Use kernlap.scope to name a part of it")
    try:
        yield recording
        await_commands()
    finally:
        _runtime.close_excerpt()
        _runtime.end_excerpt()
        recording._is_over = True
        del claim
