// Pools and depthwise convolutions of images whose channels are last. A row is a pixel, and a column eight channels.
KERNEL {
  FOR_EACH(row, run) {
    const int top = row / OUT_W % OUT_H * STRIDE_H - PAD_H, left = row % OUT_W * STRIDE_W - PAD_W;
    float8 result = IS_MAX ? -INFINITY : 0;
    int counted = 0;
    UNROLLED(i, KERNEL_H) UNROLLED(j, KERNEL_W) {
      const int h = top + i * DILATION_H, w = left + j * DILATION_W;
      const bool is_inside = (uint)h < IN_H && (uint)w < IN_W;
      counted += COUNTS_PADDING ? h < PADDED_END_H && w < PADDED_END_W : is_inside;
      // With no branch around a read, they all overlap.
      const int pixel = (row / (OUT_H * OUT_W) * IN_H + clamp(h, 0, IN_H - 1)) * IN_W + clamp(w, 0, IN_W - 1);
      const uint4 bits = ((global const uint4*)x)[pixel * COLUMNS + run];
      float8 value = widened(is_inside ? bits : (uint4)(IS_MAX ? 0xfc00fc00 : 0));
#if HAS_WEIGHTS
      value *= AT_VECTOR(8, weights, ((i * KERNEL_W + j) * COLUMNS + run) * 8);
#endif
      result = IS_MAX ? larger(result, value) : result + value;
    }
    if (!IS_MAX && !HAS_WEIGHTS) result /= counted;
    FINISH_RUN(y, (const float*)&result, row, run * 8, true)
  }
}
