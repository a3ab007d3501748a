// A window over one channel: a depthwise convolution, or with IS_MAX a pool. A work-item makes one plane, in bands of
// BAND rows by up to 128 columns. It fetches each line of the input once for each column of the window.
#define LINES(rows) ((rows - 1) * STRIDE_H + (KERNEL_H - 1) * LINE_STEP + 1)
#define OUTSIDE (IS_MAX ? -INFINITY : 0.0f)

// For 16 results side by side. Lanes in the padding read the neighbouring rows, as far as the buffer goes, and are masked.
ALWAYS_INLINE float16 fetch(int start, int h, int w, int size, HELPER_PARAMETERS) {
  if (h < 0 || h >= IN_H) return OUTSIDE;
  const int at = start + h * IN_W + w;
  float16 values;
  if (STRIDE_W <= 2 && at >= 0 && at + 16 * STRIDE_W <= size) {
    values = STRIDE_W == 1 ? LOAD_SIXTEEN(x, at) : (float16)(LOAD_SIXTEEN(x, at).even, LOAD_SIXTEEN(x, at + 16).even);
  } else {
    float each[16];
    _Pragma("unroll 1") for (int lane = 0; lane < 16; ++lane) each[lane] = AT(x, clamp(at + (long)lane * STRIDE_W, 0L, size - 1L));
    values = vload16(0, each);
  }
  return w + as_uint16(LANE_NUMBERS) * STRIDE_W < (uint)IN_W ? values : (float16)OUTSIDE;
}

KERNEL {
  const int plane = get_global_id(0), start = plane / MULTIPLIER * IN_H * IN_W, size = PLANES / MULTIPLIER * IN_H * IN_W;
#if !IS_MAX
  float taps[KERNEL_H * KERNEL_W];
  UNROLLED(tap, KERNEL_H * KERNEL_W) taps[tap] = AT(weights, plane % FILTERS * (KERNEL_H * KERNEL_W) + tap);
#endif
  for (int top = 0; top < OUT_H; top += BAND) {
    for (int left = 0; left < OUT_W; left += 128) {
      const int rows = min(BAND, OUT_H - top), width = min(128, OUT_W - left);
      float results[BAND * 128 + 32];
      // From the right, because the last vector of a row runs over into the next.
      for (int column = (width - 1) / 16 * 16; column >= 0; column -= 16) {
        float16 lines[LINES(BAND)][KERNEL_W];
        for (int line = 0; line < LINES(rows); ++line) {
          UNROLLED(j, KERNEL_W) lines[line][j] =
              fetch(start, top * STRIDE_H - PAD_H + line, (left + column) * STRIDE_W - PAD_W + j * DILATION_W, size, ARGUMENTS);
        }
        for (int row = 0; row < rows; ++row) {
          float16 result = OUTSIDE;
          UNROLLED(i, KERNEL_H) UNROLLED(j, KERNEL_W) {
            const float16 value = lines[row * STRIDE_H + i * LINE_STEP][j];
#if IS_MAX
            result = larger(result, value);
#else
            result += taps[i * KERNEL_W + j] * value;
#endif
          }
          vstore16(result, 0, results + row * width + column);
        }
      }
      // Whole rows lie one after another in the result too.
      const int length = width == OUT_W ? rows * width : width;
      for (int row = 0; row * length < rows * width; ++row) {
        const int first = (top + row) * OUT_W + left;
        VECTORISED for (int pixel = first; pixel < first + length; ++pixel)
          PUT(y, plane * FINISH_COLUMNS + pixel, FINISH(results[row * width + pixel - first], plane, pixel));
      }
    }
  }
}
