"""Nearest and linear resizing. The cubic cases are in sampling.py."""

import math
from dataclasses import dataclass

import numpy as np

ROUNDINGS = {
    "round_prefer_floor": lambda source: math.ceil(source - 0.5),
    "round_prefer_ceil": lambda source: math.floor(source + 0.5),
    "floor": math.floor,
    "ceil": math.ceil,
}
TRANSFORMS = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")
CROP = "tf_crop_and_resize"


@dataclass
class Stretch:
    """What happens to one axis."""

    axis: int
    size: int
    resized: int
    scale: float
    start: float
    end: float

    def source(self, index, transform):
        """Where in the input an output element lies."""
        # With `scales` this need not be whole, and the cases of ONNX 1.22 use it unrounded. (For align_corners,
        # ONNX Runtime and the cases of ONNX 1.24 round it down.)
        length = self.size * self.scale
        length = self.resized if math.isclose(length, self.resized) else length
        last = self.size - 1
        centered = (index + 0.5) / self.scale - 0.5
        match transform:
            case "half_pixel":
                return centered
            case "half_pixel_symmetric":
                return self.size / 2 * (1 - self.resized / length) + centered
            case "pytorch_half_pixel":
                return centered if length > 1 else 0
            case "align_corners":
                return index * last / (length - 1) if length > 1 else 0
            case "asymmetric":
                return index / self.scale
            case "tf_half_pixel_for_nn":
                return (index + 0.5) / self.scale
            case "tf_crop_and_resize" if self.resized > 1:
                return self.start * last + index * (self.end - self.start) * last / (self.resized - 1)
            case "tf_crop_and_resize":
                return (self.start + self.end) / 2 * last
        raise ValueError(transform)


def stretches(shape, roi, scales, sizes, axes=None, keep_aspect_ratio_policy="stretch", **_):
    axes = range(len(shape)) if axes is None else axes
    before = [shape[axis] for axis in axes]
    if sizes is None:
        sizes = [math.floor(size * scale) for size, scale in zip(before, scales, strict=True)]
    else:
        scales = [after / size for size, after in zip(before, sizes, strict=True)]
        if keep_aspect_ratio_policy != "stretch":
            scales = [{"not_larger": min, "not_smaller": max}[keep_aspect_ratio_policy](scales)] * len(axes)
            sizes = [math.floor(size * scales[0] + 0.5) for size in before]
    if roi is None or len(roi) == 0:
        roi = [0] * len(axes) + [1] * len(axes)
    return [Stretch(*row) for row in zip(axes, before, sizes, scales, roi[: len(axes)], roi[len(axes) :], strict=True)]


def tap_weight(distance, mode, cubic_coeff_a=-0.75, **_):
    """A triangle, or Keys' cubic."""
    if mode == "linear":
        return max(1 - distance, 0)
    if distance <= 1:
        return (cubic_coeff_a + 2) * distance**3 - (cubic_coeff_a + 3) * distance**2 + 1
    return cubic_coeff_a * (distance - 1) * (distance - 2) ** 2 if distance < 2 else 0


def blend(stretch, source, mode="nearest", nearest_mode="round_prefer_floor", antialias=0, exclude_outside=0, **rest):
    """The weight of each input element in an output element. Beyond its ends, the input repeats its edge."""
    if mode == "nearest":
        taps = {ROUNDINGS[nearest_mode](source): 1}
    else:
        radius = max(1, 1 / stretch.scale) if antialias else 1
        near = range(math.floor(source - 2 * radius), math.ceil(source + 2 * radius) + 1)
        taps = {tap: tap_weight(abs(tap - source) / radius, mode, **rest) for tap in near}
        taps = {tap: weight for tap, weight in taps.items() if not exclude_outside or 0 <= tap < stretch.size}
    weights = np.zeros(stretch.size)
    for tap, weight in taps.items():
        weights[min(max(tap, 0), stretch.size - 1)] += weight
    return weights / weights.sum()


def resize(x, roi=None, scales=None, sizes=None, *, opset, extrapolation_value=0.0, **attributes):
    transform = attributes.get("coordinate_transformation_mode", "half_pixel")
    if opset == 10:
        roi, scales, transform, attributes["nearest_mode"] = None, roi, "asymmetric", "floor"
    for stretch in stretches(x.shape, roi, scales, sizes, **attributes):
        layers = []
        for index in range(stretch.resized):
            source = stretch.source(index, transform)
            layer = np.moveaxis(x, stretch.axis, -1) @ blend(stretch, source, **attributes)
            # NaN marks what lies outside the crop, and stays there as the other axes are resized.
            layers.append(layer * (np.nan if transform == CROP and not 0 <= source <= stretch.size - 1 else 1))
        x = np.stack(layers, stretch.axis)
    return np.where(np.isnan(x), extrapolation_value, x)


REFERENCES = {"Resize": resize}


def depends_on_rounding(stretch, transform, nearest):
    """Whether float32 and float64 might choose different elements, so that there is no one right answer.

    A source exactly between two choices is fair where the specification's formula is exact in both.
    """
    whole = (stretch.start, stretch.end) == (0, 1) and stretch.size * stretch.scale == stretch.resized
    exact = whole and (stretch.scale * 16).is_integer()
    for index in range(stretch.resized):
        source = stretch.source(index, transform)
        edges = [round(2 * source) / 2] if nearest else []
        edges += [0, stretch.size - 1] if transform == CROP else []
        if any(abs(source - edge) < 1e-3 and not (exact and source == edge) for edge in edges):
            return True
    return False


def check(cases, by, transform=None, shrink=False, axes=None, **attributes):
    """Resizes two axes of a 4-D tensor, by "scales" or by "sizes", to shapes that have one right answer."""
    attributes |= {"coordinate_transformation_mode": transform} if transform else {}
    attributes |= {"axes": axes} if axes else {}
    leading = 0 if axes else 2
    factors = (0.3125, 0.4375, 0.5, 0.625, 0.75) if shrink else (0.5, 0.75, 1.25, 1.5, 1.6875, 2.0, 3.0)
    while True:
        shape = [cases.size(1, 2), cases.size(1, 3), *(cases.shape(2, 7, 14) if shrink else cases.shape(2, 4, 7))]
        scales = [1.0] * leading + [cases.pick(*factors) for _ in range(2)]
        listed = [shape[axis] for axis in axes or range(4)]
        sizes = [math.ceil(size * scale) for size, scale in zip(listed, scales, strict=True)]
        scales, sizes = (scales, None) if by == "scales" else (None, sizes)
        roi = None
        if transform == CROP:
            starts, ends = cases.shuffled([-0.1875, 0.3125]), cases.shuffled([0.8125, 1.3125])
            roi = [0.0] * leading + starts + [1.0] * leading + ends
        plan = stretches(shape, roi, scales, sizes, **attributes)
        nearest = attributes.get("mode", "nearest") == "nearest"
        halfway = any(abs(stretch.size * stretch.scale % 1 - 0.5) < 1e-3 for stretch in plan) and by == "sizes"
        if not halfway and not any(depends_on_rounding(item, transform or "half_pixel", nearest) for item in plan):
            break
    # Before opset 13, an input that is not needed has to be an empty tensor.
    absent = cases.either(np.zeros(0)) if cases.opset < 13 else None
    cases.check(
        "Resize", cases.normal(*shape), roi or absent, scales or absent, *([sizes] if sizes else []), **attributes
    )


def first_cases(cases):
    cases.check("Resize", cases.tensor(4), [1.0, 1.0, cases.pick(1.5, 2.0), 3.0])
    cases.check("Resize", cases.normal(1, 2, *cases.shape(2, 4, 9)), [1.0, 1.0, 0.75, 2.5], mode="linear")


def required_input_cases(cases):
    check(cases, "scales", "asymmetric", nearest_mode="floor", cubic_coeff_a=-0.75)
    check(cases, "sizes", "tf_half_pixel_for_nn", nearest_mode="floor")
    check(cases, "sizes", CROP, mode="linear")


def optional_input_cases(cases):
    check(cases, "scales")
    check(cases, "sizes", mode="linear", exclude_outside=1)
    for transform in ("pytorch_half_pixel", "align_corners"):
        x = cases.normal(1, 2, *cases.shape(2, 4, 9))
        cases.check("Resize", x, None, None, [1, 2, 1, 5], mode="linear", coordinate_transformation_mode=transform)
    cases.check("Resize", cases.tensor(3), None, [2.0, 1.5, 2.5], mode="linear")


def axes_cases(cases):
    check(cases, "sizes", axes=[3, 2], keep_aspect_ratio_policy="not_larger")
    check(cases, "sizes", axes=[-2, -1], keep_aspect_ratio_policy="not_smaller", mode="linear")
    check(cases, "sizes", CROP, axes=[3, 2], extrapolation_value=10.5)
    check(cases, "scales", shrink=True, mode="linear", antialias=1)
    check(cases, "sizes", shrink=True, mode="linear", antialias=1, exclude_outside=1)
    check(cases, "sizes", cases.pick("align_corners", "asymmetric"), mode="linear", antialias=1)


def current_cases(cases):
    for transform, rounding in zip(TRANSFORMS, cases.shuffled([*ROUNDINGS, "floor"]), strict=True):
        check(cases, "scales", transform, mode="linear")
        check(cases, cases.pick("scales", "sizes"), transform, nearest_mode=rounding)
    # Every other source lies exactly between two elements, and the rest exactly on one.
    for rounding in ROUNDINGS:
        attributes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": rounding, "axes": [-1]}
        cases.check("Resize", cases.tensor(2), None, [2.0], **attributes)


CASES = {10: first_cases, 11: required_input_cases, 13: optional_input_cases, 18: axes_cases, 19: current_cases}
