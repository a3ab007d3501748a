// A work-group has TILE_ROWS rows, and takes TILE_KEYS keys at a time through local memory. The LANES work-items of a
// row share out first those keys and then the sums, which they rescale whenever the highest score rises.
#define QUADS ((SIZE + 3) / 4)
#define VALUE_QUADS ((VALUE_SIZE + 3) / 4)
#define LANE_KEYS (TILE_KEYS / LANES)
#define LANE_QUADS ((VALUE_QUADS + LANES - 1) / LANES)

// Copies `count` rows of `size` elements into `tile`, with zeros beyond them and where `is_there` does not hold.
#define FILL(tile, count, size, is_there, element)                                     \
  for (int at = id; at < count * ((size + 3) / 4 * 4); at += GROUP_SIZE) {             \
    const int r = at / ((size + 3) / 4 * 4), d = at % ((size + 3) / 4 * 4);            \
    ((local float*)tile[r])[d] = (size % 4 == 0 || d < size) && is_there ? element : 0; \
  }

KERNEL {
  // A spare quad in each row puts neighbouring rows in different banks.
  local float4 queries[TILE_ROWS][QUADS + 1], keys[TILE_KEYS][QUADS + 1], values[TILE_KEYS][VALUE_QUADS];
  local float scores[TILE_ROWS][TILE_KEYS + 1];
  const int id = get_local_id(0), own = id / LANES, lane = id % LANES;
  const int strips = (ROWS + TILE_ROWS - 1) / TILE_ROWS, group = get_group_id(0), first_row = group % strips * TILE_ROWS;
  const int image = group / strips / KEY_HEADS, key_head = group / strips % KEY_HEADS;
#define ROW(r) row_at(image, key_head, first_row + (r), ARGUMENTS)
  const Row row = ROW(own);
  const int begin = ROW(0).first_key, end = ROW(TILE_ROWS - 1).end_key;
  for (int d = lane; d < QUADS * 4; d += LANES) ((local float*)queries[own])[d] = d < SIZE ? AT(q, row.q_start + d) : 0;

  float4 sums[LANE_QUADS];
  UNROLLED(i, LANE_QUADS) sums[i] = 0;
  float most = -INFINITY, total = 0;
  for (int tile = begin; tile < end; tile += TILE_KEYS) {
    FILL(keys, TILE_KEYS, SIZE, tile + r < end, AT(k, START(k, image, key_head, tile + r) + d))
    FILL(values, TILE_KEYS, VALUE_SIZE, tile + r < end, AT(v, START(v, image, key_head, tile + r) + d))
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 products[LANE_KEYS];
    UNROLLED(j, LANE_KEYS) products[j] = 0;
    UNROLLED(d, QUADS) UNROLLED(j, LANE_KEYS) products[j] += queries[own][d] * keys[j * LANES + lane][d];
    UNROLLED(j, LANE_KEYS) {
      const int key = tile + j * LANES + lane;
      const float score = (products[j].x + products[j].y + products[j].z + products[j].w) * SCALE;
      scores[own][j * LANES + lane] = key >= row.first_key && key < row.end_key ? BIASED(score, BIAS(row, key)) : -INFINITY;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float next_most = most;
    UNROLLED(j, TILE_KEYS) next_most = fmax(next_most, scores[own][j]);
    const float origin = next_most == -INFINITY ? 0 : next_most, kept = exp(most - origin);
    most = next_most;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED(j, LANE_KEYS) scores[own][j * LANES + lane] = exp(scores[own][j * LANES + lane] - origin);
    barrier(CLK_LOCAL_MEM_FENCE);

    total *= kept;
    UNROLLED(i, LANE_QUADS) sums[i] *= kept;
    UNROLLED(j, TILE_KEYS) {
      total += scores[own][j];
      UNROLLED(i, LANE_QUADS) sums[i] += scores[own][j] * values[j][min(i * LANES + lane, VALUE_QUADS - 1)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLLED(i, LANE_QUADS) UNROLLED(part, 4) {
    const int d = (i * LANES + lane) * 4 + part;
    const float each[4] = {sums[i].x, sums[i].y, sums[i].z, sums[i].w};
    if (first_row + own < ROWS && d < VALUE_SIZE) PUT(y, row.y_start + d, IS_ZERO(total) ? 0 : each[part] / total);
  }
}
