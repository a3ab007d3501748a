// A row is one head of one token: first the queries' heads, then the keys', then the values'. Queries and keys are
// turned by their position. Keys and values go into the caches, of CAPACITY positions, after the past ones.
KERNEL {
  FOR_EACH(row, column) {
    const int part = row % (HEADS + 2 * KEY_HEADS), token = row / (HEADS + 2 * KEY_HEADS), image = token / TOKENS;
    const long length = last_keys[image] + 1L, slot = max(length - TOKENS, 0L) + token % TOKENS;
#if HAS_POSITIONS
    const long position = AT(positions, token);
#else
    const long position = slot;
#endif
    if (length < 1 || slot >= CAPACITY) {
      if (part == 0 && column == 0) FAIL(TOO_LONG, length);
      continue;
    }
    const int head = part < HEADS ? part : (part - HEADS) % KEY_HEADS;
#define ELEMENT(d)                                                           \
  (part < HEADS               ? AT(q, token * Q_STRIDE + head * COLUMNS + d) \
   : part < HEADS + KEY_HEADS ? AT(k, K_START + token * KV_STRIDE + head * COLUMNS + d) \
                              : AT(v, V_START + token * KV_STRIDE + head * COLUMNS + d))
    float value = ELEMENT(column);
#if PAIRS > 0
    if (position < 0 || position >= ANGLES) {
      if (part == 0 && column == 0) FAIL(NO_ANGLE, position);
    } else if (part < HEADS + KEY_HEADS && column < 2 * PAIRS) {
      const bool is_second = INTERLEAVED ? column % 2 : column >= PAIRS;
      const int angle = position * PAIRS + (INTERLEAVED ? column / 2 : column % PAIRS);
      const float other = ELEMENT(column + (is_second ? -1 : 1) * (INTERLEAVED ? 1 : PAIRS));
      value = value * AT(cosines, angle) + (is_second ? other : -other) * AT(sines, angle);
    }
#endif
    const int cached = ((image * KEY_HEADS + head) * CAPACITY + (int)slot) * COLUMNS + column;
    if (part < HEADS) {
      PUT(queries, ((image * HEADS + head) * TOKENS + token % TOKENS) * COLUMNS + column, value);
    } else if (part < HEADS + KEY_HEADS) {
      PUT(keys, cached, value);
    } else {
      PUT(values, cached, value);
    }
  }
}
