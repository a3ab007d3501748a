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

#if BITS == 0
#define MULTIPLY_ONE MULTIPLY(1)
#else
// With one row, unpacking is most of the work. So each integer is used where it lies in its word, and is scaled only
// with its whole block. Powers of two in `a` make up for its place.
#define MULTIPLY_ONE                                                                                   \
  {                                                                                                    \
    Sum16 sums[ITEM_PANELS];                                                                           \
    UNROLLED(p, ITEM_PANELS) sums[p] = 0;                                                              \
    for (int unit = 0; unit < UNITS;) {                                                                \
      Sum16 parts[2][ITEM_PANELS], all = 0;                                                            \
      float factors[BLOCK];                                                                            \
      UNROLLED(p, ITEM_PANELS) parts[0][p] = parts[1][p] = 0;                                          \
      UNROLLED(i, BLOCK / 16) {                                                                        \
        const float16 given = vload16(i, line[0] + (long)unit * UNIT_STEPS);                           \
        all += given;                                                                                  \
        vstore16(given * as_float16(127 - LANE_NUMBERS * BITS % 16 << 23), i, factors);                \
      }                                                                                                \
      _Pragma("unroll 1") for (int word = 0; word < BLOCK / UNIT_STEPS; ++word, ++unit) {              \
        UNROLLED(p, ITEM_PANELS) UNROLLED(step, UNIT_STEPS) {                                          \
          const uint16 words = AT_VECTOR(16, b, ((long)panel[p] * UNITS + unit) * 16) >> step * BITS / 16 * 16; \
          parts[step % 2][p] += convert_float16(as_int16(words & (1 << BITS) - 1 << step * BITS % 16)) * factors[word * UNIT_STEPS + step]; \
        }                                                                                              \
      }                                                                                                \
      const float4 quad = all.lo.lo + all.lo.hi + (all.hi.lo + all.hi.hi);                             \
      const float total = quad.x + quad.y + (quad.z + quad.w);                                         \
      UNROLLED(p, ITEM_PANELS) sums[p] += OF_BLOCK(16, scales, (long)panel[p], unit - 1, 0) *          \
          (parts[0][p] + parts[1][p] - total * ZEROS(16, (long)panel[p], unit - 1, 0));                \
    }                                                                                                  \
    UNROLLED(p, ITEM_PANELS) vstore16(sums[p], p, results[0]);                                         \
  }
#endif

KERNEL {
  const int blocks = (PANELS + ITEM_PANELS - 1) / ITEM_PANELS, matrix = get_global_id(1) / blocks;
  const int first_panel = get_global_id(1) % blocks * ITEM_PANELS, first_row = get_global_id(0) * ITEM_ROWS;
  const int rows = min(ITEM_ROWS, HEIGHT - first_row), end = min((first_panel + ITEM_PANELS) * 16, WIDTH);
  int panel[ITEM_PANELS];
  global const a_stored* line[ITEM_ROWS];
  UNROLLED(p, ITEM_PANELS) panel[p] = matrix * PANELS + min(first_panel + p, PANELS - 1);
  UNROLLED(r, ITEM_ROWS) line[r] = a + (matrix * HEIGHT + first_row + min(r, rows - 1)) * DEPTH;

  Sum results[ITEM_ROWS][ITEM_PANELS * 16];
  if (rows == 1) MULTIPLY_ONE else MULTIPLY(ITEM_ROWS)

  for (int r = 0, row = matrix * HEIGHT + first_row; r < rows; ++r, ++row) {
    VECTORISED for (int column = first_panel * 16; column < end; ++column)
      PUT(y, row * WIDTH + column, FINISH(results[r][column - first_panel * 16], row, column));
  }
}
