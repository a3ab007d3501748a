"""Networks and traces from C, through libkernlap. tests/python/ uses the same functions much further."""

import ctypes
import json

import numpy as np
from harness import BUILD
from onnx_models import Model, pocl_workspace

EXAMPLE = BUILD / "examples/model_from_c"


def test_a_c_program_runs_a_model_and_reads_the_trace_of_that(tmp_path):
    work, model = pocl_workspace(tmp_path), Model(17)
    x = model.input(np.zeros((2, 3), "f"))
    model.output(model.node("Add", x, model.initializer(np.float32([7, 8, 9])), outputs=["y"], name="shift"))
    model.save(tmp_path / "m.onnx")
    assert work.run(EXAMPLE, "m.onnx").stdout == "y: 6 of float32, beginning with 7\n"
    assert json.loads(work.call(EXAMPLE, "trace").stdout) == work.report("layer")
    assert work.counts("layer")["shift"] == 1
    for absent in ("absent.onnx", "absent"):
        assert absent in work.call(EXAMPLE, absent, status=1).stderr


def test_explain_and_diff_give_the_commands_json(work):
    work.scenario("every-command")
    library = ctypes.CDLL(BUILD / "lib/libkernlap.so")
    library.kernlap_trace_load.restype = ctypes.c_void_p
    for function in (library.kernlap_trace_explain, library.kernlap_trace_diff, library.kernlap_last_error):
        function.restype = ctypes.c_char_p
    trace, one = ctypes.c_void_p(library.kernlap_trace_load(bytes(work.trace))), ctypes.c_size_t(1)

    def option(*texts):
        return (ctypes.c_char_p * 2)(*texts), one

    def printed(*arguments):
        return json.loads(work.kernlap(*arguments, "--format=json").stdout)

    explanation = json.loads(library.kernlap_trace_explain(trace, *option(b"what-if", b"host=0.5")))
    assert explanation == printed("explain", "trace", "--what-if=host=0.5") | {"critical_path": []}
    comparison = json.loads(library.kernlap_trace_diff(trace, trace, *option(b"by", b"transfer")))
    assert comparison == printed("diff", "trace", "trace", "--by=transfer")
    assert library.kernlap_trace_diff(trace, None, *option(b"by", b"api")) is None
    assert b"'after' is null" in library.kernlap_last_error()
    library.kernlap_trace_release(trace)
