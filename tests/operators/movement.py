"""Operators that only rearrange elements."""

import math

import numpy as np

from .cases import Fixed

LARGEST = 2**63 - 1


def split(x, split=None, axis=0, num_outputs=None, *, outputs):
    if split is None:
        split = [math.ceil(x.shape[axis] / outputs)] * outputs
    return np.split(x, np.cumsum(split)[:-1], axis)


def take_slice(x, starts, ends, axes=None, steps=None):
    for index in range(len(starts)):
        axis = index if axes is None else axes[index]
        step = 1 if steps is None else int(steps[index])
        size = x.shape[axis]
        start, end = (int(bound) + (size if bound < 0 else 0) for bound in (starts[index], ends[index]))
        if step > 0:
            start, end = min(max(start, 0), size), min(max(end, 0), size)
        else:
            start, end = min(max(start, 0), size - 1), min(max(end, -1), size - 1)
        x = x.take(np.array(range(start, end, step), np.int64), axis)
    return x


def pad(x, pads, value=None, axes=None, mode="constant"):
    axes = range(x.ndim) if axes is None else axes
    options = {"constant_values": 0 if value is None else value} if mode == "constant" else {}
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        x = x.take(np.arange(max(-before, 0), x.shape[axis] - max(-after, 0)), axis)
        widths = [(0, 0)] * x.ndim
        widths[axis] = before, after = max(before, 0), max(after, 0)
        if mode == "wrap":
            # NumPy 1.24's own wrapping goes wrong once the padding is wider than the array.
            x = x.take(np.arange(-before, x.shape[axis] + after) % x.shape[axis], axis)
        else:
            x = np.pad(x, widths, mode, **options)
    return x


def reshape(x, shape, allowzero=0):
    return x.reshape([x.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(shape)])


def dropout(x, ratio=None, training_mode=False, is_test=1, seed=0, *, opset):
    assert not training_mode or ratio == 0
    return [x, np.ones_like(x, bool if opset >= 10 else x.dtype)]


REFERENCES = {
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Split": split,
    "Slice": take_slice,
    "Gather": lambda x, indices, axis=0: x.take(indices, axis),
    "Transpose": lambda x, perm=None: x.transpose(perm),
    "Pad": pad,
    "Reshape": reshape,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:])),
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(axes)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Identity": lambda x: x,
    "Dropout": dropout,
}


def along(cases, shape, axis, size):
    """A random tensor of that shape, but for its size on one axis."""
    shape = list(shape)
    shape[axis] = size
    return cases.normal(*shape)


def wide_integers(cases, *shape):
    return cases.integers(*shape, low=-(2**60), high=2**60)


def attribute_cases(cases):
    """The forms that have attributes where later opsets have inputs."""
    axis, sizes = cases.axis(3), cases.shape(3, 1, 4)
    cases.check("Split", along(cases, cases.shape(3), axis, sum(sizes)), axis=axis, split=sizes, outputs=3)
    cases.check("Split", cases.normal(2 * cases.size(), cases.size()), outputs=2)
    cases.check("Slice", cases.normal(*cases.shape(3, 4, 7)), starts=[1, -3], ends=[-1, 1000], axes=cases.axes(3, 2))
    cases.check("Slice", cases.normal(*cases.shape(3, 4, 7)), starts=[0, 2], ends=[3, LARGEST])
    cases.check("Pad", cases.tensor(3), pads=cases.shape(6, 0, 2), value=1.5)
    cases.check("Pad", cases.normal(2, 2, 4, 5), pads=[0, 0, 1, 3, 0, 0, 2, 0], mode=cases.pick("reflect", "edge"))
    cases.check("Squeeze", cases.normal(1, cases.size(), 1, 1), axes=[0, 3])
    cases.check("Unsqueeze", cases.tensor(2), axes=cases.axes(4, 2))
    cases.check("Flatten", cases.tensor(4))
    # Old exporters name the mask, and leave it unused.
    cases.expect(cases.node("Dropout", cases.tensor(2), ratio=0.25, is_test=1, outputs=2)[0])


def transitional_cases(cases):
    """Negative axes have come in, and Slice and Pad take inputs, but the others still have attributes."""
    cases.check("Split", cases.normal(cases.size(), 7), axis=-1, split=[2, 5], outputs=2)
    cases.check("Squeeze", cases.normal(1, cases.size(), 1, 1), axes=[-1, 0])
    cases.check("Unsqueeze", cases.tensor(2), axes=[-1, 1])
    cases.check("Slice", cases.normal(*cases.shape(3, 4, 7)), [1, -3], [-1, 1000])
    cases.check("Pad", cases.tensor(2), cases.shape(4, 0, 3))


def join_and_cut_cases(cases):
    for sizes in (cases.shape(cases.size(3, 9), 1, 4), [2, 0, 3]):
        shape, axis = cases.shape(4, 2, 4), cases.axis(4)
        cases.check("Concat", *[cases.either(along(cases, shape, axis, size)) for size in sizes], axis=axis)
    twice = cases.value(wide_integers(cases, *cases.shape(2)))
    cases.check("Concat", twice, twice, axis=cases.axis(2))

    axis = cases.axis(3)
    cases.check("Split", along(cases, cases.shape(3), axis, cases.pick(7, 8, 10)), axis=axis, num_outputs=3, outputs=3)
    cases.check("Split", along(cases, cases.shape(3), axis, 6), cases.shuffled([0, 2, 4]), axis=axis, outputs=3)

    shape = cases.shape(3, 5, 9)
    steps = cases.shuffled([2, -1, -3])
    starts = [cases.pick(0, 1, -4, -100) if step > 0 else cases.pick(-1, 4, 100) for step in steps]
    ends = [cases.pick(-1, 100, LARGEST) if step > 0 else cases.pick(0, -100, -LARGEST - 1) for step in steps]
    cases.check("Slice", cases.normal(*shape), starts, ends, cases.axes(3, 3), steps)
    cases.check("Slice", wide_integers(cases, *shape), [-1, 1], [-LARGEST - 1, LARGEST], None, [-2, LARGEST])
    cases.check("Slice", cases.normal(*shape), [cases.pick(3, 100)], [2], [cases.axis(3)])

    def indices(axis, *index_shape):
        return cases.integers(*index_shape, low=-shape[axis], high=shape[axis] - 1)

    axis = cases.axis(3)
    cases.check("Gather", cases.normal(*shape), indices(axis, 2, 3), axis=axis)
    cases.check("Gather", cases.normal(*shape), Fixed(indices(-1, 7)), axis=-1)
    cases.check("Gather", Fixed(cases.normal(*shape)), indices(0, 5))
    cases.check("Gather", wide_integers(cases, *shape), -2, axis=1)
    cases.check("Gather", cases.normal(*shape), indices(1, 0), axis=1)


def pad_cases(cases):
    cases.check("Pad", cases.tensor(4), cases.shape(8, 0, 1), cases.normal())
    cases.check("Pad", cases.normal(*cases.shape(3, 4, 7)), [-1, 2, -1, 1, -2, -1], Fixed(cases.normal()))
    cases.check("Pad", wide_integers(cases, *cases.shape(3)), cases.shape(4, 1, 3), 2**60 + 1, cases.axes(3, 2))
    cases.check("Pad", cases.normal(0, 3), [1, 0, 1, 2], 2.5)
    for mode in ("reflect", "edge", "wrap"):
        cases.check("Pad", cases.normal(*cases.shape(3, 4, 6)), cases.shape(4, 1, 3), None, cases.axes(3, 2), mode=mode)
    cases.check("Pad", cases.normal(3, 2), [4, 1, 7, 5], mode="wrap")
    cases.check("Pad", cases.normal(5, 6), [-1, 2, 2, -1], mode="edge")


def reshaping_cases(cases):
    cases.check("Transpose", cases.normal(*cases.shape(6, 2, 3)), perm=cases.shuffled(range(6)))
    cases.check("Transpose", wide_integers(cases, *cases.shape(3)))
    cases.check("Transpose", cases.normal(33, cases.pick(17, 70)), perm=[1, 0])
    shape = cases.shape(4)
    cases.check("Reshape", cases.normal(*shape), [0, -1, shape[1]])
    cases.check("Reshape", cases.normal(0, 3, 4), [3, 4, 0], allowzero=1)
    cases.check("Reshape", cases.normal(1, 1), cases.either(np.zeros(0, int)))
    cases.check("Flatten", cases.tensor(3), axis=cases.pick(-3, -2, -1, 0, 2, 3))
    cases.check("Squeeze", cases.normal(1, cases.size(), 1, 1), [-2, 0])
    cases.check("Squeeze", cases.normal(1, cases.size(1, 2), 1))
    cases.check("Unsqueeze", cases.tensor(cases.size(0, 2)), [-1, 0])
    cases.check("Expand", cases.normal(shape[1], 1, shape[3]), [shape[0], 1, shape[2], 1])
    cases.check("Expand", wide_integers(cases, shape[0], 1), [cases.pick(0, shape[1])])
    cases.check("Identity", cases.tensor(3))
    cases.check("Dropout", cases.tensor(3), 0.75, seed=3)


def current_cases(cases):
    join_and_cut_cases(cases)
    pad_cases(cases)
    reshaping_cases(cases)


CASES = {6: attribute_cases, 11: transitional_cases, 24: current_cases}
