#!/usr/bin/env python3
"""Prints the latency of ONNX models in kernlap, and in OpenCV's OpenCL target on the same device."""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import time
from pathlib import Path


def opencv_milliseconds(model: Path, shape: list[int], device: str, runs: int) -> float:
    """With the copies of its input and output, which OpenCV's interface includes."""
    os.environ |= {"OPENCV_OPENCL_DEVICE": f"::{device}", "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1"}
    cv2, numpy = importlib.import_module("cv2"), importlib.import_module("numpy")
    if cv2.ocl.Device.getDefault().name() != device:
        raise SystemExit(f"OpenCV did not choose {device}")
    network = cv2.dnn.readNetFromONNX(str(model))
    network.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
    values = numpy.random.default_rng(0).standard_normal(shape, numpy.float32)
    times = []
    for _ in range(2 + runs):
        begin = time.perf_counter()
        network.setInput(values)
        network.forward()
        times.append(time.perf_counter() - begin)
    return 1000 * statistics.median(times[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--device", default="")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--opencv", action="store_true", help="also time OpenCV")
    options = parser.parse_args()

    for model in options.models:
        command = [options.build / "bin/kernlap", "model", model, "--device", options.device, "--format", "json"]
        report = json.loads(
            subprocess.run([*command, f"--runs={options.runs}"], stdout=subprocess.PIPE, check=True).stdout
        )
        ours = report["latency_ns"]["median"] / 1e6
        line = f"{model.name} on {report['device']}: kernlap {ours:.3f} ms"
        if options.opencv:
            shape = [int(size) for size in report["rows"][0]["inputs"].split(",")[0].split("x")]
            theirs = opencv_milliseconds(model, shape, report["device"], options.runs)
            line += f", OpenCV {theirs:.3f} ms ({theirs / ours:.2f}x)"
        print(line, flush=True)


if __name__ == "__main__":
    main()
