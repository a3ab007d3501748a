"""Windows in three dimensions, and the rarer pools."""

import numpy as np

from . import convolution
from .pooling import images
from .windows import explicit_axes, inside, positions, window_axes


def lp_pool(x, kernel_shape, p=2, ceil_mode=0, **attributes):
    axes = window_axes(x.shape[2:], kernel_shape, **attributes)
    y = np.zeros([*x.shape[:2], *[axis.steps(ceil_mode) for axis in axes]])
    for step in np.ndindex(y.shape[2:]):
        for tap in np.ndindex(*kernel_shape):
            if inside(position := positions(axes, step, tap), x.shape[2:]):
                y[..., *step] += np.abs(x[..., *position]) ** p
    return y ** (1 / p)


def max_unpool(x, indices, output_shape=None, **attributes):
    axes = explicit_axes(x.shape[2:], **attributes)
    sizes = [(axis.size - 1) * axis.stride + axis.kernel - axis.before - axis.after for axis in axes]
    y = np.zeros([*x.shape[:2], *sizes])
    y.flat[indices.ravel()] = x.ravel()
    if output_shape is None:
        return y
    # As in ONNX's own case, the indices count through the smaller shape, which is then padded at its ends.
    return np.pad(y, [(0, wanted - size) for wanted, size in zip(output_shape, y.shape, strict=True)])


REFERENCES = {
    "LpPool": lp_pool,
    "GlobalLpPool": lambda x, p=2: lp_pool(x, x.shape[2:], p),
    "MaxUnpool": max_unpool,
}


def unpooling_cases(cases):
    window = {"kernel_shape": [2, 3], "strides": [2, 3], "pads": [1, 0, 1, 0]}
    cases.check("MaxUnpool", *cases.node("MaxPool", images(cases, 4, 6), **window, outputs=2), **window)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    cases.check("MaxUnpool", cases.normal(1, 1, 2, 2), np.array([[[[5, 2], [8, 15]]]]), [1, 1, 5, 5], **window)


def current_cases(cases):
    window = {"strides": [2, 1, 2], "dilations": [1, 2, 1], "pads": [1, 0, 1, 0, 1, 1]}
    convolution.check(cases, "Conv", [2, 3, 4, 5, 3], 5, [3, 2, 2], True, **window)
    convolution.check(cases, "Conv", [1, 4, 3, 4, 5], 6, [2, 1, 3], False, group=2, auto_pad="SAME_LOWER")
    convolution.check(cases, "Conv", [1, 3, 3, 3, 4], 3, [3, 3, 3], group=3, pads=[1] * 6)
    convolution.check(cases, "ConvTranspose", [1, 3, 2, 3, 2], 2, [3, 2, 2], output_padding=[1, 0, 1], **window)

    cases.check("MaxPool", images(cases, 4, 5, 3).round(), kernel_shape=[2, 2, 2], **window, outputs=2)
    cases.check("MaxPool", images(cases, 3, 4, 5), kernel_shape=[2, 3, 2], storage_order=1, outputs=2)
    cases.check("AveragePool", images(cases, 4, 5, 3), kernel_shape=[3, 2, 2], **window)
    cases.check("LpPool", images(cases, 4, 5, 3), kernel_shape=[3, 2, 2], p=3, **window)
    cases.check("LpPool", images(cases, 5, 6), kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1)
    cases.check("GlobalLpPool", images(cases, 3, 5), p=cases.pick(1, 2, 3))
    unpooling_cases(cases)


CASES = {22: current_cases}
