"""How `kernlap model` sums and folds a network of repeated blocks, on the fake driver."""

import csv
import json

import numpy as np
import pytest
from harness import flowing
from onnx_models import Model

BLOCKS = 6


@pytest.fixture(autouse=True)
def _measure_peaks_once(work, tmp_path_factory):
    work.environment["KERNLAP_CACHE"] = tmp_path_factory.getbasetemp() / "cache"


def profile(work, *options, named=True):
    """Runs a network of equal blocks, whose nodes are named as PyTorch names them or not at all."""
    model = Model(17)
    value = model.input(np.ones((4, 8), np.float32))
    weights = model.initializer(np.ones((8, 8), np.float32))
    for block in range(BLOCKS):
        for module, operator, *others in [
            ("attention/query", "MatMul", weights),
            ("attention", "Softmax"),
            ("attention", "Identity"),
            ("mlp", "MatMul", weights),
            ("mlp", "Relu"),
        ]:
            name = f"/encoder/layer.{block}/{module}/{operator}" if named else ""
            value = model.node(operator, value, *others, name=name)
    model.output(model.node("Softmax", value, name="last"))
    model.save(work.folder / "m.onnx")
    return work.kernlap("model", "m.onnx", "--runs", 3, *options).stdout


def test_the_table_leads_with_totals_and_shows_a_repeated_block_once(work):
    table = profile(work)
    assert table.index("Operators, for") < table.lower().index("modules, for") < table.index("Layers, for")
    assert f"\nencoder/layer.* x{BLOCKS} " in table
    assert table.count("\n  attention/Softmax ") == 1
    assert "layer.3" not in table
    assert "fused: Relu" in flowing(table)
    assert f"Optimised out: {BLOCKS} Identity" in table
    assert max(map(len, table.splitlines())) <= 80


def test_blocks_fold_without_names(work):
    assert f"(block) x{BLOCKS} " in profile(work, named=False)


def test_by_layer_and_the_other_formats_have_every_node(work):
    names = [row["name"] for row in json.loads(profile(work, "--format", "json"))["rows"]]
    assert len(names) == 5 * BLOCKS + 1
    table = profile(work, "--by", "layer")
    assert [name for name in names if name not in table] == []


def test_modules_add_up_to_the_whole(work):
    report = json.loads(profile(work, "--by", "module", "--format", "json"))
    rows = {row["name"]: row for row in report["rows"]}
    attention = rows["encoder/layer.*/attention"]
    assert (attention["copies"], attention["layers"], attention["parent"]) == (BLOCKS, 2 * BLOCKS, "encoder/layer.*")
    assert sum(row["self_ns"] for row in rows.values()) == report["inference_ns"]
    assert sum(row["inference_ns"] for row in rows.values() if row["parent"] is None) == report["inference_ns"]
    in_csv = csv.DictReader(profile(work, "--by", "module", "--format", "csv").splitlines())
    assert {row["name"] for row in in_csv} == set(rows)
    table = profile(work, "--by", "module")
    assert "\n    query " in table
    assert "Layers, for" not in table
