import pytest

pytest.register_assert_rewrite("harness")

from harness import PLAIN_LOADER, Workspace  # noqa: E402


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def pocl(tmp_path, tmp_path_factory):
    return Workspace(tmp_path, OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd", HOME=tmp_path_factory.getbasetemp())


@pytest.fixture(params=["layers", "no layers"])
def either(request, tmp_path):
    """A workspace for each kind of loader."""
    return Workspace(tmp_path) if request.param == "layers" else Workspace(tmp_path, LD_LIBRARY_PATH=PLAIN_LOADER)


@pytest.fixture
def traced(work):
    """A workspace that records with --stacks."""
    work.run_options = ["--stacks"]
    return work
