// A work-item keeps ITEM_ROWS x ITEM_PANELS vectors of sums in registers. Neighbouring work-items share their panels,
// which then stay in the cache. Rows and panels beyond the end repeat the last, and are not stored.
#define MULTIPLY(rows)                                                                                 \
  {                                                                                                    \
    Sum16 sums[rows][ITEM_PANELS];                                                                     \
    UNROLLED(r, rows) UNROLLED(p, ITEM_PANELS) sums[r][p] = 0;                                         \
    for (int unit = 0; unit < UNITS; ++unit) {                                                         \
      UNROLLED(p, ITEM_PANELS) {                                                                       \
        FETCH_UNIT(16, (long)panel[p], unit, 0)                                                        \
        UNROLLED(step, UNIT_STEPS) {                                                                   \
          const Sum16 weights = UNIT_STEP(16, step);                                                   \
          UNROLLED(r, rows) sums[r][p] += weights * (Sum)line[r][(long)unit * UNIT_STEPS + step];      \
        }                                                                                              \
      }                                                                                                \
    }                                                                                                  \
    UNROLLED(r, rows) UNROLLED(p, ITEM_PANELS) vstore16(sums[r][p], p, results[r]);                    \
  }

KERNEL {
  const int blocks = (PANELS + ITEM_PANELS - 1) / ITEM_PANELS, matrix = get_global_id(1) / blocks;
  const int first_panel = get_global_id(1) % blocks * ITEM_PANELS, first_row = get_global_id(0) * ITEM_ROWS;
  const int rows = min(ITEM_ROWS, HEIGHT - first_row), end = min((first_panel + ITEM_PANELS) * 16, WIDTH);
  int panel[ITEM_PANELS];
  global const a_stored* line[ITEM_ROWS];
  UNROLLED(p, ITEM_PANELS) panel[p] = matrix * PANELS + min(first_panel + p, PANELS - 1);
  UNROLLED(r, ITEM_ROWS) line[r] = a + (matrix * HEIGHT + first_row + min(r, rows - 1)) * DEPTH;

  Sum results[ITEM_ROWS][ITEM_PANELS * 16];
  if (rows == 1) MULTIPLY(1) else MULTIPLY(ITEM_ROWS)

  for (int r = 0, row = matrix * HEIGHT + first_row; r < rows; ++r, ++row) {
    for (int column = first_panel * 16; column < end; ++column)
      PUT(y, row * WIDTH + column, FINISH(results[r][column - first_panel * 16], row, column));
  }
}
