"""Comparisons, booleans and bits."""

import numpy as np

from .cases import Fixed
from .elements import typed


def predicate(function):
    """Before opset 7, `axis` says where the second operand's dimensions start among the first's."""

    def reference(left, right, broadcast=0, axis=None):
        if broadcast and axis is not None:
            right = right.reshape(right.shape + (1,) * (left.ndim - axis - right.ndim))
        return function(left, right)

    return reference


def is_infinite(x, detect_negative=1, detect_positive=1):
    return np.isneginf(x) & bool(detect_negative) | np.isposinf(x) & bool(detect_positive)


COMPARISONS = {
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
}
CONNECTIVES = {"And": np.logical_and, "Or": np.logical_or, "Xor": np.logical_xor}
REFERENCES = {
    **{operator: predicate(function) for operator, function in (COMPARISONS | CONNECTIVES).items()},
    "Not": lambda x: ~x,
    "IsNaN": lambda x: np.isnan(x),
    "IsInf": is_infinite,
    "Where": lambda condition, left, right: np.where(condition, left, right),
    "BitwiseAnd": lambda left, right: left & right,
    "BitwiseOr": lambda left, right: left | right,
    "BitwiseXor": lambda left, right: left ^ right,
    "BitwiseNot": lambda x: ~x,
    "BitShift": lambda x, places, direction: x << places if direction == "LEFT" else x >> places,
}


def legacy_cases(cases):
    cases.check("Greater", cases.normal(3, 3, 3), cases.normal(3), broadcast=1, axis=1)
    cases.check("And", cases.booleans(3, 3, 3), np.array([True, False, True]), broadcast=1, axis=0)


def current_cases(cases):
    special = np.array([-np.inf, -1.5, -0.0, 0.0, 2.0, np.inf, np.nan])
    row, column = cases.value(special), cases.value(special[:, np.newaxis])
    for operator in COMPARISONS:
        cases.check(operator, column, row)
    # Neighbours that a double cannot tell apart, and numbers that would be negative with a sign.
    cases.check("Equal", 2**60 + np.arange(3), Fixed(np.array(2**60 + 1)))
    cases.check("Less", cases.whole_range("uint64", 5, 1), cases.whole_range("uint64", 7))
    for operator in CONNECTIVES:
        cases.check(operator, cases.booleans(3, 1, 5), cases.either(cases.booleans(3, 5)))
    cases.check("IsNaN", row)
    cases.check("IsInf", row, **{cases.pick("detect_negative", "detect_positive"): 0})
    cases.check("Where", cases.booleans(3, 1, 7), cases.normal(5, 1), row)

    types = cases.shuffled(["int8", "uint16", "int32", "uint64"])
    for operator, type in zip(("BitwiseAnd", "BitwiseOr", "BitwiseXor"), types[1:], strict=True):
        cases.check(operator, cases.whole_range(type, 3, 5), cases.whole_range(type, 5))
    cases.check("BitwiseNot", cases.whole_range(types[0], 9))
    cases.check("BitShift", cases.whole_range("uint8", 5, 1), typed([0, 1, 7], "uint8"), direction="LEFT")
    cases.check("BitShift", cases.whole_range("uint64", 5, 1), typed([0, 33, 63], "uint64"), direction="RIGHT")

    cases.check("Dropout", cases.tensor(2), 0.5, Fixed(np.array(False)), outputs=2)
    x = cases.value(cases.tensor(2))
    within = cases.node("And", cases.node("Greater", x, -0.5), cases.node("Not", cases.node("Greater", x, 0.5)))
    cases.expect(cases.node("Where", within, x, cases.node("Neg", x)))


CASES = {6: legacy_cases, 20: current_cases}
