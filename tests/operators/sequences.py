"""Sequences and optionals, which are tuples of arrays here. None of them is a graph's input or output."""

import numpy as np
from onnx import helper

from .elements import CODES


def insert(sequence, x, position=None):
    position = len(sequence) if position is None else position
    return (*sequence[:position], x, *sequence[position:])


def erase(sequence, position=-1):
    position = position % len(sequence)
    return (*sequence[:position], *sequence[position + 1 :])


def split_to_sequence(x, split=None, axis=0, keepdims=1):
    if split is None:
        return tuple(x.take([index] if keepdims else index, axis) for index in range(x.shape[axis]))
    return tuple(np.split(x, np.cumsum(split)[:-1] if split.ndim else range(split, x.shape[axis], split), axis))


def map_sequence(*operands, body):
    calls = [[item[at] if isinstance(item, tuple) else item for item in operands] for at in range(len(operands[0]))]
    return list(zip(*[body(*arguments) for arguments in calls], strict=True))


REFERENCES = {
    "SequenceEmpty": lambda dtype=None: (),
    "SequenceConstruct": lambda *items: items,
    "SequenceInsert": insert,
    "SequenceErase": erase,
    "SequenceAt": lambda sequence, position: sequence[position],
    "SequenceLength": lambda sequence: np.array(len(sequence)),
    "SequenceMap": map_sequence,
    "SplitToSequence": split_to_sequence,
    "ConcatFromSequence": lambda sequence, axis, new_axis=0: (np.stack if new_axis else np.concatenate)(sequence, axis),
    "Optional": lambda *items, type=None: items,
    "OptionalHasElement": lambda x=(): np.array(not isinstance(x, tuple) or len(x) > 0),
    "OptionalGetElement": lambda x: x[0] if isinstance(x, tuple) else x,
}


def sequence_cases(cases):
    node, check, normal = cases.node, cases.check, cases.normal
    ragged = node("SequenceConstruct", normal(1, 3), cases.either(normal(4, 3)), normal(2, 3))
    check("ConcatFromSequence", node("SequenceInsert", ragged, normal(3, 3), -1), axis=0)
    check("ConcatFromSequence", node("SequenceErase", ragged, -2), axis=-2)
    check("SequenceLength", node("SequenceErase", ragged))
    # None of those changed the sequence that they were given.
    check("SequenceAt", ragged, -1)

    empty = node("SequenceEmpty", dtype=CODES["int64"])
    pair = node("SequenceInsert", node("SequenceInsert", empty, cases.integers(2, 3)), cases.integers(2, 3))
    check("ConcatFromSequence", pair, axis=-1, new_axis=1)

    check("SequenceAt", node("SplitToSequence", normal(2, 7), 3, axis=1), 2)
    check("ConcatFromSequence", node("SplitToSequence", normal(2, 3, 4), axis=-1, keepdims=0), axis=0)

    def scale(inner, item, factor):
        return [inner.node("Mul", item, factor), inner.node("Shape", item)]

    body = cases.subgraph(scale, normal(1, 3), normal(3))
    for sequence in node("SequenceMap", ragged, normal(3), body=body, outputs=2):
        check("ConcatFromSequence", sequence, axis=0)


def optional_cases(cases):
    node, check = cases.node, cases.check
    full = node("Optional", cases.normal(2, 3))
    check("OptionalHasElement", full)
    check("Neg", node("OptionalGetElement", full))
    check("OptionalHasElement", node("Optional", type=helper.make_tensor_type_proto(CODES["float32"], [2])))
    wrapped = node("Optional", node("SequenceConstruct", cases.normal(2), cases.normal(3)))
    check("SequenceAt", node("OptionalGetElement", wrapped), 1)
    # Since opset 18, a plain tensor or no input at all will do.
    check("OptionalGetElement", cases.normal(3))
    check("OptionalHasElement")


def current_cases(cases):
    sequence_cases(cases)
    optional_cases(cases)


CASES = {18: current_cases}
