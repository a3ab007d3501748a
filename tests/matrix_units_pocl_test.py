"""The kernels for matrix units, with their instructions emulated, against the kernels for CPUs."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import BUILD
from onnx_models import oclgrind_workspace, pocl_workspace, run_model
from unit_models import (
    MODELS,
    attentions,
    block_with_its_channels_last,
    convolutions,
    deep_product,
    gated_block,
    narrow_groups,
    products,
    reshaped_products,
)


@pytest.fixture
def simulator(tmp_path):
    work = oclgrind_workspace(tmp_path)
    work.environment["KERNLAP_MATRIX_UNITS"] = "emulated"
    work.environment["OCLGRIND_LOCAL_MEM_SIZE"] = 64 << 10
    # It takes work-groups that meet through atomics for a race.
    work.environment["OCLGRIND_DATA_RACES"] = 0
    return work


def kernels_in(report):
    return [kernel for row in report["rows"] if row["kernel"] for kernel in row["kernel"].split(" + ")]


def checked(work, model, *options):
    """Its report, once its outputs have matched."""
    expected, _ = run_model(pocl_workspace(work.folder), model, "--no-fuse")
    outputs, report = run_model(work, model, *options)
    for output, right in zip(outputs, expected, strict=True):
        assert output.shape == right.shape
        assert np.linalg.norm(output - right) <= (2e-3 if right.dtype.kind == "f" else 0) * np.linalg.norm(right)
    return report


@pytest.mark.parametrize("make", MODELS)
def test_matrix_units_give_the_results_of_the_portable_kernels(simulator, make):
    kernels = kernels_in(checked(simulator, make()))
    assert any("_emulated_" in kernel for kernel in kernels)
    assert not {"conv", "attention"} & set(kernels)


def test_channels_stay_last_from_the_first_convolution_to_the_last(simulator):
    kernels = kernels_in(checked(simulator, convolutions()))
    assert (kernels[0], kernels[-1]) == ("to_channels_last", "remap")
    assert not {"to_channels_last", "remap"} & set(kernels[1:-1])


def test_a_models_own_transpositions_cost_nothing(simulator):
    kernels = kernels_in(checked(simulator, block_with_its_channels_last()))
    assert kernels == ["to_channels_last", "conv_emulated_f16", "depthwise", "gemm_emulated_f16", "remap"]


def test_an_attention_has_one_product_before_it_and_moves_nothing(simulator):
    assert kernels_in(checked(simulator, attentions())) == ["gemm_emulated_f16"] + 2 * ["attention_emulated_f16"]


def test_a_few_rows_take_in_their_normalisation_and_their_gate(simulator):
    report = checked(simulator, gated_block())
    assert kernels_in(report) == ["few_rows", "few_rows", "attention_few"]
    assert [row["operations"] for row in report["rows"] if row["kernel"] == "few_rows"] == [192000, 96000]


@pytest.mark.parametrize(("rows", "kernel"), [(1, "few_rows"), (20, "gemm_emulated_f16")])
def test_a_sum_follows_a_product_through_a_reshape(simulator, rows, kernel):
    assert kernels_in(checked(simulator, reshaped_products(rows))) == [kernel, kernel, "elementwise"]


def test_a_layer_on_matrix_units_is_measured_against_their_peak(simulator):
    report = checked(simulator, narrow_groups())
    row = next(row for row in report["rows"] if row["kernel"])
    assert row["matrix_units"] == "emulated_f16"
    assert 0 < row["peak_gflops"] != report["peak_gflops"]
    assert row["of_peak_operations"] == pytest.approx(row["gflops"] / row["peak_gflops"])
    assert "Matrix units: emulated_f16 at" in simulator.kernlap("model", "m.onnx", "--runs", 1).stdout


@pytest.mark.parametrize(
    ("make", "sizes"), [(products, (3, 1)), (convolutions, (5, 9)), (lambda rows: gated_block(rows, 16, 3), (2, 5))]
)
def test_other_sizes_build_no_program(simulator, make, sizes):
    cache = simulator.environment["KERNLAP_CACHE"] = simulator.folder / "cache"
    built = []
    for size in sizes:
        checked(simulator, make(size))
        built.append(len(list((cache / "programs").iterdir())))
    assert built[0] == built[1]


def test_units_that_fail_their_check_are_left_out_with_a_warning(tmp_path):
    work = pocl_workspace(tmp_path)
    work.environment["KERNLAP_MATRIX_UNITS"] = "wgmma"
    assert kernels_in(checked(work, deep_product(), "--kernels", "gpu"))[0] == "gemm"
    result = work.kernlap("model", "m.onnx", "--kernels", "gpu", "--runs", 1)
    assert "The matrix units (wgmma_f16) failed their check" in " ".join((result.stdout + result.stderr).split())
    work.environment["KERNLAP_MATRIX_UNITS"] = "tensor"
    refusal = work.kernlap("model", "m.onnx", "--kernels", "gpu", status=2).stderr
    assert "KERNLAP_MATRIX_UNITS is 'tensor', and must be one of: none, emulated, mma, wgmma" in refusal


@pytest.mark.parametrize(("units", "target"), [("mma", "sm_80"), ("wgmma", "sm_90a")])
def test_nvidias_instructions_assemble(tmp_path, units, target):
    packaged = [str(folder) for folder in BUILD.glob("venv/lib/*/site-packages/nvidia/cuda_nvcc/bin")]
    ptxas = shutil.which("ptxas", path=os.pathsep.join([*packaged, os.environ["PATH"]]))
    if ptxas is None:
        pytest.skip("ptxas is not installed")
    work = oclgrind_workspace(tmp_path)
    for make in [*MODELS, gated_block]:
        make().save(tmp_path / f"{make.__name__}.onnx")
    work.call(BUILD / "tests/unit_sources", units, *tmp_path.glob("*.onnx"))
    instructions = set()
    for source in tmp_path.glob("*.cl"):
        compiler = [
            "clang",
            "-target",
            "nvptx64-nvidia-nvcl",
            "-march=sm_80",
            "-w",
            "-include",
            "opencl-c.h",
            "-Dasm=__asm__",
            "-O1",
            "-S",
            "-o-",
            source,
        ]
        text = subprocess.run(compiler, stdout=subprocess.PIPE, text=True, check=True).stdout.replace("//HOPPER", "")
        instructions |= set(re.findall(r"\b(\w*mma)\S*\.(f16|[su]8)\b", text))
        text = re.sub(r"(?m)^;$", "{ ret; }", text)  # Bodies for OpenCL's own functions.
        text = re.sub(r"tile_space\[\d+\];", "tile_space[1024];", text)  # Only CUDA 13 allows more than 48 KB.
        source.write_text(re.sub(r"\.version .*\n\.target .*", f".version 8.4\n.target {target}", text))
        subprocess.run([ptxas, "-O0", "-arch", target, "-o", tmp_path / "out", source], check=True)
    assert instructions == {(units, "f16"), (units, "s8"), (units, "u8"), ("mma", "f16")}
