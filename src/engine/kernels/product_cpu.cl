// A work-item keeps 16 filters x ITEM_PIXELS pixels in vector registers. It reads a vector of weights for each step of
// depth, and multiplies it by one input value for each pixel.
#define PIXELS (OUT_H * OUT_W)
#define EACH_PIXEL _Pragma("unroll") for (int p = 0; p < ITEM_PIXELS; ++p)

KERNEL {
  const int first_pixel = get_global_id(0) * ITEM_PIXELS;
  const int blocks = (FILTERS + 15) / 16, group = get_global_id(1) / blocks, first_filter = get_global_id(1) % blocks * 16;
  weights += get_global_id(1) * CHANNELS * KERNEL_H * KERNEL_W * 16;

  int plane[ITEM_PIXELS], pixel[ITEM_PIXELS], top[ITEM_PIXELS], left[ITEM_PIXELS];
  float16 sums[ITEM_PIXELS];
  EACH_PIXEL {
    const int number = min(first_pixel + p, IMAGES * PIXELS - 1);
    plane[p] = number / PIXELS * GROUPS + group;
    pixel[p] = number % PIXELS;
    top[p] = pixel[p] / OUT_W * STRIDE_H - PAD_H;
    left[p] = pixel[p] % OUT_W * STRIDE_W - PAD_W;
    sums[p] = 0;
  }

  for (int i = 0; i < KERNEL_H; ++i) {
    for (int j = 0; j < KERNEL_W; ++j) {
      // A pixel in the padding reads the same zero again and again.
      global const x_stored* source[ITEM_PIXELS];
      long step[ITEM_PIXELS];
      EACH_PIXEL {
        const int h = top[p] + i * DILATION_H, w = left[p] + j * DILATION_W;
        const bool is_inside = POINTWISE || (h >= 0 && h % SPREAD_H == 0 && h / SPREAD_H < IN_H &&
                                             w >= 0 && w % SPREAD_W == 0 && w / SPREAD_W < IN_W);
        source[p] = is_inside ? x + plane[p] * CHANNELS * IN_H * IN_W + (h / SPREAD_H * IN_W + w / SPREAD_W) : zero;
        step[p] = is_inside ? IN_H * IN_W : 0;
      }
      for (int channel = 0; channel < CHANNELS; ++channel, weights += 16) {
        const float16 weight = AT_VECTOR(16, weights, 0);
        EACH_PIXEL {
          sums[p] += weight * LOAD(x, source[p], 0);
          source[p] += step[p];
        }
      }
    }
  }

  float results[ITEM_PIXELS][16];
  EACH_PIXEL vstore16(sums[p], 0, results[p]);
  for (int f = 0; f < min(16, FILTERS - first_filter); ++f) {
    EACH_PIXEL {
      const int row = plane[p] * FILTERS + first_filter + f;
      const int column = pixel[p];
      if (first_pixel + p < IMAGES * PIXELS) PUT(y, row * FINISH_COLUMNS + column, FINISH(results[p][f], row, column));
    }
  }
}
