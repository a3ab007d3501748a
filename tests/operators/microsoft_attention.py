"""ONNX Runtime's attention operators and its rotary embedding."""

import numpy as np

from .attention import (
    appended,
    attend,
    barring,
    causal_bias,
    join_heads,
    key_mask,
    rotary_embedding,
    rotation_tables,
    split_heads,
)
from .elements import typed


def rotate(x, positions, cos, sin, num_heads=0, **attributes):
    """A lone position is that of the first token. Unless it is told, it takes a head to be as wide as the tables."""
    if positions.ndim == 1:
        positions = positions + np.arange(x.shape[-2])[np.newaxis]
    return rotary_embedding(
        x, cos, sin, positions, num_heads=num_heads or x.shape[-1] // cos.shape[1] // 2, **attributes
    )


def multi_head_attention(
    query, key, value, bias=None, mask=None, score_bias=None, past_key=None, past_value=None, *, num_heads, **attributes
):
    if bias is not None:
        parts = np.split(bias, [query.shape[2], 2 * query.shape[2]])
        query, key, value = (x + part for x, part in zip((query, key, value), parts, strict=True))
    query, key, value = (split_heads(x, num_heads) for x in (query, key, value))
    key, value = appended(past_key, key), appended(past_value, value)
    queries, keys = query.shape[2], key.shape[2]
    added = 0 if score_bias is None else score_bias
    if mask is not None:
        # A vector has the number of keys that count in each sample.
        allowed = np.arange(keys) < mask[:, np.newaxis] if mask.ndim == 1 else mask > 0
        added = added + np.where(allowed, 0, attributes.get("mask_filter_value", -10000)).reshape(
            len(mask), 1, -1, keys
        )
    if attributes.get("unidirectional"):
        added = added + causal_bias(queries, keys, keys - queries)
    return [join_heads(attend(query, key, value, added, attributes.get("scale"))[0]), key, value]


def group_query_attention(query, key, value, past_key, past_value, last, total, cos=None, sin=None, **attributes):
    """`last` has the position of each sample's last token. The new keys go into the cache so as to end there."""
    heads, key_heads = attributes["num_heads"], attributes["kv_num_heads"]
    if key is None:
        query, key, value = np.split(split_heads(query, heads + 2 * key_heads), [heads, heads + key_heads], 1)
    query, key, value = split_heads(query, heads), split_heads(key, key_heads), split_heads(value, key_heads)
    positions = last[:, np.newaxis] + np.arange(1 - query.shape[2], 1)
    if attributes.get("do_rotary"):
        options = {"interleaved": attributes.get("rotary_interleaved"), "rotary_embedding_dim": 2 * cos.shape[1]}
        query, key = (rotary_embedding(x, cos, sin, positions, **options) for x in (query, key))

    def cached(past, new):
        past = new[:, :, :0] if past is None else past
        present = np.pad(past, [(0, 0), (0, 0), (0, max(total - past.shape[2], 0)), (0, 0)])
        for index, places in enumerate(positions):
            present[index][:, places] = new[index]
        return present

    key, value = cached(past_key, key), cached(past_value, value)
    age = positions[:, np.newaxis, :, np.newaxis] - np.arange(key.shape[2])
    # The window counts the query's own token.
    window = attributes.get("local_window_size", -1)
    bias = barring((age >= 0) & (age < (window if window > 0 else np.inf)))
    return [
        join_heads(attend(query, key, value, bias, attributes.get("scale"), attributes.get("softcap"))[0]),
        key,
        value,
    ]


REFERENCES = {
    "com.microsoft.RotaryEmbedding": rotate,
    "com.microsoft.MultiHeadAttention": multi_head_attention,
    "com.microsoft.GroupQueryAttention": group_query_attention,
}


def rotary_cases(cases):
    def check(shape, positions, pairs, **attributes):
        tables = rotation_tables(cases, 9, pairs)
        cases.check("com.microsoft.RotaryEmbedding", cases.normal(*shape), positions, *tables, **attributes)

    check([2, 5, 24], cases.integers(2, 5, low=0, high=8), 4)
    check([2, 3, 5, 8], np.array([3]), 4, interleaved=1)
    check([1, 5, 40], cases.integers(1, 5, low=0, high=8), 3, num_heads=2, rotary_embedding_dim=6)


def multi_head_cases(cases):
    normal = cases.normal

    def check(*operands, **attributes):
        cases.check("com.microsoft.MultiHeadAttention", *operands, num_heads=2, **attributes)

    mask = typed(key_mask(cases, 2, 40), "int32")
    check(normal(2, 5, 40), normal(2, 40, 40), normal(2, 40, 16), normal(96, deviation=0.5), mask)
    check(normal(2, 5, 16), normal(2, 7, 16), normal(2, 7, 16), None, typed([7, 3], "int32"), normal(1, 2, 5, 7))
    check(normal(1, 5, 16), normal(1, 5, 16), normal(1, 5, 16), unidirectional=1, scale=0.25)
    # Cross-attention, whose keys and values come with their heads apart.
    check(normal(2, 1, 16), normal(2, 2, 7, 8), normal(2, 2, 7, 8))
    past = [normal(1, 2, 39, 8) for _ in range(2)]
    check(normal(1, 1, 16), normal(1, 1, 16), normal(1, 1, 16), None, None, None, *past, outputs=3)


def grouped(cases, tokens, lengths, cache=None, size=8, packed=False, pairs=0, heads=4, type="float32", **attributes):
    """`lengths` are the samples' lengths with the new tokens, and `cache` is the length of the past's tensors."""

    def normal(*shape):
        return typed(cases.normal(len(lengths), *shape), type)

    key_heads = heads // 2
    if packed:
        operands = [normal(tokens, (heads + 2 * key_heads) * size), None, None]
    else:
        operands = [normal(tokens, count * size) for count in (heads, key_heads, key_heads)]
    operands += [None if cache is None else normal(key_heads, cache, size) for _ in range(2)]
    operands += [typed(np.subtract(lengths, 1), "int32"), typed(max(lengths), "int32")]
    if pairs:
        operands += rotation_tables(cases, max(lengths) + 2, pairs)
        attributes["do_rotary"] = 1
    attributes |= {"num_heads": heads, "kv_num_heads": key_heads}
    return cases.node("com.microsoft.GroupQueryAttention", *operands, **attributes, outputs=3)


def group_query_cases(cases):
    """ONNX Runtime takes heads of a multiple of 8, or of 16 if it rotates them."""
    expect = cases.expect
    expect(*grouped(cases, 5, [5, 5], size=24))
    expect(*grouped(cases, 70, [70], cache=0, heads=2, local_window_size=9))
    expect(*grouped(cases, 5, [5], cache=0, size=16, packed=True, pairs=8))
    expect(*grouped(cases, 1, [40, 40], cache=39, size=16, pairs=8, rotary_interleaved=1))
    expect(*grouped(cases, 1, [40], cache=39, packed=True, local_window_size=7, scale=0.5, softcap=1.5))
    expect(*grouped(cases, 5, [12], cache=7, size=32, pairs=8))
    expect(*grouped(cases, 1, [9], cache=8, type="float16"))
    # The cache has room to spare, and what it holds past a sample's end is not defined.
    expect(grouped(cases, 1, [9, 4], cache=12, size=16, pairs=8)[0])


def current_cases(cases):
    rotary_cases(cases)
    multi_head_cases(cases)
    group_query_cases(cases)


CASES = {21: current_cases}
