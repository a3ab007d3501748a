"""Every ONNX operator against a plain NumPy reference, on random shapes. KERNLAP_SEED chooses other shapes."""

import functools
import os

import numpy as np
import onnx
import pytest
from harness import SANITIZED, Workspace
from onnx_models import Model, oclgrind_workspace, pocl_workspace, run_model
from operators import FAMILIES, REFERENCES, make_cases, randomness
from operators.cases import Cases
from operators.convolution import parameters
from operators.runner import RUNNER, Runner

SEED = int(os.environ.get("KERNLAP_SEED", "1"))
MODELS = [(family, opset) for family, module in FAMILIES.items() for opset in module.CASES]
# What real models never compute from constants alone.
UNFOLDED_FAMILIES = {"convolution", "matrix", "pooling", "fusion", "volumes", "sampling", "recurrent", "attention"}
UNFOLDED_FAMILIES |= {"microsoft", "microsoft_attention", "patterns"}
FOLDED_MODELS = [model for model in MODELS if model[0] not in UNFOLDED_FAMILIES]
# These families' sizes, branches and loop counts come from values that the device computes. The fake driver reads
# them all back as zeros, so it would take other paths with other sizes, which need not even be valid.
DATA_DEPENDENT_FAMILIES = {"selection", "sequences", "control"}
# The fake device has no float64 either.
FAKE_MODELS = [model for model in MODELS if model[0] not in {*DATA_DEPENDENT_FAMILIES, "doubles"}]
UNSUPPORTED = {"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", "ImageDecoder", "RegexFullMatch"}
UNSUPPORTED |= {"StringConcat", "StringNormalizer", "StringSplit", "TfIdfVectorizer"}

cases_of = functools.cache(make_cases)
only_optimised = pytest.mark.skipif(SANITIZED, reason="It is about the kernels, which no sanitizer sees.")


@pytest.fixture(scope="module")
def pocl(tmp_path_factory):
    if os.environ.get("KERNLAP_SANITIZE") == "thread":
        pytest.skip("ThreadSanitizer cannot see the synchronisation inside PoCL.")
    with Runner(pocl_workspace(tmp_path_factory.mktemp("pocl"))) as runner:
        yield runner


@pytest.fixture(scope="module")
def oclgrind(tmp_path_factory):
    with Runner(oclgrind_workspace(tmp_path_factory.mktemp("oclgrind"))) as runner:
        yield runner


@pytest.fixture(scope="module")
def fake(tmp_path_factory):
    with Runner(Workspace(tmp_path_factory.mktemp("fake"))) as runner:
        yield runner


def check(runner, cases, form, candidate=0):
    outputs = runner.run(cases.model, form, candidate=candidate)
    if faults := cases.faults(outputs):
        heading = f"With KERNLAP_SEED={SEED}, {len(faults)} of the {len(outputs)} outputs in {runner.folder} are wrong:"
        pytest.fail("\n".join([heading, *runner.candidates[candidate : candidate + 1], *faults]), pytrace=False)


def test_every_operator_has_a_case():
    """Those that the installed onnx package knows, and any newer ones that have a reference."""
    nodes = [node for model in MODELS for node in cases_of(*model, SEED).model.graph.node]
    tested = {f"{node.domain}.{node.op_type}".removeprefix(".") for node in nodes} | set(randomness.CHECKS)
    known = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain} | set(REFERENCES)
    assert known - UNSUPPORTED - tested == set()


@pytest.mark.parametrize(("family", "opset"), MODELS)
def test_cpu_kernels_match_the_reference_on_pocl(pocl, family, opset):
    check(pocl, cases_of(family, opset, SEED), "cpu")


@only_optimised
@pytest.mark.parametrize("form", ["gpu", "cpu"])
@pytest.mark.parametrize(("family", "opset"), MODELS)
def test_kernels_match_the_reference_and_are_clean_under_oclgrind(oclgrind, family, opset, form):
    check(oclgrind, cases_of(family, opset, SEED), form)


@pytest.mark.parametrize(("family", "opset"), FOLDED_MODELS)
def test_folded_constants_match_the_reference(pocl, family, opset):
    check(pocl, cases_of(family, opset, SEED, folded=True), "cpu")


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize(("family", "opset"), FAKE_MODELS)
def test_every_operator_is_prepared_for_a_gpu_and_runs_on_three_queues(fake, family, opset, folded):
    """The fake driver holds no data, but lets the sanitizers see all the host's part of the GPU form."""
    # Integers that are not folded would be read back from this driver as zeros, and some are divisors.
    cases = cases_of(family, opset, SEED + 1 + folded, folded=folded or family == "integers")
    outputs = fake.run(cases.model, "gpu", queues=3)
    assert [array.ndim for array in outputs] == [value.array.ndim for value in cases.expected]


@pytest.mark.parametrize("operator", randomness.CHECKS)
def test_random_numbers_have_their_distribution_on_pocl(pocl, operator):
    randomness.CHECKS[operator](lambda model: pocl.run(model, "cpu"))


@only_optimised
@pytest.mark.parametrize("operator", randomness.CHECKS)
def test_random_numbers_have_their_distribution_and_are_clean_under_oclgrind(oclgrind, operator):
    randomness.CHECKS[operator](lambda model: oclgrind.run(model, "gpu"))


def test_a_seed_decides_the_random_numbers(pocl):
    first, again, other = (pocl.run(randomness.two_draws(seed=seed), "cpu")[0] for seed in (1.0, 1.0, 2.0))
    assert np.array_equal(first, again)
    randomness.assert_share(first < other, 0.5)


def test_two_nodes_without_a_seed_draw_different_numbers(pocl):
    first, second = pocl.run(randomness.two_draws(), "cpu")
    randomness.assert_share(first < second, 0.5)


def convolution_with_epilogue(shape, filters, kernel, group=1):
    cases = Cases(17, REFERENCES, SEED, folded=False)
    operands = parameters(cases, shape[1], filters, [kernel] * 2, group)
    result = cases.node("Conv", cases.normal(*shape), *operands, group=group, pads=[kernel // 2] * 4)
    cases.expect(cases.node("Add", result, cases.normal(*result.shape)))
    return cases


# Only the ten most promising tiles are offered for a layer, so it takes several layers to meet them all. Their sizes
# end part of the way through a tile, and are deep enough for each tile to take more than one step.
TUNED_LAYERS = {
    "wide": ([1, 4, 11, 11], 125, 3),
    "deep": ([1, 300, 2, 2], 13, 1),
    "winograd": ([1, 16, 5, 6], 16, 3),
    "depthwise": ([1, 3, 9, 5], 3, 3, 3),
}


@only_optimised
def test_every_tile_is_offered_and_each_candidate_builds_and_matches_the_reference(work):
    oclgrind = oclgrind_workspace(work.folder)
    oclgrind.environment["OCLGRIND_LOCAL_MEM_SIZE"] = 48 << 10  # The largest tile needs more than the default.
    checked = set()
    with Runner(oclgrind) as runner:
        for layer in TUNED_LAYERS.values():
            cases = convolution_with_epilogue(*layer)
            check(runner, cases, "gpu")
            for candidate, name in enumerate(runner.candidates):
                if candidate > 0 and name not in checked:
                    check(runner, cases, "gpu", candidate)
                checked.add(name)
    tiles = work.call(RUNNER, "--tiles").stdout.splitlines()
    assert tiles
    assert [tile for tile in tiles if tile not in checked] == []
    for kind in ("2 splits", "winograd 2", "winograd 4", "1 rows", "5 rows"):
        assert any(kind in name for name in checked), kind


@pytest.mark.parametrize("layer", TUNED_LAYERS)
def test_each_candidate_is_prepared_and_launched(fake, layer):
    """For the sanitizers' sake."""
    model = convolution_with_epilogue(*TUNED_LAYERS[layer]).model
    fake.run(model, "gpu")
    assert len(fake.candidates) > 1
    for candidate in range(1, len(fake.candidates)):
        fake.run(model, "gpu", candidate=candidate)


@only_optimised
def test_every_candidate_of_the_tuner_is_right_and_clean_under_oclgrind(work):
    """The tuner runs each that is offered, and warns of any that is not built or differs from the other form."""
    random = np.random.default_rng(SEED)
    model = Model(17)
    x = model.input(random.standard_normal((1, 16, 5, 6), np.float32))
    dense, depthwise = (model.initializer(random.standard_normal((16, n, 3, 3), np.float32)) for n in (16, 1))
    x = model.node("Add", model.node("Conv", x, dense, pads=[1, 1, 1, 1]), x)
    model.output(model.node("Conv", x, depthwise, group=16))
    oclgrind = oclgrind_workspace(work.folder)
    cache = oclgrind.environment["KERNLAP_CACHE"] = work.folder / "cache"
    _, report = run_model(oclgrind, model, "--kernels", "gpu", "--tune")
    assert [warning for warning in report["warnings"] if "tun" in warning.lower()] == []
    assert len(list((cache / "tuning").iterdir())) == 2
