"""Einstein summation and determinants."""

import numpy as np

from .matrix import weights

REFERENCES = {"Einsum": lambda *operands, equation: np.einsum(equation, *operands), "Det": lambda x: np.linalg.det(x)}


def current_cases(cases):
    def einsum(equation, *shapes):
        cases.check("Einsum", *[cases.normal(*shape, deviation=0.5) for shape in shapes], equation=equation)

    cases.check("Einsum", cases.normal(2, 5, 37), weights(cases, 2, 70, 37, depth=37), equation="bik, bjk -> bij")
    # Without an arrow, the letters that come once are the output's, in alphabetical order.
    einsum("kj,ji", [3, 4], [4, 5])
    einsum("...ij,...j->...i", [2, 1, 3, 4], [1, 5, 4])
    einsum("...ii->...i", [2, 3, 3])
    einsum("i,ij,j->", [3], [3, 5], [5])
    cases.check("Einsum", cases.integers(3, high=2**30), cases.integers(4, high=2**30), equation="i,j->ij")

    # The first pivot is zero, so rows have to change places.
    x = cases.normal(2, 3, 4, 4, deviation=0.5)
    x[..., 0, 0] = 0
    cases.check("Det", x)
    cases.check("Det", np.array([[0.0, 1, 2], [0, 3, 4], [0, 5, 7]]))


CASES = {22: current_cases}
