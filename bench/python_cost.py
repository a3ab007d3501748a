#!/usr/bin/env python3
"""Compares a run of a model with fixed shapes from Python, and through ONNX Runtime, with one from C++.

With --trace, it times loading that trace and making a frame of its commands. It needs the package, and onnxruntime.
"""

import argparse
import importlib
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

kernlap, np, ort = map(importlib.import_module, ["kernlap", "numpy", "onnxruntime"])
RUNS = 200
ROUNDS = 5


def median_microseconds(run: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        begin = time.perf_counter()
        run()
        times.append(time.perf_counter() - begin)
    return 1e6 * statistics.median(times)


def bound_run(model: Path, device: str, inputs: dict[str, Any]) -> Callable[[], object]:
    entry = next(entry for entry in ort.get_ep_devices() if entry.ep_metadata.get("name") == device)
    options = ort.SessionOptions()
    options.add_provider_for_devices([entry], {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    session = ort.InferenceSession(model, options)
    binding = session.io_binding()

    def on_device(array: Any) -> Any:
        where = ("gpu", entry.device.device_id, entry.device.vendor_id)
        value = ort.OrtValue.ortvalue_from_shape_and_type(array.shape, array.dtype, *where)
        ort.copy_tensors([ort.OrtValue.ortvalue_from_numpy(array)], [value])
        return value

    for name, array in inputs.items():
        binding.bind_ortvalue_input(name, on_device(array))
    for output, array in zip(session.get_outputs(), session.run(None, inputs), strict=True):
        binding.bind_ortvalue_output(output.name, on_device(array))
    return lambda: session.run_with_iobinding(binding)


def compare(model: Path, device: str, build: Path) -> None:
    network = kernlap.Network(model, device)
    inputs = {name: np.zeros(given.shape, given.type) for name, given in network.inputs.items()}
    through_runtime = bound_run(model, network.device, inputs)
    rounds = []
    for _ in range(ROUNDS):
        printed = subprocess.run(
            [build / "bench/network_run", model, device, str(RUNS)], stdout=subprocess.PIPE, check=True
        )
        ours = map(median_microseconds, (through_runtime, lambda: network.run(inputs)))
        rounds.append([*map(float, printed.stdout.split()), *ours])
    on_device, from_host, bound, from_python = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{model.name} on {network.device}: from the host and back, C++ {from_host:.0f} us, Python {from_python:.0f} us"
        f" ({from_python - from_host:+.0f}); on the device, C++ {on_device:.0f} us, ONNX Runtime {bound:.0f} us"
        f" ({bound / on_device:.2f}x)"
    )


def time_frame(path: Path) -> None:
    load = kernlap.load
    begin = time.perf_counter()
    trace = load(path)
    loaded = time.perf_counter()
    count = len(trace.commands())
    print(
        f"{count} commands: {loaded - begin:.2f} s to load, and {time.perf_counter() - loaded:.2f} s more for the frame"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--device", default="")
    parser.add_argument("--trace", type=Path)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    options = parser.parse_args()
    ort.register_execution_provider_library("kernlap", kernlap.onnxruntime_library())
    for model in options.models:
        compare(model, options.device, options.build)
    if options.trace:
        time_frame(options.trace)


if __name__ == "__main__":
    main()
