#!/usr/bin/env python3
"""Compares kernlap with ONNX Runtime on published models, with their real weights.

It downloads and exports them into FOLDER, once. It needs torch, transformers, timm, onnx, onnxscript, onnx_ir,
onnxruntime and onnxruntime-genai. With --provider, it runs them through kernlap's provider for ONNX Runtime, with no
fallback, and needs the Python package.
"""

import argparse
import importlib
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

np, ort, torch, transformers, hub = map(
    importlib.import_module, ["numpy", "onnxruntime", "torch", "transformers", "huggingface_hub"]
)

RANDOM = np.random.default_rng(0)
IDS = RANDOM.integers(1000, 20000, (2, 24))
TEXT = {"input_ids": IDS, "attention_mask": (np.arange(24) < [[24], [19]]).astype(np.int64)}
PHONEMES = np.array(
    [[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 3, 0, 35, 0, 120, 0, 62, 0, 122, 0, 24, 0, 17, 0, 2]]
)
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"

Feeds = dict[str, Any]
Source = Callable[[Path, Feeds], Path]


def normal(*shape: int) -> Any:
    return RANDOM.standard_normal(shape, np.float32)


def published(repository: str, file: str) -> Source:
    return lambda folder, feeds: Path(hub.hf_hub_download(repository, file))


def exported(kind: str, repository: str, *, dynamo: bool = True, **options: Any) -> Source:
    """With its first output. Inputs of integers have an open batch and length."""

    def export(folder: Path, feeds: Feeds) -> Path:
        file = folder / "model.onnx"
        if file.exists():
            return file
        wrapper = torch.nn.Module()
        wrapper.model = getattr(transformers, kind).from_pretrained(repository)
        wrapper.forward = lambda *inputs: wrapper.model(**dict(zip(feeds, inputs, strict=True)), **options)[0]
        is_text = all(array.dtype.kind == "i" for array in feeds.values())
        axes = {name: {0: "batch", 1: f"length{array.shape[1]}"} if is_text else {} for name, array in feeds.items()}
        open_sizes: dict[str, Any] = (
            {"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes, "opset_version": 17}
        )
        inputs = tuple(map(torch.from_numpy, feeds.values()))
        torch.onnx.export(
            wrapper.eval(), inputs, file, input_names=list(feeds), dynamo=dynamo, verbose=False, **open_sizes
        )
        return file

    return export


MODELS: dict[str, tuple[Source, Feeds]] = {
    "minilm": (published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), TEXT | {"token_type_ids": 0 * IDS}),
    "minilm-int8": (
        published("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
        TEXT | {"token_type_ids": 0 * IDS},
    ),
    "bert": (exported("AutoModel", "google-bert/bert-base-uncased"), TEXT),
    "gpt2": (exported("AutoModelForCausalLM", "openai-community/gpt2", use_cache=False), TEXT),
    "t5": (
        exported("AutoModelForSeq2SeqLM", "google-t5/t5-small", dynamo=False, use_cache=False),
        TEXT | {"decoder_input_ids": IDS[:, :7].copy()},
    ),
    "vit": (
        exported("AutoModelForImageClassification", "google/vit-base-patch16-224", dynamo=False),
        {"pixel_values": normal(1, 3, 224, 224)},
    ),
    "detr": (
        exported("AutoModelForObjectDetection", "facebook/detr-resnet-50"),
        {"pixel_values": normal(1, 3, 320, 416)},
    ),
    "whisper": (
        exported("WhisperForConditionalGeneration", "openai/whisper-tiny", use_cache=False),
        {"input_features": normal(1, 80, 3000), "decoder_input_ids": IDS[:1, :6].copy()},
    ),
    "piper": (
        published("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        {"input": PHONEMES, "input_lengths": np.array([29]), "scales": np.float32([0, 1, 0])},
    ),
    "kokoro": (
        published("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
        {
            "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 16, 65, 156, 87, 158, 54, 46, 0]]),
            "style": normal(1, 256) / 10,
            "speed": np.float32([1]),
        },
    ),
}


def profile(command: list[Any], model: Path, folder: Path, feeds: Feeds, *options: Any) -> Any:
    np.savez(folder / "inputs.npz", **feeds)
    words = [*command, model, "--input", folder / "inputs.npz", "--runs=3", "--format=json", *options]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def distance(values: Any, reference: Any) -> str:
    if values.shape != reference.shape:
        return f"shape {values.shape}, not {reference.shape}"
    return f"{np.linalg.norm(values - reference) / np.linalg.norm(reference):.3e}"


def first_output(model: Path, feeds: Feeds) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options).run(None, feeds)[0]


def through_command(command: list[Any], model: Path, folder: Path, feeds: Feeds) -> tuple[str, Any]:
    report = profile(command, model, folder, feeds, "--save-outputs", folder)
    return report["device"], np.load(folder / "output_0.npy")


def provider_session(model: Path) -> tuple[str, Any]:
    entry = next(entry for entry in ort.get_ep_devices() if entry.ep_name == "KernlapExecutionProvider")
    options = ort.SessionOptions()
    options.add_provider_for_devices([entry], {})
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return entry.ep_metadata["name"], ort.InferenceSession(model, options, enable_fallback=False)


def through_provider(model: Path, feeds: Feeds) -> tuple[str, Any]:
    device, session = provider_session(model)
    return device, session.run(None, feeds)[0]


def compare(command: list[Any], name: str, folder: Path) -> str:
    source, feeds = MODELS[name]
    model = source(folder, feeds)
    device, ours = through_command(command, model, folder, feeds) if command else through_provider(model, feeds)
    theirs = first_output(model, feeds)
    line = f"on {device}: {distance(ours, theirs)} from ONNX Runtime"
    if name.endswith("-int8"):
        exact = first_output(MODELS[name.removesuffix("-int8")][0](folder, feeds), feeds)
        line += f"; from the float model {distance(ours, exact)}, and ONNX Runtime {distance(theirs, exact)}"
    return line


def greedy_tokens(session: Any, prompt: list[int]) -> list[int]:
    names = [given.name for given in session.get_inputs()[2:]]
    outputs = ["logits", *(name.replace("past_key_values", "present") for name in names)]
    tokens, caches, fed = list(prompt), [np.zeros((1, 3, 0, 64), np.float32)] * len(names), 0
    for _ in range(32):
        feeds = {"input_ids": np.array([tokens[fed:]]), "attention_mask": np.ones((1, len(tokens)), np.int64)}
        logits, *caches = session.run(outputs, feeds | dict(zip(names, caches, strict=True)))
        fed = len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
    return tokens[-32:]


def decode(command: list[Any], precision: str, folder: Path) -> str:
    model = folder / "model.onnx"
    if not model.exists():
        builder = [
            sys.executable,
            "-m",
            "onnxruntime_genai.models.builder",
            "-m",
            SMOLLM,
            "-o",
            str(folder),
            "-p",
            precision,
        ]
        subprocess.run(
            [*builder, "-e", "cpu", "-c", str(folder / "cache"), "--extra_options", "hf_token=false"], check=True
        )
    question = "<|im_start|>user\nExplain what a GPU is, in two sentences.<|im_end|>\n<|im_start|>assistant\n"
    tokens = transformers.AutoTokenizer.from_pretrained(SMOLLM).encode(question)
    if command:
        report = profile(command, model, folder, {"input_ids": np.array([tokens])}, "--decode=32")
        device, ours = report["device"], report["tokens"]
    else:
        device, session = provider_session(model)
        ours = greedy_tokens(session, tokens)
    same = np.equal(ours, greedy_tokens(ort.InferenceSession(model), tokens)).sum()
    return f"on {device}: {same} of 32 tokens are ONNX Runtime's"


def main() -> None:
    names = [*MODELS, "smollm-fp32", "smollm-int4"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append", choices=names)
    parser.add_argument("--device", default="")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--provider", action="store_true")
    options = parser.parse_args()
    command = [] if options.provider else [options.build / "bin/kernlap", "model", "--device", options.device]
    if options.provider:
        ort.register_execution_provider_library("kernlap", importlib.import_module("kernlap").onnxruntime_library())
    for name in options.only or names:
        folder = options.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        line = compare(command, name, folder) if name in MODELS else decode(command, name.partition("-")[2], folder)
        print(name, line, flush=True)


if __name__ == "__main__":
    main()
