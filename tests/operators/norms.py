"""The normalisations that measure each row or group by itself."""

import numpy as np

from .cases import Fixed
from .elements import typed


def trailing_axes(x, axis):
    return tuple(range(axis % x.ndim, x.ndim))


def layer_normalization(x, scale, bias=None, axis=-1, epsilon=1e-5, stash_type=1):
    axes = trailing_axes(x, axis)
    mean, inverse = x.mean(axes, keepdims=True), 1 / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    y = (x - mean) * inverse * scale + (0 if bias is None else bias)
    return [y, typed(mean, "float32"), typed(inverse, "float32")]


def rms_normalization(x, scale, axis=-1, epsilon=1e-5, stash_type=1):
    return x / np.sqrt((x * x).mean(trailing_axes(x, axis), keepdims=True) + epsilon) * scale


def group_normalization(x, scale, bias, num_groups, epsilon=1e-5, *, opset):
    """Before opset 21, the scale and the bias have an element for each group, not each channel."""
    y = layer_normalization(x.reshape(len(x), num_groups, -1), 1, epsilon=epsilon)[0].reshape(x.shape)
    repeats = x.shape[1] // num_groups if opset < 21 else 1
    scale, bias = (item.repeat(repeats).reshape(-1, *[1] * (x.ndim - 2)) for item in (scale, bias))
    return y * scale + bias


def lp_normalization(x, axis=-1, p=2):
    norm = np.linalg.norm(x, p, axis, keepdims=True)
    return np.where(norm == 0, 0, x / norm)


def mean_variance_normalization(x, axes=(0, 2, 3)):
    return (x - x.mean(tuple(axes), keepdims=True)) / (x.std(tuple(axes), keepdims=True) + 1e-9)


REFERENCES = {
    "LayerNormalization": layer_normalization,
    "RMSNormalization": rms_normalization,
    "GroupNormalization": group_normalization,
    "LpNormalization": lp_normalization,
    "MeanVarianceNormalization": mean_variance_normalization,
}


def per_group_cases(cases):
    cases.check("GroupNormalization", cases.normal(2, 6, 5), cases.normal(3), cases.normal(3), num_groups=3)


def current_cases(cases):
    normal = cases.normal
    # A mean this far from zero defeats a variance taken as the mean square less the squared mean.
    x = normal(3, 300, mean=100)
    cases.check("LayerNormalization", x, Fixed(cases.uniform(300, high=1)), Fixed(cases.uniform(300, low=5, high=6)))
    cases.check("LayerNormalization", normal(2, 3, 5), normal(3, 5), axis=1, epsilon=0.125, outputs=3)
    cases.check("LayerNormalization", normal(2, 3, 5), normal(5), normal(5), axis=-2)
    cases.check("RMSNormalization", normal(2, 3, 37, mean=1), Fixed(normal(37)))
    cases.check("RMSNormalization", normal(2, 3, 5), normal(3, 5), axis=-2, epsilon=0.125)
    cases.check("GroupNormalization", normal(2, 6, 3, 5), Fixed(normal(6)), Fixed(normal(6)), num_groups=2, epsilon=0.5)
    cases.check("LpNormalization", normal(3, 7) * np.array([[1], [0], [1]]))
    cases.check("LpNormalization", normal(3, 5, 2), axis=1, p=1)
    cases.check("MeanVarianceNormalization", normal(2, 3, 3, 5, mean=1))


CASES = {18: per_group_cases, 23: current_cases}
