"""References and random cases for the ONNX operators.

Each family's module has REFERENCES, a NumPy function for each of its operators, and CASES, a function for each opset
that adds the family's cases to one model.
"""

from . import (
    aggregates,
    algebra,
    attention,
    control,
    convolution,
    doubles,
    elementwise,
    functions,
    fusion,
    halves,
    indexing,
    integers,
    logic,
    matrix,
    microsoft,
    microsoft_attention,
    movement,
    normalization,
    norms,
    patterns,
    pooling,
    quantization,
    recurrent,
    reduction,
    resize,
    sampling,
    selection,
    sequences,
    signals,
    volumes,
    widths,
)
from .cases import Cases

MODULES = (
    elementwise,
    integers,
    movement,
    reduction,
    normalization,
    pooling,
    convolution,
    matrix,
    resize,
    fusion,
    functions,
    logic,
    widths,
    halves,
    doubles,
    indexing,
    aggregates,
    norms,
    algebra,
    volumes,
    sampling,
    recurrent,
    attention,
    quantization,
    signals,
    selection,
    sequences,
    control,
    microsoft,
    microsoft_attention,
    patterns,
)
FAMILIES = {module.__name__.rpartition(".")[2]: module for module in MODULES}
REFERENCES = {operator: function for module in MODULES for operator, function in module.REFERENCES.items()}


def make_cases(family, opset, seed, folded=False):
    cases = Cases(opset, REFERENCES, f"{seed} {family} {opset}", folded)
    FAMILIES[family].CASES[opset](cases)
    return cases
