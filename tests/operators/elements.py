"""The types of a tensor's elements, by NumPy's names, including the three that NumPy lacks."""

from dataclasses import dataclass

import numpy as np

# TensorProto's numbers. Older releases of the onnx package have no names for the last two.
CODES = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "uint16": 4,
    "int16": 5,
    "int32": 6,
    "int64": 7,
    "bool": 9,
    "float16": 10,
    "float64": 11,
    "uint32": 12,
    "uint64": 13,
    "bfloat16": 16,
    "uint4": 21,
    "int4": 22,
}
TYPES = {code: name for name, code in CODES.items()}
# The arrays that hold the types which NumPy lacks.
CARRIERS = {"bfloat16": "float32", "uint4": "uint8", "int4": "int8"}
# Relative and absolute. The 16-bit types get about four roundings of a value near 1. All other types are exact.
TOLERANCES = {"float64": (1e-11, 1e-12), "float32": (1e-4, 1e-5), "float16": (2e-3, 2e-3), "bfloat16": (1.6e-2, 1.6e-2)}


@dataclass
class Typed:
    """An array, with the type of the tensor that it stands for."""

    array: np.ndarray
    type: str


def limits(type):
    """An integer type's lowest and highest values."""
    if type in CARRIERS:
        return {"int4": (-8, 7), "uint4": (0, 15)}[type]
    return np.iinfo(type).min, np.iinfo(type).max


def typed(data, type):
    """Converts as Cast does: floats round to the nearest, ties to even, and integers wrap."""
    with np.errstate(over="ignore"):
        array = np.asarray(data).astype(CARRIERS.get(type, type))
    if type == "bfloat16":
        fraction, exponent = np.frexp(array)
        array = np.ldexp(np.rint(fraction * 256) / 256, exponent).astype(np.float32)
    elif type in CARRIERS:
        low, _ = limits(type)
        array = ((array.astype(np.int64) - low) % 16 + low).astype(array.dtype)
    return Typed(np.asarray(array), type)


def stored(data):
    """As a file holds it. An array keeps its type, except that float64, NumPy's default, means float32."""
    if isinstance(data, Typed):
        return data.array
    array = np.asarray(data)
    return typed(array, "float32").array if array.dtype == np.float64 else array


def widened(array):
    """As a reference takes it: floats in float64, and integers at their own width so that they wrap."""
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def pack_nibbles(array):
    """Two to a byte along the last axis, the first in the low half."""
    nibbles = np.pad(array.astype(np.uint8) & 15, [(0, 0)] * (array.ndim - 1) + [(0, array.shape[-1] % 2)])
    return nibbles[..., ::2] | nibbles[..., 1::2] << 4


def unpack_nibbles(array):
    return np.stack([array & 15, array >> 4], -1).reshape(*array.shape[:-1], -1)


def raw_bytes(array, type):
    """A TensorProto's `raw_data`, for a type that NumPy lacks."""
    if type == "bfloat16":
        return (array.ravel().view(np.uint32) >> 16).astype("<u2").tobytes()
    return pack_nibbles(array.ravel()).tobytes()
