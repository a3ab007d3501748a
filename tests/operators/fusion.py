"""Short chains that a planner may fuse, and ones that look alike but must keep their middle values."""

import numpy as np

from .cases import Fixed
from .convolution import parameters
from .matrix import weights
from .normalization import statistics

REFERENCES = {}


def image(cases):
    return cases.value(cases.normal(cases.size(1, 2), cases.size(3, 6), *cases.shape(2, 4, 7)))


def conv(cases, x, filters=None, kernel=3, group=1, **options):
    """A convolution that keeps the image's size and, by default, its number of channels."""
    operands = parameters(cases, x.shape[1], filters or x.shape[1], [kernel] * 2, group, **options)
    return cases.node("Conv", x, *operands, pads=[kernel // 2] * 4, group=group)


def normalize(cases, x, fixed=True):
    return cases.node("BatchNormalization", x, *statistics(cases, x.shape[1], fixed=fixed), epsilon=0.125)


def fusable_convolutions(cases):
    node, expect = cases.node, cases.expect
    expect(node("Relu", normalize(cases, conv(cases, image(cases), 17, bias=cases.pick(True, False)))))

    x = image(cases)
    block = normalize(cases, conv(cases, node("Relu", conv(cases, x))))
    expect(node("Relu", node("Add", *cases.shuffled([block, x]))))

    # Either branch could take the sum, but only once the other has run.
    x = image(cases)
    expect(node("Relu", node("Add", conv(cases, x, 9), conv(cases, x, 9, kernel=1))))

    y = conv(cases, image(cases), kernel=1)
    expect(node("Mul", *cases.shuffled([y, node("Sigmoid", y)])))

    x = image(cases)
    y = normalize(cases, conv(cases, x, group=x.shape[1]))
    expect(node("Clip", y, Fixed(np.array(0.0)), Fixed(np.array(1.5))))

    x = image(cases)
    expect(node("Add", node("HardSwish", conv(cases, x, group=x.shape[1])), x))

    x = image(cases)
    y = node("ConvTranspose", x, *parameters(cases, x.shape[1], 4, [2, 2], transposed=True), strides=[2, 2])
    expect(node("LeakyRelu", normalize(cases, y), alpha=0.25))

    # Squeeze and excite.
    y = node("Relu", conv(cases, image(cases), kernel=1))
    expect(node("Mul", y, node("HardSigmoid", conv(cases, node("GlobalAveragePool", y), kernel=1))))


def fusable_products(cases):
    node, expect = cases.node, cases.expect
    rows, depth, columns = cases.shape(3, 3, 19)

    def factor():
        return Fixed(weights(cases, depth, columns, depth=depth))

    y = node("Gemm", cases.normal(rows, depth), factor(), Fixed(cases.normal(columns)), alpha=0.5, beta=2.0)
    expect(node(cases.pick("Relu", "Tanh", "Sigmoid", "Elu", "Gelu"), normalize(cases, y)))

    y = node("Add", Fixed(cases.normal(columns)), node("MatMul", cases.normal(2, rows, depth), factor()))
    expect(node("Add", node("Gelu", y), cases.normal(2, rows, columns)))


def elementwise_chains(cases):
    node, expect = cases.node, cases.expect
    a, b, c = cases.shape(3)
    y = node("Mul", node("Sub", cases.normal(a, b, c), cases.normal(b, 1)), Fixed(cases.normal(c)))
    expect(node("Div", cases.normal(a, 1, 1), node("Add", node("Abs", y), 1.0)))

    # Each step makes the value larger.
    y = node("Add", node("Exp", cases.normal(c)), cases.normal(b, 1))
    expect(node("Max", node("Tanh", y), cases.normal(a, 1, 1)))


def unfusable_chains(cases):
    node, expect = cases.node, cases.expect

    # A middle value is also an output.
    y = conv(cases, image(cases))
    z = normalize(cases, y)
    expect(y, z, node("Relu", z))

    y = conv(cases, image(cases), kernel=1)
    gate = node("Sigmoid", y)
    expect(node("Mul", y, gate), gate)

    # A middle value has a second consumer.
    y = conv(cases, image(cases))
    expect(node("Relu", y), node("MaxPool", y, kernel_shape=[2, 2]))

    y = node("Add", cases.normal(4, 5), cases.normal(5))
    expect(node("Sub", node("Relu", y), node("Softmax", y)))

    # The addend is computed from the convolution's own result, or is that result.
    y = conv(cases, image(cases), kernel=1)
    z = conv(cases, y, kernel=1)
    expect(node("Add", y, node("Add", z, z)))

    # One set of weights serves two convolutions, only one of which is normalised.
    x = image(cases)
    shared = [cases.value(operand) for operand in parameters(cases, x.shape[1], 4, [2, 2])]
    expect(normalize(cases, node("Conv", x, *shared)), node("Conv", x, *shared, strides=[2, 1]))

    # Statistics, weights and bounds that are only known at run time.
    y = normalize(cases, conv(cases, image(cases), kernel=1), fixed=False)
    y = normalize(cases, conv(cases, y, kernel=1, fixed=False))
    expect(node("Clip", y, np.array(-0.5), np.array(0.75)))

    # A vector as long as the channels that runs along the width, then an addend larger than the result.
    y = node("Add", conv(cases, cases.value(cases.normal(1, 3, 4, 5)), 5), Fixed(cases.normal(5)))
    expect(node("Add", y, cases.normal(2, 5, 4, 5)))

    # The order matters: an activation before the normalisation, and the result on the right of a subtraction.
    x = image(cases)
    expect(node("Sub", x, normalize(cases, node("Relu", conv(cases, x)))))


def all_chains(cases):
    fusable_convolutions(cases)
    fusable_products(cases)
    elementwise_chains(cases)
    unfusable_chains(cases)


CASES = {20: all_chains}
