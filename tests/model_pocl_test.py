"""`kernlap model` with real values: files as people save them, and the caches."""

import numpy as np
import onnx
import pytest
from harness import BUILD, flowing
from onnx_models import Model, pocl_workspace, run_model

VALUES = np.arange(24).reshape(2, 3, 4) - 5


@pytest.fixture
def pocl(tmp_path):
    return pocl_workspace(tmp_path)


def output_of(work, *arguments):
    work.kernlap("model", *arguments, "--runs", 1, "--save-outputs", "out")
    return np.load(work.folder / "out/output_0.npy")


def adding(addend):
    model = Model(17)
    model.output(model.node("Add", model.input(np.float32(VALUES), "a=b"), model.initializer(np.float32(addend))))
    return model


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<f2", "|i1", ">i4", "<i8"])
@pytest.mark.parametrize(("order", "version"), [("C", (1, 0)), ("F", (3, 0))])
def test_arrays_are_read_however_numpy_saved_them(pocl, dtype, order, version):
    adding(1).save(pocl.folder / "m.onnx")
    with (pocl.folder / "x=y.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asarray(VALUES, dtype, order), version)
    assert np.array_equal(output_of(pocl, "m.onnx", "--input", "a=b=x=y.npy"), VALUES + 1)


def test_the_only_inputs_file_needs_no_name_although_its_own_has_an_equals_sign(pocl):
    adding(1).save(pocl.folder / "m.onnx")
    np.save(pocl.folder / "rate=0.1.npy", VALUES)
    assert np.array_equal(output_of(pocl, "m.onnx", "--input", "rate=0.1.npy"), VALUES + 1)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_is_zero_far_below_zero_and_its_input_far_above(pocl, approximate):
    model = Model(20)
    values = np.float32([-1e4, -1e9, -1e30, 1e4, 1e30])
    model.output(model.node("Gelu", model.input(values), approximate=approximate))
    assert np.array_equal(run_model(pocl, model)[0][0], np.maximum(values, 0))


def test_external_weights_give_the_same_result_and_missing_inputs_are_seeded(pocl):
    model = adding(VALUES)
    model.save(pocl.folder / "m.onnx")
    (pocl.folder / "a folder").mkdir()
    onnx.save(model.proto, str(pocl.folder / "a folder/m.onnx"), save_as_external_data=True, size_threshold=0)
    assert len(list((pocl.folder / "a folder").iterdir())) == 2
    inline = output_of(pocl, "m.onnx")
    assert np.array_equal(output_of(pocl, "a folder/m.onnx"), inline)
    assert 0.5 < np.std(inline - VALUES) < 2


def test_a_gather_counts_only_the_bytes_that_it_moves(pocl):
    model = Model(17)
    table = model.initializer(np.ones((100, 8), np.float32))
    model.output(model.node("Gather", table, model.input(np.int64([3, -100])), outputs=["rows"]))
    [rows], report = run_model(pocl, model)
    assert report["rows"][0]["bytes"] == 2 * rows.nbytes


def test_an_output_that_holds_nan_is_pointed_out(pocl):
    model = Model(17)
    model.output(model.node("Sqrt", model.input(np.float16([-1])), outputs=["root"]))
    assert run_model(pocl, model)[1]["warnings"] == ["The output 'root' holds NaN."]


def test_scales_and_powers_that_rounding_could_spoil_are_exact(pocl):
    model = Model(17)
    data, scales = model.initializer(np.arange(20, dtype=np.float32)), model.initializer(np.float32([0.2]))
    model.output(
        model.node("Resize", data, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    )
    model.output(model.node("Pow", model.input(np.int64([4097, 2**53 + 1])), model.input(np.float32([2, 1]))))
    assert [array.tolist() for array in run_model(pocl, model)[0]] == [[0, 5, 10, 15], [4097**2, 2**53 + 1]]


def test_programs_and_peaks_are_cached_and_a_damaged_cache_is_rebuilt(pocl):
    cache = pocl.environment["KERNLAP_CACHE"] = pocl.folder / "cache"
    _, first = run_model(pocl, adding(2), "-o", pocl.trace)
    assert "clCreateProgramWithSource" not in pocl.counts("api")
    assert run_model(pocl, adding(2))[1]["peak_gflops"] == first["peak_gflops"] > 0

    [program] = (cache / "programs").iterdir()
    whole = program.read_bytes()
    program.write_bytes(whole[: len(whole) // 2])
    assert np.array_equal(run_model(pocl, adding(2))[0][0], VALUES + 2)
    assert program.stat().st_size > len(whole) // 2

    # A link could have been planted by another user, and a built program is code.
    program.symlink_to(program.rename(pocl.folder / "planted"))
    run_model(pocl, adding(2), "--runs", 1)
    assert not program.is_symlink()


def test_the_demos_network_has_rates_that_follow_from_its_times(pocl):
    pocl.call(BUILD / "examples/write_resnet", "m.onnx")
    onnx.checker.check_model(str(pocl.folder / "m.onnx"))
    model = Model(17)
    model.proto.CopyFrom(onnx.load(pocl.folder / "m.onnx"))
    _, report = run_model(pocl, model, "--runs", 2, "-o", pocl.trace)
    convolutions = [row for row in report["rows"] if row["type"] == "Conv"]
    assert len(convolutions) == 20
    for row in convolutions:
        assert row["gflops"] == pytest.approx(row["operations"] / row["inference_ns"])
        assert row["of_peak_operations"] == pytest.approx(row["gflops"] / report["peak_gflops"])
    assert sum(row["share"] for row in report["rows"]) == pytest.approx(1)
    assert sum(row["total_ns"] for row in report["rows"]) == sum(pocl.column("total_ns").values())


@pytest.mark.parametrize(
    ("example", "expected"),
    [("ssd", "before the frame: pending 1024 boxes"), ("own_operator", "cube: fused 1 -8 27 2")],
)
def test_the_guides_examples_work(pocl, example, expected):
    assert expected in flowing(pocl.call(BUILD / "examples" / example).stdout)
