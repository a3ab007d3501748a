"""The normalisations, and softmax."""

import numpy as np

from .cases import Fixed


def standardize(x, scale, bias, mean, variance, epsilon):
    # The parameters' dimensions start at the channels.
    scale, bias, mean, variance = (
        item.reshape(item.shape + (1,) * (x.ndim - 1 - item.ndim)) for item in (scale, bias, mean, variance)
    )
    return (x - mean) / np.sqrt(variance + epsilon) * scale + bias


def batch_normalization(x, scale, bias, mean, variance, epsilon=1e-5, momentum=0.9, training_mode=0, **_):
    if not training_mode:
        return standardize(x, scale, bias, mean, variance, epsilon)
    others = (0, *range(2, x.ndim))
    return [
        standardize(x, scale, bias, x.mean(others), x.var(others), epsilon),
        mean * momentum + x.mean(others) * (1 - momentum),
        variance * momentum + x.var(others) * (1 - momentum),
    ]


def instance_normalization(x, scale, bias, epsilon=1e-5):
    space = tuple(range(2, x.ndim))
    images = [image[np.newaxis] for image in x]
    return np.concatenate(
        [standardize(image, scale, bias, image.mean(space)[0], image.var(space)[0], epsilon) for image in images]
    )


def local_response_normalization(x, size, alpha=1e-4, beta=0.75, bias=1.0):
    y = np.empty_like(x)
    for channel in range(x.shape[1]):
        region = x[:, max(channel - (size - 1) // 2, 0) : channel + size // 2 + 1]
        y[:, channel] = x[:, channel] / (bias + alpha / size * (region**2).sum(1)) ** beta
    return y


def log_softmax(x, axis=None, *, opset):
    """Before opset 13, the axis and all that follow it count as one."""
    default = 1 if opset < 13 else -1
    axis = (default if axis is None else axis) % x.ndim
    axes = tuple(range(axis, x.ndim)) if opset < 13 else axis
    shifted = x - x.max(axes, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axes, keepdims=True))


REFERENCES = {
    "BatchNormalization": batch_normalization,
    "InstanceNormalization": instance_normalization,
    "LRN": local_response_normalization,
    "Softmax": lambda x, axis=None, *, opset: np.exp(log_softmax(x, axis, opset=opset)),
    "LogSoftmax": log_softmax,
}


def statistics(cases, *shape, fixed=True):
    """A batch normalisation's scale, bias, mean and variance."""
    arrays = [cases.normal(*shape), cases.normal(*shape), cases.normal(*shape), cases.uniform(*shape)]
    return [Fixed(array) for array in arrays] if fixed else arrays


def legacy_cases(cases):
    x = cases.tensor(4)
    cases.check("BatchNormalization", x, *statistics(cases, x.shape[1]), is_test=1, spatial=1, momentum=0.5)
    cases.check("Softmax", cases.tensor(3))
    cases.check("LogSoftmax", cases.tensor(4), axis=cases.pick(0, 2))


def per_activation_cases(cases):
    """Only opsets 7 and 8 have statistics for each position."""
    x = cases.tensor(4)
    cases.check("BatchNormalization", x, *statistics(cases, *x.shape[1:], fixed=cases.pick(True, False)), spatial=0)


def current_cases(cases):
    x = cases.tensor(cases.pick(3, 4, 5))
    cases.check("BatchNormalization", x, *statistics(cases, x.shape[1], fixed=False), epsilon=0.125)
    x = cases.tensor(2)
    cases.check("BatchNormalization", x, *statistics(cases, x.shape[1]))
    x = cases.normal(*cases.shape(4), mean=2)
    parameters = statistics(cases, x.shape[1], fixed=cases.pick(True, False))
    cases.check("BatchNormalization", x, *parameters, training_mode=1, momentum=0.75, epsilon=0.125, outputs=3)

    # A mean this far from zero defeats a variance taken as the mean square less the squared mean.
    x = cases.normal(2, 3, 17, cases.size(9, 17), mean=30)
    cases.check("InstanceNormalization", x, Fixed(cases.uniform(3, high=1)), Fixed(cases.uniform(3, low=5, high=6)))
    x = cases.tensor(cases.pick(3, 5))
    cases.check("InstanceNormalization", x, cases.normal(x.shape[1]), cases.normal(x.shape[1]), epsilon=0.125)

    cases.check("LRN", cases.normal(2, cases.size(3, 9), 3, 4, deviation=30), size=5)
    cases.check("LRN", cases.normal(1, 7, *cases.shape(2)), size=cases.pick(2, 4), alpha=0.5, beta=0.625, bias=2.0)

    first, second = cases.shuffled(["Softmax", "LogSoftmax"])
    cases.check(first, cases.normal(3, cases.size(520, 660), deviation=3))
    cases.check(first, cases.tensor(4), axis=cases.pick(0, 1, -2))
    cases.check(second, cases.normal(2, 33, 17), axis=1)
    masked = cases.normal(3, 2, 9) + np.array([-1000, 0, 1000]).reshape(3, 1, 1)
    masked[:, 1, ::4] = -np.inf
    cases.check(second, masked)
    cases.check(first, cases.normal(0, 4))


CASES = {6: legacy_cases, 8: per_activation_cases, 22: current_cases}
