// For few rows, where reading `b` is all the work. A work-group makes ITEM_ROWS rows of one panel. Each work-item sums
// four columns over a slice of the depth, and the slices then add up through local memory.
#define SLICES (GROUP_SIZE / 4)

KERNEL {
  local Sum shared[SLICES][ITEM_ROWS][16];
  const int id = get_local_id(0), slice = id / 4, first = id % 4 * 4;
  const int strips = (HEIGHT + ITEM_ROWS - 1) / ITEM_ROWS, group = get_group_id(0);
  const int first_row = group % strips * ITEM_ROWS, panel = group / strips, matrix = panel / PANELS;
  const int rows = min(ITEM_ROWS, HEIGHT - first_row);
  const int start = (matrix * HEIGHT + first_row) * DEPTH;

  Sum4 sums[ITEM_ROWS];
  UNROLLED(r, ITEM_ROWS) sums[r] = 0;
#pragma unroll 4
  for (int unit = slice; unit < UNITS; unit += SLICES) {
    FETCH_UNIT(4, panel, unit, first)
    UNROLLED(step, UNIT_STEPS) {
      const Sum4 weights = UNIT_STEP(4, step);
      UNROLLED(r, ITEM_ROWS) if (r < rows) sums[r] += weights * (Sum)AT(a, start + r * DEPTH + unit * UNIT_STEPS + step);
    }
  }
  UNROLLED(r, ITEM_ROWS) vstore4(sums[r], 0, &shared[slice][r][first]);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int result = id; result < rows * 16; result += GROUP_SIZE) {
    const int row = matrix * HEIGHT + first_row + result / 16, column = panel % PANELS * 16 + result % 16;
    Sum total = 0;
    UNROLLED(other, SLICES) total += shared[other][result / 16][result % 16];
    if (column < WIDTH) PUT(y, row * WIDTH + column, FINISH(total, row, column));
  }
}
