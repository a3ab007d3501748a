"""`kernlap model` on files as exporters and caches write them, and on values that are hard to get right."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from harness import flowing
from onnx import numpy_helper
from onnx_models import Model, pocl_workspace, run_model


@pytest.fixture
def pocl(tmp_path):
    return pocl_workspace(tmp_path)


def write(work, text, opset=17):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}, "own": 1]> graph {text}')
    onnx.save(model, str(work.folder / "m.onnx"))
    return model


def run(work, *options, path="m.onnx", status=0, **inputs):
    for name, values in inputs.items():
        np.save(work.folder / f"{name}.npy", values)
        options += ("--input", f"{name}={name}.npy")
    done = work.kernlap("model", path, "--runs", 1, "--save-outputs", "out", *options, status=status)
    return np.load(work.folder / "out/output_0.npy") if status == 0 else flowing(done.stderr)


@pytest.mark.parametrize("form", ["cpu", "gpu"])
def test_long_sums_stay_accurate(pocl, form):
    near_100 = np.random.default_rng(0).normal(100, 1, (1, 1, 2048, 2048)).astype(np.float32)
    model = Model(17)
    plane, constant = model.input(near_100), model.input(np.full_like(near_100, 1234.567))
    model.output(model.node("AveragePool", plane, kernel_shape=[2048, 2048]))
    model.output(model.node("ReduceMean", plane))
    model.output(model.node("ReduceMean", constant))
    scale, shift = (model.initializer(np.float32([value])) for value in (2, 0.5))
    model.output(model.node("InstanceNormalization", constant, scale, shift))
    pooled, mean, constant_mean, normalised = run_model(pocl, model, "--kernels", form, "--runs", 1)[0]
    assert [pooled.item(), mean.item()] == pytest.approx([near_100.mean(dtype=np.float64)] * 2, rel=1e-6)
    assert constant_mean.item() == pytest.approx(1234.567, rel=2e-6)
    assert np.all(normalised == 0.5)


def test_a_window_far_larger_than_its_input_reads_only_the_input(pocl):
    # Walking these 10^10 taps for each channel would outlast any test.
    write(
        pocl,
        """(float[1,64,2,2] x) => (float[1,64,1,1] y) {
        y = AveragePool<kernel_shape=[100000,100000], strides=[100000,100000], ceil_mode=1>(x) }""",
    )
    values = np.arange(256, dtype=np.float32).reshape(1, 64, 2, 2)
    assert np.array_equal(run(pocl, x=values), values.mean((2, 3), keepdims=True))


def test_clip_without_bounds_keeps_to_finite_numbers(pocl):
    write(pocl, "(float[3] x) => (float[3] y) { y = Clip(x) }")
    most = np.finfo(np.float32).max
    assert run(pocl, x=np.float32([-np.inf, 1, np.inf])).tolist() == [-most, 1, most]


def test_an_old_batch_normalisation_with_five_outputs_uses_the_batchs_own_statistics(pocl):
    write(
        pocl,
        """(float[2,1,2] x) => (float[2,1,2] y) <float[1] one = {1}, float[1] zero = {0}, float[1] far = {9}> {
        y, a, b, c, d = BatchNormalization(x, one, zero, far, far) }""",
        opset=9,
    )
    values = np.float32([[[1, 2]], [[3, 8]]])
    assert run(pocl, x=values) == pytest.approx((values - values.mean()) / values.std(), abs=1e-4)


def test_a_models_own_functions_are_expanded_with_their_attributes(pocl):
    header = '<domain: "own", opset_import: ["": 17, "own": 1]>'
    write(
        pocl,
        f"""(float[2] x) => (float[2] y) {{ t = own.Twice<slope = 0.5>(x)  y = own.Leak(t) }}
        {header} Twice <slope> (a) => (b) {{ t = own.Leak<rate: float = @slope>(a)
            b = own.Leak<rate: float = @slope>(t) }}
        {header} Leak <rate> (a) => (b) {{ t = LeakyRelu<alpha: float = @rate>(a)  b = Add(t, t) }}""",
    )
    assert run(pocl, x=np.float32([-100, 1])) == pytest.approx([-2, 8])
    write(pocl, f"(float[2] x) => (float[2] y) {{ y = own.Loop(x) }} {header} Loop (a) => (b) {{ b = own.Loop(a) }}")
    assert "its function own.Loop calls itself" in run(pocl, status=2)


def test_a_model_and_its_weights_may_be_links_into_one_store(pocl):
    model = write(pocl, "(float[4] x) => (float[4] y) { y = Add(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.float32([1, 2, 3, 4]), "w"))
    blobs, snapshot = pocl.folder / "blobs", pocl.folder / "snapshots/main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    onnx.save(model, str(blobs / "m.onnx"), save_as_external_data=True, location="m.data", size_threshold=0)
    for name, blob in ("m.onnx", "aa"), ("m.data", "bb"):
        (snapshot / name).symlink_to("../../blobs/" + (blobs / name).rename(blobs / blob).name)
    assert run(pocl, path=snapshot / "m.onnx", x=np.ones(4)).tolist() == [2, 3, 4, 5]
    (blobs / "bb").rename(pocl.folder / "secret")
    (blobs / "bb").symlink_to("../secret")
    assert "outside the model's folder" in run(pocl, path=snapshot / "m.onnx", status=2)


def test_an_input_with_a_default_may_be_given_as_a_tensor_file(pocl):
    model = write(pocl, "(float[2] x, float[2] b) => (float[2] y) { y = Add(x, b) }")
    model.graph.initializer.append(numpy_helper.from_array(np.float32([1, 2]), "b"))
    onnx.save(model, str(pocl.folder / "m.onnx"))
    onnx.save_tensor(numpy_helper.from_array(np.float32([10, 20])), str(pocl.folder / "b.pb"))
    assert run(pocl, x=np.ones(2)).tolist() == [2, 3]
    assert run(pocl, "--input", "b=b.pb", x=np.ones(2)).tolist() == [11, 21]
    (pocl.folder / "b.pb").write_text("10, 20")
    assert "b.pb: it is not an ONNX tensor" in run(pocl, "--input", "b=b.pb", status=2)


def test_open_dimensions_are_set_by_their_names_and_none_is_no_name(pocl):
    write(pocl, "(float[batch,length] x, float[length] b) => (float[batch,length] y) { y = Add(x, b) }")
    assert run(pocl, "--shape", "length=5", "--shape", "batch=3").shape == (3, 5)
    assert "'length' is one dimension" in run(pocl, "--shape", "length=5x2", status=2)
    write(pocl, "(float[None,None] x) => (float[None,None] y) { y = Neg(x) }")
    assert run(pocl, x=np.ones((2, 3))).shape == (2, 3)


def test_a_value_that_its_input_cannot_hold_is_refused(pocl):
    write(pocl, "(uint8[2] x) => (float[2] y) { y = Cast<to = 1>(x) }")
    assert run(pocl, x=np.int64([0, 255])).tolist() == [0, 255]
    assert "is uint8, which cannot hold the 400 in x.npy" in run(pocl, x=np.int64([1, 400]), status=2)
    assert "is uint8, but x.npy holds floats" in run(pocl, x=np.float64([1, 2]), status=2)


def test_a_batch_of_zero_gets_a_warning(pocl):
    write(pocl, "(float[0,3] x) => (float[0,3] y) { y = Neg(x) }")
    assert "The input 'x' is 0x3, which is empty" in flowing(pocl.kernlap("model", "m.onnx", "--runs", 1).stdout)


def test_totals_by_operator_add_up_to_the_layers(pocl):
    write(
        pocl, "(float[64,64] x) => (float[64,64] y) { a = MatMul(x, x)  b = Softmax(a)  c = MatMul(b, x)  y = Relu(c) }"
    )
    report = json.loads(pocl.kernlap("model", "m.onnx", "--runs", 3, "--by", "type", "--format", "json").stdout)
    rows = {row["name"]: (row["layers"], row["operations"]) for row in report["rows"]}
    assert rows == {"MatMul": (2, 4 * 64**3), "Softmax": (1, None)}
    assert sum(row["inference_ns"] for row in report["rows"]) == report["inference_ns"]
    assert sum(row["share"] for row in report["rows"]) == pytest.approx(1)
