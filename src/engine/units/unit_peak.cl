// Multiplies the same operands again and again, with enough sums that no product waits for another.
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)
#define RESIDENT_GROUPS 1

kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void multiply(global uint4* values, float unused, int rounds) {
  Sum sums[COLUMNS / 2];
  UNROLLED(i, COLUMNS / 2) sums[i] = rounds % (i + 2);  // Unlike each other, so that no two products are the same.
  DECLARE_TILES((64 + COLUMNS) * 128)
#if WARPGROUPS
  for (int at = get_local_id(0); at < (64 + COLUMNS) * 8; at += GROUP_SIZE) START_COPY(at * 16, values + at, true);
  END_COPIES();
  AWAIT_COPIES(0);
  SHOW_TILES_TO_UNITS();
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int round = 0; round < rounds; ++round) {
    BEGIN_SLABS();
    UNROLLED(part, 4) MULTIPLY_SLAB(sums, part * 32, 8192 + part * 32);
    END_SLABS();
    AWAIT_SLABS(1);
  }
  AWAIT_SLABS(0);
  SETTLE(sums);
#else
  const uint4 words = values[get_local_id(0)];
  const uint operand[4] = {words.x, words.y, words.z, words.w};
  for (int round = 0; round < rounds; ++round) REPEATED(i, COLUMNS / 2) MULTIPLY_BLOCKS(sums + i % (COLUMNS / 8) * 4, operand, operand);
#endif
  Sum total = 0;
  UNROLLED(i, COLUMNS / 2) total += sums[i];
  if (total == 1) values[4095] = 0;
}
