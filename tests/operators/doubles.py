"""An operator of each kind in float64, to a tolerance that no detour through float32 meets."""

import numpy as np

from .cases import Fixed
from .elements import CODES, typed

REFERENCES = {}


def current_cases(cases):
    def normal(*shape):
        return typed(cases.generator.normal(size=shape), "float64")

    cases.check("Div", normal(3, 7), Fixed(normal()))
    cases.check(cases.pick("Exp", "Tanh", "Sin", "Sigmoid"), normal(3, 7))
    cases.check("Cast", np.array([2**52 + 1, -3]), to=CODES["float64"])
    cases.check("ReduceMean", normal(3, 37), [1])
    cases.check("Softmax", normal(3, 7))
    cases.check("MatMul", normal(5, 37), cases.either(normal(37, 9)))
    cases.check("Conv", normal(1, 2, 4, 5), normal(3, 2, 2, 2))


CASES = {22: current_cases}
