"""Layers spelled out in primitive nodes, as PyTorch's exporters write them, and near misses of each.

The expected values come from the primitive nodes, so they hold whether or not a pattern is recognised.
"""

import math

import numpy as np

from .attention import key_mask
from .cases import Fixed
from .elements import CODES, typed

REFERENCES = {}
LARGEST = 2**63 - 1


def constant(cases, value):
    """The older exporter writes Constant nodes, and the newer one initializers."""
    if cases.opset < 18:
        return cases.node("Constant", value=np.array(value, np.float32 if isinstance(value, float) else np.int64))
    return Fixed(np.array(value))


def mean(cases, x, axis):
    if cases.opset < 18:
        return cases.node("ReduceMean", x, axes=[axis])
    return cases.node("ReduceMean", x, constant(cases, [axis]))


def layer_norm(cases, axis=-1, variance_axis=None, power=2.0):
    """Returns the result and the centred input. The last two sizes are equal, so only values tell the axes apart."""
    node, x = cases.node, cases.value(cases.normal(2, 7, 7, mean=1))
    centered = node("Sub", x, mean(cases, x, axis))
    variance = mean(cases, node("Pow", centered, constant(cases, power)), variance_axis or axis)
    y = node("Div", centered, node("Sqrt", node("Add", variance, constant(cases, 0.125))))
    return node("Add", node("Mul", y, Fixed(cases.normal(7))), Fixed(cases.normal(7))), centered


def rms_norm(cases, axis=-1, numerator=1.0, scale_shape=(7,), type="float32", other=False):
    """Returns the result and the mean square. With `other`, one tensor is divided by the size of another."""
    node, x = cases.node, cases.value(typed(cases.normal(2, 7, 7, mean=1), type))
    x = node("Cast", x, to=CODES["float32"])
    square = mean(cases, node("Pow", x, constant(cases, 2.0)), axis)
    root = node("Sqrt", node("Add", square, constant(cases, 0.125)))
    inverse = node("Div", constant(cases, numerator), root) if cases.opset < 18 else node("Reciprocal", root)
    y = node("Cast", node("Mul", cases.normal(2, 7, 7) if other else x, inverse), to=CODES[type])
    return node("Mul", Fixed(typed(cases.normal(*scale_shape), type)), y), square


def erf_gelu(cases, divisor=2**0.5, half=0.5):
    """Returns the result and the error function's."""
    node, x = cases.node, cases.value(cases.normal(3, 7, deviation=2))
    erf = node("Erf", node("Div", x, constant(cases, divisor)))
    gate = node("Add", erf, constant(cases, 1.0))
    if cases.opset < 18:
        return node("Mul", node("Mul", x, gate), constant(cases, half)), erf
    return node("Mul", x, node("Mul", constant(cases, half), gate)), erf


def tanh_gelu(cases, cubic=0.044715):
    node, x = cases.node, cases.value(cases.normal(3, 7, deviation=2))
    cube = node("Mul", x, node("Mul", x, x)) if cases.opset < 18 else node("Pow", x, constant(cases, 3.0))
    inner = node("Add", x, node("Mul", cube, constant(cases, cubic)))
    tanh = node("Tanh", node("Mul", inner, constant(cases, math.sqrt(2 / math.pi))))
    return node("Mul", node("Mul", x, constant(cases, 0.5)), node("Add", tanh, constant(cases, 1.0)))


def attention(cases, queries=5, keys=40, size=8, scaling="scores", mask=None, guard=False, axis=-1, key_batch=2):
    """Returns the result and the softmax's. `mask` is a function from the scores to the masked scores."""
    node = cases.node

    def heads(batch, tokens, perm):
        x = node("Reshape", cases.normal(batch, tokens, 2 * size), constant(cases, [batch, tokens, 2, size]))
        return node("Transpose", x, perm=perm)

    query, key = heads(2, queries, [0, 2, 1, 3]), heads(key_batch, keys, [0, 2, 3, 1])
    if scaling == "factors":
        query, key = (node("Mul", x, constant(cases, size**-0.25)) for x in (query, key))
    scores = node("MatMul", query, key)
    if scaling == "scores":
        scores = node("Div", scores, constant(cases, math.sqrt(size)))
    weights = softmax = node("Softmax", mask(scores) if mask else scores, axis=axis)
    if guard:
        weights = node("Where", node("IsNaN", softmax), constant(cases, 0.0), softmax)
    y = node("Transpose", node("MatMul", weights, heads(key_batch, keys, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    return node("Reshape", y, constant(cases, [2, queries, -1])), softmax


def rotary(cases, cut=4, negated=1):
    """Returns the result and the rotated halves. Unlike a real model's, the tables' two halves differ."""
    node, x = cases.node, cases.value(cases.normal(2, 2, 5, 8))
    halves = [node("Slice", x, *[constant(cases, [n]) for n in (*ends, -1, 1)]) for ends in ((0, cut), (cut, LARGEST))]
    halves[negated] = node("Neg", halves[negated])
    rotated = node("Concat", *halves[::-1], axis=-1)
    cos, sin = (cases.normal(1, 1, 5, 8) for _ in range(2))
    return node("Add", node("Mul", x, cos), node("Mul", rotated, sin)), rotated


def adding(cases, mask):
    return lambda scores: cases.node("Add", scores, mask)


def older_cases(cases):
    expect = cases.expect
    expect(layer_norm(cases)[0], rms_norm(cases)[0], erf_gelu(cases)[0], tanh_gelu(cases), rotary(cases)[0])
    lowest = float(np.finfo(np.float32).min)
    padding = np.where(key_mask(cases, 2, 1, 1, 40), 0, lowest)
    expect(attention(cases, size=20, mask=adding(cases, padding))[0])

    def causal(scores):
        return cases.node("Where", Fixed(np.tri(5, 40, 35, bool)), scores, constant(cases, lowest))

    expect(attention(cases, mask=causal)[0])

    # The outer mask takes the place of a score that is masked already. One query sees no key.
    def twice(scores):
        is_padding = np.arange(40) < np.array([1, 2, 3, 4, 40])[:, None]
        inner = np.where(np.tri(5, 40, 35, bool), 0, lowest)
        return cases.node("Where", is_padding, constant(cases, lowest), cases.node("Add", scores, inner))

    expect(attention(cases, mask=twice)[0])

    # Near misses.
    expect(*layer_norm(cases))
    expect(layer_norm(cases, axis=1)[0], layer_norm(cases, variance_axis=1)[0], layer_norm(cases, power=4.0)[0])
    expect(rms_norm(cases, numerator=2.0)[0])
    expect(*erf_gelu(cases))
    expect(erf_gelu(cases, divisor=1.5)[0], tanh_gelu(cases, cubic=0.05))
    expect(*attention(cases, keys=5))
    expect(attention(cases, keys=5, axis=2)[0])


def newer_cases(cases):
    expect = cases.expect
    expect(rms_norm(cases)[0], rms_norm(cases, type="float16")[0], erf_gelu(cases)[0], tanh_gelu(cases))
    expect(attention(cases, queries=70, keys=7, scaling=None, key_batch=1)[0])
    expect(attention(cases, queries=1, scaling="factors")[0])
    # One query may see no key. The guard makes its result zero, and a finite filling makes it the values' mean.
    allowed = key_mask(cases, 2, 1, 5, 40)
    allowed[1, 0, 2] = False
    bias = cases.node("Where", allowed, constant(cases, 0.0), constant(cases, -math.inf))
    expect(attention(cases, scaling="factors", mask=adding(cases, bias), guard=True)[0])
    expect(attention(cases, mask=lambda scores: cases.node("Where", ~allowed, constant(cases, -1e9), scores))[0])

    # Near misses.
    expect(*rms_norm(cases))
    expect(rms_norm(cases, axis=1)[0], rms_norm(cases, scale_shape=(7, 1))[0], rms_norm(cases, other=True)[0])
    expect(erf_gelu(cases, half=0.25)[0])
    expect(attention(cases, keys=5, mask=lambda scores: cases.node("Mul", scores, cases.normal(5, 5)))[0])
    expect(*rotary(cases))
    expect(rotary(cases, cut=3)[0], rotary(cases, negated=0)[0])


CASES = {14: older_cases, 18: newer_cases}
