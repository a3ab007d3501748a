"""ONNX Runtime's fused and block-quantised operators. Its attention operators are in microsoft_attention.py."""

import math

import numpy as np

from .cases import Fixed
from .elements import pack_nibbles, typed, unpack_nibbles
from .elementwise import gelu, with_extremes
from .functions import sigmoid
from .matrix import weights
from .norms import layer_normalization, rms_normalization
from .quantization import dequantize


def plus(x, bias):
    return x if bias is None else x + bias


def skip_layer_normalization(x, skip, scale, shift=None, bias=None, epsilon=1e-12):
    total = plus(x + skip, bias)
    return [*layer_normalization(total, scale, shift, epsilon=epsilon), total]


def skip_rms_normalization(x, skip, scale, bias=None, epsilon=1e-12):
    total = plus(x + skip, bias)
    return [rms_normalization(total, scale, epsilon=epsilon), None, None, total]


def fused_product(a, b, alpha=1.0, transA=0, transB=0, transBatchA=0, transBatchB=0):
    def arranged(x, transposed, batch_transposed):
        x = np.moveaxis(x, 0, -2) if batch_transposed else x
        return x.swapaxes(-1, -2) if transposed else x

    return alpha * arranged(a, transA, transBatchA) @ arranged(b, transB, transBatchB)


def unpacked(array, bits):
    return unpack_nibbles(array) if bits == 4 else array


def block_product(a, b, scales, zeros=None, groups=None, bias=None, *, K, N, block_size, bits=4, accuracy_level=0):
    """B has a row of whole blocks for each column of the result. Zero points are packed as it is, or are floats."""
    scales = scales.reshape(N, -1)
    if zeros is None:
        zeros = np.full(scales.shape, 2 ** (bits - 1))
    elif zeros.dtype == np.uint8:
        zeros = unpacked(zeros.reshape(N, -1), bits)
    rows = dequantize(unpacked(b.reshape(N, -1), bits)[:, :K], scales, zeros.reshape(N, -1), 1, block_size)
    return plus(a @ rows.T, bias)


def gather_blocks(x, indices, scales, zeros=None, gather_axis=0, quantize_axis=1, block_size=128, bits=4, *, types):
    """Bytes hold `bits` to an element, and their zero point defaults to the middle of the range."""
    if types[0] == "uint8":
        x, zeros = unpacked(x, bits), np.full(scales.shape, 2 ** (bits - 1)) if zeros is None else unpacked(zeros, bits)
    return dequantize(x, scales, zeros, quantize_axis, block_size).take(indices, gather_axis)


REFERENCES = {
    "com.microsoft.Gelu": lambda x: gelu(x),
    "com.microsoft.BiasGelu": lambda x, bias: gelu(x + bias),
    "com.microsoft.FastGelu": lambda x, bias=None: gelu(plus(x, bias), "tanh"),
    "com.microsoft.QuickGelu": lambda x, alpha=1.702: x * sigmoid(alpha * x),
    "com.microsoft.FusedMatMul": fused_product,
    "com.microsoft.SkipLayerNormalization": skip_layer_normalization,
    "com.microsoft.SkipSimplifiedLayerNormalization": skip_rms_normalization,
    "com.microsoft.MatMulNBits": block_product,
    "com.microsoft.GatherBlockQuantized": gather_blocks,
    "SimplifiedLayerNormalization": rms_normalization,
}


def fused_cases(cases):
    normal = cases.normal

    def check(operator, *operands, **attributes):
        cases.check(f"com.microsoft.{operator}", *operands, **attributes)

    def row():
        return Fixed(normal(37))

    for operator in ("Gelu", "QuickGelu"):
        check(operator, with_extremes(cases))
    check("BiasGelu", normal(2, 3, 37), row())
    check("FastGelu", normal(2, 3, 37), row())

    check("FusedMatMul", normal(2, 5, 37), weights(cases, 2, 70, 37, depth=37), transB=1, alpha=0.5)
    check("FusedMatMul", normal(2, 7, 5), Fixed(normal(7, 3)), transA=1)
    check("FusedMatMul", normal(5, 2, 7), normal(3, 2, 7), transBatchA=1, transBatchB=1, transB=1)

    with_sum = {"outputs": 4, "without": [1, 2]}
    check("SkipLayerNormalization", normal(2, 3, 37), normal(2, 3, 37), row(), row(), row(), epsilon=0.125, **with_sum)
    check("SkipLayerNormalization", normal(2, 3, 37), normal(1, 3, 37), row())
    check("SkipSimplifiedLayerNormalization", normal(2, 3, 37), normal(2, 3, 37), row(), epsilon=0.125, **with_sum)
    check("SkipSimplifiedLayerNormalization", normal(3, 37), normal(3, 37), row(), row())
    cases.check("SimplifiedLayerNormalization", normal(2, 3, 37), row(), axis=-1, epsilon=0.125, stash_type=1)


def check_block_product(cases, rows, depth, columns, bits, block_size, zeros=None, bias=False, type="float32"):
    """`zeros` is "packed", "float" or None."""
    blocks = math.ceil(depth / block_size)
    b = cases.whole_range("uint8", columns, blocks, block_size * bits // 8)
    scales = cases.uniform(*cases.pick([columns, blocks], [columns * blocks])) / 2**bits / math.sqrt(depth)
    operands = [Fixed(b), Fixed(typed(scales, type))]
    if zeros == "packed":
        points = cases.integers(columns, blocks, low=0, high=2**bits - 1).astype(np.uint8)
        operands.append(Fixed(pack_nibbles(points) if bits == 4 else points))
    elif zeros == "float":
        operands.append(Fixed(cases.uniform(*scales.shape, low=5, high=10)))
    if bias:
        operands += [None] * (4 - len(operands)) + [Fixed(typed(cases.normal(columns), type))]
    a = typed(cases.normal(*rows, depth), type)
    cases.check("com.microsoft.MatMulNBits", a, *operands, K=depth, N=columns, bits=bits, block_size=block_size)


def quantized_cases(cases):
    # Three blocks leave half a byte over in each column's zero points.
    check_block_product(cases, [1], 37, 70, 4, 16, "packed")
    check_block_product(cases, [70], 37, 9, 4, 16, "packed", bias=True)
    check_block_product(cases, [1, 1], 128, 9, 4, 32, bias=True)
    check_block_product(cases, [5], 37, 9, 4, 32, "float")
    check_block_product(cases, [1], 37, 70, 8, 32)
    check_block_product(cases, [5], 37, 9, 8, 16, "packed")
    check_block_product(cases, [2, 3], 64, 9, 4, 32, "packed", type="float16")

    def gather(x, indices, *parameters, **attributes):
        operands = Fixed(x), indices, *map(Fixed, parameters)
        cases.check("com.microsoft.GatherBlockQuantized", *operands, block_size=16, **attributes)

    numbers, indices = cases.whole_range, np.array([[4, 0, -2], [1, 1, 2]])
    gather(numbers("int4", 5, 37), indices, cases.uniform(5, 3))
    operands = numbers("uint4", 21, 5), typed([3, 0], "int32"), cases.uniform(2, 5), numbers("uint4", 2, 5)
    gather(*operands, gather_axis=1, quantize_axis=0)
    gather(numbers("uint8", 5, 16), indices, cases.uniform(5, 2), bits=4)
    gather(numbers("uint8", 5, 32), indices, cases.uniform(5, 2), numbers("uint8", 5, 2), bits=8)


def current_cases(cases):
    fused_cases(cases)
    quantized_cases(cases)


CASES = {21: current_cases}
