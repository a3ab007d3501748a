// A convolution in which each filter reads one channel. A work-item makes ITEM_ROWS results, one below another, and
// reads each input value that they share once.
#define STRIPS ((OUT_H + ITEM_ROWS - 1) / ITEM_ROWS)

KERNEL {
  const uint item = get_global_id(0);
  if (item >= PLANES * STRIPS * OUT_W) return;
  const int plane = item / (STRIPS * OUT_W), first_row = item / OUT_W % STRIPS * ITEM_ROWS, column = item % OUT_W;
  x += (uint)plane / MULTIPLIER * (IN_H * IN_W);
  weights += (uint)plane % FILTERS * (KERNEL_H * KERNEL_W);

  float sums[ITEM_ROWS];
  UNROLLED(r, ITEM_ROWS) {
    sums[r] = 0;
    UNROLLED(i, KERNEL_H) UNROLLED(j, KERNEL_W) {
      const int h = first_row * STRIDE_H + (r * STRIDE_H + i * DILATION_H - PAD_H);
      const int w = column * STRIDE_W + (j * DILATION_W - PAD_W);
      sums[r] += AT(weights, i * KERNEL_W + j) * ((uint)h < IN_H && (uint)w < IN_W ? AT(x, h * IN_W + w) : 0);
    }
  }
  UNROLLED(r, ITEM_ROWS) {
    const int pixel = (first_row + r) * OUT_W + column;
    if (first_row + r < OUT_H) PUT(y, plane * (OUT_H * OUT_W) + pixel, FINISH(sums[r], plane, pixel));
  }
}
