"""`kernlap model` on models whose shapes change, that have subgraphs or patterns, or that decode."""

import json
import re

import numpy as np
import pytest
from harness import BUILD
from language_models import greedy_tokens, group_attention, language_model, logits_of
from onnx import helper
from onnx_models import Model, oclgrind_workspace, pocl_workspace, run_model
from operators import FAMILIES, make_cases

PROMPT = [3, 14, 15, 9, 26]


@pytest.fixture
def pocl(tmp_path):
    return pocl_workspace(tmp_path)


def refusal(work, model, *options):
    model.save(work.folder / "m.onnx")
    np.savez(work.folder / "inputs.npz", **model.feeds)
    return work.kernlap("model", "m.onnx", "--input", "inputs.npz", *options, status=2).stderr


@pytest.mark.parametrize("cache", ["in place", "copied", "none"])
def test_decoding_gives_the_greedy_tokens_and_profiles_the_prompt_apart(pocl, cache):
    language_model(cache).save(pocl.folder / "m.onnx")
    np.save(pocl.folder / "prompt.npy", np.int64([PROMPT]))
    options = ("--input", "input_ids=prompt.npy", "--decode", 12, "--runs", 3, "--format", "json")
    report = json.loads(pocl.kernlap("model", "m.onnx", *options).stdout)
    assert report["tokens"] == greedy_tokens(PROMPT, 12)
    assert len(set(report["tokens"])) > 2
    assert (report["inferences"], report["prompt"]["inferences"], report["prompt"]["length"]) == (12, 3, 5)
    assert report["tokens_per_second"] > 0
    assert report["prompt"]["rows"][0]["outputs"] == "1x5x16"
    kernels = {kernel for row in report["rows"] for kernel in (row["kernel"] or "").split(" + ")}
    assert ("extend_cache" in kernels, "concat" in kernels) == (cache == "in place", cache == "copied")
    assert ("remap" in kernels) == (cache == "copied")


def test_the_generating_example_goes_on_from_its_cache(pocl):
    language_model("in place").save(pocl.folder / "m.onnx")
    first = greedy_tokens(PROMPT, 256)
    end = next(token for token in first if first.index(token) > 1)
    first = first[: first.index(end)]
    second = [*greedy_tokens([*PROMPT, *first, 7], 256), end]
    with pocl.start(BUILD / "examples/generate", "m.onnx", end) as example:
        answers = example.communicate(f"{' '.join(map(str, PROMPT))}\n7\n")[0].splitlines()
    assert answers == [*map(str, first), "", *map(str, second[: second.index(end)]), ""]


def test_what_cannot_be_decoded_is_named(pocl):
    model = language_model("in place")
    model.feeds = {"input_ids": np.int64([[1, 2], [3, 4]])}
    assert "--decode takes one prompt" in refusal(pocl, model, "--decode", 1)
    model.feeds = {"input_ids": np.int64([[1, 2]]), "attention_mask": np.int64([[0, 1]])}
    assert "--decode sets the input 'attention_mask' itself" in refusal(pocl, model, "--decode", 1)
    model.feeds = {"input_ids": np.int64([[1, 50]])}
    assert "node 'embedding': the index 50 is outside an axis of 50" in refusal(pocl, model, "--decode", 1)
    model.graph.output[0].name = "present.0.key"
    assert "needs the input 'input_ids' and the output 'logits'" in refusal(pocl, model, "--decode", 1)


@pytest.mark.parametrize("form", ["cpu", "gpu"])
def test_a_new_length_or_batch_builds_no_program(tmp_path, form):
    work = oclgrind_workspace(tmp_path)
    cache = work.environment["KERNLAP_CACHE"] = tmp_path / "cache"
    model, built = language_model("none"), []
    for shape in [(1, 5), (1, 37), (3, 2), (2, 1)]:
        tokens = model.feeds["input_ids"] = np.random.default_rng(1).integers(0, 50, shape)
        [logits], _ = run_model(work, model, "--kernels", form)
        np.testing.assert_allclose(logits, [logits_of(row) for row in tokens], atol=1e-4)
        built.append(len(list((cache / "programs").iterdir())))
    assert built == [built[0]] * 4


def test_a_pattern_is_one_layer_whose_row_leads_back_to_its_nodes(pocl):
    model = language_model("none")
    model.feeds["input_ids"] = np.int64([PROMPT])
    [fused], report = run_model(pocl, model)
    rows = {row["name"]: row for row in report["rows"]}
    assert list(rows) == [node.name for node in model.graph.node]
    assert [(rows[name]["type"], rows[name]["count"]) for name in ("attention", "norm")] == [
        ("Attention", 1),
        ("LayerNormalization", 1),
    ]
    assert [rows[name]["fused_into"] for name in ("scores", "softmax", "mean")] == ["attention", "attention", "norm"]
    assert {row["fused_into"] for row in rows.values() if row["type"] == "Transpose"} == {"attention"}
    [apart], report = run_model(pocl, model, "--no-fuse")
    assert "fused" not in {row["status"] for row in report["rows"]}
    np.testing.assert_allclose(fused, apart, atol=1e-4)


def test_each_kind_of_pattern_is_found(work):
    found = {
        row["type"]
        for opset in FAMILIES["patterns"].CASES
        for row in run_model(work, make_cases("patterns", opset, 1).model)[1]["rows"]
    }
    assert found >= {"LayerNormalization", "RMSNormalization", "Gelu", "RotaryEmbedding", "Attention"}


def test_float16_is_asked_for_and_says_how_far_the_outputs_moved(pocl):
    model = language_model("none")
    model.feeds["input_ids"] = np.int64([PROMPT])
    [exact], report = run_model(pocl, model)
    assert (report["precision"], report["deviation"]) == ("float32", None)
    [halved], report = run_model(pocl, model, "--precision", "float16", "--stored-types")
    assert (halved.dtype, report["precision"]) == (np.float32, "float16")
    assert report["deviation"] == pytest.approx(np.linalg.norm(halved - exact) / np.linalg.norm(exact), 1e-3)
    assert 1e-5 < report["deviation"] < 1e-2
    layers = [row for row in report["rows"] if row["status"] == "executed"]
    assert {"Attention", "LayerNormalization"} <= {row["type"] for row in layers}
    assert all(row["outputs"].startswith("float16") for row in layers)


def test_float16_that_overflows_says_so(pocl):
    model = Model(17)
    x = model.input(np.full((2, 2), 300, "f"))
    model.output(model.node("MatMul", model.node("MatMul", x, x), model.initializer(np.eye(2, dtype="f"))))
    assert run_model(pocl, model, "--precision", "float16")[1]["deviation"] is None
    table = pocl.kernlap("model", "m.onnx", "--input", "input_0.npy", "--precision", "float16").stdout
    assert "float16, in which an output overflows" in table


def doubling_loop(limit):
    """Doubles `x` until it reaches `limit`."""
    model = Model(17)
    nodes = [
        helper.make_node("Add", ["value", "value"], ["doubled"], "double"),
        helper.make_node("Less", ["doubled", model.input(np.float32(limit), "limit")], ["goes on"], "test"),
    ]
    body = helper.make_graph(nodes, "body", [], [])
    for values, names in ((body.input, ["trip", "went on", "value"]), (body.output, ["goes on", "doubled"])):
        values.extend(helper.make_empty_tensor_value_info(name) for name in names)
    model.output(
        model.node(
            "Loop", None, model.initializer(np.bool_(True)), model.input(np.float32(1), "x"), name="loop", body=body
        )
    )
    return model


def test_a_bodys_layers_stand_under_their_node_with_all_their_runs(pocl):
    [result], report = run_model(pocl, doubling_loop(20), "--runs", 3, "-o", pocl.trace)
    assert result == 32
    rows = [(row["name"], row["within"], row["runs"], row["count"]) for row in report["rows"]]
    assert rows == [("loop", None, None, 15), ("loop/double", "loop", 5, 15), ("loop/test", "loop", 5, 15)]
    assert sum(row["total_ns"] for row in report["rows"]) == sum(pocl.column("total_ns", "queue").values())


def test_a_loop_over_nothing_gives_an_empty_result_of_the_right_shape(pocl):
    model = Model(17)
    body = helper.make_graph(
        [helper.make_node("Gather", [model.input(np.zeros((0, 3), "f")), "trip"], ["row"])], "body", [], []
    )
    for values, names in ((body.input, ["trip", "goes on"]), (body.output, ["goes on", "row"])):
        values.extend(helper.make_empty_tensor_value_info(name) for name in names)
    model.output(model.node("Loop", model.initializer(np.int64(0)), None, body=body))
    assert run_model(pocl, model)[0][0].shape == (0, 3)


def test_a_nan_among_the_keys_is_not_hidden(pocl):
    model = Model(17)
    operands = [model.input(np.full((1, 1, 16), value, "f")) for value in (1, np.nan, 1)]
    model.output(group_attention(model, operands))
    assert np.isnan(run_model(pocl, model)[0][0]).all()


def test_a_layers_work_on_the_host_is_pointed_out(pocl):
    model = Model(17)
    model.output(model.node("Det", model.input(np.eye(3, dtype="f")), name="determinant"))
    model.save(pocl.folder / "m.onnx")
    assert re.search(r"On the host: +\S+s besides, in Det", pocl.kernlap("model", "m.onnx", "--runs", 3).stdout)


def test_a_loop_without_an_end_meets_the_limit(pocl):
    model = doubling_loop(1)
    model.feeds["x"] = np.float32(0)
    assert "node 'loop' (Loop): it repeats over 10000 times" in refusal(pocl, model)


@pytest.mark.parametrize(
    ("operator", "operands", "message"),
    [
        ("GatherElements", [np.float32([1, 2]), np.int32([2])], "the index 2 is out of range"),
        ("GatherND", [np.float32([[1, 2]]), np.int64([[0, -3]])], "the index -3 is out of range"),
        ("ScatterND", [np.float32([1, 2]), np.int64([[2**40]]), np.float32([0])], f"the index {2**40} is out of range"),
        ("Div", [np.uint8([1, 2]), np.uint8([1, 0])], "it divides an integer by zero"),
    ],
)
def test_a_fault_on_the_device_names_its_node(pocl, operator, operands, message):
    model = Model(17)
    model.output(model.node("Abs", model.node(operator, *map(model.input, operands), name="culprit")))
    assert f"node 'culprit': {message}" in refusal(pocl, model)


def test_a_failure_on_random_inputs_says_that_they_were(pocl):
    model = Model(17)
    model.output(model.node("Gather", model.initializer(np.float32([1])), model.input(np.zeros(20, np.int64), "at")))
    model.save(pocl.folder / "m.onnx")
    assert "The values of 'at' were random" in pocl.kernlap("model", "m.onnx", status=2).stderr


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_come_and_go_by_name_in_wide_or_stored_types(pocl, save):
    model = Model(17)
    half, count = model.input(np.float16([0]), "in/h\N{DEGREE SIGN}"), model.input(np.uint8([0]), "count")
    model.output(model.node("Neg", half, outputs=["../out"]))
    model.output(model.node("Add", count, count, outputs=["sum"]))
    model.save(pocl.folder / "m.onnx")
    save(pocl.folder / "in.npz", **{half: np.array([1.5], ">f8"), count: np.int64([200])})
    for options, types in (((), ["float32", "int64"]), (["--stored-types"], ["float16", "uint8"])):
        pocl.kernlap("model", "m.onnx", "--input", "in.npz", "--runs", 1, "--save-outputs", "out.npz", *options)
        with np.load(pocl.folder / "out.npz") as saved:
            assert {name: array.tolist() for name, array in saved.items()} == {"../out": [-1.5], "sum": [144]}
            assert [array.dtype.name for array in saved.values()] == types
    model.feeds[half] = np.float32([1e6])
    assert "is float16, which cannot hold the 1000000" in refusal(pocl, model)
    assert "inputs.npz" in refusal(pocl, model, "--save-outputs", "inputs.npz")
    model.feeds = {"typo": np.float32([1])}
    assert "there is no input named 'typo'" in refusal(pocl, model)
