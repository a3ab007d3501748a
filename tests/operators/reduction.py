"""Sums, means and maxima over whole axes."""

import math

import numpy as np

from .elements import limits


def mean(x, axes, keepdims):
    return (x.sum(axes, keepdims=keepdims) / math.prod(x.shape[axis] for axis in axes)).astype(x.dtype)


def total(x, axes, keepdims):
    return x.sum(axes, x.dtype, keepdims=keepdims)


def bounds(dtype):
    """The lowest and highest values."""
    return {"f": (-np.inf, np.inf), "b": (False, True)}.get(dtype.kind) or limits(dtype.name)


def maximum(x, axes, keepdims):
    return x.max(axes, keepdims=keepdims, initial=bounds(x.dtype)[0])


def over_axes(function):
    def reference(x, axes=None, keepdims=1, noop_with_empty_axes=0):
        if axes is None or len(axes) == 0:
            axes = () if noop_with_empty_axes else range(x.ndim)
        return function(x, tuple(axes), bool(keepdims))

    return reference


def over_space(function):
    return lambda x: function(x, tuple(range(2, x.ndim)), True)


REFERENCES = {
    "ReduceMean": over_axes(mean),
    "ReduceSum": over_axes(total),
    "ReduceMax": over_axes(maximum),
    "GlobalAveragePool": over_space(mean),
    "GlobalMaxPool": over_space(maximum),
}
REDUCTIONS = ("ReduceMean", "ReduceSum", "ReduceMax")


def negative(cases, *shape):
    """Values whose sums do not cancel, and whose maximum is wrong if the search starts from zero."""
    return cases.uniform(*shape, low=-3, high=-0.5)


def attribute_cases(cases):
    for operator in REDUCTIONS:
        x = negative(cases, *cases.shape(4))
        cases.check(operator, x, axes=cases.axes(4, cases.size(1, 3)), keepdims=cases.pick(0, 1))
    cases.check(cases.pick(*REDUCTIONS), negative(cases, *cases.shape(3)))


def transitional_cases(cases):
    """ReduceSum's axes became an input five opsets before the others' did."""
    cases.check("ReduceSum", negative(cases, *cases.shape(3)), cases.axes(3, 2), keepdims=0)
    cases.check("ReduceMean", negative(cases, *cases.shape(3)), axes=cases.axes(3, 1))


def current_cases(cases):
    first, second, third = cases.shuffled(REDUCTIONS)
    cases.check(first, negative(cases, *cases.shape(5, 2, 4)), [-1, 0, 2], keepdims=0)
    cases.check(second, negative(cases, 3, cases.size(520, 660)), [1])
    cases.check(third, negative(cases, 70, 17), [0], keepdims=0)
    cases.check(first, negative(cases, 7, 9, 31), keepdims=0)
    cases.check(second, negative(cases, *cases.shape(3)), cases.either(np.zeros(0, int)))
    cases.check(third, negative(cases, *cases.shape(3)), cases.either(np.zeros(0, int)), noop_with_empty_axes=1)
    cases.check(first, cases.normal())
    cases.check("ReduceSum", cases.normal(2, 0, 3), [1])
    cases.check("ReduceMax", cases.normal(2, 0, 3), [1], keepdims=0)
    cases.check("ReduceMean", cases.normal(2, 0, 3), [2])
    for operator in ("ReduceSum", "ReduceMax"):
        cases.check(operator, cases.integers(*cases.shape(3), low=-(2**40), high=-1), cases.axes(3, 2))
    for operator, rank in zip(("GlobalAveragePool", "GlobalMaxPool"), cases.shuffled([3, 5]), strict=True):
        cases.check(operator, negative(cases, 2, cases.size(), *cases.shape(2, 5, 13)))
        cases.check(operator, negative(cases, *cases.shape(rank, 2, 4)))


CASES = {7: attribute_cases, 13: transitional_cases, 18: current_cases}
