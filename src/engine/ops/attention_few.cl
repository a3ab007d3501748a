// Attention in float16 for a few queries, as in decoding. A work-group has one row. LANES work-items share ITEM_KEYS keys
// at a time, and each has eight of their elements. Every such team keeps sums of its own, which are merged at the end.
#define TEAMS (GROUP_SIZE / LANES)
#define ITEM_KEYS 16
#define KEY(j) (tile + j * TEAMS + team)
#define PIECE(x, size, j) (x + (START(x, image, key_head, min(KEY(j), row.end_key - 1)) + min(lane * 8, size - 8)))

KERNEL {
  local float4 products[ITEM_KEYS][TEAMS][LANES / 4];
  local float8 team_sums[TEAMS][LANES];
  local float team_most[TEAMS], team_total[TEAMS];
  const int id = get_local_id(0), lane = id % LANES, team = id / LANES, group = get_group_id(0);
  const int image = group / ROWS / KEY_HEADS, key_head = group / ROWS % KEY_HEADS;
  const Row row = row_at(image, key_head, group % ROWS, ARGUMENTS);
  const float8 query = AT_VECTOR(8, q, row.q_start + min(lane * 8, SIZE - 8));

  float8 sums = 0;
  float most = -INFINITY, total = 0;
#pragma unroll 1
  for (int tile = row.first_key; tile < row.end_key; tile += ITEM_KEYS * TEAMS) {
    uint4 pieces[ITEM_KEYS];
    UNROLLED(j, ITEM_KEYS) pieces[j] = *(global const uint4*)PIECE(k, SIZE, j);
    UNROLLED(j, ITEM_KEYS) {
      const float8 key = widened(pieces[j]);
      pieces[j] = *(global const uint4*)PIECE(v, VALUE_SIZE, j);
      ((local float*)products[j][team])[lane] = lane * 8 < SIZE ? dot(key.lo, query.lo) + dot(key.hi, query.hi) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float scores[ITEM_KEYS], next_most = most;
    UNROLLED(j, ITEM_KEYS) {
      float4 all = products[j][team][0];
      UNROLLED(i, LANES / 4 - 1) all += products[j][team][i + 1];
      const float added = BIAS(row, min(KEY(j), KEYS - 1));
      scores[j] = KEY(j) < row.end_key ? BIASED((all.x + all.y + all.z + all.w) * SCALE, added) : -INFINITY;
      next_most = fmax(next_most, scores[j]);
    }
    const float origin = next_most == -INFINITY ? 0 : next_most, kept = native_exp(most - origin);
    most = next_most, total *= kept, sums *= kept;
    UNROLLED(j, ITEM_KEYS) {
      const float weight = native_exp(scores[j] - origin);
      total += weight, sums += weight * widened(pieces[j]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  team_sums[team][lane] = sums;
  if (lane == 0) team_most[team] = most, team_total[team] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < VALUE_SIZE) {
    float highest = -MAXFLOAT, sum = 0, whole = 0;
    UNROLLED(i, TEAMS) highest = fmax(highest, team_most[i]);
    UNROLLED(i, TEAMS) {
      const float kept = native_exp(team_most[i] - highest);
      sum += kept * ((local float*)team_sums[i])[id], whole += kept * team_total[i];
    }
    PUT(y, row.y_start + id, (IS_ZERO(whole) ? 0 : sum / whole));
  }
}
