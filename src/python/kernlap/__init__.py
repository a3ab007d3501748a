"""A profiler and event runtime for OpenCL. Importing it changes nothing: each part is loaded when it is first used."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._command import onnxruntime_library
    from ._events import Event, UserEvent, when_all
    from ._networks import Network, Run
    from ._recording import Recording, attach, profile
    from ._scopes import scope
    from ._trace import Explanation, Trace, diff, load

    __version__: str

__all__ = [
    "Error", "Event", "Explanation", "Network", "Recording", "Run", "Trace", "UserEvent", "attach", "diff", "load",
    "onnxruntime_library", "profile", "scope", "when_all",
]  # fmt: skip

_HOMES = {
    "_command": ["onnxruntime_library"],
    "_events": ["Event", "UserEvent", "when_all"],
    "_networks": ["Network", "Run"],
    "_recording": ["Recording", "attach", "profile"],
    "_scopes": ["scope"],
    "_trace": ["Explanation", "Trace", "diff", "load"],
    "_traces": ["__version__"],
}


class Error(Exception):
    """Every failure of kernlap's. The message names the cause."""


def _public(name: str) -> Any:
    home = next((home for home, names in _HOMES.items() if name in names), None)
    if home is None:
        raise AttributeError(f"module 'kernlap' has no attribute {name!r}")
    try:
        module = importlib.import_module(f"{__name__}.{home}")
    except ImportError as error:
        if "libOpenCL" not in str(error):
            raise
        raise Error(f"this needs an OpenCL loader, such as the package ocl-icd-libopencl1: {error}") from error
    return globals().setdefault(name, getattr(module, name))


if not TYPE_CHECKING:
    __getattr__ = _public


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(_shell: object) -> None:
    """`%load_ext kernlap` is `attach()`."""
    _public("attach")()
