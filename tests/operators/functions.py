"""Trigonometry, rounding, remainders, and the rarer activations."""

import numpy as np

from .elementwise import with_extremes


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def selu(x, alpha=1.6732632423543772, gamma=1.0507009873554805):
    return gamma * np.where(x > 0, x, alpha * np.expm1(x))


def plain(function):
    """NumPy's own functions have no signature to inspect."""
    return lambda *operands: function(*operands)


UNARY = {
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Reciprocal": np.reciprocal,
    "Sign": np.sign,
}
ROUNDINGS = {"Floor": np.floor, "Ceil": np.ceil, "Round": np.rint}
ACTIVATIONS = {
    "Celu": lambda x, alpha=1.0: np.where(x > 0, x, alpha * np.expm1(x / alpha)),
    "Selu": selu,
    "Mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "Swish": lambda x, alpha=1.0: x * sigmoid(alpha * x),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Shrink": lambda x, bias=0.0, lambd=0.5: np.where(np.abs(x) > lambd, x - np.sign(x) * bias, 0),
    "ThresholdedRelu": lambda x, alpha=1.0: np.where(x > alpha, x, 0),
}
REFERENCES = {
    **{operator: plain(function) for operator, function in (UNARY | ROUNDINGS).items()},
    **ACTIVATIONS,
    "Mean": lambda *operands: sum(operands) / len(operands),
    "Mod": lambda left, right, fmod=0: np.fmod(left, right) if fmod else np.mod(left, right),
}


def current_cases(cases):
    for operator in UNARY:
        # Some are outside the function's domain, or on its edge.
        cases.check(operator, np.append(cases.normal(cases.size(9, 13)), [0, 1, -1, 30, -200]))
    for operator in ROUNDINGS:
        cases.check(operator, np.array([-2.5, -1.5, -0.5, 0, 0.49999997, 0.5, 1.5, 2.5, 2.75, -3, 1e10]))
    for operator in ACTIVATIONS:
        cases.check(operator, with_extremes(cases))
    quarters = cases.value(np.arange(-9, 10) / 4)
    cases.check("Swish", quarters, alpha=0.625)
    cases.check("Shrink", quarters, bias=0.375, lambd=1.25)
    cases.check("ThresholdedRelu", quarters, alpha=-0.5)
    cases.check("Mean", cases.normal(3, 1, 5), cases.either(cases.normal(2, 1)), cases.normal())
    cases.check("Mod", cases.normal(7, 1, deviation=9), np.array([-2.5, 0.75, 0, np.inf]), fmod=1)
    # The bounds default to the largest finite numbers.
    cases.check("Clip", np.array([-np.inf, 1.5, np.inf]))


CASES = {24: current_cases}
