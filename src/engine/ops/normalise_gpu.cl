// Normalises rows that are short enough for registers. LANES work-items share one, each with RUNS runs of eight.
#define ROWS_IN_GROUP (GROUP_SIZE / LANES)
#define SUM_OF_ROW(result, turn, term)                                         \
  float8 result##s = 0;                                                        \
  UNROLLED(i, RUNS) if (HAS_RUN(i)) result##s += term;                         \
  float4 result##_quad = result##s.lo + result##s.hi;                          \
  ((local float*)shared[turn])[get_local_id(0)] = dot(result##_quad, (float4)1); \
  barrier(CLK_LOCAL_MEM_FENCE);                                                \
  result##_quad = 0;                                                           \
  UNROLLED(i, LANES / 4) result##_quad += shared[turn][own * (LANES / 4) + i]; \
  const float result = dot(result##_quad, (float4)1);
#define HAS_RUN(i) ((i + 1) * LANES * 8 <= LENGTH || (i * LANES + lane) * 8 < LENGTH)
#define COLUMN(i) min((i * LANES + lane) * 8, LENGTH - 8)

KERNEL {
  local float4 shared[2][GROUP_SIZE / 4];
  // Spare work-items repeat the last row, because all must reach the barriers.
  const int own = get_local_id(0) / LANES, lane = get_local_id(0) % LANES, number = get_group_id(0) * ROWS_IN_GROUP + own;
  const int row = min(number, ROWS - 1);
  float8 values[RUNS];
  UNROLLED(i, RUNS) values[i] = AT_VECTOR(8, x, row * LENGTH + COLUMN(i));
#if CENTRES
  // As in lines.cl, the mean is a distance from the first element.
  const float origin = AT(x, row * LENGTH);
  UNROLLED(i, RUNS) values[i] -= origin;
  SUM_OF_ROW(sum, 0, values[i])
  UNROLLED(i, RUNS) values[i] -= sum / LENGTH;
#endif
  SUM_OF_ROW(square, 1, values[i] * values[i])
  const float factor = 1 / sqrt(square / LENGTH + EPSILON);
  UNROLLED(i, RUNS) {
    values[i] *= factor;
    FINISH_RUN(y, (const float*)&values[i], row, COLUMN(i), number < ROWS && HAS_RUN(i))
  }
}
