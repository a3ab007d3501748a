"""The geometry of a sliding window, which convolution and pooling share."""

import math
from dataclasses import dataclass


@dataclass
class Axis:
    """A window's travel along one spatial axis."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self):
        return (self.kernel - 1) * self.dilation + 1

    def share_padding(self, total, auto_pad):
        self.before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        self.after = total - self.before

    def steps(self, ceil_mode=0):
        """The output's size. Rounding up never adds a window that starts past the input."""
        room = (self.before + self.size + self.after - self.span) / self.stride
        if ceil_mode and math.ceil(room) * self.stride < self.before + self.size:
            return math.ceil(room) + 1
        return math.ceil(room) if ceil_mode else math.floor(room) + 1

    def position(self, step, tap):
        return step * self.stride + tap * self.dilation - self.before


def explicit_axes(sizes, kernel_shape, strides=None, dilations=None, pads=None):
    rank = len(sizes)
    pads = pads or [0] * 2 * rank
    columns = sizes, kernel_shape, strides or [1] * rank, dilations or [1] * rank, pads[:rank], pads[rank:]
    return [Axis(*row) for row in zip(*columns, strict=True)]


def window_axes(sizes, kernel_shape, auto_pad="NOTSET", **attributes):
    axes = explicit_axes(sizes, kernel_shape, **attributes)
    if auto_pad.startswith("SAME"):
        for axis in axes:
            reach = (math.ceil(axis.size / axis.stride) - 1) * axis.stride + axis.span
            axis.share_padding(max(reach - axis.size, 0), auto_pad)
    return axes


def positions(axes, step, tap):
    return tuple(axis.position(*pair) for axis, *pair in zip(axes, step, tap, strict=True))


def inside(position, sizes):
    return all(0 <= index < size for index, size in zip(position, sizes, strict=True))
