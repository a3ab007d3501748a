// A work-group makes some columns of one row. LANES work-items share the depth of ITEM_COLUMNS of those, and each has
// TURNS pieces of each in its registers at a time. A gate doubles the products, and normalising adds a sum of squares.
#define GROUP_COLUMNS (GROUP_SIZE / LANES * ITEM_COLUMNS)
#define PRODUCTS (ITEM_COLUMNS * (1 + HAS_GATE))
#define ROUNDS ((PIECES + TURNS * LANES - 1) / (TURNS * LANES))
#define PIECE(round, turn) (((round) * TURNS + turn) * LANES + lane)

static inline float sum_of_lanes(local const float4* quads) {
  float4 total = 0;
  UNROLLED(i, LANES / 4) total += quads[i];
  return dot(total, (float4)1);
}

KERNEL_THAT_READS_AHEAD {
  local float4 shared[GROUP_SIZE / LANES][PRODUCTS + 1][LANES / 4 + 1];
  const int id = get_local_id(0), lane = id % LANES, own = id / LANES;
  const int row = (uint)get_group_id(0) % HEIGHT, first = (uint)get_group_id(0) / HEIGHT * GROUP_COLUMNS;

  uint4 weights[TURNS][PRODUCTS];
  float4 sums[PRODUCTS], squares = 0;
  UNROLLED(c, PRODUCTS) sums[c] = 0;
#if HAS_GATE
#define FETCH_GATE(to, column, piece) to = PIECE_OF(gate, column, piece)
#else
#define FETCH_GATE(to, column, piece)
#endif
#define FETCH(round)                                                                                              \
  UNROLLED(turn, TURNS) UNROLLED(c, ITEM_COLUMNS) {                                                               \
    const int column = min(first + own * ITEM_COLUMNS + c, WIDTH - 1), piece = min(PIECE(round, turn), PIECES - 1); \
    weights[turn][c] = PIECE_OF(b, column, piece);                                                                \
    FETCH_GATE(weights[turn][ITEM_COLUMNS + c], column, piece);                                                   \
  }
  FETCH(0)
  UNROLLED(turn, TURNS) UNROLLED(c, PRODUCTS) HAVE_READY(weights[turn][c]);
  AWAIT_EARLIER_KERNELS();

#pragma unroll 1
  for (int round = 0; round < ROUNDS; ++round) {
    UNROLLED(turn, TURNS) {
      const int piece = min(PIECE(round, turn), PIECES - 1);
      const bool counts = PIECE(round, turn) < PIECES;
      float8 values = AT_VECTOR(8, a, (row * PIECES + piece) * 8);
#if NORMALISES
      squares = counts ? squares + values.lo * values.lo + values.hi * values.hi : squares;
      values *= AT_VECTOR(8, gain, piece * 8);
#endif
      UNROLLED(c, PRODUCTS) {
        const float8 factors = widened(weights[turn][c]);
        sums[c] = counts ? sums[c] + values.lo * factors.lo + values.hi * factors.hi : sums[c];
      }
    }
    if (round + 1 < ROUNDS) {
      FETCH(round + 1)
    }
  }

  UNROLLED(c, PRODUCTS) ((local float*)shared[own][c])[lane] = dot(sums[c], (float4)1);
  if (NORMALISES) ((local float*)shared[own][PRODUCTS])[lane] = dot(squares, (float4)1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (id < GROUP_COLUMNS && first + id < WIDTH) {
#define TOTAL(c) sum_of_lanes(shared[id / ITEM_COLUMNS][c])
    const float factor = NORMALISES ? rsqrt(TOTAL(PRODUCTS) / (PIECES * 8) + EPSILON) : 1;
    const float partner = HAS_GATE ? factor * TOTAL(ITEM_COLUMNS + id % ITEM_COLUMNS) : 0;
    PUT(y, row * WIDTH + first + id, FINISH(factor * TOTAL(id % ITEM_COLUMNS), row, first + id));
  }
}
