// A work-item has 16 rows, one in each lane of its vectors. It takes the keys a few at a time, and rescales its sums
// whenever the highest score rises.
#define TILE_KEYS 8

KERNEL {
  const int image = get_global_id(1) / KEY_HEADS, key_head = get_global_id(1) % KEY_HEADS;
  const int first_row = get_global_id(0) * 16, rows = min(16, ROWS - first_row);
  Row row[16];
  int firsts[16], ends[16];
  float16 queries[SIZE], sums[VALUE_SIZE];
  for (int lane = 0; lane < 16; ++lane) {
    row[lane] = row_at(image, key_head, first_row + lane, ARGUMENTS);
    firsts[lane] = row[lane].first_key;
    ends[lane] = row[lane].end_key;
    for (int d = 0; d < SIZE; ++d) ((float*)queries)[d * 16 + lane] = AT(q, row[lane].q_start + d);
  }
  for (int d = 0; d < VALUE_SIZE; ++d) sums[d] = 0;

  float16 most = -INFINITY, total = 0;
  for (int tile = firsts[0]; tile < ends[15]; tile += TILE_KEYS) {
    int key[TILE_KEYS];
    global const k_stored* key_at[TILE_KEYS];
    global const v_stored* value_at[TILE_KEYS];
    float16 scores[TILE_KEYS];
    UNROLLED(j, TILE_KEYS) {
      key[j] = min(tile + j, ends[15] - 1);
      key_at[j] = k + START(k, image, key_head, key[j]);
      value_at[j] = v + START(v, image, key_head, key[j]);
      scores[j] = 0;
    }
    for (long d = 0; d < SIZE; ++d) UNROLLED(j, TILE_KEYS) scores[j] += queries[d] * LOAD(k, key_at[j], d);

    float16 next_most = most;
    UNROLLED(j, TILE_KEYS) {
      scores[j] = CAPPED(scores[j] * SCALE);
      if (HAS_BIAS) {
        float each[16];
        for (int lane = 0; lane < 16; ++lane) each[lane] = BIAS(row[lane], key[j]);
        scores[j] += vload16(0, each);
      }
      scores[j] = tile + j >= vload16(0, firsts) && tile + j < vload16(0, ends) ? scores[j] : (float16)(-INFINITY);
      next_most = scores[j] > next_most ? scores[j] : next_most;
    }
    const float16 origin = next_most == -INFINITY ? (float16)0 : next_most, kept = exp(most - origin);
    most = next_most;
    total *= kept;
    UNROLLED(j, TILE_KEYS) total += scores[j] = exp(scores[j] - origin);
    for (long d = 0; d < VALUE_SIZE; ++d) {
      float16 sum = sums[d] * kept;
      UNROLLED(j, TILE_KEYS) sum += scores[j] * LOAD(v, value_at[j], d);
      sums[d] = sum;
    }
  }

  for (int d = 0; d < VALUE_SIZE; ++d) sums[d] = total > 0 ? sums[d] / total : (float16)NOTHING_SEEN;
  for (int lane = 0; lane < rows; ++lane) {
    for (int d = 0; d < VALUE_SIZE; ++d) PUT(y, row[lane].y_start + d, ((float*)sums)[d * 16 + lane]);
  }
}
