"""Arithmetic on int64, and the operators that make shapes and constants."""

import numpy as np
from onnx import TensorProto

from .cases import Fixed
from .elements import TYPES, stored, typed

# Neither a float nor a double holds every integer up to this, so a detour through one shows.
HUGE = 2**60


def constant(**attributes):
    (value,) = attributes.values()
    return stored(value)


REFERENCES = {
    "Constant": constant,
    "ConstantOfShape": lambda shape, value=None: np.full(shape, 0.0 if value is None else value.reshape(())),
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Cast": lambda x, to, saturate=1: typed(x, TYPES[to]),
}


def arithmetic_cases(cases):
    rows, columns = cases.shape(2, 3, 7)

    def numbers(*shape, limit=HUGE):
        return cases.integers(*shape, low=-limit, high=limit)

    for operator in ("Add", "Sub", "Min", "Max"):
        cases.check(operator, numbers(rows, columns), cases.either(numbers(*cases.pick([columns], [rows, 1]))))
    cases.check("Mul", numbers(rows, 1, limit=2**30), numbers(columns, limit=2**30))
    cases.check("Div", numbers(rows, 1), np.array([-7, -1, 2, 3, 2**40]))
    cases.check("Pow", cases.integers(rows, 1), np.array([0, 1, 2, 5, 13]))
    cases.check("Pow", cases.normal(rows, 1), np.array([-1, 0, 2, 3]))
    cases.check("Neg", numbers(rows))
    cases.check("Abs", numbers(rows, columns))
    cases.check("Clip", numbers(rows, columns), -HUGE // 2 + 1, HUGE // 3)
    cases.check("Cast", cases.normal(rows, columns, deviation=cases.pick(3, 1e12)), to=TensorProto.INT64)
    cases.check("Cast", numbers(rows, columns), to=TensorProto.FLOAT, saturate=0)
    cases.check("Cast", cases.tensor(2), to=TensorProto.FLOAT)


def shape_cases(cases):
    cases.check("Shape", cases.tensor(4), start=cases.pick(1, -3), end=cases.pick(3, -1))
    cases.check("Shape", cases.normal(3, 0, 2), start=-10, end=10)
    cases.check("Shape", cases.tensor(3), start=2, end=1)
    cases.check("Shape", cases.normal())
    cases.check("ConstantOfShape", cases.shape(3))
    cases.check("ConstantOfShape", cases.shape(2), value=stored([HUGE + 1]))
    cases.check("ConstantOfShape", cases.either(cases.pick(stored([2, 0]), np.zeros(0, int))), value=stored([1.5]))
    cases.check("Constant", value=cases.tensor(3))
    cases.check("Constant", value_float=-2.5)
    cases.check("Constant", value_floats=[0.5, -1.25, 3.0])
    cases.check("Constant", value_int=-HUGE - 1)
    cases.check("Constant", value_ints=[3, -1, HUGE + 1])

    # As exporters write x.reshape(x.shape[0] * x.shape[1], -1).
    x = cases.value(cases.tensor(4))
    shape = cases.node("Shape", x)
    rows = cases.node("Mul", *[cases.node("Gather", shape, Fixed(np.array(axis))) for axis in (0, 1)])
    target = cases.node("Concat", cases.node("Unsqueeze", rows, [0]), cases.node("Constant", value_ints=[-1]), axis=0)
    cases.expect(cases.node("Reshape", x, target))


def current_cases(cases):
    arithmetic_cases(cases)
    shape_cases(cases)


CASES = {25: current_cases}
