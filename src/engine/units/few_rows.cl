// For few rows, where reading `b` is all the work, and matrix units would not help. It shares their layout of weights.
// A work-group makes some columns of one row. LANES work-items share the depth of ITEM_COLUMNS of those.
#define GROUP_COLUMNS (GROUP_SIZE / LANES * ITEM_COLUMNS)

KERNEL {
  local float4 shared[GROUP_COLUMNS][LANES / 4 + 1];
  const int id = get_local_id(0), lane = id % LANES, own = id / LANES * ITEM_COLUMNS;
  const uint group = get_group_id(0), blocks = (WIDTH + GROUP_COLUMNS - 1) / GROUP_COLUMNS;
  const int matrix = group / HEIGHT / blocks, row = matrix * HEIGHT + group % HEIGHT;
  const int first = group / HEIGHT % blocks * GROUP_COLUMNS;

  float4 sums[ITEM_COLUMNS];
  UNROLLED(c, ITEM_COLUMNS) sums[c] = 0;
#pragma unroll 12
  for (int turn = 0; turn < (PIECES + LANES - 1) / LANES; ++turn) {
    const int piece = min(turn * LANES + lane, PIECES - 1);
    const float8 values = AT_VECTOR(8, a, (row * PIECES + piece) * 8);
    UNROLLED(c, ITEM_COLUMNS) {
      const float8 weights = piece_of_weights(matrix * WIDTH + min(first + own + c, WIDTH - 1), piece, ARGUMENTS);
      const float4 more = sums[c] + values.lo * weights.lo + values.hi * weights.hi;
      sums[c] = turn * LANES + lane < PIECES ? more : sums[c];
    }
  }
  UNROLLED(c, ITEM_COLUMNS) ((local float*)shared[own + c])[lane] = dot(sums[c], (float4)1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < GROUP_COLUMNS && first + id < WIDTH) {
    float4 total = 0;
    UNROLLED(i, LANES / 4) total += shared[id][i];
    PUT(y, row * WIDTH + first + id, FINISH(dot(total, (float4)1), row, first + id));
  }
}
