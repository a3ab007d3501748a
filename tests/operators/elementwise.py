"""Activations, and float32 arithmetic with broadcasting."""

import functools
import math

import numpy as np

from .cases import Fixed

ERF = np.vectorize(math.erf, otypes=[np.float64])


def binary(function):
    """Before opset 7, `axis` says where the second operand's dimensions start among the first's."""

    def reference(left, right, broadcast=0, axis=None):
        if broadcast and axis is not None:
            right = right.reshape(right.shape + (1,) * (left.ndim - axis - right.ndim))
        return function(left, right).astype(left.dtype)

    return reference


def variadic(function):
    return lambda *operands: functools.reduce(function, operands)


def divide(left, right):
    if left.dtype.kind == "f":
        return left / right
    return (left - np.fmod(left, right)) // right


def clip(x, min=None, max=None):
    limits = np.finfo(np.float32) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    return np.minimum(np.maximum(x, limits.min if min is None else min), limits.max if max is None else max)


def prelu(x, slope, *, opset):
    # Before broadcasting came in, a vector of slopes ran along the channels.
    if opset < 7 and slope.ndim == 1:
        slope = slope.reshape(-1, *[1] * (x.ndim - 2))
    return np.where(x < 0, slope * x, x)


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + ERF(x / math.sqrt(2)))


REFERENCES = {
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x, alpha=0.01: np.where(x < 0, alpha * x, x),
    "PRelu": prelu,
    "Clip": clip,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: clip(alpha * x + beta, 0, 1),
    "HardSwish": lambda x: x * clip(x / 6 + 0.5, 0, 1),
    "Tanh": lambda x: np.tanh(x),
    "Elu": lambda x, alpha=1.0: np.where(x < 0, alpha * np.expm1(x), x),
    "Gelu": gelu,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Erf": lambda x: ERF(x),
    "Exp": lambda x: np.exp(x),
    "Log": lambda x: np.log(x),
    "Sqrt": lambda x: np.sqrt(x),
    "Neg": lambda x: -x,
    "Abs": lambda x: np.abs(x),
    "Add": binary(np.add),
    "Sub": binary(np.subtract),
    "Mul": binary(np.multiply),
    "Div": binary(divide),
    "Pow": binary(np.power),
    "Min": variadic(np.minimum),
    "Max": variadic(np.maximum),
    "Sum": variadic(np.add),
}


def with_extremes(cases):
    """Ordinary values, among which are zero and some that overflow a careless exponential."""
    x = cases.normal(*cases.shape(cases.size(2, 4), 3, 6), deviation=3)
    x.flat[cases.random.sample(range(x.size), 5)] = [0, 30, -30, 200, -200]
    return x


def broadcastable(cases, shape):
    """The shape with some leading dimensions dropped, and some others set to 1."""
    return [cases.pick(size, size, 1) for size in shape[cases.size(0, len(shape) - 1) :]]


def legacy_cases(cases):
    shape = cases.shape(4)
    cases.check("Add", cases.normal(*shape), cases.normal(*shape[1:3]), broadcast=1, axis=1)
    cases.check("Sub", cases.normal(*shape), cases.normal(*shape[2:]), broadcast=1)
    # With equal sizes, only the values show whether `axis` was heeded.
    cases.check("Mul", cases.normal(3, 3, 3), Fixed(cases.normal(3)), broadcast=1, axis=0)
    cases.check("Div", cases.normal(*shape), cases.uniform(), broadcast=1)
    cases.check("Pow", cases.uniform(*shape), cases.normal(shape[2]), broadcast=1, axis=2)
    cases.check("Clip", cases.tensor(3), min=-0.5, max=0.75)
    cases.check("Clip", cases.tensor(2), **{cases.pick("min", "max"): 0.25})
    cases.check("PRelu", cases.normal(2, 4, cases.size(), 4), cases.either(cases.normal(4)))


def current_cases(cases):
    plain = "Relu LeakyRelu Sigmoid HardSigmoid HardSwish Tanh Elu Gelu Softplus Erf Exp Log Sqrt Neg Abs"
    for operator in plain.split():
        cases.check(operator, with_extremes(cases))
    cases.check("LeakyRelu", cases.tensor(1), alpha=cases.pick(-0.5, 1.5))
    cases.check("HardSigmoid", with_extremes(cases), alpha=0.375, beta=0.25)
    cases.check("Elu", with_extremes(cases), alpha=1.75)
    cases.check("Gelu", with_extremes(cases), approximate="tanh")
    cases.check("PRelu", cases.normal(2, 4, 3, 4), cases.either(cases.normal(*cases.pick([4], [4, 1, 1]))))

    cases.check("Clip", cases.tensor(3), np.array(-0.5), np.array(0.75))
    cases.check("Clip", cases.tensor(2), None, 0.25)
    cases.check("Clip", cases.tensor(2), -0.25)
    cases.check("Clip", cases.tensor(2), 1.0, -1.0)

    for operator in ("Add", "Sub", "Mul"):
        shape = cases.shape(cases.size(3, 5), 2, 4)
        left, right = (cases.normal(*broadcastable(cases, shape)) for _ in range(2))
        cases.check(operator, left, cases.either(right))
    cases.check("Sub", cases.normal(2, 1, 3, 1, 2, 1), cases.normal(3, 1, 2, 1, 4))
    cases.check("Mul", cases.normal(), cases.normal(cases.size(1025, 1100)))
    cases.check("Add", cases.normal(), cases.normal())
    cases.check("Add", cases.normal(3, 0, 1), cases.normal(1, 4))
    cases.check("Div", np.array([[0.0], [-2.5], [3.0]]), np.array([0.0, -0.0, 7.0, np.inf, np.nan]))
    cases.check("Pow", cases.normal(cases.size(), 1), np.array([-2.0, -1.0, 0.0, 0.5, 1.0, 2.0, 3.0]))
    cases.check("Pow", with_extremes(cases), Fixed(np.array(cases.pick(0.5, 2.0, 3.0, -1.0))))

    for operator, count in zip(("Min", "Max", "Sum"), cases.shuffled([2, 3, 5]), strict=True):
        shape = cases.shape(3)
        cases.check(operator, *[cases.normal(*broadcastable(cases, shape)) for _ in range(count)])
    cases.check(cases.pick("Min", "Max", "Sum"), cases.tensor(2))


CASES = {6: legacy_cases, 27: current_cases}
