#!/usr/bin/env python3
"""Exports torchvision networks, and prints their latency in PyTorch with cuDNN, replayed as a CUDA graph."""

import argparse
import importlib
import statistics
import time
from pathlib import Path


def milliseconds(name: str, batch: int, folder: Path | None, runs: int) -> float:
    torch, torchvision = importlib.import_module("torch"), importlib.import_module("torchvision")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    model = getattr(torchvision.models, name)().eval()
    values = torch.randn(batch, 3, 224, 224)
    if folder:
        torch.onnx.export(model, (values,), folder / f"{name}_{batch}.onnx", dynamo=False)
    model, values, graph = model.cuda(), values.cuda(), torch.cuda.CUDAGraph()
    with torch.no_grad():
        for _ in range(5):
            model(values)
        with torch.cuda.graph(graph):
            model(values)
    times = []
    for _ in range(2 * runs):
        begin = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - begin)
    return 1000 * statistics.median(times[runs:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--export", type=Path, metavar="FOLDER", help="also write NAME_BATCH.onnx there")
    parser.add_argument("--runs", type=int, default=40)
    options = parser.parse_args()
    for name in ("resnet18", "resnet50", "mobilenet_v2"):
        for batch in (1, 16):
            print(
                f"{name}_{batch}: PyTorch {milliseconds(name, batch, options.export, options.runs):.3f} ms", flush=True
            )


if __name__ == "__main__":
    main()
