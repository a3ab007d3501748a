#!/usr/bin/env python3
"""Compares kernlap on an NVIDIA GPU with torch.compile, with freezing, replayed as a CUDA graph.

A case is NAME:BATCH:PRECISION, such as bert:16:float16. NAME is bert, minilm, vit, distilbert, product (of two
4096x4096 matrices, which PyTorch leaves to cuBLAS) or one of torchvision's. Weights are random. The cases are prepared
side by side, and then take turns on the GPU. It needs torch, torchvision, transformers, onnx and onnxruntime.

FILE.onnx:LENGTH:float16 is one token of SmolLM2-135M, as onnxruntime_genai builds it, with a cache of that length.
"""

import argparse
import importlib
import json
import multiprocessing
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

np, ort, torch, torchvision, transformers = map(
    importlib.import_module, ["numpy", "onnxruntime", "torch", "torchvision", "transformers"]
)


def first_output_of(inner: Any) -> Any:
    model = torch.nn.Module()
    model.inner = inner
    model.forward = lambda given: model.inner(given)[0]
    return model


def subject(name: str, batch: int) -> tuple[Any, Any]:
    torch.manual_seed(0)
    pictures, words = torch.randn(batch, 3, 224, 224), torch.randint(1000, (batch, 128))
    small = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
    if name == "product":
        return torch.nn.Linear(4096, 4096, bias=False), torch.randn(4096, 4096)
    if name in ("bert", "minilm"):
        config = transformers.BertConfig(**(small if name == "minilm" else {}))
        return first_output_of(transformers.BertModel(config, add_pooling_layer=False)), words
    if name == "distilbert":
        return first_output_of(transformers.DistilBertModel(transformers.DistilBertConfig())), words
    if name == "vit":
        return first_output_of(transformers.ViTModel(transformers.ViTConfig(), add_pooling_layer=False)), pictures
    model = getattr(torchvision.models, name)()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            # Residual branches that are small, as after training, and statistics that keep values near 1.
            torch.nn.init.uniform_(layer.weight, 0.2, 0.6)
            torch.nn.init.normal_(layer.bias, 0.3, 0.1)
            layer.momentum = 1.0
    model(torch.randn(2, 3, 224, 224))
    return model, pictures


def smollm_token(length: int) -> Any:
    """A model of SmolLM2-135M's sizes, with merged projections and a fixed cache, whose last position it fills."""
    nn, width, head = torch.nn, 576, 64
    sizes = {"qkv": (width, 15 * head), "mix": (width, width), "up": (width, 3072), "down": (1536, width)}
    model = nn.Module()
    model.table, model.norms = nn.Embedding(49152, width), nn.ModuleList(nn.RMSNorm(width) for _ in range(61))
    model.layers = nn.ModuleList(
        nn.ModuleDict({name: nn.Linear(*size, bias=False) for name, size in sizes.items()}) for _ in range(30)
    )
    model.register_buffer("angles", torch.randn(2, head))
    for layer in model.layers:
        for name in ("past_keys", "past_values"):
            layer.register_buffer(name, torch.randn(1, 3, length, head))

    def turned(heads: Any) -> Any:
        low, high = heads.chunk(2, -1)
        return heads * model.angles[0] + torch.cat([-high, low], -1) * model.angles[1]

    def forward(token_and_position: Any) -> Any:
        x, position = model.table(token_and_position[:1]), token_and_position[1:]
        for number, layer in enumerate(model.layers):
            query, key, value = layer.qkv(model.norms[2 * number](x)).view(1, -1, 1, head).split([9, 3, 3], 1)
            caches = (
                layer.past_keys.index_copy_(2, position, turned(key)),
                layer.past_values.index_copy_(2, position, value),
            )
            x = x + layer.mix(
                nn.functional.scaled_dot_product_attention(turned(query), *caches, enable_gqa=True).view(1, -1)
            )
            gate, inner = layer.up(model.norms[2 * number + 1](x)).chunk(2, -1)
            x = x + layer.down(nn.functional.silu(gate) * inner)
        return nn.functional.linear(model.norms[60](x), model.table.weight)

    model.forward = forward
    return model


def export(model: Any, given: Any, file: Path) -> None:
    torch.onnx.export(model.eval(), (given,), file, dynamo=False, opset_version=17, input_names=["x"])


def median_milliseconds(run: Callable[[], None]) -> float:
    times = []
    for _ in range(120):
        begin = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - begin)
    return 1000 * statistics.median(times[60:])


def captured(model: Any, given: Any, precision: Any) -> tuple[Any, Any]:
    """A CUDA graph, and the tensor that it fills."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    model, given = model.to("cuda", precision), given.to("cuda", precision if given.is_floating_point() else None)
    if given.dim() == 4 and precision == torch.float16:
        model, given = (each.to(memory_format=torch.channels_last) for each in (model, given))
    compiled, graph = torch.compile(model, options={"freezing": True}), torch.cuda.CUDAGraph()
    for _ in range(3):
        compiled(given)
    with torch.cuda.graph(graph):
        output = compiled(given)
    graph.keeps = compiled, given
    return graph, output


def prepare(case: str, folder: Path) -> tuple[list[Any], Any, Any, Any]:
    """kernlap's arguments, PyTorch's graph and output, and what ONNX Runtime gives in float32."""
    name, size, precision = case.split(":")
    file, inputs, data = folder / "model.onnx", folder / "x.npy", getattr(torch, precision)
    if name.endswith(".onnx"):
        np.save(inputs, np.arange(int(size) - 32)[None])
        graph, output = captured(smollm_token(int(size)), torch.tensor([7, int(size) - 1]), data)
        return [name, "--input", f"input_ids={inputs}", "--decode=32"], graph, output, None
    model, given = subject(name, int(size))
    export(model, given, file)
    exact = ort.InferenceSession(file, providers=["CPUExecutionProvider"]).run(None, {"x": given.numpy()})[0]
    if name == "product":  # Alone, with no casts around it.
        export(model.to("cuda", data), given := given.to("cuda", data), file)
    np.save(inputs, given.cpu().numpy())
    words = [file, "--input", inputs, "--runs=60", "--precision", precision, "--save-outputs", folder]
    return words, *captured(model, given, data), exact


def compare(case: str, command: list[Any], all_ready: Any, turn: Any) -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(2)
    with tempfile.TemporaryDirectory() as folder:
        try:
            words, graph, output, exact = prepare(case, Path(folder))
            subprocess.run([*command, *words], stdout=subprocess.DEVNULL, check=True)  # To build its kernels.
        finally:
            all_ready.wait()
        with turn:
            theirs = median_milliseconds(graph.replay)
            report = json.loads(subprocess.run([*command, *words], stdout=subprocess.PIPE, check=True).stdout)
            results = [] if exact is None else [np.load(Path(folder, "output_0.npy")), output.cpu().numpy()]
            errors = [f"{np.linalg.norm(each.astype(float) - exact) / np.linalg.norm(exact):.1e}" for each in results]
            ours = report["latency_ns"]["median"] / 1e6
            print(
                f"{case} on {report['device']}: kernlap {ours:.3f} ms, PyTorch {theirs:.3f} ms ({ours / theirs:.2f}x)",
                *(["; from ONNX Runtime ", " and ".join(errors)] if errors else []),
                *(f"\n  {warning}" for warning in report["warnings"]),
                sep="",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--device", default="NVIDIA")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    options = parser.parse_args()
    command = [options.build / "bin/kernlap", "model", "--device", options.device, "--format=json"]
    shared = (command, multiprocessing.Barrier(len(options.cases)), multiprocessing.Lock())
    workers = [multiprocessing.Process(target=compare, args=(case, *shared)) for case in options.cases]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    raise SystemExit(any(worker.exitcode for worker in workers))


if __name__ == "__main__":
    main()
