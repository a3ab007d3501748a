"""Checks of what users pass, so that a wrong type raises kernlap.Error too."""

import os
from typing import TypeAlias

from . import Error

PathLike: TypeAlias = str | os.PathLike[str]


def path_bytes(path: PathLike, what: str) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike):
        raise Error(f"{what} must be a path, not {type(path).__name__}")
    if b"\0" in (encoded := os.fsencode(path)):
        raise Error(f"{what} has a null character in its path")
    return encoded


def plain_text(text: object) -> str:
    """As C can take it."""
    return str(text).replace("\0", "\\0").encode(errors="backslashreplace").decode()
