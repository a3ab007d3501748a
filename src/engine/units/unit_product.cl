// MATRICES products of HEIGHT x depth by the transposes of WIDTH x depth, on matrix units. Depth is counted in pieces of
// 16 bytes. For a convolution, a row of `a` is a window of an image whose channels are last, with PIECES for each tap,
// and the matrices are its groups.
//
// A work-group makes TILE_ROWS x TILE_COLUMNS results. Each 128 work-items have SLABS slabs of 64 rows, of which each warp
// has 16. A step takes eight pieces of depth, through one of STAGES places in local memory. Where there are too few
// tiles to fill the device, SPLITS work-groups share the depth, and the last of them to finish adds up. With ROUND_TILES,
// there are that many work-groups, and each goes on to further tiles, which it fetches while it stores the one before.
#define DEPTH (PIECES * KERNEL_H * KERNEL_W)
#define STAGE_BYTES ((TILE_ROWS + TILE_COLUMNS) * 128)
#define ITEM_SUMS (TILE_COLUMNS / 2)
#define COPY_ROWS (GROUP_SIZE / 8)
#define A_COPIES (TILE_ROWS / COPY_ROWS)
#define B_COPIES ((TILE_COLUMNS + COPY_ROWS - 1) / COPY_ROWS)
// A row's pieces change places by its number, so that eight rows meet no bank twice.
#define PLACE(row, piece) ((row) * 128 + ((piece) ^ (row) % 8) * 16)
// The units leave each work-item two neighbouring sums of every eight. With the columns in this order, it has eight of 32.
#define COLUMN_IN_TILE(row) ((row) / 32 * 32 + (row) % 8 / 2 * 8 + (row) % 32 / 8 * 2 + (row) % 2)
// With enough stages, one step's products still run while the next one's are started.
#define RUNNING (WARPGROUPS && STAGES > 3)
#define AHEAD (STAGES - 1 - RUNNING)

KERNEL {
  DECLARE_TILES(USED_STAGES * STAGE_BYTES)
#if MAY_SPLIT
  local int is_last;
#endif
  const uint id = get_local_id(0), lane = id % 32;
  const uint blocks = (WIDTH + TILE_COLUMNS - 1) / TILE_COLUMNS, strips = (HEIGHT + TILE_ROWS - 1) / TILE_ROWS;
  const int all_steps = (DEPTH + 7) / 8, split = get_group_id(0) % SPLITS, first_step = all_steps * split / SPLITS;
  const int steps = all_steps * (split + 1) / SPLITS - first_step;

  // Going down bands of eight blocks keeps what neighbouring work-groups read in the cache.
  const uint band = blocks % 8 == 0 ? 8 : blocks;
#define LOCATE(tile)                                                                                       \
  const int first_column = ((tile) / (band * strips) % (blocks / band) * band + (tile) % band) * TILE_COLUMNS; \
  const int first_row = (tile) / band % strips * TILE_ROWS, matrix = (tile) / (blocks * strips);

  // Rows and columns beyond the end repeat the last, and are not stored.
  int a_start[A_COPIES], top[A_COPIES], left[A_COPIES], b_column[B_COPIES];
#define BEGIN_TILE(tile)                                                                                             \
  {                                                                                                                  \
    LOCATE(tile)                                                                                                     \
    UNROLLED(i, A_COPIES) {                                                                                          \
      const uint row = min((int)(first_row + i * COPY_ROWS + id / 8), HEIGHT - 1);                                   \
      top[i] = (int)(row / OUT_W % OUT_H) * STRIDE_H - PAD_H;                                                        \
      left[i] = (int)(row % OUT_W) * STRIDE_W - PAD_W;                                                               \
      const int pixel = POINTWISE ? row : ((int)(row / (OUT_H * OUT_W)) * IN_H + top[i]) * IN_W + left[i];           \
      a_start[i] = (IS_GROUPED ? pixel * MATRICES + matrix : matrix * HEIGHT + pixel) * PIECES;                      \
    }                                                                                                                \
    UNROLLED(i, B_COPIES)                                                                                            \
      b_column[i] = matrix * WIDTH + min((int)(first_column + COLUMN_IN_TILE(i * COPY_ROWS + id / 8)), WIDTH - 1);   \
    UNROLLED(step, AHEAD) { FETCH(step) }                                                                            \
  }

#if BLOCK > 0
#define FETCH_WEIGHTS(to, column, piece, is_there) STORE_PIECE(to, is_there ? PIECE_OF(b, column, (int)piece) : (uint4)0);
#else
#define FETCH_WEIGHTS(to, column, piece, is_there) START_COPY(to, (global const uint4*)b + (column * DEPTH + (int)piece), is_there);
#endif
#define FETCH(step)                                                                                              \
  if ((step) < steps) {                                                                                          \
    const uint piece = (first_step + (step)) * 8 + id % 8, tap = POINTWISE ? 0 : piece / PIECES;                 \
    const int down = tap / KERNEL_W * DILATION_H, across = tap % KERNEL_W * DILATION_W;                          \
    const int offset = (down * IN_W + across) * (IS_GROUPED ? MATRICES * PIECES : PIECES) + piece - tap * PIECES; \
    const uint to = (uint)(step) % STAGES * STAGE_BYTES + PLACE(id / 8, id % 8);                                 \
    const bool is_there = IN_WHOLE_STEPS || piece < DEPTH;                                                       \
    UNROLLED(i, B_COPIES) if (TILE_COLUMNS % COPY_ROWS == 0 || i * COPY_ROWS + id / 8 < TILE_COLUMNS)            \
      FETCH_WEIGHTS(to + (TILE_ROWS + i * COPY_ROWS) * 128, b_column[i], piece, is_there)                        \
    UNROLLED(i, A_COPIES) {                                                                                      \
      const bool is_inside = POINTWISE || ((uint)(top[i] + down) < IN_H && (uint)(left[i] + across) < IN_W);     \
      START_COPY(to + i * COPY_ROWS * 128, (global const uint4*)a + (a_start[i] + offset), is_there && is_inside); \
    }                                                                                                            \
  }                                                                                                              \
  END_COPIES();

  uint tile = get_group_id(0) / SPLITS;
  BEGIN_TILE(tile)
  do {
    Sum sums[SLABS][ITEM_SUMS];
    UNROLLED(s, SLABS) UNROLLED(i, ITEM_SUMS) sums[s][i] = 0;
    const uint first_slab = id / 128 * SLABS, row_in_slab = id % 128 / 32 * 16;

#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      const uint a_tile = (uint)step % STAGES * STAGE_BYTES, b_tile = a_tile + TILE_ROWS * 128;
      AWAIT_COPIES(AHEAD - 1);
#if WARPGROUPS
      SHOW_TILES_TO_UNITS();
      barrier(CLK_LOCAL_MEM_FENCE);
      BEGIN_SLABS();
      UNROLLED(part, 4) UNROLLED(s, SLABS) MULTIPLY_SLAB(sums[s], a_tile + (first_slab + s) * 8192 + part * 32, b_tile + part * 32);
      END_SLABS();
      FETCH(step + AHEAD)
      AWAIT_SLABS(RUNNING);
#else
      barrier(CLK_LOCAL_MEM_FENCE);
      FETCH(step + AHEAD)
      REPEATED(part, 4) {
        uint rows[SLABS][4], columns[4];
        REPEATED(s, SLABS) LOAD_BLOCKS(rows[s], a_tile + PLACE((first_slab + s) * 64 + row_in_slab + lane % 16, part * 2 + lane / 16));
        REPEATED(j, TILE_COLUMNS / 16) {
          LOAD_BLOCKS(columns, b_tile + PLACE(j * 16 + lane / 16 * 8 + lane % 8, part * 2 + lane / 8 % 2));
          REPEATED(i, SLABS * 2) MULTIPLY_BLOCKS(sums[i / 2] + j * 8 + i % 2 * 4, rows[i / 2], columns + i % 2 * 2);
        }
      }
#endif
    }
#if WARPGROUPS
    AWAIT_SLABS(0);
    UNROLLED(s, SLABS) SETTLE(sums[s]);
#endif

    if (ROUND_TILES > 0 && tile + ROUND_TILES < MATRICES * blocks * strips) {
      barrier(CLK_LOCAL_MEM_FENCE);
      BEGIN_TILE(tile + ROUND_TILES)
    }

#if MAY_SPLIT
    if (SPLITS > 1) {
#define PART(split, s, i) ((volatile global VECTOR(Sum, 4)*)parts)[(((tile * SPLITS + (split)) * SLABS + s) * (ITEM_SUMS / 4) + i) * GROUP_SIZE + id]
      UNROLLED(s, SLABS) UNROLLED(i, ITEM_SUMS / 4)
        PART(split, s, i) = (VECTOR(Sum, 4))(sums[s][4 * i], sums[s][4 * i + 1], sums[s][4 * i + 2], sums[s][4 * i + 3]);
      barrier(CLK_GLOBAL_MEM_FENCE);
      if (id == 0) {
        FENCE_FOR_GROUPS();
        is_last = atomic_inc(arrivals + tile) == SPLITS - 1;
        if (is_last) atomic_xchg(arrivals + tile, 0);
        FENCE_FOR_GROUPS();
      }
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
      if (!is_last) return;
      // In a fixed order, so that every run gives the same bits.
      UNROLLED(s, SLABS) UNROLLED(i, ITEM_SUMS) sums[s][i] = 0;
#pragma unroll 4
      for (int other = 0; other < SPLITS; ++other) {
        UNROLLED(s, SLABS) UNROLLED(i, ITEM_SUMS / 4) {
          const VECTOR(Sum, 4) part = PART(other, s, i);
          sums[s][4 * i] += part.x, sums[s][4 * i + 1] += part.y, sums[s][4 * i + 2] += part.z, sums[s][4 * i + 3] += part.w;
        }
      }
    }
#endif

    LOCATE(tile)
    REPEATED(j, TILE_COLUMNS / 32) REPEATED(s, SLABS) REPEATED(lower, 2) {
      const int row = first_row + (first_slab + s) * 64 + row_in_slab + lower * 8 + lane / 4;
      const int column = first_column + j * 32 + lane % 4 * 8;
      const int y_row = (IS_GROUPED ? 0 : matrix * HEIGHT) + min(row, HEIGHT - 1), y_start = IS_GROUPED ? matrix * WIDTH : 0;
      Sum run[8];
      UNROLLED(i, 8) run[i] = sums[s][j * 16 + i / 2 * 4 + lower * 2 + i % 2];
#if IN_RUNS
      FINISH_RUN(y, run, y_row, y_start + min(column, WIDTH - 8), row < HEIGHT && column < WIDTH);
#else
      UNROLLED(i, 8) if (row < HEIGHT && column + i < WIDTH)
        PUT(y, y_row * FINISH_COLUMNS + y_start + column + i, FINISH(run[i], y_row, y_start + column + i));
#endif
    }
  } while (ROUND_TILES > 0 && (tile += ROUND_TILES) < MATRICES * blocks * strips);
}
