"""Gathering and scattering by index, and the rarer ways to make or rearrange a tensor."""

import math

import numpy as np

from .elements import CODES, TYPES, typed
from .movement import pad
from .windows import explicit_axes, inside, positions

COMBINE = {"none": lambda old, new: new, "add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}


def redirected(position, axis, index):
    position = list(position)
    position[axis] = index
    return tuple(position)


def gather_elements(x, indices, axis=0):
    values = [x[redirected(position, axis, index)] for position, index in np.ndenumerate(indices)]
    return np.array(values, x.dtype).reshape(indices.shape)


def gather_nd(x, indices, batch_dims=0):
    y = np.empty(indices.shape[:-1] + x.shape[batch_dims + indices.shape[-1] :], x.dtype)
    for position in np.ndindex(indices.shape[:-1]):
        y[position] = x[*position[:batch_dims], *indices[position]]
    return y


def scatter_elements(x, indices, updates, axis=0, reduction="none"):
    y = x.copy()
    for position, index in np.ndenumerate(indices):
        target = redirected(position, axis, index)
        y[target] = COMBINE[reduction](y[target], updates[position])
    return y


def scatter_nd(x, indices, updates, reduction="none"):
    y = x.copy()
    for position in np.ndindex(indices.shape[:-1]):
        target = tuple(indices[position])
        y[target] = COMBINE[reduction](y[target], updates[position])
    return y


def tensor_scatter(cache, update, starts=None, axis=-2, mode="linear"):
    y = cache.copy()
    for position, value in np.ndenumerate(update):
        index = position[axis] + (0 if starts is None else starts[position[0]])
        y[redirected(position, axis, index % y.shape[axis] if mode == "circular" else index)] = value
    return y


def one_hot(indices, depth, values, axis=-1, *, types):
    depth, indices = int(depth.item()), indices.astype(np.int64)
    hot = np.where(indices < 0, indices + depth, indices)[..., np.newaxis] == np.arange(depth)
    return typed(np.moveaxis(np.where(hot, values[1], values[0]), -1, axis), types[2])


def depth_to_space(x, blocksize, mode="DCR"):
    batch, channels, height, width = x.shape
    depth = channels // blocksize**2
    y = np.empty([batch, depth, height * blocksize, width * blocksize], x.dtype)
    for channel, row, column in np.ndindex(depth, blocksize, blocksize):
        cell = row * blocksize + column
        source = cell * depth + channel if mode == "DCR" else channel * blocksize**2 + cell
        y[:, channel, row::blocksize, column::blocksize] = x[:, source]
    return y


def space_to_depth(x, blocksize):
    cells = np.ndindex(blocksize, blocksize)
    return np.concatenate([x[:, :, row::blocksize, column::blocksize] for row, column in cells], 1)


def reverse_sequence(x, lengths, batch_axis=1, time_axis=0):
    y = x.copy()
    for row, length in zip(np.moveaxis(y, batch_axis, 0), lengths, strict=True):
        row[:length] = row[:length][::-1].copy()
    return y


def center_crop_pad(x, shape, axes=None):
    axes = range(x.ndim) if axes is None else axes
    growth = [size - x.shape[axis] for axis, size in zip(axes, shape, strict=True)]
    before = [math.trunc(total / 2) for total in growth]
    return pad(x, [*before, *np.subtract(growth, before)], None, axes)


def columns_to_image(x, image_shape, block_shape, **attributes):
    axes = explicit_axes(image_shape, block_shape, **attributes)
    steps = [axis.steps() for axis in axes]
    x = x.reshape(len(x), -1, *block_shape, *steps)
    y = np.zeros([*x.shape[:2], *image_shape])
    for step in np.ndindex(*steps):
        for tap in np.ndindex(*block_shape):
            if inside(position := positions(axes, step, tap), image_shape):
                y[..., *position] += x[..., *tap, *step]
    return y


REFERENCES = {
    "GatherElements": gather_elements,
    "GatherND": gather_nd,
    "Scatter": scatter_elements,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_nd,
    "TensorScatter": tensor_scatter,
    "OneHot": one_hot,
    "DepthToSpace": depth_to_space,
    "SpaceToDepth": space_to_depth,
    "ReverseSequence": reverse_sequence,
    "CenterCropPad": center_crop_pad,
    "Col2Im": columns_to_image,
    "Tile": lambda x, repeats: np.tile(x, repeats),
    "Trilu": lambda x, k=0, upper=1: np.triu(x, k) if upper else np.tril(x, k),
    "EyeLike": lambda x, dtype=None, k=0, *, types: typed(np.eye(*x.shape, k), TYPES.get(dtype, types[0])),
    "Range": lambda start, limit, delta: np.arange(start, limit, delta, start.dtype),
    "Size": lambda x: np.array(x.size),
}


def distinct(cases, rows, count, size):
    """Rows of indices in which none comes twice, since it is not defined which update would win."""
    return np.array([cases.shuffled(range(size))[:count] for _ in range(rows)])


def legacy_cases(cases):
    cases.check("Scatter", cases.normal(3, 5), distinct(cases, 3, 2, 5), cases.normal(3, 2), axis=1)


def gather_and_scatter_cases(cases):
    normal, integers = cases.normal, cases.integers
    cases.check("GatherElements", normal(3, 5, 4), integers(2, 7, 3, low=-5, high=4), axis=-2)
    cases.check("GatherND", normal(4, 3, 5), integers(2, 3, 2, low=-3, high=2))
    cases.check("GatherND", normal(2, 5, 3), integers(2, 4, 1, low=-5, high=4), batch_dims=1)

    cases.check("ScatterElements", normal(4, 5), distinct(cases, 3, 2, 5) - 5, normal(3, 2), axis=-1)
    cases.check("ScatterND", normal(5, 3, 2), distinct(cases, 1, 3, 5).T, normal(3, 3, 2))
    # There are more updates than places, so some must meet.
    for reduction in ("add", cases.pick("min", "max")):
        cases.check("ScatterElements", normal(3, 4), integers(9, 4, low=-3, high=2), normal(9, 4), reduction=reduction)
    cases.check("ScatterND", normal(2, 2, 3), integers(7, 2, low=-2, high=1), normal(7, 3), reduction="mul")

    cases.check("TensorScatter", normal(2, 2, 7, 3), normal(2, 2, 2, 3), np.array([5, 1]))
    cases.check("TensorScatter", normal(2, 5, 2, 3), normal(2, 3, 2, 3), [4, 7], axis=1, mode="circular")
    cases.check("OneHot", np.array([[0, -1, 5], [-5, -6, 3]]), 5, [-1.5, 2.0], axis=1)


def rearranging_cases(cases):
    normal = cases.normal
    cases.check("DepthToSpace", normal(2, 8, 2, 3), blocksize=2)
    cases.check("DepthToSpace", normal(1, 18, 2, 1), blocksize=3, mode="CRD")
    cases.check("SpaceToDepth", normal(2, 3, 4, 6), blocksize=2)
    cases.check("ReverseSequence", normal(5, 3, 2), np.array([5, 1, 4]))
    cases.check("ReverseSequence", normal(3, 4), [2, 3, 4], batch_axis=0, time_axis=1)
    cases.check("CenterCropPad", normal(7, 2, 4), [7, 4], axes=[-1, 0])
    cases.check("Col2Im", normal(2, 12, 12), [5, 6], [2, 3], strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 2])
    cases.check("Tile", normal(2, 3, 2), [2, 1, 3])
    cases.check("Trilu", normal(2, 3, 5))
    cases.check("Trilu", cases.booleans(5, 4, chance=0.9), -1, upper=0)
    cases.check("EyeLike", cases.integers(3, 5), k=1, dtype=CODES["float32"])
    cases.check("Range", 2**40 + 10, 2**40 - 1, -3)
    cases.check("Range", -1.0, 1.125, 0.25)
    cases.check("Size", cases.tensor(3))


def current_cases(cases):
    gather_and_scatter_cases(cases)
    rearranging_cases(cases)


CASES = {9: legacy_cases, 24: current_cases}
