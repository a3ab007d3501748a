"""`kernlap model` on the fake driver, which holds no data: its table, and what it refuses."""

import csv
import json

import numpy as np
import onnx
import pytest
from harness import flowing
from onnx_models import Model, run_model

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 4\n"


@pytest.fixture(autouse=True)
def _measure_peaks_once(work, tmp_path_factory):
    work.environment["KERNLAP_CACHE"] = tmp_path_factory.getbasetemp() / "cache"


def floats(*shape):
    return np.ones(shape, np.float32)


def small_network(shape=(1, 2, 4, 4)):
    model = Model(17)
    value = model.input(floats(1, 2, 4, 4), "image", shape)
    value = model.node("Conv", value, model.initializer(floats(3, 2, 1, 1), "weights"), name="/stem/Conv")
    value = model.node("BatchNormalization", value, *[model.initializer(floats(3))] * 4, name="norm")
    value = model.node("Flatten", model.node("Relu", value, name="=relu\x1b"), name="flat")
    model.output(model.node("Softmax", model.node("Neg", value, name="neg"), name=""))
    return model


def refusal(work, model, *options):
    if model is not None:
        model.save(work.folder / "m.onnx")
    result = work.kernlap("model", "m.onnx", *options, status=2)
    assert result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("shape", ["[5,2,3,3]", "(5, 2, 3, 3,)", "5X2X3X3", "5*2*3*3", "5 2 3 3", "image=[5, 2, 3, 3]"])
def test_a_shape_has_its_usual_spellings(work, shape):
    small_network(("batch", 2, "side", "side")).save(work.folder / "m.onnx")
    report = json.loads(work.kernlap("model", "m.onnx", "--shape", shape, "--runs", 1, "--format", "json").stdout)
    assert report["rows"][0]["inputs"].startswith("5x2x3x3")


def test_too_many_nodes_are_refused(work):
    model = small_network()
    model.graph.node.extend([onnx.NodeProto(op_type="Relu")] * 100_000)
    assert "nodes are over the limit of 100000" in refusal(work, model)


def test_each_node_has_a_row_and_their_times_add_up_to_the_traces(work):
    _, report = run_model(work, small_network(), "--runs", 3, "-o", work.trace, "--on-host", "neg")
    rows = {row["name"]: row for row in report["rows"]}
    assert [(name, row["status"], row["fused_into"], row["kernel"], row["count"]) for name, row in rows.items()] == [
        ("/stem/Conv", "executed", None, "conv", 3),
        ("norm", "fused", "/stem/Conv", None, 0),
        ("=relu\x1b", "fused", "/stem/Conv", None, 0),
        ("flat", "optimised out", None, None, 0),
        ("neg", "executed", None, "ReadBuffer + WriteBuffer", 6),
        ("Softmax_5", "executed", None, "softmax", 3),
    ]
    conv = rows["/stem/Conv"]
    assert (conv["inputs"], conv["outputs"]) == ("1x2x4x4, 3x2x1x1", "1x3x4x4")
    assert (conv["operations"], conv["bytes"]) == (2 * 2 * 3 * 16, 4 * (32 + 6 + 3 + 48))
    assert (rows["neg"]["inference_ns"], rows["neg"]["gbytes_per_second"]) == (2000, None)
    assert rows["neg"]["host_ns"] > 0
    assert sum(row["total_ns"] for row in rows.values()) == sum(work.column("total_ns", "queue").values())
    assert work.counts("layer")["/stem/Conv"] == 3
    assert 0 < report["latency_ns"]["min"] <= report["latency_ns"]["median"] <= report["latency_ns"]["p99"]


def test_names_stay_text_in_the_table_and_in_csv(work):
    small_network().save(work.folder / "m.onnx")
    table = work.kernlap("model", "m.onnx", "--runs", 1).stdout
    assert "=relu\\x1b: Relu, fused into /stem/Conv" in table
    assert "Conv as conv: 1x2x4x4, 3x2x1x1 -> 1x3x4x4" in table
    assert max(map(len, table.splitlines())) <= 80
    rows = list(csv.DictReader(work.kernlap("model", "m.onnx", "--runs", 1, "--format", "csv").stdout.splitlines()))
    assert rows[2]["name"] == "'=relu\\x1b"


def test_without_usable_stamps_only_the_latency_is_known(work):
    work.environment["KERNLAP_FAKE"] = "rusticl"
    work.environment["KERNLAP_CACHE"] = work.folder
    _, report = run_model(work, small_network(), "--runs", 3)
    conv = report["rows"][0]
    assert [conv[key] for key in ("count", "total_ns", "inference_ns", "gflops", "share")] == [
        3,
        None,
        None,
        None,
        None,
    ]
    assert report["inference_ns"] is None
    assert report["warnings"]


def test_a_model_with_no_kernel_finishes(work):
    model = Model(17)
    model.output(model.node("Identity", model.input(floats(2))))
    _, report = run_model(work, model)
    assert ([row["count"] for row in report["rows"]], report["inference_ns"]) == ([0], 0)


def test_open_dimensions_come_from_options_and_only_the_first_has_a_default(work):
    small_network(("batch", 2, "side", "side")).save(work.folder / "m.onnx")
    report = json.loads(work.kernlap("model", "m.onnx", "--shape", "image=5x2x3x3", "--format", "json").stdout)
    assert (report["rows"][0]["outputs"], report["warnings"]) == ("5x3x3x3", [])
    assert "'image' is [batch]x2x[side]x[side]. Choose its shape, with --shape image=" in refusal(work, None)
    assert "give each open size by its name: --shape side=N" in refusal(work, None)
    assert "where side is already 3" in refusal(work, None, "--shape", "image=1x2x3x4")
    small_network(("batch", 2, 4, 4)).save(work.folder / "m.onnx")
    assert "so its first dimension is 1" in flowing(work.kernlap("model", "m.onnx", "--runs", 1).stdout)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--shape", "image=1x3x4x4"], "the input 'image' is 1x2x4x4, but was given as 1x3x4x4"),
        (["--shape", "picture=1"], "no input named 'picture'. The inputs are 'image'"),
        (["--shape", "image=1x-2"], "'1x-2' is not a shape"),
        (["--input", "image=none.npy"], "cannot read none.npy"),
        (["--device", "abacus"], "no OpenCL device matches 'abacus'"),
        (["--on-host", "/stem/Conv"], "Conv (host, float32, row_major) is not registered"),
        (["--runs", "0"], "--runs"),
    ],
)
def test_a_wrong_option_is_named(work, options, cause):
    assert cause in refusal(work, small_network(), *options)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "m.onnx: it is empty"),
        (b"<!DOCTYPE html><html>", "m.onnx: it is not an ONNX model"),
        (b"PK\x03\x04 a PyTorch checkpoint", "m.onnx: it is not an ONNX model"),
        (LFS_POINTER, "m.onnx: it is a Git LFS pointer"),
        (b"\xef\xbb\xbf" + LFS_POINTER.replace(b"\n", b"\r\n"), "m.onnx: it is a Git LFS pointer"),
        (Model(5).proto.SerializeToString(), "m.onnx: it uses opset 5"),
    ],
)
def test_a_file_that_is_no_model_is_named(work, contents, cause):
    (work.folder / "m.onnx").write_bytes(contents)
    assert cause in refusal(work, None)


def test_a_model_cut_anywhere_is_said_to_be_cut(work):
    whole = small_network().proto.SerializeToString()
    for length in (1, 2, 40, len(whole) // 2, len(whole) - 6, len(whole) - 1):
        (work.folder / "m.onnx").write_bytes(whole[:length])
        assert "cut short" in refusal(work, None)


def test_all_that_is_unsupported_is_listed_at_once(work):
    model = Model(17)
    value = model.node("StringSplit", model.node("StringSplit", model.input(floats(2)), name="first"))
    value = model.node("Add", value, model.raw_initializer(17, [2], bytes(2)))
    value = model.node("Cast", model.node("Resize", value, name="up", mode="lanczos"), name="text", to=8)
    branch = onnx.helper.make_graph([onnx.helper.make_node("Mystery", [value], ["z"], "deep")], "branch", [], [])
    branch.output.add(name="z")
    value = model.node("If", model.input(np.bool_(True)), name="choice", then_branch=branch, else_branch=branch)
    model.output(model.node("Gelu", value, name="theirs", domain="com.example"))
    assert (
        "5 unsupported operators: Cast to string (node 'text'), Mystery (node 'choice/deep' and 1 more), "
        "Resize in the mode 'lanczos' (node 'up'), StringSplit (node 'first' and 1 more), "
        "com.example.Gelu (node 'theirs'); 1 unsupported type: float8e4m3fn (tensor 'constant"
    ) in refusal(work, model)


def test_a_file_cannot_name_kernlaps_own_operators(work):
    model = Model(17)
    model.output(model.node("Attention", model.input(floats(2)), name="theirs", domain="kernlap"))
    assert "1 unsupported operator: kernlap.Attention (node 'theirs')" in refusal(work, model)


def test_float64_is_refused_where_the_device_lacks_it_and_the_host_cannot_help(work):
    model = Model(17)
    model.output(model.node("Softmax", model.input(np.ones(2))))
    assert "the device has no float64" in refusal(work, model)


def test_subgraphs_nest_only_so_deep(work):
    model = Model(17)
    condition = model.input(np.bool_(True))
    node = onnx.helper.make_node("Not", [condition], ["y"])
    for _ in range(33):
        outer = onnx.NodeProto(op_type="If", input=[condition], output=["y"])
        branch = outer.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
        branch.node.add().CopyFrom(node)
        branch.output.add(name="y")
        node = outer
    model.graph.node.add().CopyFrom(node)
    model.output("y")
    assert "its subgraphs nest over 32 deep" in refusal(work, model)


def test_a_faulty_graph_names_its_node(work):
    def graph(*nodes):
        model = Model(17)
        model.input(floats(2, 3), "x")
        for operator, *inputs, output in nodes:
            model.node(operator, *inputs, outputs=[output], name=f"makes {output}")
        model.output("y")
        return refusal(work, model)

    assert "cycle: node 'makes a'" in graph(("Relu", "a", "y"), ("Add", "x", "a", "a"))
    assert "node 'makes y' reads 'z', which nothing makes" in graph(("Relu", "z", "y"))
    assert "'y' is defined twice" in graph(("Relu", "x", "y"), ("Neg", "x", "y"))
    assert "node 'makes y' (MatMul): 2x3 and 2x3 cannot be multiplied" in graph(("MatMul", "x", "x", "y"))
    assert "node 'makes y' (Conv): input 1 is missing" in graph(("Conv", "x", "y"))


def test_a_view_has_no_second_output(work):
    model = Model(17)
    model.output(model.node("Identity", model.input(floats(2)), outputs=["y", "z"], name="same")[1])
    assert "node 'same' (Identity): it has no further output to give as 'z'" in refusal(work, model)


def test_an_input_that_decides_a_shape_must_be_given(work):
    model = Model(17)
    scales = model.node("Abs", model.input(np.float32([1, 3]), "scales"))
    model.output(model.node("Resize", model.input(floats(2, 2)), None, scales))
    assert "'scales' decides a shape, so its contents are needed" in refusal(work, model)
    assert run_model(work, model)[0][0].shape == (2, 6)


@pytest.mark.parametrize(
    ("elements", "copies", "cause"),
    [
        (1 << 60, 1, "is too large: the limit is"),
        (1 << 23, 1, "the tensor 'large0' (8388608) is too large for the device"),
        (1 << 22, 5, "the model is too large for the device"),
    ],
)
def test_a_model_too_large_for_the_device_is_refused(work, elements, copies, cause):
    model = Model(17)
    source, shape = model.input(floats(1)), model.initializer(np.int64([elements]))
    for copy in range(copies):
        model.output(model.node("Expand", source, shape, outputs=[f"large{copy}"]))
    assert cause in refusal(work, model)


def test_external_weights_are_read_only_from_inside_the_models_folder(work):
    folder = work.folder / "model"
    folder.mkdir()
    (work.folder / "secret").write_bytes(bytes(24))
    (folder / "link").symlink_to("../secret")
    (folder / "short").write_bytes(bytes(23))
    (folder / "pointer").write_bytes(LFS_POINTER)
    for location, cause in [
        ("../secret", "outside the model's folder"),
        (str(work.folder / "secret"), "outside the model's folder"),
        ("link", "outside the model's folder"),
        ("gone", "its external weights are missing"),
        ("short", "short is cut short"),
        ("pointer", "pointer is a Git LFS pointer"),
    ]:
        model = small_network()
        weights = model.graph.initializer[0]
        weights.ClearField("raw_data")
        weights.data_location = onnx.TensorProto.EXTERNAL
        weights.external_data.add(key="location", value=location)
        model.save(folder / "m.onnx")
        message = work.kernlap("model", "model/m.onnx", status=2).stderr
        assert "model/m.onnx: the tensor 'weights'" in message
        assert cause in message


def test_an_array_that_cannot_be_used_is_refused_by_name(work):
    def saved(save, array):
        with (work.folder / "x.npy").open("wb") as file:
            save(file, array)
        return refusal(work, small_network(), "--input", "image=x.npy")

    assert "x.npy: its type '<c8' is not supported" in saved(np.save, np.ones(2, np.complex64))
    assert "x.npy: its type '|O' is not supported" in saved(np.save, np.array([{}]))
    assert "x.npy: it holds records" in saved(np.save, np.zeros(2, "f4,i4"))
    assert "x.npy has no array named 'image'" in saved(lambda file, x: np.savez(file, x, x), floats(2))
    assert "x.npy: it is a zip archive that is cut" in saved(lambda file, x: (np.savez(file, x), file.truncate(99)), 1)
    assert "x.npy: the array 'arr_0': its type '<c8'" in saved(np.savez_compressed, np.ones(2, np.complex64))
    assert "x.npy: it is not a .npy file" in saved(np.savetxt, floats(2))
    assert "x.npy: it is cut short" in saved(lambda file, x: (np.save(file, x), file.truncate(130)), floats(2))
    assert "is 1x2x4x4, but was given as 2x4x4" in saved(np.save, floats(2, 4, 4))


def test_a_bad_model_replaces_no_trace_and_a_trace_needs_force(work):
    run_model(work, small_network(), "-o", work.trace)
    assert "Add --force" in refusal(work, None, "-o", work.trace)
    refusal(work, Model(17), "-o", work.trace, "--force")
    assert work.counts()["conv"] == 1


def test_outputs_may_go_into_the_traces_folder_and_another_models_are_pointed_out(work):
    small_network().save(work.folder / "m.onnx")
    command = ("model", "m.onnx", "--runs", 1, "-o", "trace", "--save-outputs", "trace/arrays")
    assert work.kernlap(*command).stderr == ""
    assert np.load(work.trace / "arrays/output_0.npy").shape == (1, 48)
    assert "(model)" not in work.rows("layer")
    (work.trace / "arrays/output_1.npy").write_text("older")
    assert "output_1.npy and any later outputs are not from this model" in work.kernlap(*command, "--force").stderr
