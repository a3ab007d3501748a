// A convolution in which each filter reads one channel. A work-item makes one plane, eight results at a time.
KERNEL {
  const int plane = get_global_id(0), start = plane / MULTIPLIER * IN_H * IN_W;
  const int size = PLANES / MULTIPLIER * IN_H * IN_W;
  weights += plane % FILTERS * (KERNEL_H * KERNEL_W);

  for (int row = 0; row < OUT_H; ++row) {
    for (int column = 0; column < OUT_W; column += 8) {
      float8 sums = 0;
      for (int i = 0, h = row * STRIDE_H - PAD_H; i < KERNEL_H; ++i, h += DILATION_H) {
        if (h < 0 || h >= IN_H) continue;
        for (int j = 0, w = column * STRIDE_W - PAD_W; j < KERNEL_W; ++j, w += DILATION_W) {
          // Lanes in the padding read the neighbouring rows, as far as the buffer goes, and are then masked.
          const int at = start + h * IN_W + w;
          float8 values;
          if (sizeof *x == sizeof(float) && STRIDE_W <= 2 && at >= 0 && at + 8 * STRIDE_W <= size) {
            values = STRIDE_W == 1 ? vload8(0, (global const float*)x + at) : vload16(0, (global const float*)x + at).even;
          } else {
            float each[8];
            for (int lane = 0; lane < 8; ++lane) each[lane] = AT(x, clamp(at + (long)lane * STRIDE_W, 0L, size - 1L));
            values = vload8(0, each);
          }
          const uint8 across = w + (uint8)(0, 1, 2, 3, 4, 5, 6, 7) * STRIDE_W;
          sums += AT(weights, i * KERNEL_W + j) * (across < (uint)IN_W ? values : 0.0f);
        }
      }
      float each[8];
      vstore8(sums, 0, each);
      for (int lane = 0, pixel = row * OUT_W + column; lane < min(8, OUT_W - column); ++lane, ++pixel)
        PUT(y, plane * FINISH_COLUMNS + pixel, FINISH(each[lane], plane, pixel));
    }
  }
}
