"""An operator of each kind in float16, and a few in bfloat16."""

import numpy as np

from .cases import Fixed
from .elements import typed
from .matrix import weights
from .widths import cast

REFERENCES = {}


def float16_cases(cases):
    def half(array):
        return typed(array, "float16")

    def normal(*shape, **options):
        return half(cases.normal(*shape, **options))

    cases.check("Add", normal(3, 7), cases.either(normal(7)))
    cases.check("Transpose", normal(3, 5, 2), perm=[2, 0, 1])
    cases.check("Softmax", normal(3, 37, deviation=2))
    # A sum kept in float16 would stop growing, and these squares would overflow it.
    cases.check("ReduceMean", half(cases.uniform(2, 700, low=99, high=101)), [1])
    cases.check("LayerNormalization", normal(3, 37, deviation=300), Fixed(normal(37)), Fixed(normal(37)))
    for rows in (1, 70):
        cases.check("MatMul", normal(rows, 37), Fixed(half(weights(cases, 37, 70, depth=37))))
    cases.check("Conv", normal(1, 3, 5, 7), Fixed(normal(5, 3, 3, 3, deviation=0.2)), Fixed(normal(5)), pads=[1] * 4)
    cases.check("Conv", normal(1, 3, 5, 7), Fixed(normal(3, 1, 3, 3, deviation=0.3)), group=3)
    cases.check("AveragePool", normal(1, 2, 5, 7), kernel_shape=[3, 2])
    cases.check("Resize", normal(1, 1, 3, 4), None, [1.0, 1.0, 2.0, 2.0], mode="linear")
    cases.check("Attention", normal(1, 2, 5, 8), normal(1, 2, 40, 8), normal(1, 2, 40, 8))


def bfloat16_cases(cases):
    def computed(*shape):
        return cast(cases, cases.normal(*shape), "bfloat16")

    table = cases.value(typed(weights(cases, 37, 9, depth=37), "bfloat16"))
    cases.check("Mul", computed(3, 7), typed(cases.normal(7), "bfloat16"))
    cases.check("Gather", table, np.array([36, 0, -2]))
    cases.check("MatMul", computed(5, 37), table)
    # Only the weights are narrow, so the product is as good as any in float32.
    cases.check("MatMul", cases.normal(5, 37), cast(cases, table, "float32"))


def current_cases(cases):
    float16_cases(cases)
    bfloat16_cases(cases)


CASES = {23: current_cases}
