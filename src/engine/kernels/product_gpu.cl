// A work-group makes TILE_FILTERS x TILE_PIXELS results, of which each work-item keeps ITEM_FILTERS x ITEM_PIXELS in
// registers. Depth goes through local memory TILE_DEPTH at a time, in two buffers: one is fetched while the other is
// used. Where there are too few results to fill the device, depth is shared out: among SLICES of a work-group, which
// add up through local memory, and among SPLITS work-groups, which leave that to sum_splits.cl.
#define PIXELS (OUT_H * OUT_W)
#define DEPTH (CHANNELS * KERNEL_H * KERNEL_W)
#define DIVISOR (CHANNELS > 0 ? CHANNELS : 1)
#define BLOCKS ((FILTERS + TILE_FILTERS - 1) / TILE_FILTERS)
#define PIXEL_TILES ((IMAGES * PIXELS + TILE_PIXELS - 1) / TILE_PIXELS)
#define STEPS (PADDED_DEPTH / SPLITS / TILE_DEPTH)
#define ACROSS (TILE_PIXELS / ITEM_PIXELS)
#define DOWN (TILE_FILTERS / ITEM_FILTERS)

// Sizes in local memory, in float4.
#define WEIGHT_QUADS (TILE_DEPTH * TILE_FILTERS / 4)
#define INPUT_QUADS (TILE_DEPTH * TILE_PIXELS / 4)
#define RESULT_QUADS (TILE_FILTERS * TILE_PIXELS / 4)
#define BUFFER_QUADS (WEIGHT_QUADS + INPUT_QUADS)
#define SHARED_QUADS (SLICES > 1 && SLICES * RESULT_QUADS > 2 * BUFFER_QUADS ? SLICES * RESULT_QUADS : 2 * BUFFER_QUADS)

// Each work-item fetches the same pixel, or the same four, at every step.
#if POINTWISE && IN_QUADS
#define FETCH_WIDTH 4
#define FETCH_AT(i) AT_VECTOR(4, x, i)
typedef float4 Fetched;
#else
#define FETCH_WIDTH 1
#define FETCH_AT(i) AT(x, i)
typedef float Fetched;
#endif
#define FETCH_ACROSS (TILE_PIXELS / FETCH_WIDTH)
#define FETCH_DOWN (GROUP_SIZE / FETCH_ACROSS)
#define INPUT_FETCHES ((TILE_DEPTH + FETCH_DOWN - 1) / FETCH_DOWN)
#define WEIGHT_FETCHES ((WEIGHT_QUADS + GROUP_SIZE - 1) / GROUP_SIZE)

static inline Fetched fetch(int start, int top, int left, uint first, uint offset, HELPER_PARAMETERS) {
  // Where a tile of depth lies within one tap, the tap and its bounds are the same for all of a step's fetches.
  const uint tap = POINTWISE ? 0 : CHANNELS % TILE_DEPTH == 0 ? first / DIVISOR : (first + offset) / DIVISOR;
  const int channel = first - tap * CHANNELS + offset;
  const int h = top + (int)(tap / KERNEL_W) * DILATION_H, w = left + (int)(tap % KERNEL_W) * DILATION_W;
  const bool is_inside = POINTWISE || ((uint)h < IN_H * SPREAD_H && (uint)h % SPREAD_H == 0 &&
                                       (uint)w < IN_W * SPREAD_W && (uint)w % SPREAD_W == 0);
  if (!is_inside || (PADDED_DEPTH > DEPTH && first + offset >= DEPTH)) return 0;
  return FETCH_AT(start + (h / SPREAD_H * IN_W + w / SPREAD_W) + channel * (IN_H * IN_W));
}

// Where a result goes. Those beyond the edges stand in for the last, so that the epilogue's reads need no branches.
#define PLACE(p) place(group, filter, first_pixel, p, ARGUMENTS)
static inline int2 place(int group, int filter, uint first_pixel, int p, HELPER_PARAMETERS) {
  const uint number = IN_QUADS ? min(first_pixel, IMAGES * PIXELS - 4u) : min(first_pixel + p, IMAGES * PIXELS - 1u);
  const int plane = number / PIXELS * GROUPS + group, pixel = number % PIXELS + (IN_QUADS ? p : 0);
  if (FILTERS % TILE_FILTERS != 0) filter = min(filter, FILTERS - 1);
  return (int2)(plane * FILTERS + filter, pixel);
}

// Both take four pixels of one filter.
static inline float4 finish_quad(int group, int filter, uint first_pixel, float4 sums, HELPER_PARAMETERS) {
  float each[4] = {sums.x, sums.y, sums.z, sums.w};
  UNROLLED(p, 4) each[p] = FINISH(each[p], PLACE(p).x, PLACE(p).y);
  return (float4)(each[0], each[1], each[2], each[3]);
}

static inline void store_quad(int group, int filter, uint first_pixel, float4 values, HELPER_PARAMETERS) {
  if (FILTERS % TILE_FILTERS != 0 && filter >= FILTERS) return;
  const float each[4] = {values.x, values.y, values.z, values.w};
  UNROLLED(p, (IN_QUADS ? 1 : 4)) {
    const int2 at = PLACE(p);
    if (first_pixel + p >= IMAGES * PIXELS) return;
    if (IN_QUADS) {
      PUT_QUAD(y, at.x * FINISH_COLUMNS + at.y, values);
    } else {
      PUT(y, at.x * FINISH_COLUMNS + at.y, each[p]);
    }
  }
}

KERNEL {
  local float4 shared[SHARED_QUADS];
  const uint id = get_local_id(0), tile = get_group_id(0);
  const int block = tile % BLOCKS, first_pixel = tile / BLOCKS % PIXEL_TILES * TILE_PIXELS;
  const int split = tile / (BLOCKS * PIXEL_TILES) % SPLITS, group = tile / (BLOCKS * PIXEL_TILES * SPLITS);
  const int across = id % ACROSS, down = id / ACROSS % DOWN, slice = SLICES > 1 ? id / (ACROSS * DOWN) : 0;
  weights += (((group * BLOCKS + block) * SPLITS + split) * STEPS * WEIGHT_QUADS + id) * 4;
  y += split * (IMAGES * GROUPS * FILTERS * PIXELS);

  // Pixels beyond the end repeat the last, and are not stored.
  const uint number = min((int)(first_pixel + id % FETCH_ACROSS * FETCH_WIDTH), IMAGES * PIXELS - FETCH_WIDTH);
  const int start = (number / PIXELS * GROUPS + group) * (CHANNELS * IN_H * IN_W);
  const int top = (int)(number % PIXELS / OUT_W) * STRIDE_H - PAD_H, left = (int)(number % OUT_W) * STRIDE_W - PAD_W;

  float4 next_weights[WEIGHT_FETCHES];
  Fetched next_inputs[INPUT_FETCHES];
#define HAS_WEIGHT(i) ((i + 1) * GROUP_SIZE <= WEIGHT_QUADS || i * GROUP_SIZE + id < WEIGHT_QUADS)
#define HAS_INPUT(i) ((i + 1) * FETCH_DOWN <= TILE_DEPTH || i * FETCH_DOWN + id / FETCH_ACROSS < TILE_DEPTH)
#define FETCH(step)                                                                                                 \
  UNROLLED(i, WEIGHT_FETCHES) if (HAS_WEIGHT(i))                                                                    \
    next_weights[i] = AT_VECTOR(4, weights, (long)((step) * WEIGHT_QUADS + i * GROUP_SIZE) * 4);                   \
  UNROLLED(i, INPUT_FETCHES) if (HAS_INPUT(i))                                                                      \
    next_inputs[i] = fetch(start, top, left, (split * STEPS + (step)) * TILE_DEPTH, i * FETCH_DOWN + id / FETCH_ACROSS, ARGUMENTS);

  float4 sums[ITEM_FILTERS][ITEM_PIXELS / 4];
  UNROLLED(f, ITEM_FILTERS) UNROLLED(p, ITEM_PIXELS / 4) sums[f][p] = 0;

  FETCH(0)
#pragma unroll 1
  for (int step = 0; step < STEPS; ++step) {
    local float4* const weight_tile = shared + step % 2 * BUFFER_QUADS;
    local float4* const input_tile = weight_tile + WEIGHT_QUADS;
    UNROLLED(i, WEIGHT_FETCHES) if (HAS_WEIGHT(i)) weight_tile[i * GROUP_SIZE + id] = next_weights[i];
    UNROLLED(i, INPUT_FETCHES) if (HAS_INPUT(i)) ((local Fetched*)input_tile)[i * GROUP_SIZE + id] = next_inputs[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (step + 1 < STEPS) {
      FETCH(step + 1)
    }
    UNROLLED(turn, TILE_DEPTH / SLICES) {
      const int k = slice * (TILE_DEPTH / SLICES) + turn;
      float4 inputs[ITEM_PIXELS / 4];
      UNROLLED(p, ITEM_PIXELS / 4) inputs[p] = input_tile[k * (TILE_PIXELS / 4) + p * ACROSS + across];
      UNROLLED(f, ITEM_FILTERS / 4) {
        const float4 weight = weight_tile[k * (TILE_FILTERS / 4) + f * DOWN + down];
        UNROLLED(p, ITEM_PIXELS / 4) {
          sums[4 * f][p] += weight.x * inputs[p];
          sums[4 * f + 1][p] += weight.y * inputs[p];
          sums[4 * f + 2][p] += weight.z * inputs[p];
          sums[4 * f + 3][p] += weight.w * inputs[p];
        }
      }
    }
  }

#define FILTER_IN_TILE(f) ((f / 4 * DOWN + down) * 4 + f % 4)
#if SLICES == 1
  // Four filters' reads come before their stores, and so are in flight together.
#define QUAD(f, p) group, block * TILE_FILTERS + FILTER_IN_TILE(f), first_pixel + (p * ACROSS + across) * 4
  UNROLLED(four, ITEM_FILTERS / 4) {
    UNROLLED(f, 4) UNROLLED(p, ITEM_PIXELS / 4)
      sums[4 * four + f][p] = finish_quad(QUAD((4 * four + f), p), sums[4 * four + f][p], ARGUMENTS);
    UNROLLED(f, 4) UNROLLED(p, ITEM_PIXELS / 4) store_quad(QUAD((4 * four + f), p), sums[4 * four + f][p], ARGUMENTS);
  }
#else
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED(f, ITEM_FILTERS) UNROLLED(p, ITEM_PIXELS / 4)
    shared[slice * RESULT_QUADS + FILTER_IN_TILE(f) * (TILE_PIXELS / 4) + p * ACROSS + across] = sums[f][p];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint quad = id; quad < RESULT_QUADS; quad += GROUP_SIZE) {
    float4 total = 0;
    UNROLLED(s, SLICES) total += shared[s * RESULT_QUADS + quad];
    const int filter = block * TILE_FILTERS + quad / (TILE_PIXELS / 4), pixel = first_pixel + quad % (TILE_PIXELS / 4) * 4;
    store_quad(group, filter, pixel, finish_quad(group, filter, pixel, total, ARGUMENTS), ARGUMENTS);
  }
#endif
}
