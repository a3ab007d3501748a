"""Attention, rotary embedding, and the operators that carry a state from one token to the next."""

import numpy as np

from .cases import Fixed
from .functions import sigmoid


def split_heads(x, heads):
    """From [batch, tokens, heads * size] to [batch, heads, tokens, size]."""
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def join_heads(x):
    return x.swapaxes(1, 2).reshape(len(x), x.shape[2], -1)


def appended(past, new):
    return new if past is None else np.concatenate([past, new], 2)


def barring(allowed):
    return np.where(allowed, 0, -np.inf)


def causal_bias(queries, keys, past):
    return barring(np.tri(queries, keys, past, bool))


def attend(query, key, value, bias, scale=None, softcap=0):
    """The result, and the scores at each of four stages. Neighbouring query heads share a key head."""
    key, value = (item.repeat(query.shape[1] // item.shape[1], 1) for item in (key, value))
    scores = query @ key.swapaxes(2, 3) * (scale or query.shape[3] ** -0.5)
    capped = softcap * np.tanh(scores / softcap) if softcap else scores
    biased = capped + bias
    weights = np.exp(biased - biased.max(3, keepdims=True))
    weights /= weights.sum(3, keepdims=True)
    return weights @ value, [scores, capped, biased, weights]


def attention(query, key, value, mask=None, past_key=None, past_value=None, lengths=None, **attributes):
    heads = split_heads(query, attributes.get("q_num_heads"))
    key = appended(past_key, split_heads(key, attributes.get("kv_num_heads")))
    value = appended(past_value, split_heads(value, attributes.get("kv_num_heads")))
    queries, keys = heads.shape[2], key.shape[2]
    bias = np.zeros((*heads.shape[:3], keys))
    if mask is not None:
        bias[..., : mask.shape[-1]] += barring(mask) if mask.dtype == bool else mask
        bias[..., mask.shape[-1] :] = -np.inf
    if attributes.get("is_causal"):
        bias += causal_bias(queries, keys, 0 if past_key is None else past_key.shape[2])
    if lengths is not None:
        bias += barring(np.arange(keys) < lengths.reshape(-1, 1, 1, 1))
    y, stages = attend(heads, key, value, bias, attributes.get("scale"), attributes.get("softcap"))
    return [y if query.ndim == 4 else join_heads(y), key, value, stages[attributes.get("qk_matmul_output_mode", 0)]]


def rotary_embedding(x, cos, sin, positions=None, interleaved=0, num_heads=None, rotary_embedding_dim=0):
    heads = split_heads(x, num_heads)
    cos, sin = ((table if positions is None else table[positions])[:, np.newaxis] for table in (cos, sin))
    width = rotary_embedding_dim or heads.shape[3]
    first, second = np.arange(width).reshape(-1, 2).T if interleaved else np.arange(width).reshape(2, -1)
    y = heads.copy()
    y[..., first] = heads[..., first] * cos - heads[..., second] * sin
    y[..., second] = heads[..., first] * sin + heads[..., second] * cos
    return y if x.ndim == 4 else join_heads(y)


def linear_attention(query, key, value, past=None, decay=None, beta=None, *, q_num_heads, kv_num_heads, **attributes):
    rule = attributes.get("update_rule", "gated_delta")
    query, key, value = split_heads(query, q_num_heads), *(split_heads(item, kv_num_heads) for item in (key, value))
    state = np.zeros((*key.shape[:2], key.shape[3], value.shape[3])) if past is None else past
    y = np.zeros((*query.shape[:3], value.shape[3]))
    for time in range(query.shape[2]):
        written = value[:, :, time]
        if "gated" in rule:
            state = state * np.exp(decay[:, time]).reshape(len(state), kv_num_heads, -1, 1)
        if "delta" in rule:
            written = beta[:, time, :, np.newaxis] * (written - np.einsum("bhk,bhkv->bhv", key[:, :, time], state))
        state = state + np.einsum("bhk,bhv->bhkv", key[:, :, time], written)
        y[:, :, time] = np.einsum("bhk,bhkv->bhv", query[:, :, time], state.repeat(q_num_heads // kv_num_heads, 1))
    return [join_heads(y) * (attributes.get("scale") or query.shape[3] ** -0.5), state]


def causal_convolution(x, weights, bias=None, past=None, activation="none"):
    length, kernel = x.shape[2], weights.shape[2]
    whole = appended(np.zeros((*x.shape[:2], kernel - 1)) if past is None else past, x)
    y = sum(whole[..., tap : tap + length] * weights[:, :, tap] for tap in range(kernel))
    y += 0 if bias is None else bias[:, np.newaxis]
    return [y if activation == "none" else y * sigmoid(y), whole[..., length:]]


REFERENCES = {
    "Attention": attention,
    "RotaryEmbedding": rotary_embedding,
    "LinearAttention": linear_attention,
    "CausalConvWithState": causal_convolution,
}


def rotation_tables(cases, *shape):
    angles = cases.uniform(*shape, low=-3, high=3)
    return Fixed(np.cos(angles)), Fixed(np.sin(angles))


def key_mask(cases, *shape):
    """It leaves every query the first key, since a softmax over no keys is not defined."""
    mask = cases.booleans(*shape)
    mask[..., 0] = True
    return mask


def first_cases(cases):
    normal = cases.normal

    def operands(queries, keys, size=8, batch=1, heads=2, key_heads=2, value_size=None):
        shapes = [heads, queries, size], [key_heads, keys, size], [key_heads, keys, value_size or size]
        return [normal(batch, *shape) for shape in shapes]

    cases.check("Attention", *operands(5, 40, 20, batch=2, value_size=8))
    cases.check("Attention", *operands(70, 70, heads=1, key_heads=1), is_causal=1)
    cases.check("Attention", *operands(5, 7, heads=4), normal(4, 5, 7), is_causal=1, scale=0.25)
    # For some queries, whole tiles of keys are masked before the first one that counts.
    mask = key_mask(cases, 2, 1, 5, 40)[..., ::-1].copy()
    mask[:, :, ::2, :35] = False
    cases.check("Attention", *operands(5, 40, batch=2), mask)
    cases.check("Attention", normal(2, 5, 24), normal(2, 7, 8), normal(2, 7, 20), q_num_heads=3, kv_num_heads=1)
    for queries in (1, 5):
        past = [normal(1, 2, 40 - queries, 8) for _ in range(2)]
        cases.check("Attention", *operands(queries, queries, heads=4), None, *past, is_causal=1, outputs=3)
    for mode in cases.shuffled(range(4))[:2]:
        options = {"qk_matmul_output_mode": mode, "outputs": 4, "without": [1, 2]} | ({"softcap": 1.5} if mode else {})
        cases.check("Attention", *operands(3, 5), normal(3, 5), **options)

    positions = cases.integers(2, 5, low=0, high=8)
    cases.check("RotaryEmbedding", normal(2, 3, 5, 8), *rotation_tables(cases, 9, 4), positions)
    cases.check("RotaryEmbedding", normal(2, 5, 40), *rotation_tables(cases, 2, 5, 10), num_heads=2, interleaved=1)
    cases.check(
        "RotaryEmbedding", normal(2, 1, 5, 20), *rotation_tables(cases, 9, 3), positions, rotary_embedding_dim=6
    )


def padded_cases(cases):
    """The cache is longer than what it holds, and than the mask."""
    operands = [cases.normal(2, 2, length, 8) for length in (3, 40, 40)]
    cases.check("Attention", *operands, cases.normal(2, 1, 3, 37), None, None, np.array([37, 4]))


def stateful_cases(cases):
    normal = cases.normal

    def linear(tokens, past, decay, beta, heads=2, **attributes):
        """`decay` and `beta` are those inputs' widths."""
        operands = [normal(2, tokens, heads * 8), normal(2, tokens, 16, deviation=0.3), normal(2, tokens, 10)]
        operands.append(normal(2, 2, 8, 5) if past else None)
        operands.append(-cases.uniform(2, tokens, decay, low=0, high=1) if decay else None)
        operands.append(cases.uniform(2, tokens, beta, low=0, high=1) if beta else None)
        cases.check("LinearAttention", *operands, q_num_heads=heads, kv_num_heads=2, outputs=2, **attributes)

    linear(5, False, 0, 0, update_rule="linear", scale=0.5)
    linear(5, True, 16, 0, update_rule="gated")
    linear(5, False, 0, 1, update_rule="delta", chunk_size=2)
    linear(1, True, 2, 2, heads=4)
    cases.check("CausalConvWithState", normal(2, 3, 7), Fixed(normal(3, 1, 4)), outputs=2)
    operands = normal(2, 5, 1), Fixed(normal(5, 1, 4)), Fixed(normal(5)), normal(2, 5, 3)
    cases.check("CausalConvWithState", *operands, activation="silu", outputs=2)


CASES = {23: first_cases, 24: padded_cases, 27: stateful_cases}
