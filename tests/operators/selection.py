"""Operators whose outputs' sizes depend on their inputs' values, and the nodes that follow them."""

import numpy as np

from .cases import Fixed


def unique(x, axis=None, sorted=1):
    _, first, inverse, counts = np.unique(x, return_index=True, return_inverse=True, return_counts=True, axis=axis)
    order = np.arange(len(first)) if sorted else np.argsort(first)
    return [x.take(first[order], axis), first[order], np.argsort(order)[inverse.ravel()], counts[order]]


def overlap(one, other):
    """Intersection over union. A box is its lowest corner and its highest."""
    shared = np.maximum(np.minimum(one[1], other[1]) - np.maximum(one[0], other[0]), 0).prod()
    return shared / ((one[1] - one[0]).prod() + (other[1] - other[0]).prod() - shared)


def suppress(boxes, scores, limit=0, most_overlap=0, least_score=-np.inf, center_point_box=0):
    first, second = boxes[..., :2], boxes[..., 2:]
    corners = [first - second / 2, first + second / 2] if center_point_box else [first, second]
    boxes = np.sort(np.stack(corners, 2), 2)
    rows = []
    for image, label in np.ndindex(scores.shape[:2]):
        kept = []
        for box in np.argsort(-scores[image, label], kind="stable"):
            clear = all(overlap(boxes[image, box], boxes[image, other]) <= most_overlap for other in kept)
            if clear and len(kept) < limit and scores[image, label, box] > least_score:
                kept.append(box)
        rows += [[image, label, box] for box in kept]
    return np.array(rows, np.int64).reshape(-1, 3)


REFERENCES = {
    "NonZero": lambda x: np.argwhere(x).T,
    "Compress": lambda x, condition, axis=None: np.compress(condition, x, axis),
    "Unique": unique,
    "NonMaxSuppression": suppress,
}


def crowded_boxes(cases, *shape):
    """Each is two opposite corners, in any order."""
    centers, reach = cases.uniform(*shape, 2, low=0, high=2), cases.uniform(*shape, 2)
    reach[cases.booleans(*shape, 2)] *= -1
    return np.concatenate([centers - reach, centers + reach], -1)


def single_cases(cases):
    cases.check("NonZero", cases.normal(3, 2, 5).round())
    cases.check("NonZero", cases.booleans(300, chance=0.1))
    cases.check("Compress", cases.normal(2, 5, 3), np.array([True, False, True, True]), axis=-2)
    cases.check("Compress", cases.integers(3, 4), cases.booleans(12))
    cases.check("Unique", cases.integers(3, 7) / 2, outputs=4)
    cases.check("Unique", cases.integers(19, high=0), sorted=0, outputs=4)
    cases.check("Unique", cases.integers(2, 9, low=0, high=1) / 2, axis=-1, outputs=4)
    cases.check("NonMaxSuppression", crowded_boxes(cases, 2, 13), cases.normal(2, 3, 13), [4], [0.375], [-0.25])
    boxes, scores = cases.uniform(1, 9, 4), cases.normal(1, 1, 9)
    cases.check("NonMaxSuppression", boxes, scores, [99], [0.25], center_point_box=1)


def chain_cases(cases):
    node = cases.node
    # As exporters write x[x > bound]. Nothing passes the second bound.
    for bound in (0.0, 99.0):
        x = cases.value(cases.normal(3, 7))
        chosen = node("GatherND", x, node("Transpose", node("NonZero", node("Greater", x, bound))))
        cases.expect(node("Exp", chosen), node("ReduceSum", chosen), node("Shape", chosen))

    # The second size depends on values that come after the first.
    rows = node("Compress", cases.normal(9, 5), np.array(cases.shuffled([True] * 5 + [False] * 4)), axis=0)
    labels = node("ArgMax", node("MatMul", rows, Fixed(cases.normal(5, 4))), axis=1)
    cases.expect(node("Concat", node("Unique", labels), Fixed(np.array([-1])), axis=0))

    boxes = cases.value(crowded_boxes(cases, 1, 9))
    kept = node("NonMaxSuppression", boxes, cases.normal(1, 2, 9), [3], [0.25])
    cases.expect(node("Gather", boxes, node("Gather", kept, 2, axis=1), axis=1))

    length = node("ReduceSum", node("Abs", cases.integers(3, low=1, high=4)), keepdims=0)
    cases.expect(node("Range", 0, length, 1))


def current_cases(cases):
    single_cases(cases)
    chain_cases(cases)


CASES = {18: current_cases}
