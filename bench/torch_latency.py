#!/usr/bin/env python3
"""Prints the latency of torchvision networks in PyTorch with cuDNN, replayed as a CUDA graph."""

import argparse
import importlib
import itertools
import statistics
import time
from pathlib import Path
from typing import Any

torch, torchvision = importlib.import_module("torch"), importlib.import_module("torchvision")
NETWORKS = list(itertools.product(("resnet18", "resnet50", "mobilenet_v2"), (1, 16)))


def network(name: str) -> Any:
    """With random biases too, or the exporter would merge the equal ones."""
    model = getattr(torchvision.models, name)().eval()
    for part, parameter in model.named_parameters():
        if part.endswith("bias"):
            torch.nn.init.normal_(parameter, std=0.1)
    return model


def export(name: str, batch: int, folder: Path) -> None:
    file = str(folder / f"{name}_{batch}.onnx")
    torch.onnx.export(network(name), (torch.randn(batch, 3, 224, 224),), file, dynamo=False, opset_version=13)


def milliseconds(name: str, batch: int, runs: int) -> float:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    model, values, graph = network(name).cuda(), torch.randn(batch, 3, 224, 224).cuda(), torch.cuda.CUDAGraph()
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
    for name, batch in NETWORKS:
        if options.export:
            export(name, batch, options.export)
        print(f"{name}_{batch}: PyTorch {milliseconds(name, batch, options.runs):.3f} ms", flush=True)


if __name__ == "__main__":
    main()
