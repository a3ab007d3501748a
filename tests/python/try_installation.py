"""Uses an installed kernlap as a newcomer would, away from the checkout. scripts/wheel runs it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import kernlap
import numpy as np
import onnx
import onnxruntime

MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
twice (float[n] x) => (float[n] y) { [double] y = Add(x, x) }
"""
X = {"x": np.float32([1, 2])}


def command(*arguments):
    return subprocess.run(
        [Path(sys.executable).parent / "kernlap", *arguments], stdout=subprocess.PIPE, check=True
    ).stdout


def main():
    assert Path(kernlap.__file__).is_relative_to(sys.prefix)
    assert all(Path(wheel).stat().st_size < 15e6 for wheel in sys.argv[1:])
    onnx.save(onnx.parser.parse_model(MODEL), "m.onnx")
    assert json.loads(command("model", "m.onnx", "--format=json"))["rows"][0]["name"] == "double"
    command("run", "-q", "-o", "trace", "--", "clpeak", "--kernel-latency")
    assert kernlap.load("trace").report()["timed"][0] > 100
    # The program gets its signals and variables as if Python had not been between.
    state = ["sh", "-c", "grep SigIgn /proc/self/status; echo $LC_CTYPE"]
    assert command("run", "-q", "--", *state) == subprocess.run(state, stdout=subprocess.PIPE).stdout

    with kernlap.profile() as recording:
        assert kernlap.Network("m.onnx").run(X)["y"].tolist() == [2, 4]
    assert "double" in set(recording.trace.report(by="layer").name)
    assert "<iframe" in recording.trace._repr_html_()
    if onnxruntime.__version__.startswith("1.23."):  # The last for Python 3.10.
        return print(f"kernlap {kernlap.__version__} works, but ONNX Runtime is too old for its provider.")
    try:
        onnxruntime.register_execution_provider_library("kernlap", kernlap.onnxruntime_library())
    except kernlap.Error as error:
        return print(f"kernlap {kernlap.__version__} works, but {error}")
    session = onnxruntime.InferenceSession("m.onnx", providers=["KernlapExecutionProvider"], enable_fallback=False)
    assert (session.get_providers()[0], session.run(None, X)[0].tolist()) == ("KernlapExecutionProvider", [2, 4])
    return print(f"kernlap {kernlap.__version__} works, with its provider, in Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
