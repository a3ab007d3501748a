"""Tiny language models, written as the exporters write them, and the same model in NumPy."""

import numpy as np
from onnx_models import Model

VOCABULARY, HEADS, SIZE = 50, 2, 8
WIDTH = HEADS * SIZE
RANDOM = np.random.default_rng(5)
EMBEDDING, UNEMBEDDING = (
    RANDOM.standard_normal(shape, np.float32) for shape in [(VOCABULARY, WIDTH), (WIDTH, VOCABULARY)]
)
PROJECTIONS = RANDOM.standard_normal((3, WIDTH, WIDTH), np.float32) / 2


def logits_of(tokens):
    x = EMBEDDING[tokens].astype(np.float64)
    queries, keys, values = ((x @ weights).reshape(-1, HEADS, SIZE).swapaxes(0, 1) for weights in PROJECTIONS)
    weights = np.tril(np.exp(queries @ keys.swapaxes(1, 2) / np.sqrt(SIZE)))
    mixed = (weights / weights.sum(-1, keepdims=True) @ values).swapaxes(0, 1).reshape(-1, WIDTH) + x
    centred = mixed - mixed.mean(-1, keepdims=True)
    return centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-5) @ UNEMBEDDING


def greedy_tokens(prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(logits_of(tokens)[-1].argmax()))
    return tokens[len(prompt) :]


def integers(model, values):
    return model.initializer(np.int64(values))


def size_of(model, tensor, axis):
    return model.node("Gather", model.node("Shape", tensor), integers(model, axis))


def cache_inputs(model):
    empty, shape = np.zeros((1, HEADS, 0, SIZE), np.float32), ["batch", HEADS, "past", SIZE]
    return [model.input(empty, f"past_key_values.0.{part}", shape) for part in ("key", "value")]


def group_attention(model, operands):
    mask = model.input(np.ones((1, 1), np.int64), "attention_mask", ["batch", "total"])
    last = model.node("Sub", model.node("ReduceSum", mask, integers(model, [1]), keepdims=0), integers(model, 1))
    lengths = [model.node("Cast", value, to=6) for value in (last, size_of(model, mask, 1))]
    outputs = ["attended", "present.0.key", "present.0.value"]
    attributes = {"domain": "com.microsoft", "num_heads": HEADS, "kv_num_heads": HEADS}
    return model.node("GroupQueryAttention", *operands, *cache_inputs(model), *lengths, outputs=outputs, **attributes)[
        0
    ]


def spelled_attention(model, operands, has_cache):
    by_heads = integers(model, [0, 0, HEADS, SIZE])
    queries, *others = (
        model.node("Transpose", model.node("Reshape", x, by_heads), perm=[0, 2, 1, 3]) for x in operands
    )
    for index, past in enumerate(cache_inputs(model) if has_cache else []):
        others[index] = model.node(
            "Concat", past, others[index], axis=2, outputs=[past.replace("past_key_values", "present")]
        )
    keys, values = others
    total, one = size_of(model, keys, 2), integers(model, 1)
    own = model.node("Range", model.node("Sub", total, size_of(model, queries, 2)), total, one)
    is_seen = model.node(
        "LessOrEqual",
        model.node("Range", integers(model, 0), total, one),
        model.node("Unsqueeze", own, integers(model, [1])),
    )
    scores = model.node("MatMul", queries, model.node("Transpose", keys, perm=[0, 1, 3, 2]), name="scores")
    scores = model.node("Div", scores, model.initializer(np.float32(np.sqrt(SIZE))))
    scores = model.node("Where", is_seen, scores, model.initializer(np.float32(-np.inf)))
    attended = model.node("MatMul", model.node("Softmax", scores, axis=-1, name="softmax"), values, name="attention")
    return model.node("Reshape", model.node("Transpose", attended, perm=[0, 2, 1, 3]), integers(model, [0, 0, WIDTH]))


def spelled_layer_norm(model, x):
    centred = model.node("Sub", x, model.node("ReduceMean", x, axes=[-1], name="mean"))
    variance = model.node("ReduceMean", model.node("Pow", centred, model.initializer(np.float32(2))), axes=[-1])
    return model.node(
        "Div",
        centred,
        model.node("Sqrt", model.node("Add", variance, model.initializer(np.float32(1e-5)))),
        name="norm",
    )


def language_model(cache):
    """`cache` is "in place", "copied" or "none"."""
    model = Model(17)
    ids = model.input(np.int64([[1]]), "input_ids", ["batch", "length"])
    x = model.node("Gather", model.initializer(EMBEDDING), ids, name="embedding")
    operands = [model.node("MatMul", x, model.initializer(weights)) for weights in PROJECTIONS]
    attended = (
        group_attention(model, operands)
        if cache == "in place"
        else spelled_attention(model, operands, cache == "copied")
    )
    normal = spelled_layer_norm(model, model.node("Add", attended, x))
    model.output(model.node("MatMul", normal, model.initializer(UNEMBEDDING), outputs=["logits"]))
    for part in () if cache == "none" else ("key", "value"):
        model.output(f"present.0.{part}")
    return model
