"""Quantising and dequantising, and products of quantised tensors."""

import numpy as np

from .cases import Fixed
from .convolution import convolve
from .elements import CODES, TYPES, limits, typed
from .matrix import weights


def spread(parameter, shape, axis, block_size=0):
    """A scale or a zero point, in a shape that broadcasts to its tensor's."""
    if parameter is None:
        return 0
    parameter = parameter.astype(np.float64)
    if block_size:
        return parameter.take(np.arange(shape[axis]) // block_size, axis)
    if parameter.size == 1:
        return parameter.item()
    return parameter.reshape(-1, *[1] * (len(shape) - 1 - axis % len(shape)))


def saturated(x, scale, zero, type):
    return typed(np.clip(np.rint(x / scale) + zero, *limits(type)), type)


def quantize(x, scale, zero=None, axis=1, block_size=0, output_dtype=CODES["uint8"], *, types):
    type = TYPES[output_dtype] if zero is None else types[2]
    return saturated(x, *(spread(item, x.shape, axis, block_size) for item in (scale, zero)), type)


def dequantize(x, scale, zero=None, axis=1, block_size=0):
    scale, zero = (spread(item, x.shape, axis, block_size) for item in (scale, zero))
    return (x.astype(np.float64) - zero) * scale


def quantize_dynamically(x):
    low, high = min(x.min(), 0), max(x.max(), 0)
    scale = (high - low) / 255
    zero = saturated(-low, scale, 0, "uint8")
    return [saturated(x, scale, zero.array, "uint8"), scale, zero]


ONE = np.array(1)


def integer_product(a, b, a_zero=None, b_zero=None):
    return (dequantize(a, ONE, a_zero, -2) @ dequantize(b, ONE, b_zero, -1)).astype(np.int32)


def integer_convolution(x, w, x_zero=None, w_zero=None, **attributes):
    return convolve(dequantize(x, ONE, x_zero), dequantize(w, ONE, w_zero, 0), **attributes).astype(np.int32)


def quantized_product(a, a_scale, a_zero, b, b_scale, b_zero, scale, zero):
    y = dequantize(a, a_scale, a_zero, -2) @ dequantize(b, b_scale, b_zero, -1)
    return saturated(y, scale, zero, zero.dtype.name)


def quantized_convolution(x, x_scale, x_zero, w, w_scale, w_zero, scale, zero, bias=None, **attributes):
    bias = None if bias is None else bias * x_scale * w_scale
    y = convolve(dequantize(x, x_scale, x_zero), dequantize(w, w_scale, w_zero, 0), bias, **attributes)
    return saturated(y, scale, zero, zero.dtype.name)


REFERENCES = {
    "QuantizeLinear": quantize,
    "DequantizeLinear": dequantize,
    "DynamicQuantizeLinear": quantize_dynamically,
    "MatMulInteger": integer_product,
    "ConvInteger": integer_convolution,
    "QLinearMatMul": quantized_product,
    "QLinearConv": quantized_convolution,
}


def powers_of_two(cases, *shape):
    """Scales by which every type divides exactly, so that there is one right way to round."""
    return 2.0 ** cases.integers(*shape, low=-3, high=-1)


def eighths(cases, *shape, reach):
    """Divided by those scales, some are ties, and some are beyond the narrow types."""
    return cases.integers(*shape, low=-8 * reach, high=8 * reach) / 8


def first_cases(cases):
    numbers = cases.whole_range
    cases.check("QuantizeLinear", np.array([-3, 0.25, 0.75, 1.25, 1.3, 127.25, 128, 1e9]), 0.5)
    cases.check("DequantizeLinear", numbers("uint8", 3, 5), cases.uniform(), numbers("uint8"))

    cases.check("MatMulInteger", numbers("uint8", 70, 37), Fixed(numbers("int8", 37, 9)), numbers("uint8"))
    operands = numbers("uint8", 1, 37), Fixed(numbers("uint8", 37, 70)), numbers("uint8"), Fixed(numbers("uint8", 70))
    cases.check("MatMulInteger", *operands)
    # These sums are odd and beyond 2**24, which float32 cannot hold.
    cases.check("MatMulInteger", np.full((2, 301), 255, np.uint8), np.full((301, 3), 253, np.uint8))
    # Padding stands for the zero point, not for 0.
    operands = numbers("uint8", 1, 4, 5, 4), Fixed(numbers("uint8", 6, 2, 3, 2)), numbers("uint8"), numbers("uint8")
    cases.check("ConvInteger", *operands, group=2, pads=[1, 0, 1, 1], strides=[2, 1])

    def quantized(type, *shape, channels=()):
        zero = typed(cases.integers(*channels) + (128 if type == "uint8" else 0), type)
        return numbers(type, *shape), Fixed(powers_of_two(cases, *channels)), Fixed(zero)

    # A whole number over an odd one is never near a tie.
    scale = Fixed(np.array(301 / 64))
    operands = *quantized("uint8", 5, 37), *quantized("int8", 37, 70, channels=[70])
    cases.check("QLinearMatMul", *operands, scale, typed(117, "uint8"))
    operands = *quantized("uint8", 1, 3, 5, 4), *quantized("int8", 5, 3, 3, 3, channels=[5])[:2], np.zeros(5, np.int8)
    bias = Fixed(typed(cases.integers(5, low=-5000, high=5000), "int32"))
    cases.check("QLinearConv", *operands, scale, typed(117, "uint8"), bias, pads=[1, 1, 1, 1])


def conversion_cases(cases):
    numbers = cases.whole_range

    def quantizing(type, shape, parameters, reach, **attributes):
        operands = eighths(cases, *shape, reach=reach), powers_of_two(cases, *parameters), numbers(type, *parameters)
        cases.check("QuantizeLinear", *operands, **attributes)

    quantizing("int8", [2, 3, 5], [3], 30)
    quantizing("uint8", [3, 7], [3, 2], 30, axis=-1, block_size=4)
    quantizing("int4", [3, 5], [3], 2, axis=0)
    quantizing("uint4", [5, 3], [3, 3], 2, axis=0, block_size=2)
    cases.check("QuantizeLinear", eighths(cases, 9, reach=9000), 0.25, output_dtype=CODES["int16"])

    cases.check("DequantizeLinear", numbers("int8", 2, 3, 5), cases.uniform(5), numbers("int8", 5), axis=-1)
    cases.check("DequantizeLinear", numbers("uint4", 3, 7), cases.uniform(3, 2), numbers("uint4", 3, 2), block_size=4)
    cases.check("DequantizeLinear", numbers("int4", 3, 5), typed(cases.uniform(3), "float16"), axis=0)

    # Each range is 255 eighths, once it has been stretched to include zero.
    for low, high in ((-12, 19.875), (1, 31.875)):
        x = np.append(cases.integers(37, low=8 * low + 1, high=int(8 * high) - 1) / 8 + 0.03, [low, high])
        cases.check("DynamicQuantizeLinear", x, outputs=3)


def chain_cases(cases):
    """As quantisers write a product. The round trip changes the values, so it must not be dropped."""
    node = cases.node
    scale, zero = cases.value(Fixed(np.array(0.5))), cases.value(Fixed(typed(3, "int8")))
    x = node("DequantizeLinear", node("QuantizeLinear", eighths(cases, 5, 37, reach=3), scale, zero), scale, zero)
    w = node("DequantizeLinear", Fixed(cases.whole_range("int8", 37, 70)), Fixed(cases.uniform(70) / 999))
    cases.expect(node("MatMul", x, w))
    scales = Fixed(weights(cases, 3, 70, depth=999))
    w = node("DequantizeLinear", cases.whole_range("int4", 37, 70), scales, axis=0, block_size=16)
    cases.expect(node("MatMul", cases.normal(1, 37), w))


def current_cases(cases):
    conversion_cases(cases)
    chain_cases(cases)


CASES = {10: first_cases, 21: current_cases}
