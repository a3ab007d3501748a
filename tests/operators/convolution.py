"""Convolution and its transpose. The cases in three dimensions are in volumes.py."""

import math

import numpy as np

from .cases import Fixed
from .windows import explicit_axes, inside, positions, window_axes


def add_bias(y, bias):
    return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))


def group_slices(group, channels, filters):
    """The input and output channels of each group."""
    ins, outs = channels // group, filters // group
    return [(slice(index * ins, (index + 1) * ins), slice(index * outs, (index + 1) * outs)) for index in range(group)]


def convolve(x, weights, bias=None, group=1, kernel_shape=None, **attributes):
    axes = window_axes(x.shape[2:], weights.shape[2:], **attributes)
    y = np.zeros([len(x), len(weights), *[axis.steps() for axis in axes]])
    groups = group_slices(group, x.shape[1], y.shape[1])
    for step in np.ndindex(y.shape[2:]):
        for tap in np.ndindex(weights.shape[2:]):
            if inside(position := positions(axes, step, tap), x.shape[2:]):
                for ins, outs in groups:
                    y[:, outs, *step] += x[:, ins, *position] @ weights[outs, :, *tap].T
    return add_bias(y, bias)


def convolve_transposed(
    x, weights, bias=None, group=1, kernel_shape=None, auto_pad="NOTSET", output_padding=None, output_shape=None, **rest
):
    axes = explicit_axes(x.shape[2:], weights.shape[2:], **rest)
    if output_shape is None and auto_pad.startswith("SAME"):
        output_shape = [axis.size * axis.stride for axis in axes]
    sizes = []
    for index, axis in enumerate(axes):
        whole = (axis.size - 1) * axis.stride + axis.span + (output_padding[index] if output_padding else 0)
        if output_shape:
            axis.share_padding(whole - output_shape[index], auto_pad)
        sizes.append(whole - axis.before - axis.after)
    y = np.zeros([len(x), weights.shape[1] * group, *sizes])
    groups = group_slices(group, x.shape[1], y.shape[1])
    for step in np.ndindex(x.shape[2:]):
        for tap in np.ndindex(weights.shape[2:]):
            if inside(position := positions(axes, step, tap), sizes):
                for ins, outs in groups:
                    y[:, outs, *position] += x[:, ins, *step] @ weights[ins, :, *tap]
    return add_bias(y, bias)


REFERENCES = {"Conv": convolve, "ConvTranspose": convolve_transposed}


def parameters(cases, channels, filters, kernel, group=1, transposed=False, fixed=True, bias=True):
    """Weights that keep the outputs near 1 in size, and perhaps a bias."""
    shape = [channels, filters // group] if transposed else [filters, channels // group]
    arrays = [cases.normal(*shape, *kernel, deviation=(channels // group * math.prod(kernel)) ** -0.5)]
    arrays += [cases.normal(filters)] if bias else []
    return [Fixed(array) for array in arrays] if fixed else arrays


def check(cases, operator, shape, filters, kernel, fixed=None, **attributes):
    """Whether there is a bias and a `kernel_shape` is left to chance, as is `fixed` unless it is given."""
    fixed = cases.pick(True, False) if fixed is None else fixed
    group, bias = attributes.get("group", 1), cases.pick(True, True, False)
    operands = parameters(cases, shape[1], filters, kernel, group, operator == "ConvTranspose", fixed, bias)
    cases.check(operator, cases.normal(*shape), *operands, **attributes, **cases.pick({}, {"kernel_shape": kernel}))


def random_window(cases, rank):
    return {
        "strides": cases.shape(rank, 1, 3),
        "dilations": cases.shape(rank, 1, 2),
        "pads": cases.shape(2 * rank, 0, 2),
    }


def convolution_cases(cases):
    def conv(*arguments, **attributes):
        check(cases, "Conv", *arguments, **attributes)

    def plane(low=7, high=11):
        return cases.shape(2, low, high)

    for fixed in (True, False):
        conv([2, cases.size(), *plane()], cases.size(1, 9), cases.shape(2, 1, 4), fixed, **random_window(cases, 2))
    conv([2, cases.size(), cases.size(17, 40)], cases.size(), [cases.size(1, 5)], **random_window(cases, 1))
    conv([2, 6, *plane()], 3 * cases.size(1, 5), [3, 2], group=3, **random_window(cases, 2))
    conv([1, 3, *plane()], 4, [2, 4], strides=[1, 2], auto_pad="SAME_UPPER")
    conv([1, 3, *plane()], 5, [4, 1], strides=[1, 3], auto_pad="SAME_LOWER")
    conv([1, 2, *plane()], 3, [2, 3], dilations=[3, 2], auto_pad=cases.pick("SAME_UPPER", "SAME_LOWER"))
    conv([1, 2, *plane()], 3, [3, 3], strides=[2, 2], auto_pad="VALID")
    # Some outputs see nothing but padding.
    conv([1, 3, 2, 1], 4, [3, 3], pads=[3, 1, 4, 2])
    conv([0, 2, 4, 4], 3, [3, 3])

    # Sizes that end part of the way through a tile.
    conv([1, 3, 5, 7], 70, [3, 3], True, pads=[1, 1, 1, 1])
    conv([1, 67, 3, 3], 17, [3, 3], pads=[1, 1, 1, 1])
    conv([2, cases.size(9, 19), 3, 11], 33, [1, 1], True)
    conv([1, 16, *plane()], 32, [1, 1], strides=[2, 2])
    conv([1, 3, 9, cases.pick(17, 33)], 8, [7, 7], True, strides=[2, 2], pads=[3, 3, 3, 3])
    conv([1, 2, 3, 70], 17, [3, 3], False, pads=[0, 1, 0, 1])

    # Depthwise.
    conv([2, 5, 6, cases.pick(17, 33)], 5, [3, 3], True, group=5, pads=[1, 1, 1, 1])
    conv([1, 17, *plane()], 17, [5, 5], False, group=17, strides=[2, 2], pads=[2, 2, 2, 2])
    conv([2, 3, *plane()], 3 * cases.size(2, 3), [2, 3], group=3, **random_window(cases, 2))
    conv([2, 4, cases.size(17, 40)], 4, [4], group=4, **random_window(cases, 1))


def transposed_cases(cases):
    def transposed(*arguments, **attributes):
        check(cases, "ConvTranspose", *arguments, **attributes)

    def plane():
        return cases.shape(2, 4, 6)

    for fixed in (True, False):
        transposed(
            [2, cases.size(), *plane()], cases.size(1, 4), cases.shape(2, 2, 4), fixed, **random_window(cases, 2)
        )
    transposed([2, 3, cases.size(9, 33)], 4, [3], strides=[3], pads=[2, 1], output_padding=[cases.size(1, 2)])
    transposed([1, 4, *plane()], 6, [3, 2], group=2, strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2])
    transposed([1, 5, *plane()], 5, [4, 4], group=5, strides=[2, 2], pads=[1, 1, 1, 1])
    transposed([1, 17, 3, 4], 33, [2, 2], True, strides=[2, 2])
    for auto_pad in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        transposed([1, 2, *plane()], 3, [3, 4], strides=[2, cases.size(1, 3)], auto_pad=auto_pad)
    # Unpadded, these outputs would be 9 by 12.
    transposed([1, 2, 4, 4], 3, [3, 3], strides=[2, 3], output_shape=[8, cases.size(10, 12)])
    transposed([1, 2, 4, 4], 3, [3, 3], strides=[2, 3], output_shape=[8, 11], auto_pad="SAME_UPPER")
    transposed([1, 2, 4, 4], 3, [3, 3], strides=[2, 3], output_shape=[10, 13])


def legacy_cases(cases):
    check(cases, "Conv", [2, 4, *cases.shape(2, 7, 9)], 6, [3, 2], group=2, **random_window(cases, 2))
    check(cases, "ConvTranspose", [1, 3, *cases.shape(2, 4, 6)], 2, [2, 3], **random_window(cases, 2))


def current_cases(cases):
    convolution_cases(cases)
    transposed_cases(cases)


CASES = {6: legacy_cases, 22: current_cases}
