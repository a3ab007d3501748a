"""Small models that suit matrix units. Their sizes fill no whole tile."""

import numpy as np
from onnx_models import Model

RANDOM = np.random.default_rng(17)


def halves(*shape, scale=1.0):
    return (scale * RANDOM.standard_normal(shape)).astype("e")


def linear(model, x, depth, width):
    product = model.node("MatMul", x, model.initializer(halves(depth, width, scale=depth**-0.5)))
    return model.node("Add", product, model.initializer(halves(width)))


def convolution(model, x, channels, filters, *kernel, group=1, **attributes):
    weights = halves(filters, channels // group, *kernel, scale=(channels / group * np.prod(kernel)) ** -0.5)
    return model.node("Conv", x, *map(model.initializer, (weights, halves(filters))), group=group, **attributes)


def products(rows=35):
    model = Model(20)
    x = model.input(halves(2, rows, 72), shape=[2, "rows", 72] if rows != 35 else None)
    residual = model.node("Add", model.node("Gelu", linear(model, x, 72, 72)), x)
    norm = model.node("LayerNormalization", residual, *(model.initializer(halves(72)) for _ in range(2)))
    model.output(linear(model, norm, 72, 13))
    return model


def reshaped_products(rows):
    """As ONNX Runtime's optimiser writes a linear layer. The second's bias has a number for each row."""
    model = Model(20)
    x = model.input(halves(2, rows, 16))
    flat = model.node("Reshape", x, model.initializer(np.array([-1, 16])))
    for bias in (halves(16), halves(2 * rows, 1)):
        product = model.node("Gemm", flat, model.initializer(halves(16, 16, scale=0.25)), model.initializer(bias))
        model.output(model.node("Add", model.node("Reshape", product, model.initializer(np.array([2, -1, 16]))), x))
    return model


def other_operands():
    model = Model(20)
    model.output(model.node("MatMul", model.input(halves(2, 9, 16)), model.input(halves(2, 16, 40))))
    operands = model.input(halves(24, 7)), model.input(halves(8, 24)), model.input(halves(7, 1))
    model.output(model.node("Gemm", *operands, transA=1, transB=1, alpha=0.5))
    return model


def deep_product():
    model = Model(20)
    model.output(linear(model, model.input(halves(9, 2056)), 2056, 16))
    return model


def few_rows_and_four_bits():
    model = Model(21)
    model.import_domain("com.microsoft")
    model.output(linear(model, model.input(halves(3, 200)), 200, 45))
    for rows, zeros in [(1, None), (20, model.initializer(RANDOM.integers(0, 256, 40 * 2, "B")))]:
        weights = map(model.initializer, (RANDOM.integers(0, 256, (40, 3, 16), "B"), halves(40 * 3, scale=0.03)))
        sizes = {"K": 96, "N": 40, "bits": 4, "block_size": 32, "domain": "com.microsoft"}
        model.output(model.node("MatMulNBits", model.input(halves(rows, 96)), *weights, zeros, **sizes))
    return model


def gated_block(rows=1, width=1000, length=520):
    """As in a decoder, with attention for one query."""
    model = Model(23)
    x = model.input(halves(1, rows, 48), shape=[1, "rows", 48] if rows != 1 else None)
    normal = model.node("RMSNormalization", x, model.initializer(halves(48)))
    gate, value = linear(model, normal, 48, width), linear(model, normal, 48, width)
    inner = model.node("Mul", model.node("Mul", gate, model.node("Sigmoid", gate)), value)
    query = model.node("Add", linear(model, inner, width, 48), x)
    keys, values = model.input(halves(1, length, 24, scale=0.3)), model.input(halves(1, length, 16))
    mask = model.input(halves(1, length))
    model.output(model.node("Attention", query, keys, values, mask, q_num_heads=2, kv_num_heads=1))
    return model


def integers():
    model = Model(20)
    for first, second in ("Bb", "bB"):
        x, x_zero, weights, zeros = (
            RANDOM.integers(0, 256, shape).astype(kind)
            for shape, kind in [((2, 5, 144), first), ((), first), ((144, 24), second), ((24,), second)]
        )
        operands = model.input(x), model.initializer(weights), model.input(x_zero), model.initializer(zeros)
        model.output(model.node("MatMulInteger", *operands))
    return model


def convolutions(size=13):
    model = Model(17)
    x = model.input(halves(2, 3, size, 10), shape=["batch", 3, "height", 10] if size != 13 else None)
    x = model.node("Relu", convolution(model, x, 3, 16, 3, 5, strides=[2, 1], pads=[1, 2, 1, 1]))
    x = model.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = model.node("Add", convolution(model, x, 16, 16, 3, 3, group=2, dilations=[1, 2], pads=[1, 2, 1, 2]), x)
    gate = model.node("Sigmoid", convolution(model, model.node("GlobalAveragePool", x), 16, 16, 1, 1))
    deep = model.node("Mul", convolution(model, x, 16, 16, 3, 3, group=16, pads=[1] * 4), gate)
    x = model.node("Concat", x, model.node("PRelu", deep, model.initializer(halves(16, 1, 1))), axis=1)
    x = model.node("AveragePool", x, kernel_shape=[2, 2], pads=[1, 0, 0, 1])
    model.output(convolution(model, x, 32, 12, 1, 1))
    return model


def layouts_that_meet():
    """Layers that take only one layout stand between convolutions, and some results are read in both."""
    model = Model(17)
    x = model.input(halves(2, 8, 4, 5))
    first = convolution(model, x, 8, 8, 1, 1)
    mixed = model.node("Add", model.node("Softmax", first, axis=1), model.node("Mul", first, x))
    last = linear(model, model.node("Transpose", mixed, perm=[0, 2, 3, 1]), 8, 8)
    again = convolution(model, model.node("Transpose", last, perm=[0, 3, 1, 2]), 8, 12, 2, 2)
    line = convolution(model, model.node("Reshape", again, model.initializer(np.int64([2, 12, -1]))), 12, 8, 3)
    for result in (first, model.node("Transpose", line, perm=[0, 2, 1]), model.node("Flatten", again)):
        model.output(result)
    model.output(model.node("ReduceMean", again, axes=[-1, 2], keepdims=0))
    return model


def narrow_groups():
    model = Model(17)
    x = convolution(model, model.input(halves(1, 48, 3, 4)), 48, 96, 2, 2, group=12)
    model.output(convolution(model, x, 96, 12, 1, 1, group=6))
    return model


def block_with_its_channels_last():
    """As in ConvNeXt."""
    model = Model(17)
    x = convolution(model, model.input(halves(1, 8, 4, 5)), 8, 8, 1, 1)
    last = model.node("Transpose", convolution(model, x, 8, 8, 3, 3, group=8, pads=[1] * 4), perm=[0, 2, 3, 1])
    first = model.node("Transpose", linear(model, last, 8, 8), perm=[0, 3, 1, 2])
    model.output(model.node("Add", model.node("Mul", model.initializer(halves(8, 1, 1)), first), x))
    return model


def attentions():
    model = Model(23)
    x = model.input(halves(1, 70, 48))
    mask = model.input(np.where(RANDOM.random((70, 70)) < 0.2, -np.inf, RANDOM.random((70, 70))).astype("e"))
    operands = [linear(model, x, 48, width) for width in (48, 24, 16)]
    model.output(model.node("Attention", *operands, mask, q_num_heads=2, kv_num_heads=1))
    operands = model.node("Split", model.input(halves(2, 9, 3 * 72)), axis=-1, num_outputs=3, outputs=3)
    model.output(model.node("Attention", *operands, q_num_heads=1, kv_num_heads=1, is_causal=1))
    return model


MODELS = [
    products,
    other_operands,
    deep_product,
    few_rows_and_four_bits,
    integers,
    convolutions,
    narrow_groups,
    layouts_that_meet,
    attentions,
]
