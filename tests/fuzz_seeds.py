"""Writes small valid inputs for the fuzzers to start from. As a program: fuzz_seeds.py FOLDER."""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import PROGRAMS, SCENARIO, Workspace
from onnx import numpy_helper
from onnx_models import Model
from operators import FAMILIES, make_cases
from trace_bytes import FUNCTION, Chunk, chunks_of, in_full

NEEDED_FUNCTIONS = b"(Finish|Flush|WaitForEvents|Kernel|Buffer|Event|Program)$"


def records_in(file):
    """Those after its head, as one chunk's, without the names of the functions that no analysis looks for."""
    records = (record for chunk in chunks_of(file) for record in Chunk(chunk))
    return in_full((kind, body) for kind, body in records if kind != FUNCTION or re.search(NEEDED_FUNCTIONS, body))


def traces(work):
    model = Model(17)
    model.output(
        model.node("Relu", model.node("MatMul", model.initializer(np.ones((2, 2), "f")), model.input(np.ones(2, "f"))))
    )
    model.save(work.folder / "m.onnx")
    scenarios = ["every-command svm legacy", "variants", "memory", "extensions", "diamond", "failure", "threads 3 4"]
    scenarios += ["launches 20 1000 4", "early-release"]
    commands = [("run", "--force", "-o", "trace", SCENARIO, *words.split()) for words in scenarios]
    commands += [("run", "--force", "-o", "trace", "--sample", 2, PROGRAMS / name) for name in ("layers", "pausing")]
    commands += [("run", "--force", "-o", "trace", "--stacks", PROGRAMS / "sites_in_c")]
    commands += [("model", "m.onnx", "--runs", 3, "--force", "-o", "trace")]
    for command in commands:
        work.kernlap(*command, env={"KERNLAP_CACHE": work.folder, "KERNLAP_FAKE": "devices=2"})
        file = work.files()[0].read_bytes()
        yield records_in(file)
        if "launches" in command or "--sample" in command:
            yield chunks_of(file)[0]  # With its short forms.
        yield from (records_in(own.read_bytes()) for own in work.trace.glob("*.klr"))
    yield file.rstrip(b"\0")


def names_read(node):
    inner = (inner for attribute in node.attribute for inner in attribute.g.node)
    return set(node.input).union(*map(names_read, inner))


def sources_of(output, cases):
    """The model of one output. Integers and short lists become initializers, since they may decide a shape."""
    whole, part = cases.model, Model(cases.opset)
    needed, nodes = {output.name}, []
    for node in reversed(whole.graph.node):
        if needed & set(node.output):
            needed |= names_read(node)
            node.name = ""
            nodes.insert(0, node)
    part.graph.node.extend(nodes)
    part.graph.initializer.extend(tensor for tensor in whole.graph.initializer if tensor.name in needed)
    for name, array in whole.feeds.items():
        if name in needed and (array.dtype.kind == "i" or array.size <= 4):
            part.graph.initializer.append(numpy_helper.from_array(array, name))
        elif name in needed:
            part.input(array, name)
    part.graph.output.append(output)
    return part.proto.SerializeToString()


def models(work):
    for family, module in FAMILIES.items():
        for opset in module.CASES:
            for folded in (False, True):
                cases = make_cases(family, opset, 1, folded)
                parts = (sources_of(output, cases) for output in cases.model.graph.output)
                yield from (part for part in parts if len(part) < 3000)


def arrays(work):
    values = np.arange(24).reshape(2, 3, 4)
    for array in (*map(values.astype, ("<f4", ">f8", "f2", "i1", ">u2", "i8", "?")), values.T, values[:0], 1.0):
        np.save(work.folder / "array.npy", array)
        yield (work.folder / "array.npy").read_bytes()
    for save in (np.savez, np.savez_compressed):
        save(work.folder / "arrays.npz", x=values, y=1.0)
        yield (work.folder / "arrays.npz").read_bytes()


def captures(work):
    for path in sorted(Path(__file__).parent.glob("data/capture_1/captures/*.json")):
        yield path.read_bytes()
        yield json.dumps(json.loads(path.read_bytes()), separators=(",", ":")).encode()


SEEDS = {"capture": captures, "trace": traces, "onnx": models, "npy": arrays}


def write_seeds(kind, work, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(SEEDS[kind](work)):
        (folder / f"seed-{number:04}").write_bytes(contents)
    return sorted(folder.glob("seed-*"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in SEEDS:
            write_seeds(name, Workspace(Path(scratch)), Path(sys.argv[1], name))
