"""Builds a model of independent cases together with the outputs that it should give."""

import copy
import inspect
import random
from dataclasses import dataclass

import numpy as np
from onnx import GraphProto, TypeProto, helper
from onnx_models import Model

from .elements import CARRIERS, CODES, TOLERANCES, Typed, limits, raw_bytes, stored, typed, widened

NEVER_FOLDED = {"InstanceNormalization", "LRN", "Softmax", "LogSoftmax"}


@dataclass
class Value:
    """A tensor of the model, with its true contents: floats in float64, whatever its `type`.

    A sequence's `array` is a tuple of arrays, and an optional's is a tuple of one or none.
    """

    name: str
    array: np.ndarray | tuple
    type: str
    origin: str = ""

    @property
    def shape(self):
        return self.array.shape


@dataclass
class Fixed:
    """An operand that is to be an initializer."""

    array: np.ndarray | Typed


def type_of(result, inputs):
    """The type of a reference's result. Unless it is `Typed`, a float64 array has that of the first float input."""
    if isinstance(result, Typed):
        return result.type
    if isinstance(result, tuple):
        return type_of(result[0] if result else 0.0, inputs)
    name, types = np.asarray(result).dtype.name, [value.type for value in inputs if value]
    if name == "float64":
        return next((type for type in types if type in TOLERANCES), "float32")
    return types[0] if types and CARRIERS.get(types[0]) == name else name


def contents(result):
    if isinstance(result, tuple):
        return result
    return widened(np.asarray(result.array if isinstance(result, Typed) else result))


def evaluate(reference, inputs, attributes, **context):
    """Calls a reference, which gets `opset`, `outputs` and its inputs' `types` only if it has such parameters."""
    wanted = inspect.signature(reference).parameters
    context["types"] = [value and value.type for value in inputs]
    arrays = [value and value.array for value in inputs]
    with np.errstate(all="ignore"):
        results = reference(*arrays, **attributes, **{key: context[key] for key in context if key in wanted})
    return results if isinstance(results, list) else [results]


@dataclass
class Subgraph:
    """A node's graph attribute, which its reference calls as a function from arrays to a list of arrays."""

    proto: GraphProto
    inputs: list
    steps: list
    outputs: list

    def __call__(self, *arrays):
        for value, array in zip(self.inputs, arrays, strict=True):
            value.array = contents(array)
        for step in self.steps:
            step()
        return [value.array for value in self.outputs]


def declaration(value):
    """Of a subgraph's input or output, whose sizes may change from one call to the next."""
    if isinstance(value.array, tuple):
        return helper.make_tensor_sequence_value_info(value.name, CODES[value.type], None)
    return helper.make_tensor_value_info(value.name, CODES[value.type], [None] * value.array.ndim)


def describe(array):
    array = widened(array)
    if array.ndim <= 1 and 0 < array.size <= 8 and (array.dtype.kind != "f" or np.all(array == array.round(4))):
        return str(array.tolist())
    return f"{array.dtype.kind}{'x'.join(map(str, array.shape)) or '()'}"


def describe_attribute(item):
    if isinstance(item, Subgraph | TypeProto):
        return "..."
    return describe(item) if isinstance(item, np.ndarray) else item


def fault(actual, expected, precision):
    """What is wrong with an output, or None. `precision` is the type whose tolerance applies."""
    if actual.dtype != expected.dtype or actual.shape != expected.shape:
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if precision in TOLERANCES:
        wrong = ~np.isclose(widened(actual), widened(expected), *TOLERANCES[precision], equal_nan=True)
    else:
        wrong = actual != expected
    if not wrong.any():
        return None
    first = tuple(int(index) for index in np.unravel_index(np.argmax(wrong), wrong.shape))
    return f"differs in {wrong.sum()} of {wrong.size}: {list(first)} is {actual[first]}, not {expected[first]}"


class Cases:
    """One model's cases, and the random numbers for them.

    An operand is one of:
    - an array, which becomes a graph input, or an initializer if the model is `folded`;
    - `typed(array, type)`, likewise, but bfloat16 and the 4-bit types always become initializers;
    - `Fixed(array)`, which becomes an initializer;
    - a list or a number, which becomes one or the other at random;
    - a `Value` that an earlier call returned;
    - None, for an optional input that is left out.

    An operator outside the default domain is named with its domain, as in "com.microsoft.Gelu".
    """

    def __init__(self, opset, references, seed, folded):
        self.opset = opset
        self.references = references
        self.folded = folded
        self.random = random.Random(seed)
        self.generator = np.random.default_rng(self.random.getrandbits(64))
        self.model = Model(opset)
        self.expected = []
        self.precisions = []  # For each expected value, the type whose tolerance applies.
        self.steps = []  # For each node, a function that computes its outputs again.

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

    def booleans(self, *shape, chance=0.5):
        return self.generator.random(shape) < chance

    def whole_range(self, type, *shape):
        """Integers from anywhere in a type's range."""
        return typed(self.generator.integers(*limits(type), shape, CARRIERS.get(type, type), endpoint=True), type)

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
        data = operand.array if fixed else operand
        array = stored(data)
        type = data.type if isinstance(data, Typed) else array.dtype.name
        if type in CARRIERS:
            name = self.model.raw_initializer(CODES[type], array.shape, raw_bytes(array, type))
        else:
            name = self.model.initializer(array) if fixed or self.folded else self.model.input(array)
        return Value(name, widened(array), type)

    def node(self, operator, *operands, outputs=1, without=(), **attributes):
        """Adds a node whose name spells out the case. Returns its output, or a list if it has several.

        `without` has the positions of optional outputs that are left out.
        """
        inputs = [self.value(operand) for operand in operands]
        words = [self.describe_input(value) for value in inputs]
        words += [f"{key}={describe_attribute(item)}" for key, item in attributes.items()]
        name = f"{len(self.model.graph.node)} {operator}({', '.join(words)})"
        names = ["" if index in without else self.model.new_name("value") for index in range(outputs)]
        values = {
            index: Value(names[index], (), "", name if outputs == 1 else f"{name} output {index}")
            for index in range(outputs)
            if names[index]
        }

        def step():
            results = evaluate(self.references[operator], inputs, attributes, opset=self.opset, outputs=outputs)
            for index, value in values.items():
                value.array, value.type = contents(results[index]), type_of(results[index], inputs)

        step()
        self.steps.append(step)
        written = {key: item.proto if isinstance(item, Subgraph) else item for key, item in attributes.items()}
        domain, _, kind = operator.rpartition(".")
        if domain:
            self.model.import_domain(domain)
            written["domain"] = domain
        self.model.node(kind, *[value and value.name for value in inputs], outputs=names, name=name, **written)
        return values[0] if outputs == 1 else list(values.values())

    def subgraph(self, build, *examples):
        """A graph attribute. `build(inner, *inputs)` adds nodes to `inner`, and returns a list of outputs.

        It may use the values of the graphs around it. `examples` are arrays like those that the inputs will hold.
        """
        inner = copy.copy(self)
        inner.model, inner.steps, inner.folded = Model(self.opset), [], True
        inner.model.new_name = self.model.new_name
        inputs = [Value(self.model.new_name("formal"), contents(item), type_of(item, []), "input") for item in examples]
        outputs = build(inner, *inputs)
        inner.model.graph.input.extend(map(declaration, inputs))
        inner.model.graph.output.extend(map(declaration, outputs))
        return Subgraph(inner.model.graph, inputs, inner.steps, outputs)

    def describe_input(self, value):
        if value is None:
            return "none"
        if value.origin:
            return f"<{value.origin.partition('(')[0]}>"
        type = "" if value.type in ("float32", "int64") else f"{value.type} "
        return ("" if value.name in self.model.feeds else "const ") + type + describe(stored(value.array))

    def expect(self, *values):
        """Makes them graph outputs. Their sizes are not declared, so that kernlap has to infer them."""
        for value in values:
            self.precisions.append(value.type)
            if value.type in CARRIERS:  # No .npy file holds these.
                origin = value.origin
                value = self.node("Cast", value, to=CODES[CARRIERS[value.type]])
                value.origin = origin
            self.model.output(value.name, value.type, [None] * value.array.ndim)
            self.expected.append(value)

    def check(self, operator, *operands, **attributes):
        """Adds a case of one node."""
        if not (self.folded and operator in NEVER_FOLDED):
            results = self.node(operator, *operands, **attributes)
            self.expect(*(results if isinstance(results, list) else [results]))

    def faults(self, outputs):
        return [
            f"{value.origin}\n    {text}"
            for value, precision, actual in zip(self.expected, self.precisions, outputs, strict=True)
            if (text := fault(actual, typed(value.array, value.type).array, precision))
        ]
