"""Reading an image between its pixels: cubic resizing, grids, regions and deformable convolution."""

import itertools
import math

import numpy as np

from . import resize
from .convolution import add_bias, group_slices, parameters
from .windows import explicit_axes, positions


def upsample(x, scales=None, mode="nearest", height_scale=None, width_scale=None):
    scales = [1, 1, height_scale, width_scale] if scales is None else scales
    return resize.resize(x, scales, opset=10, mode=mode)


def reflected(source, size, align_corners):
    low, high = (0, size - 1) if align_corners else (-0.5, size - 0.5)
    return high - abs((source - low) % (2 * (high - low)) - (high - low))


def taps(source, size, mode, padding, align_corners):
    """The pixels along one axis that make up a sample, with their weights."""
    if mode == "nearest":
        near = [(round(source), 1)]
    else:
        indices = range(math.floor(source) - 1, math.floor(source) + 3)
        near = [(index, resize.tap_weight(abs(index - source), mode)) for index in indices]
    if padding == "reflection":
        near = [(round(reflected(index, size, align_corners)), weight) for index, weight in near]
    if padding == "border":
        near = [(min(max(index, 0), size - 1), weight) for index, weight in near]
    return [(index, weight) for index, weight in near if 0 <= index < size and weight != 0]


def sample(image, point, mode="linear", padding="zeros", align_corners=0):
    """Every channel's value at a point, which is given in pixels."""
    rows = [taps(*pair, mode, padding, align_corners) for pair in zip(point, image.shape[1:], strict=True)]
    result = np.zeros(len(image))
    for corner in itertools.product(*rows):
        indices, weights = zip(*corner, strict=True)
        result += image[:, *indices] * math.prod(weights)
    return result


def grid_sample(x, grid, mode="linear", padding_mode="zeros", align_corners=0):
    sizes = np.array(x.shape[2:])
    fractions = (grid[..., ::-1] + 1) / 2
    points = fractions * (sizes - 1) if align_corners else fractions * sizes - 0.5
    y = np.empty([*x.shape[:2], *grid.shape[1:-1]])
    for image, *place in np.ndindex(grid.shape[:-1]):
        point = points[image, *place]
        y[image, :, *place] = sample(x[image], point, mode.removeprefix("bi"), padding_mode, align_corners)
    return y


def affine_grid(theta, size, align_corners=0):
    lines = [np.linspace(-1, 1, count) * (1 if align_corners else 1 - 1 / count) for count in size[2:]]
    points = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(size[2:])], -1)
    return np.stack([points @ matrix.T for matrix in theta])


def roi_align(x, regions, images, output_height, output_width, *, opset, **attributes):
    transform = attributes.get("coordinate_transformation_mode", "half_pixel" if opset >= 16 else "output_half_pixel")
    bins = np.array([output_height, output_width])
    y = np.zeros([len(regions), x.shape[1], *bins])
    for index, region in enumerate(regions * attributes.get("spatial_scale", 1)):
        start, end = region.reshape(2, 2)[:, ::-1] - (0.5 if transform == "half_pixel" else 0)
        step = (end - start if transform == "half_pixel" else np.maximum(end - start, 1)) / bins
        counts = [attributes.get("sampling_ratio") or math.ceil(length) for length in step]
        for cell in np.ndindex(*bins):
            points = [start + step * (cell + (np.array(part) + 0.5) / counts) for part in np.ndindex(*counts)]
            samples = [region_sample(x[images[index]], point, attributes.get("mode", "avg")) for point in points]
            y[index, :, *cell] = np.max(samples, 0) if attributes.get("mode") == "max" else np.mean(samples, 0)
    return y


def region_sample(image, point, mode):
    """Zero if it is more than a pixel outside the image, and otherwise moved onto it."""
    sizes = np.array(image.shape[1:])
    if np.any(point < -1) or np.any(point > sizes):
        return np.zeros(len(image))
    point = np.clip(point, 0, sizes - 1)
    if mode == "avg":
        return sample(image, point)
    # ONNX's own case takes the largest of the four weighted corners, not their sum.
    corners = [np.floor(point).astype(int) + corner for corner in np.ndindex(2, 2)]
    return np.max([image[:, *np.minimum(at, sizes - 1)] * np.prod(1 - np.abs(at - point)) for at in corners], 0)


def max_roi_pool(x, regions, pooled_shape, spatial_scale=1.0):
    y = np.zeros([len(regions), x.shape[1], *pooled_shape])
    for index, (image, *box) in enumerate(regions):
        first, last = np.floor(np.reshape(box, (2, 2))[:, ::-1] * spatial_scale + 0.5).astype(int)
        extent = np.maximum(last - first + 1, 1)
        for cell in np.ndindex(*pooled_shape):
            top, left = np.maximum(first + cell * extent // pooled_shape, 0)
            bottom, right = np.maximum(first + np.ceil(np.add(cell, 1) * extent / pooled_shape).astype(int), 0)
            window = x[int(image), :, top:bottom, left:right]
            y[index, :, *cell] = window.max((1, 2)) if window.size else 0
    return y


def deformable_convolution(x, weights, offsets, bias=None, mask=None, group=1, offset_group=1, **attributes):
    kernel, steps = weights.shape[2:], offsets.shape[2:]
    axes = explicit_axes(x.shape[2:], kernel, **attributes)
    offsets = offsets.reshape(len(x), offset_group, *kernel, len(kernel), *steps)
    shape = [len(x), offset_group, *kernel, *steps]
    mask = np.ones(shape) if mask is None else mask.reshape(shape)
    y = np.zeros([len(x), len(weights), *steps])
    for image, step, tap in itertools.product(range(len(x)), np.ndindex(steps), np.ndindex(kernel)):
        column = []
        for part, channels in enumerate(np.split(x[image], offset_group)):
            point = positions(axes, step, tap) + offsets[image, part, *tap, :, *step]
            column.extend(sample(channels, point) * mask[image, part, *tap, *step])
        for ins, outs in group_slices(group, x.shape[1], len(weights)):
            y[image, outs, *step] += weights[outs, :, *tap] @ column[ins]
    return add_bias(y, bias)


REFERENCES = {
    "Upsample": upsample,
    "GridSample": grid_sample,
    "AffineGrid": affine_grid,
    "RoiAlign": roi_align,
    "MaxRoiPool": max_roi_pool,
    "DeformConv": deformable_convolution,
}


def check_grid(cases, sizes, reach=1.5, **attributes):
    grid = cases.uniform(2, *[3] * len(sizes), len(sizes), low=-reach, high=reach)
    cases.check("GridSample", cases.normal(2, 2, *sizes), grid, **attributes)


def check_regions(cases, **attributes):
    """One region is inside the image, one hangs over its edges, and one is smaller than a pixel."""
    regions = np.array([[0.625, 1.125, 5.25, 4.5], [-3.125, 2.25, 9.5, 8.125], [2.125, 2.25, 2.5, 2.75]])
    x = cases.normal(2, 2, 6, 7)
    cases.check("RoiAlign", x, regions, np.array([1, 0, 1]), output_height=2, output_width=3, **attributes)


def first_cases(cases):
    cases.check("Upsample", cases.normal(1, 2, 3, 2), height_scale=2.0, width_scale=3.0)


def attribute_cases(cases):
    cases.check("Upsample", cases.normal(1, 2, 3, 4), scales=[1.0, 1.0, 2.0, 1.5], mode="linear")


def input_cases(cases):
    cases.check("Upsample", cases.normal(1, 2, 3, 4), [1.0, 1.0, 3.0, 1.5])


def unshifted_cases(cases):
    check_regions(cases, sampling_ratio=2)


def planar_cases(cases):
    """Until opset 20, the modes have names for two dimensions."""
    check_grid(cases, [4, 5], mode="bilinear", padding_mode="border", align_corners=1)
    check_grid(cases, [4, 5], mode="bicubic")


def current_cases(cases):
    resize.check(cases, "scales", mode="cubic")
    resize.check(cases, "sizes", "asymmetric", mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1)
    resize.check(cases, "sizes", shrink=True, mode="cubic", antialias=1)

    check_grid(cases, [4, 5])
    check_grid(cases, [4, 5], 4, mode="nearest", padding_mode="reflection")
    check_grid(cases, [4, 5], 4, mode="cubic", padding_mode="reflection", align_corners=1)
    check_grid(cases, [3, 4, 2], padding_mode="border")
    cases.check("AffineGrid", cases.normal(2, 2, 3), [2, 1, 3, 5])
    cases.check("AffineGrid", cases.normal(1, 3, 4), [1, 2, 2, 3, 4], align_corners=1)

    check_regions(cases)
    check_regions(cases, mode="max", spatial_scale=0.5, coordinate_transformation_mode="output_half_pixel")
    regions = np.array([[1, 1, 2, 9, 8], [0, 7, 5, 24, 15], [0, 4, 4, 4, 4]], float)
    cases.check("MaxRoiPool", cases.normal(2, 2, 6, 7), regions, pooled_shape=[2, 4], spatial_scale=0.5)

    weights, bias = parameters(cases, 4, 6, [2, 2], group=2)
    operands = cases.normal(2, 4, 4, 5), weights, cases.normal(2, 16, 2, 4), bias, cases.uniform(2, 8, 2, 4)
    cases.check("DeformConv", *operands, group=2, offset_group=2, strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 1])


CASES = {
    6: first_cases,
    7: attribute_cases,
    9: input_cases,
    10: unshifted_cases,
    16: planar_cases,
    22: current_cases,
}
