"""If, Loop and Scan."""

import numpy as np

TRUE = np.array(True)
COUNTER = np.array(0)


def loop(limit, condition, *state, body):
    """Without a condition as its input, a loop ignores the one that its body computes."""
    going, rows = TRUE if condition is None else condition, []
    while (limit is None or len(rows) < limit) and (condition is None or going):
        going, *results = body(np.array(len(rows)), going, *state)
        state, row = results[: len(state)], results[len(state) :]
        rows.append(row)
    return [*state, *map(np.stack, zip(*rows, strict=True))]


def scan_once(operands, body, num_scan_inputs, **attributes):
    def option(name, index):
        return attributes[name][index] if name in attributes else 0

    def directed(items, name, index):
        return items[::-1] if option(name, index) else items

    state, rows = operands[:-num_scan_inputs], []
    inputs = [
        directed(np.moveaxis(x, option("scan_input_axes", index), 0), "scan_input_directions", index)
        for index, x in enumerate(operands[-num_scan_inputs:])
    ]
    for items in zip(*inputs, strict=True):
        results = body(*state, *items)
        state, row = results[: len(state)], results[len(state) :]
        rows.append(row)
    stacks = [
        np.stack(directed(column, "scan_output_directions", index), option("scan_output_axes", index))
        for index, column in enumerate(zip(*rows, strict=True))
    ]
    return [*state, *stacks]


def scan(*operands, opset, directions=None, **attributes):
    """In opset 8, the first input is for lengths, and all the others have a batch axis."""
    if opset > 8:
        return scan_once(operands, **attributes)
    lengths, *operands = operands
    states = len(operands) - attributes["num_scan_inputs"]
    attributes |= {"scan_input_directions": directions} if directions else {}
    longest, rows = operands[-1].shape[1], []
    for index in range(len(operands[0])):
        length = longest if lengths is None else lengths[index]
        own = [x[index] for x in operands[:states]] + [x[index, :length] for x in operands[states:]]
        results = scan_once(own, **attributes)
        padded = [np.concatenate([y, np.zeros((longest - length, *y.shape[1:]))]) for y in results[states:]]
        rows.append(results[:states] + padded)
    return [np.stack(column) for column in zip(*rows, strict=True)]


REFERENCES = {
    "If": lambda condition, then_branch, else_branch: then_branch() if condition.item() else else_branch(),
    "Loop": loop,
    "Scan": scan,
}


def branches(cases, then_branch, else_branch):
    return {"then_branch": cases.subgraph(then_branch), "else_branch": cases.subgraph(else_branch)}


def if_cases(cases):
    x = cases.value(cases.uniform(2, 3))

    def doubled(inner):
        return [inner.node("Concat", x, x, axis=0), inner.node("Shape", x)]

    def shifted(inner):
        return [inner.node("Add", x, inner.normal(3)), inner.node("Constant", value_ints=[7])]

    # One condition is computed on the device, and the branches' sizes differ.
    for condition in (cases.node("Greater", cases.node("ReduceSum", x), 0.0), cases.either(~TRUE)):
        y, shape = cases.node("If", condition, **branches(cases, doubled, shifted), outputs=2)
        cases.expect(cases.node("Neg", y), shape)


def loop_cases(cases):
    node, normal = cases.node, cases.normal
    weights = cases.value(normal(3, 3, deviation=0.5))
    table = cases.value(normal(5, 3))

    def recurrence(inner, counter, going, state):
        state = inner.node("Add", inner.node("MatMul", state, weights), inner.node("Gather", table, counter))
        return [inner.node("Identity", going), state, inner.node("Relu", state)]

    cases.check("Loop", 4, None, normal(2, 3), body=cases.subgraph(recurrence, COUNTER, TRUE, normal(2, 3)), outputs=2)

    def doubling(inner, counter, going, x):
        return [inner.node("Less", x, 20.0), inner.node("Add", x, x), inner.node("Identity", counter)]

    # The condition ends the first, and the count the second.
    for limit in (None, 2):
        y, counters = node("Loop", limit, TRUE, 1.5, body=cases.subgraph(doubling, COUNTER, TRUE, 1.0), outputs=2)
        cases.expect(y, node("Neg", counters))

    def growing(inner, counter, going, x):
        return [inner.node("Identity", going), inner.node("Concat", x, inner.node("Neg", x), axis=0)]

    for limit, condition in ((3, TRUE), cases.pick((0, TRUE), (3, ~TRUE))):
        cases.check("Loop", limit, condition, normal(1, 3), body=cases.subgraph(growing, COUNTER, TRUE, normal(1, 3)))

    # Neither value may be overwritten before the other has been read.
    def swapping(inner, counter, going, first, second):
        return [inner.node("Identity", value) for value in (going, second, first)]

    body = cases.subgraph(swapping, COUNTER, TRUE, normal(3), normal(3))
    cases.check("Loop", 3, TRUE, normal(3), normal(3), body=body, outputs=2)

    # The branches read values from one graph out and from two.
    def collecting(inner, counter, going, sequence):
        def row(branch):
            return [branch.node("Gather", table, branch.node("Unsqueeze", counter, [0]))]

        def matrix(branch):
            return [branch.node("Neg", weights)]

        item = inner.node("If", inner.node("Equal", counter, 1), **branches(inner, matrix, row))
        return [inner.node("Identity", going), inner.node("SequenceInsert", sequence, item)]

    sequence = node("Loop", 3, TRUE, node("SequenceEmpty"), body=cases.subgraph(collecting, COUNTER, TRUE, ()))
    cases.check("ConcatFromSequence", sequence, axis=0)


def running_total(cases):
    """A body with one state and two inputs, whose order in time matters."""

    def build(inner, total, first, second):
        total = inner.node("Add", inner.node("Mul", total, first), second)
        return [total, inner.node("Neg", total), inner.node("Sub", first, second)]

    return {"body": cases.subgraph(build, *[np.zeros(3)] * 3), "num_scan_inputs": 2, "outputs": 3}


def batched_cases(cases):
    def operands():
        return cases.normal(2, 3), cases.normal(2, 4, 3), cases.normal(2, 4, 3)

    cases.check("Scan", None, *operands(), directions=[0, 1], **running_total(cases))
    # What follows the end of a short sequence is not defined, so only the state is checked.
    cases.expect(cases.node("Scan", np.array([2, 4]), *operands(), **running_total(cases))[0])


def current_cases(cases):
    if_cases(cases)
    loop_cases(cases)
    normal = cases.normal
    cases.check("Scan", normal(3), normal(4, 3), normal(4, 3), **running_total(cases))
    ways = {"scan_input_axes": [-1, 0], "scan_input_directions": [1, 0]}
    ways |= {"scan_output_axes": [0, -1], "scan_output_directions": [1, 0]}
    cases.check("Scan", normal(3), normal(3, 4), normal(4, 3), **ways, **running_total(cases))


CASES = {8: batched_cases, 21: current_cases}
