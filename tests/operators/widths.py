"""Conversions between types, and integers of every width, each of which wraps at its own."""

import numpy as np

from .cases import Fixed
from .elements import CODES, TYPES, typed

REFERENCES = {
    "CastLike": lambda x, like, *, types: typed(x, types[1]),
    "BitCast": lambda x, to, *, types: typed(x.astype(types[0]).view(TYPES[to]), TYPES[to]),
}


def cast(cases, x, *types):
    for type in types:
        x = cases.node("Cast", x, to=CODES[type])
    return x


def conversion_cases(cases):
    def check(x, *types):
        cases.expect(cast(cases, x, *types))

    # Through a narrow type and back, so that a planner which drops either Cast is wrong.
    check(cases.whole_range("int64", 11), "int8", "int64")
    check(cases.whole_range("int32", 11), "uint16", "float32")
    check(cases.whole_range("int8", 11), "uint64")
    check(cases.whole_range("uint64", 11), "float32")
    check(np.array([-127.9, -1.5, -0.5, 0.5, 1.99, 127.9]), "int16")
    check(np.array([0.0, -0.0, 0.25, -3.0, np.nan]), "bool", "float32")
    check(np.array([0, 256, 2**32, -1]), "bool")
    # Ties, which go to the even neighbour; a number that is subnormal in float16; and one too large for it.
    delicate = np.array([2049, 2051, 257, 259, 1 / 3, -3e-5, 70000, -np.inf, np.nan])
    check(delicate, "float16", "float32")
    check(delicate, "bfloat16", "float32")
    cases.check("CastLike", cases.normal(3, 5, deviation=99), np.zeros(0, np.int32))

    # Odd counts leave half a byte over, and rows that start in the middle of one.
    check(np.arange(-8.0, 7.0), "int4", "float16")
    check(cases.whole_range("int8", 3, 3), "uint4", "int32")
    cases.check("Transpose", cast(cases, typed(cases.integers(3, 5, low=-8, high=7), "int8"), "int4"))

    cases.check("BitCast", cases.normal(3, 5), to=CODES["int32"])
    cases.check("BitCast", typed([0x3C00, 0xC100, 0x7C00], "uint16"), to=CODES["float16"])


def arithmetic_cases(cases):
    numbers = cases.whole_range
    types = cases.shuffled(["int8", "int16", "uint16", "int32", "uint32"])
    for operator, type in zip(["Add", "Sub", "Mul", "Mul", "Max"], types, strict=True):
        cases.check(operator, numbers(type, 3, 5), cases.either(numbers(type, 5)))
    # The sum has to wrap before it is divided, even if the two share a kernel.
    total = cases.node("Add", numbers("uint8", 13), numbers("uint8", 13))
    cases.expect(cases.node("Div", total, Fixed(typed(3, "uint8"))))
    cases.check("Div", numbers("uint64", 7, 1), np.array([3, 2**63 + 1], np.uint64))
    cases.check("Mod", numbers("int32", 7, 1), typed([-7, 1, 5], "int32"))
    cases.check("Mod", cases.integers(7, 1, low=-99, high=99), np.array([-7, 5]), fmod=1)
    cases.check("Abs", typed([-128, -5, 0, 127], "int8"))
    cases.check("Clip", numbers("uint8", 13), typed(60, "uint8"), typed(200, "uint8"))
    cases.check("ReduceMax", numbers("int8", 5, 3), [0])
    cases.check("MatMul", *[typed(cases.integers(*shape, high=5000), "int32") for shape in ([5, 7], [7, 3])])
    cases.check(
        "MaxPool", typed(cases.integers(1, 2, 5, 4, low=-128, high=9), "int8"), kernel_shape=[2, 2], pads=[1] * 4
    )


def movement_cases(cases):
    """Elements of one and two bytes, at offsets that are no multiple of four."""
    cases.check("Concat", cases.booleans(3, 1), cases.booleans(3, 5), axis=1)
    cases.check("Slice", cases.whole_range("int16", 3, 7), [5], [0], [1], [-2])
    cases.check("Gather", cases.whole_range("uint8", 5, 3), typed([4, -5, 1], "int32"))
    cases.check("Pad", cases.whole_range("int8", 2, 3), [1, 0, 0, 2], typed(-7, "int8"))
    cases.check("ConstantOfShape", [3, 3], value=np.array([True]))


def current_cases(cases):
    conversion_cases(cases)
    arithmetic_cases(cases)
    movement_cases(cases)


CASES = {26: current_cases}
