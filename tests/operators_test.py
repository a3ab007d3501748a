"""Every ONNX operator against a plain NumPy reference, on random shapes. KERNLAP_SEED chooses other shapes."""

import os

import numpy as np
import pytest
from onnx_models import Model, oclgrind_workspace, pocl_workspace, run_model
from operators import FAMILIES, make_cases

SEED = int(os.environ.get("KERNLAP_SEED", "1"))
MODELS = [(family, opset) for family, module in FAMILIES.items() for opset in module.CASES]
FOLDED_MODELS = [model for model in MODELS if model[0] not in ("convolution", "matrix", "pooling", "fusion")]


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


def check(work, cases, *options):
    outputs, _ = run_model(work, cases.model, *options)
    if faults := cases.faults(outputs):
        heading = f"With KERNLAP_SEED={SEED}, {len(faults)} of the {len(outputs)} outputs in {work.folder} are wrong:"
        pytest.fail("\n".join([heading, *faults]), pytrace=False)


@pytest.mark.parametrize(("family", "opset"), MODELS)
def test_cpu_kernels_match_the_reference_on_pocl(tmp_path, caches, family, opset):
    check(pocl_workspace(tmp_path, caches), make_cases(family, opset, SEED), "--kernels", "cpu")


@pytest.mark.parametrize("kernels", ["gpu", "cpu"])
@pytest.mark.parametrize(("family", "opset"), MODELS)
def test_kernels_match_the_reference_and_are_clean_under_oclgrind(tmp_path, caches, family, opset, kernels):
    check(oclgrind_workspace(tmp_path, caches), make_cases(family, opset, SEED), "--kernels", kernels)


@pytest.mark.parametrize(("family", "opset"), FOLDED_MODELS)
def test_folded_constants_match_the_reference(tmp_path, caches, family, opset):
    check(pocl_workspace(tmp_path, caches), make_cases(family, opset, SEED, folded=True))


def test_every_candidate_of_the_tuner_is_right_and_clean_under_oclgrind(tmp_path, caches):
    """The tuner runs each tile and Winograd, and warns of any whose result is not that of the other form."""
    random = np.random.default_rng(SEED)
    model = Model(17)
    x = model.input(random.standard_normal((1, 16, 5, 6), np.float32))
    dense, depthwise = (model.initializer(random.standard_normal((16, n, 3, 3), np.float32)) for n in (16, 1))
    x = model.node("Add", model.node("Conv", x, dense, pads=[1, 1, 1, 1]), x)
    model.output(model.node("Conv", x, depthwise, group=16))
    _, report = run_model(oclgrind_workspace(tmp_path, caches), model, "--kernels", "gpu", "--tune")
    assert [warning for warning in report["warnings"] if "tun" in warning.lower()] == []
    assert len(list((caches / "kernlap-cache/tuning").iterdir())) == 2
