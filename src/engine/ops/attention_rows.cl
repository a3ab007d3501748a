// What all forms of attention share. The heads that share a key head go through its keys together: a row is one
// query of one of them. Rows beyond the end repeat the last, and are not stored.
#define ROWS (QUERIES * SHARING)
#define START(x, image, head, position) (x##_first + (image) * x##_stride0 + (head) * x##_stride1 + (position) * x##_stride2)

typedef struct {
  int q_start, y_start, bias_start;
  int first_key, end_key;  // Those that it sees.
} Row;

static inline Row row_at(int image, int key_head, int row, HELPER_PARAMETERS) {
  row = min(row, ROWS - 1);
  const int head = key_head * SHARING + row % SHARING, query = row / SHARING;
  Row result = {START(q, image, head, query), START(y, image, head, query), 0, 0, KEYS};
  int past = PAST;
#if HAS_BIAS
  result.bias_start = image * bias_stride0 + head * bias_stride1 + query * bias_stride2;
#endif
#if HAS_LAST_KEYS
  result.end_key = clamp(last_keys[image], -1, KEYS - 1) + 1;
  past = max(result.end_key - QUERIES, 0);
#endif
  if (IS_CAUSAL) {
    result.end_key = min(result.end_key, past + query + 1);
    result.first_key = max(past + query + 1 - WINDOW, 0);
  }
  return result;
}

#define CAPPED(score) (IS_CAPPED ? CAP * tanh((score) / CAP) : (score))
#define BIASED(score, bias) (REPLACES(bias) ? bias : CAPPED(score) + bias)
#if HAS_BIAS
#define BIAS(row, key) AT(bias, (row).bias_start + (key) * bias_stride3)
#else
#define BIAS(row, key) 0.0f
#endif
