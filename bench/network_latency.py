#!/usr/bin/env python3
"""Prints the latency of ONNX models in kernlap, in OpenCV's OpenCL target on the same device, and in ONNX Runtime."""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import time
import timeit
from pathlib import Path

PROMPT = 16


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


def onnxruntime_milliseconds(model: Path, decodes: bool, runs: int) -> float:
    """On the CPU's cores. A decoder gets one token, behind as many as kernlap's has on average."""
    onnxruntime, numpy = importlib.import_module("onnxruntime"), importlib.import_module("numpy")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model, options)
    past = PROMPT + runs // 2 if decodes else 0
    sizes = {"past_sequence_length": past, "total_sequence_length": past + 1, "kv_cache_dim": 64}
    feeds = {
        given.name: numpy.ones(
            [size if isinstance(size, int) else sizes.get(size, 1) for size in given.shape],
            numpy.float32 if "float" in given.type else numpy.int64,
        )
        for given in session.get_inputs()
    }
    return 1000 * statistics.median(timeit.repeat(lambda: session.run(None, feeds), number=1, repeat=runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--device", default="")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--opencv", action="store_true", help="also time OpenCV")
    parser.add_argument("--onnxruntime", action="store_true", help="also time ONNX Runtime's provider for CPUs")
    parser.add_argument("--decode", action="store_true", help="time a token of each, as onnxruntime_genai builds them")
    options = parser.parse_args()
    counts = (
        [f"--decode={options.runs}", f"--shape=input_ids=1x{PROMPT}"] if options.decode else [f"--runs={options.runs}"]
    )

    for model in options.models:
        command = [options.build / "bin/kernlap", "model", model, "--device", options.device, "--format", "json"]
        report = json.loads(subprocess.run([*command, *counts], stdout=subprocess.PIPE, check=True).stdout)
        ours = report["latency_ns"]["median"] / 1e6
        line = f"{model.name} on {report['device']}: kernlap {ours:.3f} ms"
        if options.opencv:
            shape = [int(size) for size in report["rows"][0]["inputs"].split(",")[0].split("x")]
            theirs = opencv_milliseconds(model, shape, report["device"], options.runs)
            line += f", OpenCV {theirs:.3f} ms ({theirs / ours:.2f}x)"
        if options.onnxruntime:
            theirs = onnxruntime_milliseconds(model, options.decode, options.runs)
            line += f", ONNX Runtime {theirs:.3f} ms (kernlap takes {ours / theirs:.2f}x)"
        print(line, flush=True)


if __name__ == "__main__":
    main()
