"""The example notebook, run as Jupyter runs it."""

from pathlib import Path

import nbclient
import nbformat


def test_the_notebook_goes_from_a_finding_to_a_confirmed_fix(tmp_path, monkeypatch):
    for variable in ("HOME", "POCL_CACHE_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(Path(__file__).parents[2] / "examples/slow_script.ipynb", 4)
    question = "print(explanation.findings.kind[0], comparison.attrs['total']['verdict'])"
    notebook.cells.append(nbformat.v4.new_code_cell(question))
    nbclient.execute(notebook, cwd=tmp_path, timeout=200)
    assert notebook.cells[-1].outputs[0].text.split() == ["build_in_loop", "faster"]
    assert notebook.cells[-2].outputs[0].data["text/html"].startswith("<iframe")
