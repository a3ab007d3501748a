"""These suites use the package in their own process, on PoCL, and start others for what concerns a whole process."""

import os
import sys
import textwrap
from pathlib import Path

import pytest
from harness import BUILD
from onnx_models import pocl_workspace

os.environ |= {name: str(value) for name, value in pocl_workspace(Path()).environment.items()}


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new interpreter, behind `prefix`, and gives what it printed."""
    work = pocl_workspace(tmp_path)
    work.environment |= {"PYTHONPATH": BUILD / "python", "PYTHONDONTWRITEBYTECODE": 1, "HOME": tmp_path}

    def run(script, *prefix, **options):
        return work.call(*prefix, sys.executable, "-c", textwrap.dedent(script), **options).stdout

    return run
