// MaxPool, AveragePool and sums. A row is one line of one channel of the result.
// How many of a window's taps, which begin at `first`, lie before `end`.
int taps_before(int end, int first, int dilation, int taps) { return clamp((end - first + dilation - 1) / dilation, 0, taps); }

KERNEL {
  FOR_EACH(row, column) {
    const int plane = row / OUT_H * IN_H * IN_W;
    const int top = row % OUT_H * STRIDE_H - PAD_H, left = column * STRIDE_W - PAD_W;
    // A small window is walked whole, so that its loops can be unrolled.
    const int first_i = IS_LARGE ? taps_before(0, top, DILATION_H, KERNEL_H) : 0;
    const int first_j = IS_LARGE ? taps_before(0, left, DILATION_W, KERNEL_W) : 0;
    const int end_i = IS_LARGE ? taps_before(IN_H, top, DILATION_H, KERNEL_H) : KERNEL_H;
    const int end_j = IS_LARGE ? taps_before(IN_W, left, DILATION_W, KERNEL_W) : KERNEL_W;
    Number result = IS_MAX ? -INFINITY : 0, lost = 0;
    int inside = 0, best = -1;
    for (int i = first_i, h = top + i * DILATION_H; i < end_i; ++i, h += DILATION_H) {
      for (int j = first_j, w = left + j * DILATION_W; j < end_j; ++j, w += DILATION_W) {
        if (!(h >= 0 && h < IN_H && w >= 0 && w < IN_W)) continue;
        ++inside;
        const Number v = AT(x, plane + h * IN_W + w);
        if (WITH_INDICES && (best < 0 || v > result)) best = plane + (COLUMN_MAJOR ? w * IN_H + h : h * IN_W + w);
        if (IS_MAX || !IS_LARGE) {
          result = IS_MAX ? larger(result, v) : result + v;
        } else {
          ADD_EXACTLY(Number, result, v, lost)
        }
      }
    }
    const float counted = COUNTS_PADDING ? (float)taps_before(PADDED_END_H, top, DILATION_H, KERNEL_H) *
                                               taps_before(PADDED_END_W, left, DILATION_W, KERNEL_W)
                                         : inside;
    PUT(y, row * COLUMNS + column, IS_MEAN ? result / counted : result);
#if WITH_INDICES
    indices[row * COLUMNS + column] = best;
#endif
  }
}
