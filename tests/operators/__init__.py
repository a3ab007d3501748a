"""References and random cases for the ONNX operators.

Each family's module has REFERENCES, a NumPy function for each of its operators, and CASES, a function for each opset
that adds the family's cases to one model.
"""

from . import convolution, elementwise, fusion, integers, matrix, movement, normalization, pooling, reduction, resize
from .cases import Cases

MODULES = (elementwise, integers, movement, reduction, normalization, pooling, convolution, matrix, resize, fusion)
FAMILIES = {module.__name__.rpartition(".")[2]: module for module in MODULES}
REFERENCES = {operator: function for module in MODULES for operator, function in module.REFERENCES.items()}


def make_cases(family, opset, seed, folded=False):
    cases = Cases(opset, REFERENCES, f"{seed} {family} {opset}", folded)
    FAMILIES[family].CASES[opset](cases)
    return cases
