"""The provider, against ONNX Runtime's own for CPUs."""

import json
from concurrent.futures import ThreadPoolExecutor

import kernlap
import numpy as np
import onnxruntime as ort
import pytest
import unit_models
from harness import KERNLAP
from onnx import TensorProto, helper
from onnx_models import Model

NAME = "KernlapExecutionProvider"
RANDOM = np.random.default_rng(18)


@pytest.fixture(scope="module", autouse=True)
def entry():
    ort.register_execution_provider_library("kernlap", kernlap.onnxruntime_library())
    return next(device for device in ort.get_ep_devices() if device.ep_name == NAME)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def serialised(model):
    for output in model.graph.output:  # ONNX Runtime infers their types.
        output.ClearField("type")
    model.proto.ir_version = 10
    return model.proto.SerializeToString()


def session_of(model, *, falls_back=False, trace=None, **provider_options):
    options = ort.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(not falls_back)))
    options.add_provider_for_devices(
        [entry for entry in ort.get_ep_devices() if entry.ep_name == NAME], provider_options
    )
    if trace:
        options.enable_profiling, options.profile_file_prefix = True, str(trace)
    return ort.InferenceSession(serialised(model), options, enable_fallback=False)


def check(session, model, tolerance=1e-5, **feeds):
    feeds = model.feeds | feeds
    expected = ort.InferenceSession(serialised(model), providers=["CPUExecutionProvider"]).run(None, feeds)
    for result, right in zip(session.run(None, feeds), expected, strict=True):
        np.testing.assert_allclose(result, right, tolerance, tolerance, strict=True)


def placements(session):
    """Of the nodes that ran, less the copies: how many of our parts, and the operators that were left to the CPU."""
    with open(session.end_profiling()) as file:
        nodes = {event["name"]: event["args"] for event in json.load(file) if event["cat"] == "Node"}
    ran = [(node["provider"], node["op_name"]) for node in nodes.values() if not node["op_name"].startswith("Memcpy")]
    return sum(provider == NAME for provider, _ in ran), sorted(kind for provider, kind in ran if provider != NAME)


def dense():
    model = Model(17)
    product = model.node(
        "MatMul", model.input(floats(2, 8), "x", ["batch", 8]), model.initializer(floats(8, 5)), name="dense"
    )
    model.output(model.node("Softmax", product, outputs=["y"], name="scores"))
    return model


def through_text(model, value):
    """kernlap has no strings."""
    return model.node("Cast", model.node("Cast", value, to=TensorProto.STRING), to=TensorProto.FLOAT)


@pytest.mark.parametrize("make", [unit_models.products, unit_models.convolutions, unit_models.few_rows_and_four_bits])
def test_whole_models_match_with_no_fallback(make):
    model = make()
    check(session_of(model), model, 2e-2)


def test_four_threads_share_a_session_with_any_batch():
    model = dense()
    session = session_of(model)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: check(session, model, x=x), [floats(batch % 7, 8) for batch in range(120)]))


def test_what_we_lack_is_left_to_the_cpu_between_few_parts(tmp_path):
    model = Model(17)
    x = model.input(floats(3, 40))
    early, aside = model.node("Tanh", x), model.node("Sin", x)
    middle = model.node("Add", through_text(model, early), through_text(model, aside))
    model.output(model.node("Mul", model.node("Sub", middle, model.node("Cos", x)), early))
    session = session_of(model, falls_back=True, trace=tmp_path / "profile")
    for _ in range(3):  # From the second run on, tensors lie at offsets in one allocation.
        check(session, model)
    assert placements(session) == (2, ["Cast"] * 4)
    with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
        session_of(model)


def test_a_sequence_never_crosses_a_parts_edge(tmp_path):
    model = Model(17)
    pieces = model.node("SplitToSequence", model.node("Exp", model.input(floats(3, 2))))
    position = model.node("Cast", through_text(model, model.node("SequenceLength", pieces)), to=TensorProto.INT64)
    model.output(model.node("Sqrt", model.node("SequenceAt", pieces, model.node("Neg", position))))
    session = session_of(model, falls_back=True, trace=tmp_path / "profile")
    check(session, model)
    assert {"SplitToSequence", "SequenceAt"} <= set(placements(session)[1])


@pytest.mark.parametrize("is_whole", [True, False])
def test_branches_run_whole_or_else_in_parts(tmp_path, is_whole):
    def branch(operator):
        body = Model(17)
        body.names_made = 100 * len(operator)
        value = body.node(operator, body.node("Mul", "x", "weights"), body.initializer(floats(4)))
        result = value if is_whole else through_text(body, value)
        return helper.make_graph(
            body.graph.node, operator, [], [helper.make_empty_tensor_value_info(result)], body.graph.initializer
        )

    model = Model(17)
    model.input(floats(4), "x"), model.initializer(floats(4), "weights")
    model.output(
        model.node("If", model.input(np.array(True), "which"), then_branch=branch("Add"), else_branch=branch("PRelu"))
    )
    session = session_of(model, falls_back=not is_whole, trace=tmp_path / "profile")
    for which in (True, False):
        check(session, model, which=np.array(which))
    assert placements(session) == ((1, []) if is_whole else (2, ["Cast"] * 4 + ["If"]))


def test_tensors_stay_on_the_device_through_io_binding(entry):
    model = dense()
    session, x = session_of(model), model.feeds["x"]
    where = {"device_type": "gpu", "device_id": entry.device.device_id, "vendor_id": entry.device.vendor_id}
    on_device = [ort.OrtValue.ortvalue_from_shape_and_type(shape, np.float32, **where) for shape in ([2, 8], [2, 5])]
    ort.copy_tensors([ort.OrtValue.ortvalue_from_numpy(x)], on_device[:1])
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", on_device[0])
    binding.bind_ortvalue_output("y", on_device[1])
    session.run_with_iobinding(binding)
    assert binding.get_outputs()[0].data_ptr() == on_device[1].data_ptr()
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu()[0], session.run(None, {"x": x})[0])


def test_a_bound_output_keeps_its_values_until_it_is_written(entry):
    def tensor(values):
        where = ("gpu", entry.device.device_id, entry.device.vendor_id)
        return filled(ort.OrtValue.ortvalue_from_shape_and_type([2], np.float32, *where), values)

    def filled(target, values):
        ort.copy_tensors([ort.OrtValue.ortvalue_from_numpy(np.float32(values))], [target])
        return target

    model = Model(17)
    x = model.input(floats(2), "x")
    model.output(model.node("Neg", x, outputs=["negated"]))
    model.output(model.node("Reshape", x, model.initializer(np.int64([-1])), outputs=["same"]))
    session, given = session_of(model), tensor([1, 2])
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", given)
    for name in ("negated", "same"):
        binding.bind_ortvalue_output(name, tensor([0, 0]))
    session.run_with_iobinding(binding)
    filled(given, [8, 9])
    for _ in range(6):
        session.run(None, model.feeds)
    assert np.array(binding.copy_outputs_to_cpu()).tolist() == [[-1, -2], [1, 2]]
    filled(binding.get_outputs()[0], [5, 6])
    assert binding.copy_outputs_to_cpu()[0].tolist() == [5, 6]


def test_options_choose_the_device_and_the_precision(entry):
    model = dense()
    exact, rough = (
        session_of(model, device=entry.ep_metadata["name"], precision=precision).run(None, model.feeds)[0]
        for precision in ("float32", "float16")
    )
    assert 1e-6 < abs(exact - rough).max() < 1e-2
    for options, cause in [
        ({"device": "abacus"}, "abacus"),
        ({"precision": "int3"}, "one of"),
        ({"speed": "9"}, "no option"),
    ]:
        with pytest.raises(Exception, match=cause):
            session_of(model, **options)


def test_a_failed_run_names_its_node_and_the_session_goes_on():
    model = Model(17)
    model.output(model.node("Gather", model.initializer(floats(3)), model.input(np.int64([1]), "at"), name="pick"))
    session = session_of(model)
    with pytest.raises(Exception, match=r"'pick'.* 7 is outside"):
        session.run(None, {"at": np.int64([7])})
    check(session, model)


BY_NAME = """
        import kernlap, numpy as np, onnxruntime as ort, os
        ort.register_execution_provider_library("kernlap", kernlap.onnxruntime_library())
        session = ort.InferenceSession("m.onnx", providers=["KernlapExecutionProvider"], enable_fallback=False)
        x = {"x": np.ones((2, 8), "f")}
"""


def test_layers_appear_by_name_under_run_inside_pythons_scopes(python, work):
    (work.folder / "m.onnx").write_bytes(serialised(dense()))
    python(
        BY_NAME + "        with kernlap.scope('request'): session.run(None, x)", KERNLAP, "run", "-o", work.trace, "--"
    )
    assert {"request/dense", "request/scores"} <= set(work.counts("layer"))


def test_a_forked_child_is_told_and_both_end_cleanly(python, tmp_path):
    (tmp_path / "m.onnx").write_bytes(serialised(dense()))
    script = """
        session.run(None, x)
        if os.fork() == 0:
            try:
                session.run(None, x)
            except Exception as error:
                print("forked" in str(error), flush=True)
            os._exit(0)
        print(os.wait()[1], session.run(None, x)[0].shape)
    """
    assert python(BY_NAME + script).splitlines() == ["True", "0 (2, 5)"]
