"""ONNX models on an OpenCL device."""

import atexit
import contextlib
import functools
import importlib
import math
import os
import sys
import time
import warnings
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import Error, _runtime
from ._arguments import PathLike, path_bytes, plain_text
from ._events import Event, is_pyopencl, listed_events, native_event, pyopencl

Arrays = dict[str, NDArray[Any]]
HOST_ARRAYS = (np.ndarray, np.generic)

# Each run that may be under way, with the arrays and buffers that it reads. pyopencl's pools and mapped arrays would
# otherwise take back their memory.
IN_FLIGHT: dict[Event, list[Any]] = {}
os.register_at_fork(after_in_child=IN_FLIGHT.clear)


def forget_finished_runs() -> None:
    for done in list(IN_FLIGHT):
        if done.state != "pending":
            IN_FLIGHT.pop(done, None)


@atexit.register
def finish_runs() -> None:
    """A driver may crash if the process ends under a running kernel. A run that is held back must not hang it."""
    deadline = time.monotonic() + 10
    for done in list(IN_FLIGHT):
        with contextlib.suppress(Error):
            done.wait(deadline - time.monotonic())


@functools.cache
def type_name(dtype: np.dtype[Any]) -> str:
    # A network's integers of four bits are packed, and ml_dtypes' are not.
    return f"unpacked {dtype.name}" if dtype.name.endswith("int4") else dtype.name


class Input(NamedTuple):
    type: str
    shape: tuple[int | None, ...] | None  # None for an open size, or an open rank.


class Run:
    """One inference, which may still be under way. Awaiting it gives its results."""

    def __init__(self, native: _runtime.Run, network: "Network") -> None:
        self._native, self._network = native, network
        self.done = Event(native.done())
        self.done._spins = network._is_on_gpu

    def read(self, name: str) -> NDArray[Any]:
        """Waits, and copies an output to the host. bfloat16 becomes float32, and four bits become eight."""
        self.done.wait()
        return self._read(plain_text(name))

    def results(self) -> Arrays:
        """The same for every output, by name."""
        self.done.wait()
        return {name: self._read(name) for name in self._network.outputs}

    def _read(self, name: str) -> NDArray[Any]:
        _, kind, shape, _ = self._native.output(name)
        if kind in ("int4", "uint4"):
            packed = np.empty((math.prod(shape) + 1) // 2, kind.replace("4", "8"))
            self._native.read(name, packed)
            return (np.stack([packed << 4, packed], -1).ravel()[: math.prod(shape)] >> 4).reshape(shape)
        array = np.empty(shape, "uint16" if kind == "bfloat16" else kind)
        self._native.read(name, array)
        return np.asarray(array.astype(np.uint32) << np.uint32(16)).view(np.float32) if kind == "bfloat16" else array

    def array(self, name: str, queue: Any) -> Any:
        """An output as a pyopencl array, with no copy. Only read it. pyopencl's operations on it wait for the run."""
        if not is_pyopencl(queue, "CommandQueue") or queue.context.int_ptr != self._network._native.context():
            raise Error("this needs a pyopencl.CommandQueue in the network's context, which is its `context`")
        _, kind, shape, handle = self._native.output(plain_text(name))
        if kind in ("bfloat16", "int4", "uint4"):
            raise Error(f"the output {name!r} is {kind}, which pyopencl lacks. Use read()")
        data = pyopencl().Buffer.from_int_ptr(handle) if handle else None
        array = importlib.import_module("pyopencl.array").Array(queue, tuple(shape), kind, data=data)
        array.add_event(self.done.to_pyopencl(queue.context))
        return array

    def __await__(self) -> Generator[Any, None, Arrays]:
        yield from self.done.__await__()
        return self.results()


class Network:
    """An ONNX model, which its first run compiles. Later runs may have other shapes. Threads may share it.

    `device` is an index or a part of a name, as for `kernlap model`, or a pyopencl context or queue.
    """

    def __init__(self, model: PathLike, device: Any = None, *, precision: str = "float32", tune: bool = False) -> None:
        options = [("precision", plain_text(precision)), ("tune", str(bool(tune)))]
        handles = (0, 0)
        if is_pyopencl(device, "CommandQueue"):
            handles = device.context.int_ptr, device.device.int_ptr
        elif is_pyopencl(device, "Context"):
            handles = device.int_ptr, device.devices[0].int_ptr
        elif isinstance(device, str | int):
            options.append(("device", plain_text(device)))
        elif device is not None:
            raise Error(
                f"a device must be an index, a name, or a pyopencl context or queue, not {type(device).__name__}"
            )
        self._native = _runtime.Network.load(path_bytes(model, "the model"), options, *handles)
        self._is_on_gpu = self._native.is_on_gpu()
        self.device = self._native.device_name()
        self.outputs = self._native.outputs()
        self.inputs = {
            name: Input(kind, None if shape is None else tuple(size if size >= 0 else None for size in shape))
            for name, kind, shape, _ in self._native.inputs()
        }

    @property
    def context(self) -> Any:
        """Its context, as pyopencl's."""
        return pyopencl().Context.from_int_ptr(self._native.context())

    def run(self, inputs: Mapping[str, Any]) -> Arrays:
        """Gives the outputs by name. An input is a NumPy array of the model's type, or a pyopencl array or buffer."""
        return self.start(inputs).results()

    def start(self, inputs: Mapping[str, Any], after: Any = ()) -> Run:
        """The same, without waiting. It begins once `after` are done, which may be whatever `Event` takes.

        NumPy arrays are copied before it returns. pyopencl's are used where they are, once their own events are done.
        """
        if not isinstance(inputs, (dict, Mapping)):
            raise Error(f"the inputs must be a dict with the keys {list(self.inputs)}, not {type(inputs).__name__}")
        waits = [] if isinstance(after, tuple) and not after else listed_events(after)
        given = [self._given(plain_text(name), value, waits) for name, value in inputs.items()]
        gate = _runtime.Event.when_all([native_event(event) for event in waits]) if waits else None
        run = Run(self._native.start(given, gate), self)
        forget_finished_runs()
        IN_FLIGHT[run.done] = [value for value in inputs.values() if not isinstance(value, np.ndarray)]
        for warning in self._native.warnings().splitlines():
            warnings.warn(warning, stacklevel=2)
        return run

    def _given(self, name: str, value: Any, waits: list[Any]) -> "_runtime.Given":
        if isinstance(value, HOST_ARRAYS):
            if not (isinstance(value, np.ndarray) and value.flags.carray and value.dtype.isnative):
                value = np.array(value, value.dtype.newbyteorder("="), order="C")
            return name, type_name(value.dtype), value.shape, value
        if "pyopencl.array" in sys.modules and isinstance(value, sys.modules["pyopencl.array"].Array):
            if not value.flags.c_contiguous or value.offset or not value.dtype.isnative:
                raise Error(f"the input {name!r} must be in C order, from the start of its buffer. Give a copy of it")
            if value.size > 0 and not is_pyopencl(value.base_data, "MemoryObjectHolder"):
                raise Error(f"the input {name!r} must be in a buffer, and not in shared virtual memory")
            waits += value.events
            return name, type_name(value.dtype), value.shape, value.base_data.int_ptr if value.size > 0 else 0
        if not is_pyopencl(value, "MemoryObjectHolder"):
            raise Error(f"the input {name!r} must be an array of NumPy's or pyopencl's, not {type(value).__name__}")
        kind, shape = self.inputs.get(name, Input("", None))
        if shape is None or None in shape:
            raise Error(f"the model has no input {name!r} of a fixed shape, which a bare buffer needs. Give an array")
        return name, kind, [size or 0 for size in shape], value.int_ptr
