"""Maximum and average pooling over a sliding window."""

import math

import numpy as np

from .windows import inside, positions, window_axes


def max_pool(x, kernel_shape, ceil_mode=0, storage_order=0, **attributes):
    sizes = x.shape[2:]
    axes = window_axes(sizes, kernel_shape, **attributes)
    y = np.full([*x.shape[:2], *[axis.steps(ceil_mode) for axis in axes]], -np.inf)
    indices = np.zeros(y.shape, np.int64)
    # An index counts through the whole tensor, but `storage_order` only turns the spatial axes round.
    planes = np.arange(math.prod(x.shape[:2])).reshape(x.shape[:2]) * math.prod(sizes)
    for step in np.ndindex(y.shape[2:]):
        for tap in np.ndindex(*kernel_shape):
            if inside(position := positions(axes, step, tap), sizes):
                better = x[..., *position] > y[..., *step]
                y[..., *step][better] = x[..., *position][better]
                offset = np.ravel_multi_index(position, sizes, order="F" if storage_order else "C")
                indices[..., *step][better] = planes[better] + offset
    return [y.astype(x.dtype), indices]


def average_pool(x, kernel_shape, ceil_mode=0, count_include_pad=0, **attributes):
    axes = window_axes(x.shape[2:], kernel_shape, **attributes)
    y = np.zeros([*x.shape[:2], *[axis.steps(ceil_mode) for axis in axes]])
    for step in np.ndindex(y.shape[2:]):
        window = [positions(axes, step, tap) for tap in np.ndindex(*kernel_shape)]
        values = [x[..., *position] for position in window if inside(position, x.shape[2:])]
        # What `ceil_mode` lets hang over the end of the padding is not padding, and never counts.
        padded = [position for position in window if np.less(position, [axis.size + axis.after for axis in axes]).all()]
        y[..., *step] = sum(values) / len(padded if count_include_pad else values)
    return y


REFERENCES = {"MaxPool": max_pool, "AveragePool": average_pool}


def images(cases, *sizes):
    """Mostly negative, so that padding taken for zeros wins a maximum."""
    return cases.normal(cases.size(1, 2), cases.size(2, 5), *sizes, mean=-1.5)


def random_window(cases, rank):
    kernel = cases.shape(rank, 2, 4)
    pads = [cases.size(0, size - 1) for size in kernel * 2]
    return {"kernel_shape": kernel, "strides": cases.shape(rank, 1, 3), "pads": pads}


def legacy_cases(cases):
    for operator in REFERENCES:
        cases.check(operator, images(cases, *cases.shape(2, 5, 11)), **random_window(cases, 2))


def current_cases(cases):
    def plane():
        return images(cases, *cases.shape(2, 7, 12))

    for operator, same in zip(REFERENCES, cases.shuffled(["SAME_UPPER", "SAME_LOWER"]), strict=True):
        line = images(cases, cases.size(17, 70))
        cases.check(operator, line, **random_window(cases, 1), dilations=[cases.size(1, 3)], ceil_mode=1)
        cases.check(operator, plane(), **random_window(cases, 2), dilations=cases.shuffled([1, 2]))
        cases.check(operator, plane(), kernel_shape=[2, 3], strides=[1, 2], auto_pad=same)
        # The last window hangs over the end on one axis, and would start in the padding on the other.
        options = {"count_include_pad": 1} if operator == "AveragePool" else {}
        window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1}
        cases.check(operator, images(cases, 2 * cases.size(), 2 * cases.size() + 1), **window, **options)
    cases.check(cases.pick(*REFERENCES), plane(), kernel_shape=[3, 2], strides=[2, 3], auto_pad="VALID")
    cases.check("AveragePool", plane(), **random_window(cases, 2), count_include_pad=1)
    cases.check("AveragePool", plane(), kernel_shape=[4, 3], auto_pad="SAME_LOWER", count_include_pad=1)
    cases.check("MaxPool", plane(), kernel_shape=[2, 2], dilations=[3, 2], auto_pad="SAME_UPPER")
    # Rounding makes ties, which the first element in the window wins.
    cases.check("MaxPool", plane().round(), **random_window(cases, 2), outputs=2)
    cases.check("MaxPool", images(cases, 7, 10), **random_window(cases, 2), storage_order=1, outputs=2)
    cases.check("MaxPool", images(cases, 17), kernel_shape=[3], dilations=[2], outputs=2)


CASES = {6: legacy_cases, 22: current_cases}
