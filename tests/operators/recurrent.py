"""RNN, GRU and LSTM."""

import functools

import numpy as np

from . import elementwise, functions
from .cases import Fixed
from .elements import typed

ACTIVATIONS = {
    **elementwise.REFERENCES,
    **functions.ACTIVATIONS,
    "Affine": lambda x, alpha, beta: alpha * x + beta,
    "ScaledTanh": lambda x, alpha, beta: alpha * np.tanh(beta * x),
}
TAKE_BETA = {"Affine", "ScaledTanh", "HardSigmoid"}
TAKE_ALPHA = TAKE_BETA | {"LeakyRelu", "ThresholdedRelu", "Elu"}
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def activation_functions(names, activation_alpha=(), activation_beta=(), clip=np.inf, **_):
    """Each function that has an alpha or a beta takes the next one."""
    alphas, betas = list(activation_alpha), list(activation_beta)

    def function(name):
        options = {"alpha": alphas.pop(0)} if name in TAKE_ALPHA and alphas else {}
        options |= {"beta": betas.pop(0)} if name in TAKE_BETA and betas else {}
        return lambda x: ACTIVATIONS[name](np.clip(x, -clip, clip), **options)

    return [function(name) for name in names]


def rnn_cell(fed, state, r, bias, peepholes, activations, **_):
    return [activations[0](fed + r @ state[0] + bias)]


def gru_cell(fed, state, r, bias, peepholes, activations, linear_before_reset=0, **_):
    (hidden,), (gate, squash) = state, activations
    fed, r, bias = (np.split(item, 3) for item in (fed, r, bias))
    update, reset = (gate(fed[index] + r[index] @ hidden + bias[index]) for index in (0, 1))
    recalled = reset * (r[2] @ hidden + bias[2]) if linear_before_reset else r[2] @ (reset * hidden) + bias[2]
    return [(1 - update) * squash(fed[2] + recalled) + update * hidden]


def lstm_cell(fed, state, r, bias, peepholes, activations, input_forget=0, **_):
    (hidden, cell), (gate, squash_input, squash_output) = state, activations
    admit, emit, keep, candidate = np.split(fed + r @ hidden + bias, 4)
    peep_admit, peep_emit, peep_keep = np.split(peepholes, 3)
    admit = gate(admit + peep_admit * cell)
    keep = 1 - admit if input_forget else gate(keep + peep_keep * cell)
    cell = keep * cell + admit * squash_input(candidate)
    return [gate(emit + peep_emit * cell) * squash_output(cell), cell]


def recur(cell, defaults, x, w, r, bias=None, lengths=None, hidden=None, memory=None, peepholes=None, **attributes):
    layout, direction = attributes.get("layout", 0), attributes.get("direction", "forward")
    if layout:
        x, hidden, memory = (None if item is None else item.swapaxes(0, 1) for item in (x, hidden, memory))
    (steps, batch, _), (sides, rows, size) = x.shape, r.shape
    bias = np.zeros((sides, 2 * rows)) if bias is None else bias
    peepholes = np.zeros((sides, 3 * size)) if peepholes is None else peepholes
    starts = [hidden, memory] if cell is lstm_cell else [hidden]
    states = np.array([np.zeros((sides, batch, size)) if item is None else item for item in starts])
    activations = activation_functions(attributes.pop("activations", defaults * sides), **attributes)
    y = np.zeros((steps, sides, batch, size))
    for side, row in np.ndindex(sides, batch):
        times = range(steps if lengths is None else lengths[row])
        own = r[side], bias[side, rows:], peepholes[side], activations[side * len(defaults) :][: len(defaults)]
        for time in reversed(times) if side == 1 or direction == "reverse" else times:
            fed = w[side] @ x[time, row] + bias[side, :rows]
            states[:, side, row] = cell(fed, states[:, side, row], *own, **attributes)
            y[time, side, row] = states[0, side, row]
    return [y.transpose(2, 0, 1, 3), *states.swapaxes(1, 2)] if layout else [y, *states]


REFERENCES = {
    "RNN": functools.partial(recur, rnn_cell, ["Tanh"]),
    "GRU": functools.partial(recur, gru_cell, ["Sigmoid", "Tanh"]),
    "LSTM": functools.partial(recur, lstm_cell, ["Sigmoid", "Tanh", "Tanh"]),
}


def check(cases, operator, optional="", steps=4, size=5, **attributes):
    """`optional` names the optional inputs that are given."""
    sides, rows, batch = 1 + (attributes.get("direction") == "bidirectional"), GATES[operator] * size, 3
    x, state = ([batch, steps], [batch, sides]) if attributes.get("layout") else ([steps, batch], [sides, batch])
    weights = [cases.either(cases.normal(sides, rows, depth, deviation=depth**-0.5)) for depth in (7, size)]
    others = {
        "bias": Fixed(cases.normal(sides, 2 * rows, deviation=0.5)),
        "lengths": typed(cases.shuffled([1, steps - 1, steps]), "int32"),
        "hidden": cases.normal(*state, size),
        "cell": cases.normal(*state, size),
        "peepholes": Fixed(cases.normal(sides, 3 * size)),
    }
    operands = [operand if name in optional.split() else None for name, operand in others.items()]
    while operands and operands[-1] is None:
        operands.pop()
    attributes.setdefault("outputs", 3 if operator == "LSTM" else 2)
    cases.check(operator, cases.normal(*x, 7), *weights, *operands, hidden_size=size, **attributes)


def legacy_cases(cases):
    check(cases, "LSTM", "bias", without=[0])


def current_cases(cases):
    check(cases, "RNN", "bias hidden", direction="reverse", layout=1, clip=0.75)
    scaled = {"activations": ["LeakyRelu", "ScaledTanh"], "activation_alpha": [0.25, 1.5], "activation_beta": [0.5]}
    check(cases, "RNN", "bias lengths", direction="bidirectional", **scaled)

    check(cases, "GRU", "bias hidden", clip=0.75)
    check(cases, "GRU", "bias lengths hidden", direction="bidirectional", linear_before_reset=1)
    check(cases, "GRU", layout=1, direction="reverse", activations=["HardSigmoid", "Softsign"])

    check(cases, "LSTM", "bias", steps=2, size=37)
    check(cases, "LSTM", "bias lengths hidden cell peepholes", direction="bidirectional")
    check(cases, "LSTM", "hidden cell", direction="bidirectional", layout=1)
    check(cases, "LSTM", "bias cell", input_forget=1, activations=["Sigmoid", "Softplus", "Relu"])
    # Runtimes differ on whether the cell is clipped too. In two steps from zero, it cannot reach this bound.
    check(cases, "LSTM", "bias peepholes", steps=2, clip=0.5)


CASES = {7: legacy_cases, 22: current_cases}
