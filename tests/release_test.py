"""What release 1.0.0 offered still works. The files in tests/release/ come from it, and never change."""

import json
import lzma
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, PROGRAMS, SCENARIO
from onnx_models import KERNEL_CACHE, Model

RELEASE = Path(__file__).parent / "release"
ANSWERS = json.loads((RELEASE / "answers-1.0.0.json").read_text())


@pytest.fixture
def released(work):
    """A workspace with the release's trace, and a model."""
    shutil.copytree(RELEASE / "trace-1.0.0", work.trace)
    model = Model(17)
    model.output(model.node("Relu", model.input(np.ones((1, 2), "f"), "x", ["n", 2]), name="relu"))
    model.save(work.folder / "m.onnx")
    np.save(work.folder / "x.npy", model.feeds["x"])
    return work


@pytest.mark.skipif(platform.machine() != "x86_64", reason="The release's ABI was recorded on x86-64.")
def test_the_library_has_the_released_abi(work):
    library = BUILD / "lib/libkernlap.so.1"
    assert b".debug_info" in library.read_bytes()  # Without it, abidiff would compare only names.
    (work.folder / "released.abi").write_bytes(lzma.decompress((RELEASE / "libkernlap-1.0.0.abi.xz").read_bytes()))
    options = ("--no-added-syms", "--no-architecture", "--leaf-changes-only", "--suppressions")
    with work.start("abidiff", *options, RELEASE / "private_types.abignore", "released.abi", library) as abidiff:
        changes = abidiff.communicate()
    assert abidiff.returncode == 0, "".join(changes)


def test_a_program_written_for_the_release_prints_what_it_did(work):
    pocl = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "XDG_CACHE_HOME": KERNEL_CACHE}
    assert work.call(PROGRAMS / "released_program", env=pocl).stdout.splitlines() == [
        "pending 1",
        "failure 1",
        "c 100",
        "items 12",
        "queue 24 1 3 3",
        "network 4 9 2 square 1",
        "error 1",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "--version",
        "doctor",
        "run -o new -q --sample 2 --delay 1us --duration 1h --max-size 2GiB PROGRAM",
        "run --output trace --force --quiet --paused --annotations none,nvtx,itt,opencv,openmp -- PROGRAM",
        "run --delay=5ns --duration=2min --max-size=500MB PROGRAM",
        "report trace trace --by layer --split size,options,device,process,phase --format table",
        "report trace --format csv",
        "explain trace --format text",
        "diff trace trace --by kernel --split size,options,device --format csv --fail-above 10",
        "diff trace trace --format table --fail-above 10%",
        "export trace -o a.pftrace --from 1ms --to 100s",
        *(f"export trace --output a.{kind}" for kind in ("perfetto-trace", "json", "sqlite", "sqlite3", "db", "html")),
        "export trace trace -o a.html",
        "model m.onnx --device 0 --input x=x.npy --runs 2 --save-outputs out -o trace --force --format csv",
        "model m.onnx --shape x=1x2 --runs 1 --no-fuse --tune --queues 2 --kernels gpu --output new --format table",
        "model m.onnx --shape 1,2 --runs 1 --kernels cpu --on-host relu",
    ],
)
def test_a_released_command_line_is_accepted(released, line):
    words = line.replace("PROGRAM", f"{SCENARIO} launches 1 1 1").split()
    released.kernlap(*words, env={"KERNLAP_CACHE": released.folder / "cache"})


def keys_of(value, path=""):
    if isinstance(value, dict):
        return {key for name, inner in value.items() for key in (path + name, *keys_of(inner, f"{path}{name}."))}
    return {key for item in value for key in keys_of(item, path)} if isinstance(value, list) else set()


@pytest.mark.parametrize("line", ANSWERS["keys"])
def test_every_released_json_key_is_there(released, line):
    document = json.loads(released.kernlap(*line.split(), "--format", "json").stdout)
    assert set(ANSWERS["keys"][line].split()) - keys_of(document) == set()


@pytest.mark.parametrize("by", ANSWERS["rows"])
def test_the_releases_trace_gives_the_rows_that_it_gave_then(released, by):
    rows = {name: [row["count"], row["timed"], row["total_ns"]] for name, row in released.rows(by).items()}
    assert rows == ANSWERS["rows"][by]


def test_the_database_begins_each_released_table_with_its_columns(released):
    found = released.query("SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c")
    for table, columns in ANSWERS["tables"].items():
        assert [column for owner, column in found if owner == table][: len(columns.split())] == columns.split()
