// Shares out its work as product_gpu.cl does, with columns for filters and rows for pixels. Neighbouring work-items
// have neighbouring columns, and `a` is transposed on its way into local memory.
#define ACROSS (TILE_FILTERS / ITEM_FILTERS)
#define DOWN (TILE_PIXELS / ITEM_PIXELS)
#define B_QUADS (TILE_DEPTH * TILE_FILTERS / 4)
#define A_QUADS (TILE_DEPTH * TILE_PIXELS / 4)
#define RESULT_QUADS (TILE_FILTERS * TILE_PIXELS / 4)
#define BOTH_QUADS (A_QUADS + B_QUADS)
#define FETCHES(quads) ((quads + GROUP_SIZE - 1) / GROUP_SIZE)
#define FOR_QUADS(quads) \
  UNROLLED(i, FETCHES(quads)) for (int quad = i * GROUP_SIZE + id; quads % GROUP_SIZE == 0 ? quad >= 0 : (uint)quad < quads; quad = -1)
// Rows change places by their depth, so that transposing meets no bank twice.
#define SWIZZLE(k) ((k) / 4 * (TILE_DEPTH < 32 ? 32 / TILE_DEPTH : 1) % (TILE_PIXELS / 4))

static inline Sum4 fetch_a(int start, int k, HELPER_PARAMETERS) {
  if (DEPTH % 4 == 0) return IN_WHOLE_STEPS || k < DEPTH ? CONVERT(Sum, 4, AT_VECTOR(4, a, start + k)) : (Sum4)0;
  Sum each[4];
  UNROLLED(j, 4) each[j] = k + j < DEPTH ? AT(a, start + k + j) : 0;
  return (Sum4)(each[0], each[1], each[2], each[3]);
}

static inline Sum4 fetch_b(int panel, uint k, int first, HELPER_PARAMETERS) {
  if (!IN_WHOLE_STEPS && k >= DEPTH) return 0;
  FETCH_UNIT(4, panel, k / UNIT_STEPS, first)
  return UNIT_STEP(4, k % UNIT_STEPS);
}

static inline __attribute__((always_inline)) void store_quad(int matrix, int row, int first, Sum4 sums, HELPER_PARAMETERS) {
  Sum each[4] = {sums.x, sums.y, sums.z, sums.w};
  const int y_row = matrix * HEIGHT + min(row, HEIGHT - 1);
#if IN_QUADS
  UNROLLED(j, 4) each[j] = FINISH(each[j], y_row, min(first, WIDTH - 4) + j);
  const float4 finished = (float4)(each[0], each[1], each[2], each[3]);
  if (row < HEIGHT && first < WIDTH) PUT_QUAD(y, y_row * WIDTH + first, finished);
#else
  UNROLLED(j, 4) if (row < HEIGHT && first + j < WIDTH) PUT(y, y_row * WIDTH + first + j, FINISH(each[j], y_row, first + j));
#endif
}

KERNEL {
  local Sum4 shared[SLICES > 1 && SLICES * RESULT_QUADS > 2 * BOTH_QUADS ? SLICES * RESULT_QUADS : 2 * BOTH_QUADS];
  const uint id = get_local_id(0), tile = get_group_id(0);
  const uint blocks = (WIDTH + TILE_FILTERS - 1) / TILE_FILTERS, strips = (HEIGHT + TILE_PIXELS - 1) / TILE_PIXELS;
  const int first_column = tile % blocks * TILE_FILTERS, first_row = tile / blocks % strips * TILE_PIXELS;
  const int split = tile / (blocks * strips) % SPLITS, matrix = tile / (blocks * strips * SPLITS);
  const int steps = (DEPTH + TILE_DEPTH * SPLITS - 1) / (TILE_DEPTH * SPLITS);
  const int slice = SLICES > 1 ? id / (ACROSS * DOWN) : 0;
#if ACROSS % 8 == 0 && DOWN % 4 == 0
  // Each 32 work-items make a patch of 8 x 4. Pairs that read the same quad halve NVIDIA's time in local memory.
  const int across = id / 32 % (ACROSS / 8) * 8 + id / 2 % 8, down = id / (4 * ACROSS) % (DOWN / 4) * 4 + id / 16 % 2 * 2 + id % 2;
#else
  const int across = id % ACROSS, down = id / ACROSS % DOWN;
#endif
  y += split * (BATCH * HEIGHT * WIDTH);

  // Rows and panels beyond the end repeat the last, and are not stored.
  Sum4 next_a[FETCHES(A_QUADS)], next_b[FETCHES(B_QUADS)];
#define FETCH(step)                                                                                                  \
  FOR_QUADS(A_QUADS) next_a[i] = fetch_a((matrix * HEIGHT + min(first_row + quad / (TILE_DEPTH / 4), HEIGHT - 1)) * DEPTH, \
                                         (split * steps + (step)) * TILE_DEPTH + quad % (TILE_DEPTH / 4) * 4, ARGUMENTS);  \
  FOR_QUADS(B_QUADS) next_b[i] = fetch_b(matrix * PANELS + min(first_column / 16 + quad % (TILE_FILTERS / 4) / 4, PANELS - 1), \
                                         (split * steps + (step)) * TILE_DEPTH + quad / (TILE_FILTERS / 4), quad % 4 * 4, ARGUMENTS);

  Sum4 sums[ITEM_PIXELS][ITEM_FILTERS / 4];
  UNROLLED(r, ITEM_PIXELS) UNROLLED(c, ITEM_FILTERS / 4) sums[r][c] = 0;

  FETCH(0)
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    local Sum4* const b_tile = shared + step % 2 * BOTH_QUADS;
    local Sum4* const a_tile = b_tile + B_QUADS;
    FOR_QUADS(B_QUADS) b_tile[quad] = next_b[i];
    FOR_QUADS(A_QUADS) {
      const int k = quad % (TILE_DEPTH / 4) * 4;
      local Sum* const target = (local Sum*)a_tile + k * TILE_PIXELS + (quad / (TILE_DEPTH / 4) ^ SWIZZLE(k) * 4);
      target[0] = next_a[i].x, target[TILE_PIXELS] = next_a[i].y;
      target[2 * TILE_PIXELS] = next_a[i].z, target[3 * TILE_PIXELS] = next_a[i].w;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (step + 1 < steps) {
      FETCH(step + 1)
    }
    UNROLLED(turn, TILE_DEPTH / SLICES) {
      const int k = slice * (TILE_DEPTH / SLICES) + turn;
      Sum4 weights[ITEM_FILTERS / 4];
      UNROLLED(c, ITEM_FILTERS / 4) weights[c] = b_tile[k * (TILE_FILTERS / 4) + c * ACROSS + across];
      UNROLLED(r, ITEM_PIXELS / 4) {
        const Sum4 values = a_tile[k * (TILE_PIXELS / 4) + ((r * DOWN + down) ^ SWIZZLE(k))];
        UNROLLED(c, ITEM_FILTERS / 4) {
          sums[4 * r][c] += values.x * weights[c];
          sums[4 * r + 1][c] += values.y * weights[c];
          sums[4 * r + 2][c] += values.z * weights[c];
          sums[4 * r + 3][c] += values.w * weights[c];
        }
      }
    }
  }

#define ROW_IN_TILE(r) ((r / 4 * DOWN + down) * 4 + r % 4)
#if SLICES == 1
  UNROLLED(r, ITEM_PIXELS) UNROLLED(c, ITEM_FILTERS / 4)
    store_quad(matrix, first_row + ROW_IN_TILE(r), first_column + (c * ACROSS + across) * 4, sums[r][c], ARGUMENTS);
#else
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED(r, ITEM_PIXELS) UNROLLED(c, ITEM_FILTERS / 4)
    shared[slice * RESULT_QUADS + ROW_IN_TILE(r) * (TILE_FILTERS / 4) + c * ACROSS + across] = sums[r][c];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint quad = id; quad < RESULT_QUADS; quad += GROUP_SIZE) {
    Sum4 total = 0;
    UNROLLED(s, SLICES) total += shared[s * RESULT_QUADS + quad];
    store_quad(matrix, first_row + quad / (TILE_FILTERS / 4), first_column + quad % (TILE_FILTERS / 4) * 4, total, ARGUMENTS);
  }
#endif
}
