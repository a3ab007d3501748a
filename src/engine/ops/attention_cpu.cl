// A work-item has up to ITEM_ROWS rows, and takes 16 keys at a time, one in each lane. It rescales a row's sums whenever
// the highest score rises.
#define PARTS(size) ((size + 15) / 16)

// Sixteen elements of one position, with zeros beyond its end.
#define FETCH_PART(target, x, start, part, size)                                    \
  if (part * 16 + 16 <= size) {                                                     \
    target = LOAD_SIXTEEN(x, start + part * 16);                                    \
  } else {                                                                          \
    float each[16];                                                                 \
    for (int d = 0; d < 16; ++d) each[d] = part * 16 + d < size ? AT(x, start + part * 16 + d) : 0; \
    target = vload16(0, each);                                                      \
  }

ALWAYS_INLINE float16 biases(Row row, int tile, HELPER_PARAMETERS) {
#if HAS_BIAS
  if (bias_stride3 == 1 && tile + 16 <= KEYS) return LOAD_SIXTEEN(bias, row.bias_start + tile);
  float each[16];
  _Pragma("unroll 1") for (int lane = 0; lane < 16; ++lane) each[lane] = BIAS(row, min(tile + lane, KEYS - 1));
  return vload16(0, each);
#else
  return 0;
#endif
}

KERNEL {
  const int image = get_global_id(1) / KEY_HEADS, key_head = get_global_id(1) % KEY_HEADS;
  const int first_row = get_global_id(0) * ITEM_ROWS, rows = min(ITEM_ROWS, ROWS - first_row);
  Row row[ITEM_ROWS];
  float most[ITEM_ROWS];
  float16 queries[ITEM_ROWS][PARTS(SIZE)], sums[ITEM_ROWS][PARTS(VALUE_SIZE)], totals[ITEM_ROWS], weights[ITEM_ROWS];
  for (int r = 0; r < rows; ++r) {
    row[r] = row_at(image, key_head, first_row + r, ARGUMENTS);
    most[r] = -INFINITY;
    totals[r] = 0;
    UNROLLED(part, PARTS(SIZE)) FETCH_PART(queries[r][part], q, row[r].q_start, part, SIZE)
    UNROLLED(part, PARTS(VALUE_SIZE)) sums[r][part] = 0;
  }

  for (int tile = row[0].first_key, end = row[rows - 1].end_key; tile < end; tile += 16) {
    // Keys beyond the end repeat the last, and are masked.
    float16 keys[PARTS(SIZE) * 16], values[16][PARTS(VALUE_SIZE)];
    for (int part = 0; part < PARTS(SIZE); ++part) {
      float16 square[16];
      UNROLLED(j, 16) FETCH_PART(square[j], k, START(k, image, key_head, min(tile + j, end - 1)), part, SIZE)
      TRANSPOSE(square)
      UNROLLED(d, 16) keys[part * 16 + d] = square[d];
    }
    for (int j = 0; j < 16; ++j)
      UNROLLED(part, PARTS(VALUE_SIZE)) FETCH_PART(values[j][part], v, START(v, image, key_head, min(tile + j, end - 1)), part, VALUE_SIZE)

    // Three loops, so that the rows of each overlap in the processor.
    for (int r = 0; r < rows; ++r) {
      float16 products[4] = {0, 0, 0, 0};
      UNROLLED(d, SIZE) products[d % 4] += keys[d] * ((float*)queries[r])[d];
      weights[r] = (products[0] + products[1] + (products[2] + products[3])) * SCALE;
    }
    for (int r = 0; r < rows; ++r) {
      const int16 is_seen = tile + LANE_NUMBERS >= row[r].first_key && tile + LANE_NUMBERS < row[r].end_key;
      const float16 added = biases(row[r], tile, ARGUMENTS), scores = is_seen ? BIASED(weights[r], added) : (float16)(-INFINITY);
      const float8 eight = scores.lo > scores.hi ? scores.lo : scores.hi;
      const float4 four = eight.lo > eight.hi ? eight.lo : eight.hi;
      const float2 two = four.lo > four.hi ? four.lo : four.hi;
      const float highest = two.x > two.y ? two.x : two.y;
      if (highest > most[r]) {
        const float kept = exp(most[r] - highest);
        most[r] = highest;
        totals[r] *= kept;
        UNROLLED(part, PARTS(VALUE_SIZE)) sums[r][part] *= kept;
      }
      totals[r] += weights[r] = exp_of_sixteen(scores - (most[r] == -INFINITY ? 0 : most[r]));
    }
    for (int r = 0; r < rows; ++r) {
      UNROLLED(part, PARTS(VALUE_SIZE)) {
        float16 halves[2] = {sums[r][part], 0};
        UNROLLED(j, 16) halves[j % 2] += values[j][part] * ((float*)&weights[r])[j];
        sums[r][part] = halves[0] + halves[1];
      }
    }
  }

  for (int r = 0; r < rows; ++r) {
    const float4 quad = totals[r].lo.lo + totals[r].lo.hi + (totals[r].hi.lo + totals[r].hi.hi);
    const float total = quad.x + quad.y + (quad.z + quad.w);
    for (int d = 0; d < VALUE_SIZE; ++d) PUT(y, row[r].y_start + d, IS_ZERO(total) ? 0 : ((float*)sums[r])[d] / total);
  }
}
