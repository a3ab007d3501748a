"""The operators that draw random numbers. No reference can give their values, so these check their statistics."""

import math

import numpy as np
from onnx_models import Model

from .elements import CODES

COUNT = 4000
# A sound generator strays this many standard errors about twice in a billion checks.
STRAY = 6


def assert_share(hits, chance):
    """That `hits` is true about as often as it should be."""
    assert abs(hits.mean() - chance) <= STRAY * math.sqrt(chance * (1 - chance) / hits.size), (hits.mean(), chance)


def assert_uniform(x):
    """That x is spread evenly from 0 to 1, and that no element foretells its neighbour in a row or a column."""
    assert 0 <= x.min() <= x.max() <= 1
    for bound in (0.02, 0.16, 0.5, 0.84, 0.98):
        assert_share(x < bound, bound)
    for axis in (0, 1):
        assert_share(np.diff(x < 0.5, axis=axis), 0.5)


def assert_normal(x):
    assert_uniform(np.vectorize(math.erf)(x / math.sqrt(2)) / 2 + 0.5)


def draw(run, operator, *inputs, types=("float32",), shape_wanted=(40, COUNT // 40), **attributes):
    """The outputs of one node, in float64. `run` is a function from a model to its outputs."""
    model = Model(22)
    names = [model.new_name("value") for _ in types]
    model.node(operator, *map(model.input, inputs), outputs=names, **attributes)
    for name, type in zip(names, types, strict=True):
        model.output(name, type, [None] * len(shape_wanted))
    outputs = run(model)
    assert [(array.dtype.name, array.shape) for array in outputs] == [(type, shape_wanted) for type in types]
    return [array.astype(np.float64) for array in outputs]


def plane(value, type="float32"):
    return np.full((40, COUNT // 40), value, type)


def random_uniform(run):
    assert_uniform(*draw(run, "RandomUniform", shape=plane(0).shape))


def random_uniform_like(run):
    (x,) = draw(run, "RandomUniformLike", plane(0, "int32"), dtype=CODES["float32"], low=-3.0, high=5.0, seed=1.0)
    assert_uniform((x + 3) / 8)


def random_normal(run):
    (x,) = draw(run, "RandomNormal", shape=plane(0).shape, mean=2.0, scale=0.25, seed=2.0)
    assert_normal((x - 2) / 0.25)


def random_normal_like(run):
    assert_normal(*draw(run, "RandomNormalLike", plane(0, "float16"), types=["float16"]))


def bernoulli(run):
    chances = [0, 0.125, 0.75, 1]
    (x,) = draw(run, "Bernoulli", plane(np.resize(chances, COUNT // 40)), dtype=CODES["bool"], types=["bool"])
    for index, chance in enumerate(chances):
        assert_share(x[:, index :: len(chances)], chance)


def multinomial(run):
    chances = np.array([[0.125, 0, 0.625, 0.25], [0.5, 0.25, 0.25, 0]])
    # The input holds logarithms that need not be normalised, and would overflow a careless exponential.
    logits = np.log(chances, where=chances > 0, out=np.full(chances.shape, -np.inf)).astype(np.float32) + 200
    (x,) = draw(run, "Multinomial", logits, sample_size=COUNT // 2, types=["int32"], shape_wanted=(2, COUNT // 2))
    assert np.isin(x, range(4)).all()
    for (row, label), chance in np.ndenumerate(chances):
        assert_share(x[row] == label, chance)


def dropout(run):
    y, kept = draw(run, "Dropout", plane(3), np.float32(0.25), np.array(True), types=["float32", "bool"], seed=3)
    assert_share(kept, 0.75)
    np.testing.assert_allclose(y, kept * 3 / 0.75, 1e-6)


CHECKS = {
    "RandomUniform": random_uniform,
    "RandomUniformLike": random_uniform_like,
    "RandomNormal": random_normal,
    "RandomNormalLike": random_normal_like,
    "Bernoulli": bernoulli,
    "Multinomial": multinomial,
    "Dropout": dropout,
}


def two_draws(**attributes):
    """A model of two nodes that are alike in every way."""
    model = Model(22)
    for _ in range(2):
        model.output(model.node("RandomUniform", shape=[COUNT], **attributes), shape=[COUNT])
    return model
