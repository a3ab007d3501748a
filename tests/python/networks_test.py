"""Networks and events."""

import asyncio
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import kernlap
import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest
from onnx_models import Model

WEIGHTS = np.arange(12, dtype="f").reshape(3, 4) - 5


def right_for(x):
    return np.maximum(x @ WEIGHTS, 0)


def rows(count):
    return np.random.default_rng(count).integers(-9, 9, (count, 3)).astype("f")


@pytest.fixture
def file(tmp_path):
    model = Model(17)
    product = model.node("MatMul", model.input(rows(2), "x", ["batch", 3]), model.initializer(WEIGHTS), name="dense")
    model.output(model.node("Relu", product, outputs=["y"]))
    model.save(tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def network_of(model, folder, **options):
    model.save(folder / "other.onnx")
    return kernlap.Network(folder / "other.onnx", **options)


def test_arrays_of_any_batch_and_layout_go_in_and_come_out(file):
    network = kernlap.Network(file)
    assert (network.inputs, network.outputs) == ({"x": ("float32", (None, 3))}, ["y"])
    for x in (rows(2), rows(900), rows(0), np.asfortranarray(rows(5)), rows(6)[::-2], rows(3).astype(">f")):
        np.testing.assert_array_equal(network.run({"x": x})["y"], right_for(x).astype("f"), strict=True)


def test_outputs_have_the_models_types_and_sizes_may_depend_on_data(tmp_path):
    model = Model(21)
    x = model.input(np.float32([0, -3, 2]), "x")
    for number, kind in {10: "half", 9: "bool", 16: "brain", 22: "nibble"}.items():
        model.output(model.node("Cast", x, to=number, outputs=[kind]))
    model.output(model.node("NonZero", x, outputs=["where"]))
    model.output(model.node("Expand", x, model.input(np.int64([2, 1]), "shape"), outputs=["wide"]))
    network = network_of(model, tmp_path)
    results = {name: (array.dtype.name, array.tolist()) for name, array in network.run(model.feeds).items()}
    assert results == {
        "half": ("float16", [0, -3, 2]),
        "bool": ("bool", [False, True, True]),
        "brain": ("float32", [0, -3, 2]),
        "nibble": ("int8", [0, -3, 2]),
        "where": ("int64", [[1, 2]]),
        "wide": ("float32", [[0, -3, 2]] * 2),
    }
    assert network.run(model.feeds | {"shape": np.int64([4, 1])})["wide"].shape == (4, 3)


def test_an_input_with_a_default_may_be_given_in_any_run(tmp_path):
    model = Model(17)
    model.initializer(np.float32([10]), model.input(np.float32([0]), "bias"))
    model.output(model.node("Add", model.input(np.float32([1]), "x"), "bias", outputs=["y"]))
    network, x = network_of(model, tmp_path), {"x": np.float32([1])}
    assert [network.run(x | more)["y"][0] for more in ({}, {"bias": np.float32([5])}, {})] == [11, 6, 11]


def test_pyopencls_arrays_are_used_where_they_are_behind_their_events(file):
    queue = cl.CommandQueue(cl.create_some_context(False))
    network, gate = kernlap.Network(file, queue), cl.UserEvent(queue.context)
    x = cl.array.to_device(queue, rows(4))
    x.add_event(cl.enqueue_copy(queue, x.data, cl.array.to_device(queue, rows(5)).data, wait_for=[gate], byte_count=48))
    run, alive = network.start({"x": x}), weakref.ref(x)
    y = run.array("y", queue)
    del x
    gc.collect()
    assert (run.done.state, alive() is not None) == ("pending", True)
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert y.data.int_ptr == run.array("y", queue).data.int_ptr
    run.done.wait()
    del run
    for _ in range(6):  # None of these may take the buffer that y still has.
        network.run({"x": rows(4)})
    np.testing.assert_array_equal(y.get(), right_for(rows(5)[:4]))
    assert alive() is None


def test_runs_wait_for_events_and_can_be_awaited(file):
    network, first, second = kernlap.Network(file), kernlap.UserEvent(), kernlap.UserEvent()

    async def both():
        runs = [network.start({"x": rows(2)}, after=[gate]) for gate in (first, second)]
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(runs[0].done, 0.01)
        asyncio.get_running_loop().call_soon(lambda: (first.set(), second.fail("no frame came")))
        return await asyncio.gather(*runs, return_exceptions=True)

    results, error = asyncio.run(both())
    np.testing.assert_array_equal(results["y"], right_for(rows(2)))
    assert (type(error), str(error)) == (kernlap.Error, "no frame came")


def test_a_wait_lets_other_threads_run_and_events_cross_to_pyopencl():
    context, event = cl.create_some_context(False), kernlap.UserEvent()
    queue = cl.CommandQueue(context)
    marker = cl.enqueue_marker(queue, wait_for=[event.to_pyopencl(context)])
    both = kernlap.when_all([marker, queue])
    assert both.wait(0.01) is False
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(both.wait)
        event.set()
        assert waiting.result() is True
    assert event.intervals()["duration"] > 0


def test_threads_share_a_network(file):
    network = kernlap.Network(file)
    queue = cl.CommandQueue(network.context)

    def check(count):
        x = cl.array.to_device(queue, rows(count)) if count % 2 else rows(count)
        return np.array_equal(network.run({"x": x})["y"], right_for(rows(count)))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(check, [1, 2, 3, 4, 5] * 40))


@pytest.mark.parametrize("is_compiled", [False, True])
def test_bad_inputs_raise_our_error_with_the_cause(file, is_compiled):
    network = kernlap.Network(file)
    queue, foreign = cl.CommandQueue(network.context), cl.CommandQueue(cl.create_some_context(False))
    if is_compiled:
        network.run({"x": rows(1)})
    for inputs, cause in [
        ({"x": rows(2).astype("d")}, "'x' .*float32.*float64"),
        ({"x": rows(2).T}, "'x' .*3x2"),
        ({"x": rows(2).astype("F")}, "complex64"),
        ({"x": rows(2).astype(object)}, "object"),
        ({"x": [[1, 2, 3]]}, "must be an array .* not list"),
        ({"z": rows(2)}, "no input named 'z'. It has: x"),
        ({}, "'x' must be given"),
        (rows(2), "must be a dict"),
        ({"x": cl.array.to_device(queue, rows(3)).T}, "C order"),
        ({"x": cl.array.to_device(queue, rows(3))[1:]}, "start of its buffer"),
        ({"x": cl.array.to_device(queue, rows(3)).data}, "fixed shape"),
        ({"x": cl.array.to_device(foreign, rows(3))}, "context"),
    ]:
        with pytest.raises(kernlap.Error, match=cause):
            network.run(inputs)
    np.testing.assert_array_equal(network.run({"x": rows(2)})["y"], right_for(rows(2)))


def test_bad_files_and_options_raise_our_error(file, python):
    for arguments, options, cause in [
        ([file.parent / "absent.onnx"], {}, "absent.onnx"),
        ([__file__], {}, "not an ONNX model"),
        ([file, "abacus"], {}, "abacus"),
        ([file], {"precision": "int3"}, "one of: float32, float16"),
    ]:
        with pytest.raises(kernlap.Error, match=cause):
            kernlap.Network(*arguments, **options)
    script = "import kernlap\ntry: kernlap.Network('m.onnx')\nexcept kernlap.Error as error: print(error)"
    assert "no OpenCL" in python(script, env={"OCL_ICD_VENDORS": file.parent})


READY = """
        import kernlap, numpy as np, os, signal, threading
        network, x = kernlap.Network("m.onnx"), {"x": np.ones((2, 3), "f")}
        network.run(x)
"""


def test_ctrl_c_interrupts_a_wait_and_the_run_goes_on(python, file):
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        run = network.start(x, after=(gate := kernlap.UserEvent()))
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            run.results()
        except KeyboardInterrupt:
            gate.set()
            print(run.results()["y"].sum())
    """
    assert float(python(READY + script)) == right_for(np.ones((2, 3))).sum()


def test_a_forked_child_is_told_and_both_end_cleanly(python, file):
    script = """
        run = network.start(x)
        if os.fork() == 0:
            for use in (lambda: network.run(x), run.results, lambda: kernlap.Network("m.onnx")):
                try:
                    use()
                except kernlap.Error as error:
                    print("fork" in str(error))
        else:
            print(os.wait()[1], network.run(x)["y"].shape)
    """
    assert python(READY + script).splitlines() == ["True", "True", "True", "0 (2, 4)"]


def test_the_interpreter_ends_cleanly_under_daemon_threads(python, file):
    script = """
        def forever():
            while True:
                network.run(x)
        for work in (forever, forever, kernlap.UserEvent().wait):
            threading.Thread(target=work, daemon=True).start()
        network.start(x)
        print("done")
    """
    assert [python(READY + script) for _ in range(5)] == ["done\n"] * 5
