"""Damaged input to the command itself ends in a result or a message, within 4 GB of address space and 20 seconds."""

import random
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import KERNLAP
from onnx_models import Model


def status_within_limits(work, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    with work.start(KERNLAP, *arguments, preexec_fn=limit, env={"KERNLAP_CACHE": work.folder}) as process:
        _, message = process.communicate()
    assert process.returncode == 0 or (process.returncode == 2 and "ended with" not in message), message
    assert process.returncode == 0 or message.startswith("kernlap: ")
    return process.returncode


def damaged(contents, count):
    choose = random.Random(1)
    for _ in range(count):
        at = choose.randrange(len(contents.rstrip(b"\0")))
        yield choose.choice([contents[:at], contents[:at] + choose.randbytes(2) + contents[at + 2 :]])


def test_a_damaged_trace(work):
    shutil.copytree(Path(__file__).parent / "data/version_1", work.trace)
    file = work.files()[0]
    commands = [("report",), ("explain",), ("diff", "trace")]
    commands += [("export", "-o", f"out.{kind}") for kind in ("html", "sqlite", "pftrace")]
    for number, contents in enumerate(damaged(file.read_bytes(), 36)):
        file.write_bytes(contents)
        assert status_within_limits(work, *commands[number % len(commands)], "trace") == 0


@pytest.mark.parametrize("name", ["m.onnx", "x.npy"])
def test_a_damaged_model_or_array(work, name):
    model = Model(17)
    x = model.input(np.ones((1, 2, 3, 3), "f"), "x")
    model.output(model.node("Conv", x, model.initializer(np.ones((2, 2, 1, 1), "f")), strides=[2, 1]))
    model.save(work.folder / "m.onnx")
    np.save(work.folder / "x.npy", model.feeds["x"])
    statuses = set()
    for contents in damaged((work.folder / name).read_bytes(), 40):
        (work.folder / name).write_bytes(contents)
        statuses.add(status_within_limits(work, "model", "m.onnx", "--input", "x.npy", "--runs", 1))
    assert statuses == {0, 2}


def test_an_empty_array_with_a_huge_axis_costs_nothing(work):
    model = Model(17)
    model.output(model.node("Relu", model.input(np.ones((1, 0), "f"), "x", ["n", 0])))
    model.save(work.folder / "m.onnx")
    with open(work.folder / "x.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": True, "shape": (1_900_000_000, 0)})
    assert status_within_limits(work, "model", "m.onnx", "--input", "x.npy", "--runs", 1) == 0
