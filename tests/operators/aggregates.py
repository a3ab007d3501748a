"""The rarer reductions, running totals, and the operators that rank elements."""

import numpy as np

from .elements import typed
from .reduction import bounds, over_axes, total


def log_sum_exp(x, axes, keepdims):
    return np.logaddexp.reduce(x, axes, keepdims=keepdims)


def arg_extreme(function):
    def reference(x, axis=0, keepdims=1, select_last_index=0):
        if select_last_index:
            return x.shape[axis] - 1 - function(np.flip(x, axis), axis, keepdims=bool(keepdims))
        return function(x, axis, keepdims=bool(keepdims))

    return reference


def top_k(x, k, axis=-1, largest=1, sorted=1):
    """Of equal elements, the earlier comes first."""
    order = np.argsort(-x if largest else x, axis, kind="stable").take(range(np.asarray(k).item()), axis)
    return [np.take_along_axis(x, order, axis), order]


def hardmax(x, axis=None, *, opset):
    """Before opset 13, the axis and all that follow it count as one."""
    if opset < 13:
        return hardmax(x.reshape(*x.shape[: 1 if axis is None else axis], -1), opset=13).reshape(x.shape)
    axis = -1 if axis is None else axis
    y = np.zeros_like(x)
    np.put_along_axis(y, x.argmax(axis, keepdims=True), 1, axis)
    return y


def running(function):
    def reference(x, axis, exclusive=0, reverse=0):
        y = np.empty_like(x)
        rows, results = (np.moveaxis(item, axis.item(), 0)[:: -1 if reverse else 1] for item in (x, y))
        for index in range(len(rows)):
            results[index] = function(rows[: index + 1 - exclusive], 0)
        return y

    return reference


REDUCTIONS = {
    "ReduceMin": lambda x, axes, keepdims: x.min(axes, keepdims=keepdims, initial=bounds(x.dtype)[1]),
    "ReduceProd": lambda x, axes, keepdims: x.prod(axes, x.dtype, keepdims=keepdims),
    "ReduceL1": lambda x, *how: total(np.abs(x), *how),
    "ReduceL2": lambda x, *how: np.sqrt(total(x * x, *how)),
    "ReduceSumSquare": lambda x, *how: total(x * x, *how),
    "ReduceLogSum": lambda x, *how: np.log(total(x, *how)),
    "ReduceLogSumExp": log_sum_exp,
}
REFERENCES = {
    **{operator: over_axes(function) for operator, function in REDUCTIONS.items()},
    "ArgMax": arg_extreme(np.argmax),
    "ArgMin": arg_extreme(np.argmin),
    "TopK": top_k,
    "Hardmax": hardmax,
    "CumSum": running(np.sum),
    "CumProd": running(np.prod),
}


def with_ties(cases, *shape):
    return cases.normal(*shape).round() + 0.0


def legacy_cases(cases):
    cases.check("ReduceL2", cases.tensor(3), axes=[0, 2], keepdims=0)
    cases.check("TopK", cases.normal(5, 3), k=2, axis=0, outputs=2)
    cases.check("Hardmax", cases.tensor(3))


def reduction_cases(cases):
    for operator in REDUCTIONS:
        shape = cases.shape(3, 2, 4)
        x = cases.uniform(*shape) if operator in ("ReduceMin", "ReduceLogSum") else cases.normal(*shape)
        cases.check(operator, x, cases.axes(3, cases.size(1, 2)), keepdims=cases.pick(0, 1))
    for operator in ("ReduceMin", "ReduceLogSumExp"):
        cases.check(operator, cases.normal(2, 0, 3), [1])
    cases.check("ReduceLogSumExp", cases.normal(3, 300) + np.array([[-1000], [0], [1000]]), [-1])
    # With nothing to reduce, the squares are still taken.
    cases.check("ReduceSumSquare", cases.tensor(2), noop_with_empty_axes=1)
    cases.check("ReduceMin", np.array([[True, True, True], [True, False, True]]), [1])


def current_cases(cases):
    reduction_cases(cases)
    first, second = cases.shuffled(["ArgMax", "ArgMin"])
    cases.check(first, with_ties(cases, 7, 3, 2))
    cases.check(first, with_ties(cases, 2, 300).clip(-1, 1), axis=-1, keepdims=0, select_last_index=1)
    cases.check(second, 2**60 + cases.integers(2, 9, 3, low=0, high=3), axis=1, keepdims=0)
    cases.check("TopK", with_ties(cases, 2, 300), [7], outputs=2)
    cases.check("TopK", cases.integers(2, 5, 3), [5], axis=-2, largest=0, outputs=2)
    cases.check("Hardmax", with_ties(cases, 3, 5, 2), axis=-2)
    cases.check("CumSum", cases.uniform(2, 300), -1)
    cases.check("CumSum", cases.integers(3, 5, 2, high=2**58), typed(1, "int32"), exclusive=1, reverse=1)
    cases.check("CumProd", cases.normal(5, 3), 0, exclusive=1)


CASES = {9: legacy_cases, 26: current_cases}
