// MaxPool and AveragePool. A row is one line of one channel of the result.
KERNEL(INPUT x, OUTPUT y
#if WITH_INDICES
       , global long* restrict indices
#endif
       PARAMETERS) {
  FOR_EACH(row, column) {
    const int plane = row / OUT_H * IN_H * IN_W;
    float result = IS_MAX ? -INFINITY : 0;
    int counted = 0, best = -1;
    for (int i = 0, h = row % OUT_H * STRIDE_H - PAD_H; i < KERNEL_H; ++i, h += DILATION_H) {
      for (int j = 0, w = column * STRIDE_W - PAD_W; j < KERNEL_W; ++j, w += DILATION_W) {
        const bool is_inside = h >= 0 && h < IN_H && w >= 0 && w < IN_W;
        counted += COUNTS_PADDING ? h < PADDED_END_H && w < PADDED_END_W : is_inside;
        if (!is_inside) continue;
        const float v = x[plane + h * IN_W + w];
        if (WITH_INDICES && (best < 0 || v > result)) best = plane + (COLUMN_MAJOR ? w * IN_H + h : h * IN_W + w);
        result = IS_MAX ? larger(result, v) : result + v;
      }
    }
    y[row * COLUMNS + column] = IS_MAX ? result : result / counted;
#if WITH_INDICES
    indices[row * COLUMNS + column] = best;
#endif
  }
}
