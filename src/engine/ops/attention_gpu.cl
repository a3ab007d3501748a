// A work-group has TILE_ROWS rows, and takes TILE_KEYS keys at a time through local memory. LANES work-items have the same
// ITEM_ROWS rows. They share out first those keys and then the sums, which they rescale whenever the highest score rises.
#define QUADS ((SIZE + 3) / 4)
#define VALUE_QUADS ((VALUE_SIZE + 3) / 4)
#define LANE_KEYS (TILE_KEYS / LANES)
#define LANE_QUADS ((VALUE_QUADS + LANES - 1) / LANES)
#define TILE_ROWS (GROUP_SIZE / LANES * ITEM_ROWS)
// A spare quad in each row puts neighbouring rows in different banks. The weights take the place of the keys.
#define PITCH (QUADS + 1)
#define WEIGHT_PITCH (TILE_KEYS / 4 + 1)

// Four elements of a row of `size`, from `d` on, with zeros beyond its end.
#if IN_QUADS
#define QUAD_AT(x, start, d, size) AT_VECTOR(4, x, (start) + d)
#else
#define ONE_AT(x, start, d, size) (d < size ? AT(x, (start) + d) : 0)
#define QUAD_AT(x, start, d, size) \
  (float4)(ONE_AT(x, start, d, size), ONE_AT(x, start, d + 1, size), ONE_AT(x, start, d + 2, size), ONE_AT(x, start, d + 3, size))
#endif
// Copies `count` rows, of which row r begins at `start`. Spare work-items read the last quad again, and do not store it.
#define FILL(tile, pitch, count, x, size, start)                                          \
  UNROLLED(turn, (count * ((size + 3) / 4) + GROUP_SIZE - 1) / GROUP_SIZE) {              \
    const uint at = min(turn * GROUP_SIZE + id, count * ((size + 3) / 4) - 1u);           \
    const int r = at / ((size + 3) / 4), d = at % ((size + 3) / 4) * 4;                   \
    const float4 quad = QUAD_AT(x, start, d, size);                                       \
    if (at == turn * GROUP_SIZE + id) tile[r * pitch + d / 4] = quad;                     \
  }
// Gives each of a row's lanes all their `values`, combined.
#define ACROSS_LANES(values, combine)                                                     \
  UNROLLED(i, ITEM_ROWS) ((local float*)of_lanes[OWN(i)])[lane] = values[i];              \
  barrier(CLK_LOCAL_MEM_FENCE);                                                           \
  UNROLLED(i, ITEM_ROWS) {                                                                \
    float4 all = of_lanes[OWN(i)][0];                                                     \
    UNROLLED(j, LANES / 4 - 1) all = combine(all, of_lanes[OWN(i)][j + 1]);               \
    values[i] = combine(combine(all.x, all.y), combine(all.z, all.w));                    \
  }
#define plus(a, b) ((a) + (b))
#define OWN(i) (i * (GROUP_SIZE / LANES) + own)

KERNEL {
  local float4 queries[TILE_ROWS * PITCH], values[TILE_KEYS * VALUE_QUADS], of_lanes[TILE_ROWS][LANES / 4];
  local float4 keys[TILE_KEYS * PITCH > TILE_ROWS * WEIGHT_PITCH ? TILE_KEYS * PITCH : TILE_ROWS * WEIGHT_PITCH];
  local float4* const weights = keys;
  // Neighbours that read the same quad halve NVIDIA's time in local memory.
  const uint id = get_local_id(0);
  const int own = id / (2 * LANES) * 2 + id % 2, lane = id / 2 % LANES;
  const int strips = (ROWS + TILE_ROWS - 1) / TILE_ROWS, group = get_group_id(0), first_row = group % strips * TILE_ROWS;
  const int image = group / strips / KEY_HEADS, key_head = group / strips % KEY_HEADS;
#define ROW(r) row_at(image, key_head, first_row + (r), ARGUMENTS)
  const int begin = ROW(0).first_key, end = ROW(TILE_ROWS - 1).end_key;
  FILL(queries, PITCH, TILE_ROWS, q, SIZE, ROW(r).q_start)

  Row rows[ITEM_ROWS];
  float4 sums[ITEM_ROWS][LANE_QUADS];
  float most[ITEM_ROWS], total[ITEM_ROWS];
  UNROLLED(i, ITEM_ROWS) {
    rows[i] = ROW(OWN(i)), most[i] = -INFINITY, total[i] = 0;
    UNROLLED(c, LANE_QUADS) sums[i][c] = 0;
  }
  for (int tile = begin; tile < end; tile += TILE_KEYS) {
    // Keys beyond the end repeat the last, and get no weight.
    FILL(keys, PITCH, TILE_KEYS, k, SIZE, START(k, image, key_head, min(tile + r, end - 1)))
    FILL(values, VALUE_QUADS, TILE_KEYS, v, VALUE_SIZE, START(v, image, key_head, min(tile + r, end - 1)))
    barrier(CLK_LOCAL_MEM_FENCE);

    float scores[ITEM_ROWS][LANE_KEYS], next_most[ITEM_ROWS];
    UNROLLED(i, ITEM_ROWS) UNROLLED(j, LANE_KEYS) scores[i][j] = 0;
#pragma unroll 8
    for (int d = 0; d < QUADS; ++d) {
      UNROLLED(j, LANE_KEYS) UNROLLED(i, ITEM_ROWS) {
        const float4 a = queries[OWN(i) * PITCH + d], b = keys[(j * LANES + lane) * PITCH + d];
        scores[i][j] = scores[i][j] + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
      }
    }
    UNROLLED(i, ITEM_ROWS) {
      next_most[i] = most[i];
      UNROLLED(j, LANE_KEYS) {
        const int key = tile + j * LANES + lane;
        const float added = BIAS(rows[i], min(key, KEYS - 1));
        scores[i][j] = key >= rows[i].first_key && key < rows[i].end_key ? BIASED(scores[i][j] * SCALE, added) : -INFINITY;
        next_most[i] = fmax(next_most[i], scores[i][j]);
      }
    }
    ACROSS_LANES(next_most, fmax)
    UNROLLED(i, ITEM_ROWS) {
      const float origin = next_most[i] == -INFINITY ? 0 : next_most[i], kept = exp(most[i] - origin);
      most[i] = next_most[i];
      total[i] *= kept;
      UNROLLED(c, LANE_QUADS) sums[i][c] *= kept;
      UNROLLED(j, LANE_KEYS) total[i] += scores[i][j] = exp(scores[i][j] - origin);
      UNROLLED(j, LANE_KEYS) ((local float*)(weights + OWN(i) * WEIGHT_PITCH))[j * LANES + lane] = scores[i][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 4
    for (int j = 0; j < (min(end - tile, TILE_KEYS) + 3) / 4; ++j) {
      UNROLLED(c, LANE_QUADS) UNROLLED(i, ITEM_ROWS) {
        const float4 weight = weights[OWN(i) * WEIGHT_PITCH + j];
        local const float4* const value = values + 4 * j * VALUE_QUADS + min(c * LANES + lane, VALUE_QUADS - 1);
        sums[i][c] = sums[i][c] + weight.x * value[0] + weight.y * value[VALUE_QUADS] + weight.z * value[2 * VALUE_QUADS] +
                     weight.w * value[3 * VALUE_QUADS];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  ACROSS_LANES(total, plus)
  UNROLLED(i, ITEM_ROWS) UNROLLED(c, LANE_QUADS) {
    const int d = (c * LANES + lane) * 4;
    const float4 result = IS_ZERO(total[i]) ? (float4)0 : sums[i][c] / total[i];
    if (first_row + OWN(i) >= ROWS || d >= VALUE_SIZE) continue;
#if IN_QUADS
    PUT_QUAD(y, rows[i].y_start + d, result);
#else
    UNROLLED(part, 4) if (d + part < VALUE_SIZE) PUT(y, rows[i].y_start + d + part, ((const float*)&result)[part]);
#endif
  }
}
