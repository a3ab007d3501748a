// A work-item makes a run of one image's pixels for VECTORS x 16 filters. It keeps ITEM_PIXELS of those pixels in
// registers, and multiplies each step's weights by one input value for each. It goes over the whole run for one row of the
// window before the next, so that those weights stay in the cache.
#define PIXELS (OUT_H * OUT_W)
#define EACH_SUM(pixels) UNROLLED(p, pixels) UNROLLED(v, VECTORS)

#define ADD_TAPS(pixels, input, advance)                                                                  \
  for (int channel = 0; channel < CHANNELS; ++channel, taps += 16 * VECTORS, advance) {                   \
    float16 weight[VECTORS];                                                                              \
    UNROLLED(v, VECTORS) weight[v] = PASTE(VECTOR_, weights_format)(16, weights_stored, (taps + 16 * v)); \
    EACH_SUM(pixels) sums[p][v] += weight[v] * input;                                                     \
  }

// For pixels that lie side by side, and whose taps are all inside.
#define INNER_ROW(pixels)                                                                                 \
  for (int j = 0; j < KERNEL_W; ++j) {                                                                    \
    global const x_stored* source = x + (POINTWISE ? first + done : top[0] * IN_W + left[0] + j * DILATION_W); \
    ADD_TAPS(pixels, LOAD(x, source, p * (POINTWISE ? 1L : (long)STRIDE_W)), source += IN_H * IN_W)       \
  }

// A pixel in the padding reads the same zero again and again. A tap that no pixel has is skipped.
#define ANY_ROW(pixels)                                                                                   \
  for (int j = 0; j < KERNEL_W; ++j) {                                                                    \
    global const x_stored* source[pixels];                                                                \
    long step[pixels], any = 0, turn = 0;                                                                 \
    UNROLLED(p, pixels) {                                                                                 \
      const int h = top[p], w = left[p] + j * DILATION_W;                                                 \
      const bool is_inside = h >= 0 && h % SPREAD_H == 0 && h / SPREAD_H < IN_H &&                        \
                             w >= 0 && w % SPREAD_W == 0 && w / SPREAD_W < IN_W;                          \
      source[p] = is_inside ? x + (h / SPREAD_H * IN_W + w / SPREAD_W) : zero;                            \
      any |= step[p] = is_inside ? IN_H * IN_W : 0;                                                       \
    }                                                                                                     \
    if (any == 0 && SPREAD_H * SPREAD_W > 1) taps += CHANNELS * 16 * VECTORS;                             \
    else ADD_TAPS(pixels, LOAD(x, source[p], turn * step[p]), ++turn)                                     \
  }

#define PASS(pixels)                                                                                      \
  {                                                                                                       \
    int top[pixels], left[pixels];                                                                        \
    UNROLLED(p, pixels) {                                                                                 \
      top[p] = down * STRIDE_H - PAD_H + i * DILATION_H;                                                  \
      left[p] = across * STRIDE_W - PAD_W;                                                                \
      if (++across == OUT_W) across = 0, ++down;                                                          \
    }                                                                                                     \
    float16 sums[pixels][VECTORS];                                                                        \
    EACH_SUM(pixels) sums[p][v] = i == 0 ? 0 : results[done + p][v];                                      \
    global const weights_stored* taps = weights + i * KERNEL_W * CHANNELS * 16 * VECTORS;                 \
    if (POINTWISE || (pixels > 2 && SPREAD_H * SPREAD_W == 1 && top[0] == top[pixels - 1] && top[0] >= 0 && \
                      top[0] < IN_H && left[0] >= 0 && left[pixels - 1] + (KERNEL_W - 1) * DILATION_W < IN_W)) { \
      INNER_ROW(pixels)                                                                                   \
    } else {                                                                                              \
      ANY_ROW(pixels)                                                                                     \
    }                                                                                                     \
    EACH_SUM(pixels) results[done + p][v] = sums[p][v];                                                   \
    done += pixels;                                                                                       \
  }

KERNEL {
  // An image's last run takes what is left over.
  const int runs = max(PIXELS / RUN, 1), run = get_global_id(0) % runs, first = run * RUN;
  const int count = run == runs - 1 ? PIXELS - first : RUN;
  const int blocks = (FILTERS + 16 * VECTORS - 1) / (16 * VECTORS), first_filter = get_global_id(1) % blocks * 16 * VECTORS;
  const int plane = get_global_id(0) / runs * GROUPS + get_global_id(1) / blocks;
  weights += get_global_id(1) * CHANNELS * KERNEL_H * KERNEL_W * 16 * VECTORS;
  x += plane * CHANNELS * IN_H * IN_W;

  float16 results[2 * LONGEST_RUN][VECTORS];
  for (int i = 0; i < KERNEL_H; ++i) {
    int done = 0, down = first / OUT_W, across = first % OUT_W;
    while (done + ITEM_PIXELS <= count) PASS(ITEM_PIXELS)
    while (done + 2 <= count) PASS(2)
    if (done < count) PASS(1)
  }

  for (int v = 0; v < VECTORS && first_filter + 16 * v < FILTERS; ++v) {
    float16 lines[16][2 * LONGEST_RUN / 16 + 1];
    for (int part = 0; part * 16 < count; ++part) {
      float16 square[16];
      UNROLLED(p, 16) square[p] = results[min(part * 16 + p, count - 1)][v];
      TRANSPOSE(square)
      UNROLLED(f, 16) lines[f][part] = square[f];
    }
    for (int f = 0, row = plane * FILTERS + first_filter + 16 * v; f < min(16, FILTERS - first_filter - 16 * v); ++f, ++row) {
      VECTORISED for (int column = first; column < first + count; ++column)
        PUT(y, row * FINISH_COLUMNS + column, FINISH(((float*)lines[f])[column - first], row, column));
    }
  }
}
