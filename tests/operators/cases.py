"""Builds a model of independent cases together with the outputs that it should give."""

import inspect
import random
from dataclasses import dataclass

import numpy as np
from onnx_models import Model

RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 1e-5
NEVER_FOLDED = {"InstanceNormalization", "LRN", "Softmax", "LogSoftmax"}


@dataclass
class Value:
    """A tensor of the model, with its true contents in float64 or int64."""

    name: str
    array: np.ndarray
    origin: str = ""

    @property
    def shape(self):
        return self.array.shape


@dataclass
class Fixed:
    """An operand that is to be an initializer."""

    array: np.ndarray


def stored(data):
    """As a file holds it: float32 or int64."""
    array = np.asarray(data)
    with np.errstate(over="ignore"):
        return array.astype(np.float32 if array.dtype.kind == "f" else np.int64)


def widened(array):
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def evaluate(reference, operands, attributes, **context):
    """Calls a reference, which gets `opset` and `outputs` only if it has parameters of those names."""
    wanted = inspect.signature(reference).parameters
    with np.errstate(all="ignore"):
        results = reference(*operands, **attributes, **{key: context[key] for key in context if key in wanted})
    return [widened(np.asarray(result)) for result in (results if isinstance(results, list) else [results])]


def describe(array):
    if array.ndim <= 1 and 0 < array.size <= 8 and (array.dtype.kind == "i" or np.all(array == array.round(4))):
        return str(array.tolist())
    return f"{array.dtype.kind}{'x'.join(map(str, array.shape)) or '()'}"


def fault(actual, expected):
    """What is wrong with an output, or None."""
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype == np.int64:
        wrong = actual != expected
    else:
        wrong = ~np.isclose(actual, expected, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
    if not wrong.any():
        return None
    first = tuple(int(index) for index in np.unravel_index(np.argmax(wrong), wrong.shape))
    return f"differs in {wrong.sum()} of {wrong.size}: {list(first)} is {actual[first]}, not {expected[first]}"


class Cases:
    """One model's cases, and the random numbers for them.

    An operand is one of:
    - an array, which becomes a graph input, or an initializer if the model is `folded`;
    - `Fixed(array)`, which becomes an initializer;
    - a list or a number, which becomes one or the other at random;
    - a `Value` that an earlier call returned;
    - None, for an optional input that is left out.
    """

    def __init__(self, opset, references, seed, folded):
        self.opset = opset
        self.references = references
        self.folded = folded
        self.random = random.Random(seed)
        self.generator = np.random.default_rng(self.random.getrandbits(64))
        self.model = Model(opset)
        self.expected = []

    def pick(self, *choices):
        return self.random.choice(choices)

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def size(self, low=2, high=6):
        return self.random.randint(low, high)

    def shape(self, rank, low=2, high=6):
        return [self.size(low, high) for _ in range(rank)]

    def axis(self, rank):
        """Any axis, counted from the end half of the time in the opsets that allow it."""
        return self.axes(rank, 1)[0]

    def axes(self, rank, count):
        if self.opset < 11:
            return sorted(self.random.sample(range(rank), count))
        return [axis - self.pick(0, rank) for axis in self.random.sample(range(rank), count)]

    def normal(self, *shape, deviation=1.0, mean=0.0):
        return stored(self.generator.normal(mean, deviation, shape))

    def uniform(self, *shape, low=0.5, high=2.0):
        return stored(self.generator.uniform(low, high, shape))

    def integers(self, *shape, low=-9, high=9):
        return stored(self.generator.integers(low, high, shape, endpoint=True))

    def tensor(self, rank):
        return self.normal(*self.shape(rank))

    def either(self, array):
        return self.pick(array, Fixed(array))

    def value(self, operand):
        """Adds an operand to the model, so that several nodes can share it."""
        if operand is None or isinstance(operand, Value):
            return operand
        if isinstance(operand, list | int | float):
            operand = self.either(stored(operand))
        fixed = isinstance(operand, Fixed)
        array = stored(operand.array if fixed else operand)
        name = self.model.initializer(array) if fixed or self.folded else self.model.input(array)
        return Value(name, widened(array))

    def node(self, operator, *operands, outputs=1, **attributes):
        """Adds a node whose name spells out the case. Returns its output, or a list if it has several."""
        inputs = [self.value(operand) for operand in operands]
        words = [self.describe_input(value) for value in inputs]
        words += [
            f"{key}={describe(item) if isinstance(item, np.ndarray) else item}" for key, item in attributes.items()
        ]
        name = f"{len(self.model.graph.node)} {operator}({', '.join(words)})"
        arrays = [value and value.array for value in inputs]
        results = evaluate(self.references[operator], arrays, attributes, opset=self.opset, outputs=outputs)
        names = [self.model.new_name("value") for _ in range(outputs)]
        self.model.node(operator, *[value and value.name for value in inputs], outputs=names, name=name, **attributes)
        if outputs == 1:
            return Value(names[0], results[0], name)
        return [Value(names[index], results[index], f"{name} output {index}") for index in range(outputs)]

    def describe_input(self, value):
        if value is None:
            return "none"
        if value.origin:
            return f"<{value.origin.partition('(')[0]}>"
        return ("" if value.name in self.model.feeds else "const ") + describe(stored(value.array))

    def expect(self, *values):
        """Makes them graph outputs. Their sizes are not declared, so that kernlap has to infer them."""
        for value in values:
            self.model.output(value.name, stored(value.array).dtype, [None] * value.array.ndim)
            self.expected.append(value)

    def check(self, operator, *operands, **attributes):
        """Adds a case of one node."""
        if not (self.folded and operator in NEVER_FOLDED):
            results = self.node(operator, *operands, **attributes)
            self.expect(*(results if isinstance(results, list) else [results]))

    def faults(self, outputs):
        pairs = zip(self.expected, outputs, strict=True)
        return [
            f"{value.origin}\n    {text}" for value, actual in pairs if (text := fault(actual, stored(value.array)))
        ]
